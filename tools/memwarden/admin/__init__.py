"""`admin`: the state directory, and the weekly work."""
