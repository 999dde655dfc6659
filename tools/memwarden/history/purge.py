"""Take what is purged out of the state directory, and keep a transcript or an archive from bringing it back."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from memwarden.base.files import edited, encode, names_in, remove, remove_staged, touch
from memwarden.base.statefiles import LAST_PURGE, SET_ASIDE, SPOOL
from memwarden.history.db.purge import (
    drop_proposals,
    purge_copies,
    purge_titles,
    purge_versions,
    purges,
    remember_text,
    rename,
    replace_version,
)
from memwarden.history.maintenance import drop_caches, missing_copies, write_diffs
from memwarden.history.records import SavedPlan, digest
from memwarden.history.repository import History
from memwarden.memory.listing import is_list
from memwarden.memory.stores import Store

PURGED = "[purged]"  # what stands in the place of a text


class Purges:
    def __init__(self, history: History, unknown_to: History | None = None) -> None:
        """What another history holds after a purge of its own was written since, so those purges are left out."""
        theirs = {row[:2] for row in purges(unknown_to.database)} if unknown_to else set()
        rows = [row for row in purges(history.database) if row[:2] not in theirs]
        self._last_text = max((row.time for row in rows if row.length), default=-1)
        self._versions = {row.hash for row in rows if not row.length and not row.store}
        self._texts = {row.hash for row in rows if row.length}
        self._lengths = {row.length for row in rows if row.length}
        self._notes = {(row.store, row.hash): row.time for row in rows if row.store}
        self._found: dict[int, list[str]] = {}

    def spare(self, store: Store, names: Iterable[str]) -> None:
        """These are other notes than the purged ones that had their names."""
        for name in names:
            self._notes.pop((store.path, digest(encode(name))), None)

    def _is_purged(self, store: Store, name: str, time: float) -> bool:
        """A later note may have the name again."""
        return time <= self._notes.get((store.path, digest(encode(name))), -1)

    def _starting_in(self, stretch: str, starts: int) -> list[str]:
        """Most lines stand in many versions, and are searched once."""
        if (key := hash((stretch, starts))) not in self._found:
            parts = (stretch[at : at + length] for length in self._lengths for at in range(starts))
            self._found[key] = [part for part in parts if digest(encode(part)) in self._texts]
        return self._found[key]

    def _without_texts(self, text: str) -> str:
        lines = [" ".join(line.split()) for line in text.split("\n") if line.strip()]
        spaced, longest = " ".join(lines), max(self._lengths)
        for line, at in zip(lines, accumulate((len(line) + 1 for line in lines), initial=0)):
            for found in self._starting_in(spaced[at : at + len(line) + longest], len(line)):
                text = re.sub(r"\s+".join(map(re.escape, found.split())), PURGED, text)
        return text

    def _without_entries(self, text: str, store: Store, time: float) -> str:
        def names_a_purged_note(line: str) -> bool:
            words = re.findall(r"\]\(<?(?:\./)?([^)#>]+)|\[\[([^\]|#]+)|([\w./-]+\.md)", line)
            names = (
                unquote(word, errors="surrogateescape").removesuffix(".md") + ".md" for found in words for word in found
            )
            return any(self._is_purged(store, name, time) for name in names)

        return "".join(line for line in text.splitlines(keepends=True) if not names_a_purged_note(line))

    def may_hold_part_of_a_text(self, time: float) -> bool:
        """Whether a fragment from that time may. A hash cannot tell."""
        return time <= self._last_text

    def kept_of(self, store: Store, name: str, data: bytes) -> bytes | None:
        """For what comes from another machine, where a purged note may have lived on until today."""
        return self.cleaned(store, name, 0, data)

    def cleaned(self, store: Store, name: str, time: float, data: bytes) -> bytes | None:
        """What may be kept of a version from that time; None if nothing may."""
        if self._is_purged(store, name, time):
            return None
        if self._lengths:
            data = edited(data, self._without_texts)
        if self._notes and is_list(name):
            data = edited(data, lambda text: self._without_entries(text, store, time))
        return None if digest(data) in self._versions else data


# Take what is purged out of history, and out of every other file of the state directory.


class PurgedText(NamedTuple):
    spellings: list[str]
    without_text: Callable[[str], str]
    renamed: Mapping[tuple[Store, str], str]  # for a name in the log that holds it, one that does not
    proposals: list[SavedPlan]  # those that quote it


class HistoryPurge(NamedTuple):
    versions: Mapping[tuple[Store, str], set[bytes]]  # the hashes that go, by store and name
    rewritten: Mapping[tuple[Store, bytes], bytes]  # the new bytes of a version, by store and hash
    text: PurgedText | None = None


def _purge_text(history: History, text: PurgedText) -> None:
    for plan in text.proposals:
        history.plans.delete(plan)
    for (store, name), new_name in text.renamed.items():
        rename(history.database, store, name, new_name)
        watched = history.meta.of_store(store, "secrets") or {}
        history.meta.put_for_store(store, "secrets", {n: since for n, since in watched.items() if n != name} or None)
    purge_titles(history.database, text.without_text)
    remember_text(history.database, text.spellings)


def _purge_rows(history: History, store: Store, purge: HistoryPurge) -> None:
    database, hashes = history.database, {name for names in purge.versions.values() for name in names} - {digest(b"")}
    for each in {store, *(holder for holder, _ in (*purge.versions, *purge.rewritten))}:
        drop_proposals(database, each)
    for (holder, name), its_hashes in purge.versions.items():
        purge_versions(database, holder, name, its_hashes)
    purge_copies(database, hashes)
    for (holder, old), data in purge.rewritten.items():
        replace_version(database, holder, old, history.copies.keep(data))
    if purge.text:
        _purge_text(history, purge.text)
    history.retention.sweep()
    # Another note may have had the very same bytes. That version is gone too, and this is no damage.
    history.meta.note_lost_copies(
        history.meta.lost_copies() | (missing_copies(history) & {name.hex() for name in hashes})
    )


def purge_history(history: History, store: Store, purge: HistoryPurge) -> None:
    """The end of a purge, once the store's own files are clean. What hooks have read before now is not imported."""
    touch(LAST_PURGE.path(history.directory), time.time())
    for name in names_in(SPOOL.path(history.directory)):
        remove(SPOOL.path(history.directory, name))
    drop_caches(history)
    SET_ASIDE.remove(history.directory)
    remove_staged(history.directory)
    _purge_rows(history, store, purge)
    for each in {
        store,
        *(holder for holder, _ in (*purge.versions, *(purge.text.renamed if purge.text else ()))),
    }:
        write_diffs(history, each)
    history.meta.note_purge(None)
    history.database.vacuum()
