"""The backup: a verified copy of the database, beside it in the state directory.

Backups are numbered, and the database notes the number of its last. So a database that has taken the place of the one
that was backed up is recognised, and never overwrites the backup.
"""

from __future__ import annotations

import os
import sqlite3
import time
from contextlib import closing, suppress

from memwarden.base.errors import Error
from memwarden.base.files import sync_directory
from memwarden.base.state import Damaged
from memwarden.base.statefiles import BACKUP, BACKUP_DUE
from memwarden.history.db.connection import Database, explaining_disk_trouble, staged_database
from memwarden.history.db.integrity import damage_in_database
from memwarden.history.db.meta import Meta
from memwarden.history.db.stores import Stores


def _number_of_backup(directory: str) -> int:
    """0 if there is no backup, or none that can be read."""
    if not os.path.isfile(BACKUP.path(directory)):
        return 0
    try:
        with closing(Database(BACKUP.path(directory))) as backup:
            return Meta(backup, Stores(backup)).backup_number()
    except (sqlite3.DatabaseError, ValueError):
        return 0


def is_behind_backup(database: Database) -> bool:
    """Whether the database is a fresh or an earlier one, which lacks what the backup holds."""
    return Meta(database, Stores(database)).backup_number() < _number_of_backup(database.directory)


def renew_backup(database: Database) -> None:
    """Commit, then replace the backup in one rename. A copy that is not whole is dropped, and raises `Damaged`."""
    directory = database.directory
    hint = "run `memwarden admin rebuild`"
    if is_behind_backup(database):
        raise Damaged("the history is older than its backup", hint)
    meta = Meta(database, Stores(database))
    with explaining_disk_trouble(BACKUP.path(directory)):
        meta.note_backup(meta.backup_number() + 1, time.time())
        database.commit()
        with staged_database(directory) as copy:
            database.connection.backup(copy.connection)
            if damage := next(damage_in_database(copy), None):
                raise Damaged(f"the history is damaged: {damage}", hint)
            copy.close()
            os.replace(copy.path, BACKUP.path(directory))
    sync_directory(directory)
    BACKUP_DUE.remove(directory)


def try_to_renew_backup(database: Database) -> None:
    """For a command whose own work is done. If it fails, the next check tries again and says why it cannot."""
    database.commit()
    with suppress(Error, OSError):
        renew_backup(database)


def remove_backup(directory: str) -> None:
    BACKUP.remove(directory)
    sync_directory(directory)
