"""How good a run's links are, against known pairs."""
