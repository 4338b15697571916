"""Links between two numeric files that share no column."""
