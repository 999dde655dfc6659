"""The only SQL on state.db: a class for each kind of record, and the format with its migrations and its salvage."""
