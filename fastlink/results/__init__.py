"""A finished run, in memory and in its folder."""
