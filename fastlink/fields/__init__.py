"""From cells to codes: how values are spelt, which fields are compared, and how two values agree."""
