"""Open the database, and tell apart the ways in which that or its use can fail."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from memwarden.base.errors import Error, Unusable
from memwarden.base.files import names_in, read_file
from memwarden.base.state import Damaged
from memwarden.base.statefiles import CHECKED, DATABASE, DIFFS
from memwarden.history.db import schema
from memwarden.history.db.connection import Database, explaining_disk_trouble, is_disk_trouble, new_database

_SALVAGE = "`memwarden admin rebuild` sets the file aside and salvages what can be read"
# By offset, the parts of SQLite's header that never change in our files. Wrong ones can make a file read-only for good.
_FIXED_HEADER = {
    0: [b"SQLite format 3\0" + schema.PAGE_SIZE.to_bytes(2, "big")],
    18: [b"\1\1\0@  ", b"\2\2\0@  "],  # the latter if a database browser has switched to write-ahead logging
    44: [b"\0\0\0\4"],
    56: [b"\0\0\0\1"],
    68: [schema.APPLICATION_ID.to_bytes(4, "big")],
}


def damaged(path: str, what: str) -> Damaged:
    return Damaged(f"{path} is damaged: {what}", _SALVAGE)


@contextmanager
def _telling_damage_from_bugs(database: Database) -> Iterator[None]:
    """An exception that nobody expected is damage only if a search of the file finds some."""
    try:
        yield
    except (Error, OSError):
        raise
    except Exception as error:
        if is_disk_trouble(error):
            raise
        from memwarden.history.db.integrity import structural_damage

        if what := next(structural_damage(database), None):
            raise damaged(database.path, what) from error
        raise


def _check_file(path: str) -> None:
    if not os.path.isfile(path):
        raise Damaged(f"{path} is not a regular file", _SALVAGE)
    if os.stat(path).st_uid != os.geteuid() or not os.access(path, os.R_OK | os.W_OK):
        raise Unusable(f"{path} is not ours to write", hint="fix its owner and mode, or pass --state-dir")
    header = read_file(path, 100, truncate=True)
    if not all(header.startswith(tuple(sound), offset) for offset, sound in _FIXED_HEADER.items()):
        raise damaged(path, "it is empty, or its header is not memwarden's")


def _has_tables(database: Database, tables: str) -> bool:
    rows = database.rows("SELECT rootpage, CAST(sql AS BLOB) AS sql FROM sqlite_master")
    each_has_its_own_pages = len({row["rootpage"] for row in rows}) == len(rows)
    statements = {statement.strip() for statement in tables.encode().split(b";\n")} - {b""}
    return each_has_its_own_pages and statements <= {row["sql"] for row in rows}


def _format_of(database: Database) -> int:
    """The format that both the header's number and the tables have."""
    number: int = database.value("PRAGMA user_version")
    if number == schema.VERSION and _has_tables(database, schema.TABLES):
        return number
    from memwarden.history.db.migrations import FORMATS

    by_tables = next((known for known, tables in FORMATS.items() if _has_tables(database, tables)), None)
    if number == by_tables:
        return number
    if by_tables and bin(number ^ by_tables).count("1") == 1:
        raise damaged(database.path, f"its tables are of format {by_tables}, but its header says a newer or older one")
    if number > schema.VERSION:
        raise Unusable(f"{database.path} was written by a newer memwarden (format {number})", hint="upgrade memwarden")
    raise damaged(database.path, f"its tables are not those of format {number}")


def _create(directory: str) -> None:
    has_been_used = names_in(DIFFS.path(directory)) or os.path.exists(CHECKED.path(directory))
    if has_been_used:
        hint = "put it back, or start anew with `memwarden admin rebuild`"
        raise Damaged(f"{DATABASE.path(directory)} is missing", hint)
    with new_database(directory):
        pass


@contextmanager
def open_database(directory: str) -> Iterator[Database]:
    """Open the database of a directory that we hold, in the current format, and commit if all goes well."""
    path = DATABASE.path(directory)
    with explaining_disk_trouble(path):
        if not os.path.lexists(path):
            _create(directory)
        _check_file(path)
        with closing(Database(path)) as database, _telling_damage_from_bugs(database):
            if (number := _format_of(database)) == schema.VERSION:
                database.rows("PRAGMA foreign_keys = ON")
                database.rows("PRAGMA secure_delete = ON")  # what is deleted must not linger in free pages
                database.rows("BEGIN")  # or SQLite takes and drops its own locks around every query
                if database.waiting_events() != database.waiting_events_as_committed():
                    raise damaged(path, "the events that wait for review are not those that it last listed")
                yield database
                database.commit()
                return
            from memwarden.history.db.migrations import migrate

            migrate(database, number)
    with open_database(directory) as database:
        yield database
