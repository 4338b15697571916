"""A finished run opened again, for the verbs that show it or estimate from it."""
