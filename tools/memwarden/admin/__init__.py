"""What spans all of the state: stats, verify, compact, rebuild and purge."""
