"""Spellings that stand for each other: how they are learned from a job, and how they are applied."""
