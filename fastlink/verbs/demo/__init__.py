"""A fictitious census and its coverage survey, for the demo, the tests and the benchmarks."""
