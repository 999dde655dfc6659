"""`lint` and `repair`: a store's defects."""
