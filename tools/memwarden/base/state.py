"""The state directory and its database. One process holds them at a time."""

import fcntl
import json
import os
import sqlite3
import stat
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from memwarden.base import schema
from memwarden.base.errors import Unusable, cause
from memwarden.base.files import decode, encode, names_in, remove, sync_directory

DATABASE = "state.db"
PATIENCE = 120.0
_OURS = ("memwarden", "diffs", "spool")
_SALVAGE = "`memwarden admin rebuild` sets the file aside and salvages what can be read"

Row = sqlite3.Row
sqlite3.register_converter("NAME_TEXT", decode)


class Busy(Unusable):
    """Another memwarden holds the state."""

    code = "busy"


class Damaged(Unusable):
    code = "damaged"


def _bindable(value: object) -> object:
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return encode(value)
    return value


class State:
    def __init__(self, directory: str, connection: sqlite3.Connection) -> None:
        self.directory = directory
        self.connection = connection

    def path(self, *names: str) -> str:
        return os.path.join(self.directory, *names)

    def rows(self, sql: str, *values: object) -> list[Row]:
        """Run a statement. A name that is not UTF-8 is bound as its bytes, and NAME_TEXT turns it back."""
        return self.connection.execute(sql, [_bindable(value) for value in values]).fetchall()

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def value(self, sql: str, *values: object) -> Any:
        row = self.row(sql, *values)
        return row[0] if row else None

    def insert(self, table: str, **columns: object) -> int:
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return self.connection.execute(sql, [_bindable(value) for value in columns.values()]).lastrowid or 0

    def update(self, table: str, key: int, **columns: object) -> None:
        self.rows(f"UPDATE {table} SET {' = ?, '.join(columns)} = ? WHERE id = ?", *columns.values(), key)

    def recall(self, key: str) -> Any:
        return json.loads(self.value("SELECT value FROM meta WHERE key = ?", key) or "null")

    def keep(self, key: str, value: object) -> None:
        """Only a new value is written, so that an unchanged check has nothing to commit."""
        if json.dumps(self.recall(key)) != (text := json.dumps(value)):
            self.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, text)

    def commit(self) -> None:
        self.connection.commit()

    def vacuum(self) -> None:
        self.commit()
        self.rows("VACUUM")

    def size(self) -> int:
        return os.path.getsize(self.path(DATABASE))


def private_directory(directory: str) -> str:
    """Make sure that `directory` exists, is ours, and is closed to everyone else."""
    hint = "pass --state-dir, or fix the directory's owner and mode"
    try:
        try:
            status = os.stat(directory)
        except FileNotFoundError:
            os.makedirs(directory, 0o700, exist_ok=True)
            status = os.stat(directory)
        if not stat.S_ISDIR(status.st_mode):
            raise Unusable(f"{directory} is not a directory", hint="move it away, or pass --state-dir")
        if status.st_uid != os.geteuid():
            raise Unusable(f"{directory} belongs to another user", hint)
        if not status.st_mode & stat.S_IWUSR or not os.access(directory, os.W_OK | os.X_OK):
            raise Unusable(f"{directory} is not writable", hint)
        if status.st_mode & 0o077:
            if (
                (names := names_in(directory))
                and {DATABASE, "lock"}.isdisjoint(names)
                and os.path.basename(directory) not in _OURS
            ):
                raise Unusable(
                    f"{directory} is open to others and holds other files", hint="name a directory of its own"
                )
            os.chmod(directory, 0o700)
    except OSError as error:
        raise Unusable(f"cannot use {directory}: {cause(error)}", hint) from error
    return directory


@contextmanager
def locked(directory: str, patience: float = PATIENCE, name: str = "lock") -> Iterator[None]:
    """Hold the state directory. The kernel lets go of it when we die, so no lock is ever stale."""
    descriptor = os.open(os.path.join(private_directory(directory), name), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + patience
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise Busy(f"another memwarden holds {directory}", hint="wait for it, or end it") from None
                time.sleep(0.02)
        yield
    finally:
        os.close(descriptor)


def connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, detect_types=sqlite3.PARSE_DECLTYPES)
    connection.row_factory = sqlite3.Row
    return connection


def create_database(path: str) -> None:
    """Make a database under another name first, so that an empty file can only ever mean damage."""
    staged = path + ".new"
    remove(staged)
    os.close(os.open(staged, os.O_CREAT | os.O_WRONLY, 0o600))
    with closing(connect(staged)) as connection:
        marks = f"PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = {schema.VERSION};"
        connection.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {marks} {schema.TABLES} COMMIT;")
    os.replace(staged, path)
    sync_directory(os.path.dirname(path))


@contextmanager
def explaining(path: str) -> Iterator[None]:
    """Turn SQLite's errors into ours, telling a full disk from damage."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if any(word in str(error) for word in ("full", "I/O", "readonly", "unable to open", "locked")):
            raise Unusable(f"cannot write {path}: {error}", hint="check the disk's free space and mode") from error
        raise Damaged(f"{path} is damaged: {error}", _SALVAGE) from error


@contextmanager
def database(directory: str) -> Iterator[State]:
    """Open the database of a directory that we hold, and commit if all goes well."""
    path = os.path.join(directory, DATABASE)
    with explaining(path):
        if not os.path.lexists(path):
            if names_in(os.path.join(directory, "diffs")) or os.path.exists(os.path.join(directory, "checked")):
                raise Damaged(f"{path} is missing", hint="put it back, or start anew with `memwarden admin rebuild`")
            create_database(path)
        if not os.path.isfile(path):
            raise Damaged(f"{path} is not a regular file", _SALVAGE)
        if os.stat(path).st_uid != os.geteuid() or not os.access(path, os.R_OK | os.W_OK):
            raise Unusable(f"{path} is not ours to write", hint="fix its owner and mode, or pass --state-dir")
        with closing(connect(path)) as connection:
            state = State(directory, connection)
            version = state.value("PRAGMA user_version")
            if not version or state.value("PRAGMA application_id") != schema.APPLICATION_ID:
                raise Damaged(f"{path} is damaged: it is empty, or not memwarden's", _SALVAGE)
            if version != schema.VERSION:
                raise Unusable(f"{path} was written by a newer memwarden (format {version})", hint="upgrade memwarden")
            state.rows("PRAGMA foreign_keys = ON")
            state.rows("PRAGMA secure_delete = ON")  # what is deleted must not linger in free pages
            yield state
            state.commit()


@contextmanager
def open_state(directory: str, patience: float = PATIENCE) -> Iterator[State]:
    with locked(directory, patience), database(directory) as state:
        yield state
