"""From files and tables to records."""
