"""Copy the rows that SQLite can still read from a database that may be damaged."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import NamedTuple

from memwarden.base.errors import Unusable
from memwarden.base.records import Json
from memwarden.base.statefiles import DATABASE, UNPACKED
from memwarden.history.db import schema
from memwarden.history.db.cells import Table, tables_of
from memwarden.history.db.connection import Database, Row, new_database
from memwarden.history.db.copies import unpack
from memwarden.history.db.migrations import FORMATS, migrate, reserve_numbers
from memwarden.history.records import digest

# A damaged length can ask for any amount of memory, and SQLite's messages can quote damaged bytes.
_UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)
_LONGEST_GAP = 5_000  # after so many numbers in a row with nothing to read, a table is taken to have ended


class Readable(NamedTuple):
    database: Database  # in the current format; its rows may refer to others that were lost
    whole_tables: set[str]  # those that were read to the end, with every value sound
    waiting: str  # the list of waiting events that it last committed


def _rows_around_damage(source: Database, table: Table) -> Iterator[Row]:
    """A scan stops at the first bad page. So scan from the other end too, and ask for each numbered row by itself."""
    try:
        source.rows(f"SELECT * FROM {table.name} LIMIT 0")
    except _UNREADABLE:  # SQLite cannot even find the table
        return
    key = "rowid" if table.has_rowid else next(column.name for column in table.columns if column.is_key)
    with suppress(*_UNREADABLE):
        yield from source.each(f"SELECT * FROM {table.name} ORDER BY {key} DESC")
    number = last_found = 0
    while number < last_found + _LONGEST_GAP:
        number += 1
        with suppress(*_UNREADABLE):
            if rows := source.rows(f"SELECT * FROM {table.name} WHERE {key} = ?", number):
                last_found = number
                yield from rows


def _sound_values(row: Row, table: Table) -> Json | None:
    values = {column.name: value for column, value in zip(table.columns, row)}
    if len(row) != len(table.columns) or not all(column.is_sound(values[column.name]) for column in table.columns):
        return None
    if table.name != "copies":
        return values
    data = unpack(values["data"])  # the text has a checksum of its own, so a wrong hash can be put right
    return None if data is None else values | {"hash": digest(data), "size": len(data)}


def _copy_table(source: Database, target: Database, table: Table) -> bool:
    """Return whether every row was copied."""

    def copy(row: Row) -> bool:
        if values := _sound_values(row, table):
            target.insert(table.name, "IGNORE", **values)
        return bool(values)

    try:
        copied = [copy(row) for row in source.each(f"SELECT * FROM {table.name} NOT INDEXED")]
    except _UNREADABLE:
        for row in _rows_around_damage(source, table):
            copy(row)  # if it was the target that failed, as on a full disk, this raises
        return False
    return all(copied)


def _format_of(source: Database) -> int:
    try:
        number: int = source.value("PRAGMA user_version")
    except _UNREADABLE:
        return schema.VERSION
    if number > schema.VERSION:
        raise Unusable(f"{source.path} was written by a newer memwarden (format {number})", hint="upgrade memwarden")
    return number if number in FORMATS else schema.VERSION


def _copy_numbers(source: Database, target: Database) -> None:
    with suppress(*_UNREADABLE):
        reserve_numbers(target, source.each("SELECT name, seq FROM sqlite_sequence WHERE seq BETWEEN 1 AND 1e12"))


@contextmanager
def readable_part(path: str) -> Iterator[Readable]:
    """The file itself is left as it is. If it is missing, or no database at all, the tables are empty."""
    with TemporaryDirectory(prefix=UNPACKED.name, dir=os.path.dirname(path)) as folder:
        with closing(Database(path if os.path.isfile(path) else ":memory:")) as source:
            source.rows("PRAGMA writable_schema = ON")  # or SQLite refuses a file that was cut short
            number = _format_of(source)
            with new_database(folder, number, FORMATS[number]) as target:
                whole = {table.name for table in tables_of(FORMATS[number]) if _copy_table(source, target, table)}
                _copy_numbers(source, target)
                waiting = target.waiting_events_as_committed()  # a commit lists them anew
        if number != schema.VERSION:
            with closing(Database(DATABASE.path(folder))) as old:
                migrate(old, number)
        with closing(Database(DATABASE.path(folder))) as database:
            yield Readable(database, whole, waiting)
