"""The default method: a distribution for each field, one fit for all blocks, one-to-one probabilities."""
