"""What stores held and how they changed: snapshots, events, plans and restore."""
