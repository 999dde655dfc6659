"""`proposals`: plans that wait for a person."""
