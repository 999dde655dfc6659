"""`review` and `ack`: deciding on a loss."""
