"""Linkage of numeric files that share no column, after Nin and Torra (2005)."""
