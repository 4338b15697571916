"""Each stage's tasks. The statistics that they call work on one partition."""
