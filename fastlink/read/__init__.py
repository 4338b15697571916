"""The first stage: files and tables become Arrow tables of identified records."""
