"""The fieldwise method for a file against itself."""
