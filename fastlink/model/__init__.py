"""The fifth stage: a method fits its model and gives each candidate pair a probability."""
