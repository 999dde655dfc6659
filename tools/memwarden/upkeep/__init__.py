"""Upkeep. Each operation reads a store and returns findings or a plan. All but a purge can be undone."""
