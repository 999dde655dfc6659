"""`fit` and `archive`: making room in the index."""
