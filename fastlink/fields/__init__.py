"""The second stage: which columns are compared, and their values as integer codes."""
