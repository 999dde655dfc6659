"""A check's result, and its wording."""
