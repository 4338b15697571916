"""The population, from a census and its coverage survey."""
