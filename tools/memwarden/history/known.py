"""What history knows of each store, and whom it tells. A check that finds nothing new needs no other record."""

from typing import Literal, NamedTuple, Optional

from memwarden.client.lock import Lock
from memwarden.memory.stores import Store

ReportedTo = Literal["by_hand", "by_timer", "by_hook"]  # each keeps its own mark of what it has reported


class KnownStore(NamedTuple):
    """What history knows of a store, apart from its files."""

    store: Store
    present: bool  # it held something when it was last read
    mount: Optional[str]
    taken: Optional[float]  # when that was
    lock: Optional[Lock]
    stats: Optional[bytes]  # a cache: the signature of its listing then
    measured: Optional[bytes]  # a cache: what the last check made of it
