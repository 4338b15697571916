"""Runs and pairs as HTML, for a file or a notebook. A run's view holds no values but its groups' labels."""
