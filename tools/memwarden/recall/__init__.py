"""Bring back what the client did not load. The prompt hook runs the search, so those modules import little."""
