"""`backfill`: history from the client's transcripts."""
