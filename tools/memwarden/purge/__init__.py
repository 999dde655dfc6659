"""`purge`: removal for good, from a store and from all history."""
