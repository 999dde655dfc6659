"""Stores on disk: where they are, and the notes and links in them."""
