"""Open the history of a state directory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from memwarden.base.files import names_in
from memwarden.base.state import PATIENCE, locked
from memwarden.base.statefiles import BACKUP, BACKUP_DUE, NEW_DATABASE, REPLACED, SPOOL
from memwarden.history.db.open import open_database
from memwarden.history.repository import History


def backup_is_due(directory: str) -> bool:
    return os.path.exists(BACKUP_DUE.path(directory)) or not os.path.exists(BACKUP.path(directory))


@contextmanager
def open_history(directory: str, patience: float) -> Iterator[History]:
    """Hold the state, import what hooks have spooled or others wrote late, and commit if all goes well."""
    with locked(directory, patience), open_database(directory) as database:
        if os.path.lexists(NEW_DATABASE.path(directory)):  # a backup was killed halfway
            NEW_DATABASE.remove(directory)
        history = History(database)
        if names_in(SPOOL.path(directory)):
            from memwarden.history.snapshots import import_spool  # an unchanged check needs none of this

            import_spool(history)
        if names_in(REPLACED.path(directory)):
            from memwarden.history.replaced import late_writes

            for write in late_writes(directory):
                from memwarden.history.judgement import record_late_write

                record_late_write(history, write)
        has_time = patience >= PATIENCE  # a hook has not, and leaves the backup to the next check
        if database.was_just_migrated and has_time:
            from memwarden.history.db.backup import try_to_renew_backup

            try_to_renew_backup(database)
        yield history
