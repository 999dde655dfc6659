"""What spans all of the state: verifying, compacting, backfill, archives, and the client's folders."""
