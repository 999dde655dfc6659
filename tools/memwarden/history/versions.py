"""What a file held before, for those who plan to bring some of it back."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from memwarden.base.files import decode_saved, read_file
from memwarden.history.plans import File
from memwarden.history.records import EventFilter, Version
from memwarden.history.repository import History
from memwarden.memory.differences import lines_of
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store

LineTimes = dict[str, float]  # when each line was written


def earlier_files(history: History, store: Store, name: str, until: int | None = None) -> Iterator[File]:
    """The versions of a file that are still kept, newest first, as of snapshot `until`.

    After the store's own come those of the stores that were merged into it.
    """
    for holder in (store, *history.events.merged_from(store)):
        for _, (_, _, new) in history.snapshots.trail(holder, name, until):
            if new and not new.is_link and (data := history.copies.read(new)) is not None:
                yield File(data, new.mode)


def lines_written_since(history: History, store: Store, moment: float) -> LineTimes:
    """When each line came into the index, for those that came since `moment` and not by a plan."""

    def lines_in(version: Version | None) -> set[str]:
        return lines_of(decode_saved(history.copies.read(version) or b""))

    plans = {number for number, *_ in history.events.outline(EventFilter(store, kind="plan", since=moment))}
    written: dict[str, float] = {}
    for snapshot, (_, old, new) in takewhile(
        lambda each: each.snapshot.time > moment, history.snapshots.trail(store, INDEX)
    ):
        if snapshot.event and snapshot.event not in plans:
            written |= dict.fromkeys(lines_in(new) - lines_in(old), snapshot.time)
    if (recorded := history.snapshots.present(store).get(INDEX)) and not recorded.is_link:
        with suppress(OSError):
            now = lines_of(decode_saved(read_file(f"{store.path}/{INDEX}")))
            written |= dict.fromkeys(now - lines_in(recorded), time.time())
    return written
