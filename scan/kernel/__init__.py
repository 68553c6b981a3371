"""The filter, its fitter and its test: pure functions of arrays."""
