"""A connection to the database, and the making of a new one."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from memwarden.base.errors import Unusable
from memwarden.base.files import decode, encode, sync_directory, touch
from memwarden.base.statefiles import BACKUP_DUE, DATABASE, JOURNAL, NEW_DATABASE
from memwarden.history.db import schema

Row = sqlite3.Row
_WAITING = (
    "SELECT id, store, revision, by_hand, by_timer, by_hook,"
    " (SELECT count(*) FROM snapshots JOIN changes ON snapshot = snapshots.id WHERE event = events.id)"
    f" FROM events WHERE {schema.UNACCEPTED} ORDER BY id"
)

sqlite3.register_converter("NAME_TEXT", decode)
sqlite3.register_converter("PATH_TEXT", decode)


def _bindable(value: object) -> object:
    """A name that is not UTF-8 is bound as its bytes, and the converters above turn it back."""
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return encode(value)
    return value


class Database:
    def __init__(self, path: str) -> None:
        self.path, self.directory = path, os.path.dirname(path)
        self.connection = sqlite3.connect(path, detect_types=sqlite3.PARSE_DECLTYPES)
        self.connection.row_factory = sqlite3.Row
        self.connection.execute("PRAGMA fullfsync = ON")  # for a Mac
        self.was_just_migrated = False
        self._changes_committed = 0

    def each(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self.connection.execute(sql, [_bindable(value) for value in values])

    def rows(self, sql: str, *values: object) -> list[Row]:
        return self.each(sql, *values).fetchall()

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def value(self, sql: str, *values: object) -> Any:
        row = self.row(sql, *values)
        return row[0] if row else None

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.each(sql, *values)]

    def insert(self, table: str, on_conflict: str = "ABORT", /, **columns: object) -> int:
        sql = f"INSERT OR {on_conflict} INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return self.each(sql, *columns.values()).lastrowid or 0

    def update(self, table: str, key: int, /, **columns: object) -> None:
        self.rows(f"UPDATE {table} SET {' = ?, '.join(columns)} = ? WHERE id = ?", *columns.values(), key)

    def waiting_events(self) -> str:
        return json.dumps([list(row) for row in self.each(_WAITING)])

    def waiting_events_as_committed(self) -> str:
        return self.value("SELECT value FROM meta WHERE key = 'waiting'") or "[]"

    def commit(self) -> None:
        """One flipped bit in an event's row could hide a loss, so the events that wait are listed a second time."""
        if self.connection.total_changes != self._changes_committed:
            if (waiting := self.waiting_events()) != self.waiting_events_as_committed():
                self.insert("meta", "REPLACE", key="waiting", value=waiting)
                touch(BACKUP_DUE.path(self.directory), time.time())
            self._changes_committed = self.connection.total_changes
        self.connection.commit()

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """All that is done in here is rolled back."""
        self.rows("SAVEPOINT trial")
        try:
            yield
        finally:
            self.rows("ROLLBACK TO trial")
            self.rows("RELEASE trial")

    def vacuum(self) -> None:
        self.commit()
        self.rows("VACUUM")

    def close(self) -> None:
        self.connection.close()


@contextmanager
def staged_database(directory: str) -> Iterator[Database]:
    """A private, empty file to fill and then rename. If it is not renamed, it is removed."""
    NEW_DATABASE.remove(directory)
    path = NEW_DATABASE.path(directory)
    try:
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with closing(Database(path)) as database:
            database.rows("PRAGMA journal_mode = MEMORY")
            yield database
    finally:
        NEW_DATABASE.remove(directory)


@contextmanager
def new_database(directory: str, number: int = schema.VERSION, tables: str = schema.TABLES) -> Iterator[Database]:
    """An empty database of a format to fill, which then takes the place of any other in one rename.

    So a migration or a rebuild that is killed changes nothing, and an empty state.db can only ever mean damage.
    """
    with staged_database(directory) as database:
        database.connection.executescript(
            f"PRAGMA page_size = {schema.PAGE_SIZE}; PRAGMA auto_vacuum = NONE; PRAGMA secure_delete = ON; BEGIN;"
            f"PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = {number}; {tables}"
        )
        yield database
        database.commit()
        database.close()
        JOURNAL.remove(directory)  # SQLite would play an old file's journal into the new one
        os.replace(database.path, DATABASE.path(directory))
    sync_directory(directory)


# Before Python 3.11, SQLite's own fixed wording is all that tells its errors apart.
_DISK_TROUBLE = ("database or disk is full", "disk I/O error", "unable to open database")
_LOCKED = "database is locked"


def is_disk_trouble(error: Exception) -> bool:
    return isinstance(error, sqlite3.OperationalError) and str(error).startswith((*_DISK_TROUBLE, _LOCKED))


@contextmanager
def explaining_disk_trouble(path: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if is_disk_trouble(error):
            raise Unusable(f"cannot write {path}: {error}", hint="check the disk's free space and mode") from error
        raise
