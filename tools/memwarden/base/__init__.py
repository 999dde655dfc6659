"""Errors, settings, the state directory and atomic writes."""
