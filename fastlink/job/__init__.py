"""What a call asks for: its options and job file as one frozen Job, and its journal and threads."""
