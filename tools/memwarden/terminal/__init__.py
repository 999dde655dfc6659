"""Printing, and what all commands share."""
