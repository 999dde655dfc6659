"""A guard and maintenance toolkit for Claude Code's auto-memory."""

__version__ = "0.4.0"
