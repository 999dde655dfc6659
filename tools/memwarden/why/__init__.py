"""`why`: where a statement came from."""
