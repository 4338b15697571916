"""Which pairs are compared, and how they are cut into batches."""
