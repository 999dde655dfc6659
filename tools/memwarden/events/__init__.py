"""`log` and `show`: what has happened."""
