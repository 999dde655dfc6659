"""What history knows of each store, and whom it tells. A check that finds nothing new needs no other record."""

from __future__ import annotations

from typing import Literal, NamedTuple

from memwarden.client.lock import Lock
from memwarden.memory.stores import Store

ReportedTo = Literal["by_hand", "by_timer", "by_hook"]  # each keeps its own mark of what it has reported


class KnownStore(NamedTuple):
    """What history knows of a store, apart from its files."""

    store: Store
    present: bool  # it held something when it was last read
    mount: str | None
    taken: float | None  # when that was
    lock: Lock | None
    stats: bytes | None  # a cache: the signature of its listing then
    measured: bytes | None  # a cache: what the last check made of it
