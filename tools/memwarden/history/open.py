"""Open the history of a state directory."""

from collections.abc import Iterator
from contextlib import contextmanager

from memwarden.base.files import names_in
from memwarden.base.state import locked
from memwarden.base.statefiles import SPOOL
from memwarden.history.db.open import open_database
from memwarden.history.repository import History


@contextmanager
def open_history(directory: str, patience: float) -> Iterator[History]:
    """Hold the state, import what hooks have spooled, and commit at the end if all goes well."""
    with locked(directory, patience), open_database(directory) as database:
        history = History(database)
        if names_in(SPOOL.path(directory)):
            from memwarden.history.snapshots import import_spool  # an unchanged check needs none of this

            import_spool(history)
        yield history
