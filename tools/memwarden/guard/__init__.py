"""The check, and how its findings reach a person."""
