"""`get`, `links` and `remember`: one note."""
