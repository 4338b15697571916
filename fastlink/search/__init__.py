"""The candidates: passes, their blocks, and the scan that keeps each record's best pairs."""
