"""A run's links or clusters, beside the records that they name."""
