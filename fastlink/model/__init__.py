"""The methods, each a fit and a way to weigh candidates."""
