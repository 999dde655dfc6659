"""The only SQL on state.db: a class for each kind of record, the format with its migrations, and the backup."""
