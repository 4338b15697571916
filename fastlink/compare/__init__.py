"""Pairs are scored in tiles, and the few that are kept are graded."""
