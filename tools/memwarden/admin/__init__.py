"""What spans all of the state: stats, verify, compact, and the client's folders."""
