"""Placing entries in the index, and making them fit."""
