"""`pin`: notes that must stay."""
