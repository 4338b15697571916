"""Where a run's tasks are done and what they leave behind, in memory or in a work folder."""
