"""`restore`: bringing back what history holds."""
