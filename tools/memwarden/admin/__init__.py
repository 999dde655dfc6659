"""What spans all of the state: stats, verify and compact."""
