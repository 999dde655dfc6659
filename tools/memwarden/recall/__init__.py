"""`search` and `wake`: finding notes. The prompt hook runs the search, so those modules import little."""
