"""`ack`: deciding on a loss."""
