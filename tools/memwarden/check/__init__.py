"""`check`, `limits` and `metrics`: the guard."""
