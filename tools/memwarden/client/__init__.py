"""Claude Code as it is: its executable, limits, loader, settings, slugs and lock."""
