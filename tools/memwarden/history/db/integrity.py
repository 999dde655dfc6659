"""Search the database for damage."""

import sqlite3
from collections.abc import Iterator

from memwarden.base.words import count
from memwarden.history.db.cells import tables_of
from memwarden.history.db.connection import Database, is_disk_trouble
from memwarden.history.db.copies import is_whole, unpack
from memwarden.history.db.meta import Meta
from memwarden.history.db.migrations import FORMATS
from memwarden.history.db.retention import Retention
from memwarden.history.db.stores import Stores


def _unsound_rows(database: Database) -> Iterator[str]:
    for table in tables_of(FORMATS.get(database.value("PRAGMA user_version"), "")):
        rows = database.each(f"SELECT * FROM {table.name}")
        unsound = sum(not all(column.is_sound(row[column.name]) for column in table.columns) for row in rows)
        if unsound:
            yield f"{count(unsound, 'row')} of {table.name} with a value that makes no sense"


def structural_damage(database: Database) -> Iterator[str]:
    """All that could stop a command. The text of the copies is not read, and what was not committed is dropped."""
    database.connection.rollback()  # once SQLite has met damage, no transaction can be committed
    try:
        said = database.column("PRAGMA integrity_check(5)")
        yield from (f"the database: {what.splitlines()[-1]}" for what in said if what != "ok")
        if orphans := database.rows("PRAGMA foreign_key_check"):
            yield f"{count(len(orphans), 'row')} with a broken reference"
        yield from _unsound_rows(database)
        database.connection.executescript("DELETE FROM meta WHERE 0")  # a damaged header can forbid writing
    except (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError) as error:  # a damaged length can ask for any memory
        if is_disk_trouble(error):
            raise
        yield f"the database: {error}"


def missing_copies(database: Database) -> set[str]:
    """The hashes, in hexadecimal, of the copies that retention has promised and that are not there."""
    return {name.hex() for name in Retention(database).missing(Meta(database, Stores(database)).thinned_until())}


def damage_in_database(database: Database) -> Iterator[str]:
    if structural := list(structural_damage(database)):
        yield from structural
        return
    if spoiled := sum(
        not is_whole(name, unpack(data)) for name, data in database.each("SELECT hash, data FROM copies")
    ):
        yield f"{count(spoiled, 'copy')} with the wrong hash"
    if missing := missing_copies(database) - Meta(database, Stores(database)).lost_copies():
        yield f"{count(len(missing), 'copy')} missing"
