"""`mcp`: the model's tools."""
