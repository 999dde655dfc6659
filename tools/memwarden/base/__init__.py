"""Errors, settings, the table of rules, the state directory and atomic writes."""
