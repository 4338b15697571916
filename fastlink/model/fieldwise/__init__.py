"""The default method: a distribution for each field, one fit over all blocks, and one-to-one probabilities."""
