"""Accuracy and speed beside the peers. Run each module with `python -m bench.NAME`."""
