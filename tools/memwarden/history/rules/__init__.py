"""The judgements that history makes, as pure functions of records. They touch no file and no database."""
