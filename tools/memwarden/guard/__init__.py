"""The check, its report, and the timeline of events."""
