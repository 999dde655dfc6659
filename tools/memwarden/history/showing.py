"""The one way out: text from history or from a transcript passes `Showing.text` before anyone sees it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from memwarden.history.cleaner import Purges
from memwarden.history.records import Version
from memwarden.history.repository import History
from memwarden.history.texts import text_of
from memwarden.memory.secrets import masked, values_in
from memwarden.memory.stores import Store


def deleted_secrets(history: History, store: Store) -> set[str]:
    """Return those that a check saw leave the store, and that history still holds."""
    hashes = (hashed for its in (history.meta.of_store(store, "deleted secrets") or {}).values() for hashed in its)
    return {value for hashed in hashes for value in values_in(text_of(history, Version(bytes.fromhex(hashed), 0)))}


def secrets_of(history: History, store: Store) -> set[str]:
    """A check may not yet have seen one leave."""
    snapshots = history.snapshots
    unchecked = (change.old for _, change in snapshots.changes_since(store, snapshots.mark_of(store, "checked")))
    texts = (text_of(history, version) for version in {*snapshots.present(store).values(), *unchecked})
    return deleted_secrets(history, store).union(*map(values_in, texts))


class Showing:
    """It leaves out what was purged. For the model it masks likely secrets too, and the stores' own in any excerpt."""

    def __init__(self, history: History, stores: Iterable[Store], *, for_model: bool) -> None:
        self._history, self._stores, self._for_model = history, list(stores), for_model
        self._purges = Purges(history)

    @cached_property
    def _secrets(self) -> set[str]:
        return set[str]().union(*(secrets_of(self._history, store) for store in self._stores))

    def without_the_purged(self, text: str, file: str = "") -> str:
        for store in self._stores if self._purges else ():
            text = self._purges.without_the_purged(store, file, text)
        return text

    def without_secrets(self, text: str) -> str:
        return masked(text, self._secrets) if self._for_model else text

    def text(self, text: str, file: str = "") -> str:
        return self.without_secrets(self.without_the_purged(text, file))
