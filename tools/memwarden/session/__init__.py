"""What a hook does: from the client's payload to a reply. Idle hooks import `payloads`, `replies` and `watchlists`."""
