"""What spans all of the state: stats, verify, compact and purge."""
