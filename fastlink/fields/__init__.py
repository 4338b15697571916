"""From cells to codes: how values are spelt, and which fields are compared."""
