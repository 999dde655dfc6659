"""What a sound cell of each column holds, going by the column's declared type."""

import json
import os
import re
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from memwarden.history import records
from memwarden.history.db.connection import Database
from memwarden.memory import stores

CHOICES = {("events", "kind"): records.KINDS, ("stores", "kind"): stores.KINDS}


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not re.search("[\ud800-\udfff]", value)


def _is_json(value: object) -> bool:
    try:
        json.loads(str(value))
    except (ValueError, RecursionError):
        return False
    return _is_text(value)


_TESTS: dict[str, Callable[[object], bool]] = {
    "INTEGER": lambda value: isinstance(value, int),
    "REAL": lambda value: isinstance(value, (int, float)),
    "TIME_REAL": lambda value: isinstance(value, (int, float)) and 0 <= value < 1e11,
    "TEXT": _is_text,
    "JSON_TEXT": _is_json,
    "NAME_TEXT": lambda value: isinstance(value, (str, bytes)),
    "PATH_TEXT": lambda value: isinstance(value, (str, bytes)) and b"\0" not in os.fsencode(value),
    "BLOB": lambda value: isinstance(value, bytes),
    "HASH_BLOB": lambda value: isinstance(value, bytes) and len(value) == 32,
}


class Column(NamedTuple):
    table: str
    name: str
    type: str
    required: bool
    has_default: bool
    is_key: bool

    def is_sound(self, value: object) -> bool:
        if value is None:
            return not (self.required or self.is_key)
        return _TESTS[self.type](value) and value in CHOICES.get((self.table, self.name), [value])


class Table(NamedTuple):
    name: str
    columns: list[Column]
    has_rowid: bool


def tables_of(script: str) -> list[Table]:
    """The tables that a format's script creates."""
    tables = []
    with closing(Database(":memory:")) as database:
        # Format 1 did not say that this column holds JSON.
        database.connection.executescript(script.replace("value TEXT", "value JSON_TEXT"))
        for name, sql in database.rows("SELECT name, sql FROM sqlite_master WHERE type = 'table'"):
            columns = [
                Column(name, row["name"], row["type"], row["notnull"], row["dflt_value"] is not None, row["pk"] > 0)
                for row in database.rows(f"PRAGMA table_info({name})")
            ]
            if not name.startswith("sqlite_"):
                tables.append(Table(name, columns, not sql.endswith("WITHOUT ROWID")))
    return tables
