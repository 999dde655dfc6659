"""Ways in. Each parses a request, calls one function of a lower layer, and renders the result."""
