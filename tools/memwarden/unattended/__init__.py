"""Running with nobody there: the scheduled runs, the delivery of alerts, and installing timers and hooks."""
