"""Open the history of a state directory."""

from collections.abc import Iterator
from contextlib import contextmanager

from memwarden.base.files import names_in
from memwarden.base.state import locked
from memwarden.base.statefiles import REPLACED, SPOOL
from memwarden.history.db.open import open_database
from memwarden.history.repository import History


@contextmanager
def open_history(directory: str, patience: float) -> Iterator[History]:
    """Hold the state, import what hooks have spooled or others wrote late, and commit if all goes well."""
    with locked(directory, patience), open_database(directory) as database:
        history = History(database)
        if names_in(SPOOL.path(directory)):
            from memwarden.history.snapshots import import_spool  # an unchanged check needs none of this

            import_spool(history)
        if names_in(REPLACED.path(directory)):
            from memwarden.history.replaced import late_writes

            for write in late_writes(directory):
                from memwarden.history.judgement import record_late_write

                record_late_write(history, write)
        yield history
