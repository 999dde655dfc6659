"""`status`: whether the guard is working."""
