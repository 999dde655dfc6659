"""Lossless upkeep. Each operation reads a store and returns findings or a plan."""
