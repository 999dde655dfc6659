"""`forget`: taking a wrong statement out, and keeping it out."""
