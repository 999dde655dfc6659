"""`hook`: from the client's payload to a reply. Each module that idle hooks import says so."""
