"""One lasting id for each person, across many files and over time."""
