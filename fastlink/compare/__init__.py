"""The fourth stage: pairs are scored in tiles, leaving counts and a few candidates for each record."""
