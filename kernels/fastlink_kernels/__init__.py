"""Compiled loops over plain arrays. They release the GIL, and do no I/O and hold no policy."""
