"""How good a run is: its errors with their ranges, and the population that it implies."""
