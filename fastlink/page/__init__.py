"""A run's report: one HTML file, made from the run folder alone, and so free of record values."""
