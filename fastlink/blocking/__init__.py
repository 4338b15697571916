"""The third stage: which pairs are compared, and how they are shared out into tasks."""
