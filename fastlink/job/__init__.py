"""A job's settings: parsed once, from flags, keywords or a job file, into one frozen object."""
