"""The last stage: a run's tables and figures, in memory and in its folder."""
