"""Open the database, and tell apart the ways in which that or its use can fail."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from memwarden.base.errors import Error, Unusable
from memwarden.base.files import names_in, touch
from memwarden.base.state import Damaged
from memwarden.base.statefiles import BACKUP, BACKUP_DUE, CHECKED, DATABASE, DIFFS
from memwarden.history.db import schema
from memwarden.history.db.connection import Database, explaining_disk_trouble, is_disk_trouble, new_database

_REBUILD = "`memwarden admin rebuild` sets the file aside, and uses the backup and what can still be read"


def damaged(path: str, what: str) -> Damaged:
    return Damaged(f"{path} is damaged: {what}", _REBUILD)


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
        raise Damaged(f"{path} is not a regular file", _REBUILD)
    if os.stat(path).st_uid != os.geteuid() or not os.access(path, os.R_OK | os.W_OK):
        raise Unusable(f"{path} is not ours to write", hint="fix its owner and mode, or pass --state-dir")


def _has_tables(database: Database, tables: str) -> bool:
    statements = {statement.strip() for statement in tables.encode().split(b";\n")} - {b""}
    return statements <= set(database.column("SELECT CAST(sql AS BLOB) FROM sqlite_master"))


def _format_of(database: Database) -> int:
    """The format that both the header's number and the tables have."""
    if database.value("PRAGMA application_id") != schema.APPLICATION_ID:
        raise damaged(database.path, "it is empty, or not memwarden's")
    number: int = database.value("PRAGMA user_version")
    if number > schema.VERSION:
        raise Unusable(f"{database.path} was written by a newer memwarden (format {number})", hint="upgrade memwarden")
    if number == schema.VERSION and _has_tables(database, schema.TABLES):
        return number
    from memwarden.history.db.migrations import FORMATS

    if number in FORMATS and _has_tables(database, FORMATS[number]):
        return number
    raise damaged(database.path, f"its tables are not those of format {number}")


def _create(directory: str) -> None:
    missing = f"{DATABASE.path(directory)} is missing"
    if os.path.exists(BACKUP.path(directory)):
        raise Damaged(missing, hint="`memwarden admin rebuild` brings it back from its backup")
    if names_in(DIFFS.path(directory)) or os.path.exists(CHECKED.path(directory)):
        raise Damaged(missing, hint="put it back, or start anew with `memwarden admin rebuild`")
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

            touch(BACKUP_DUE.path(directory), time.time())
            migrate(database, number)
    with open_database(directory) as database:
        database.was_just_migrated = True
        yield database
