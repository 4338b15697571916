"""What the product does, one function for each command."""
