"""Take what is purged out of the state directory, and keep a transcript or an archive from bringing it back."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from memwarden.base.files import decode, edited, encode, names_in, read_file, remove, remove_staged, touch
from memwarden.base.jsonfile import map_strings, read_json, write_json
from memwarden.base.state import Damaged
from memwarden.base.statefiles import BACKUP, LAST_PURGE, RECORD, SET_ASIDE, SPOOL, STATE_FILES
from memwarden.history.db.backup import remove_backup, try_to_renew_backup
from memwarden.history.db.integrity import missing_copies
from memwarden.history.db.purge import (
    drop_proposals,
    purge_copies,
    purge_details,
    purge_titles,
    purge_versions,
    purges,
    remember_text,
    rename,
    replace_versions,
)
from memwarden.history.maintenance import damage_in_history, drop_caches, write_diffs
from memwarden.history.records import PurgeOrder, SavedPlan, digest
from memwarden.history.replaced import let_go_of_all
from memwarden.history.repository import History
from memwarden.memory.listing import is_list
from memwarden.memory.stores import Store

PURGED = "[purged]"  # what stands in the place of a text


def _as_words(folded: str) -> bytes:
    """What is hashed for a text's words, so that they are not taken for a text."""
    return encode(f"\0{folded}")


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

    def _without_words(self, text: str) -> str:
        """Those of a purged text, in any letter case and with any punctuation between them."""
        words, longest = list(re.finditer(r"[^\W_]+", text)), max(self._lengths)
        pieces, done = [], 0
        for first, start in enumerate(words):
            folded = ""
            for end in words[first : first + longest]:
                if len(folded := f"{folded} {end[0].lower()}".lstrip()) > longest:
                    break
                if len(folded) in self._lengths and start.start() >= done and digest(_as_words(folded)) in self._texts:
                    pieces += [text[done : start.start()], PURGED]
                    done = end.end()
        return "".join(pieces) + text[done:]

    def without_texts(self, text: str) -> str:
        """For a title as well as for a file."""
        return self._without_words(self._without_literals(text)) if self._lengths else text

    def name_for(self, name: str) -> str:
        return self.without_texts(name[:-3]) + name[-3:]

    def _without_literals(self, text: str) -> str:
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
            data = edited(data, self.without_texts)
        if self._notes and is_list(name):
            data = edited(data, lambda text: self._without_entries(text, store, time))
        return None if digest(data) in self._versions else data


# Take what is purged out of history, and out of every other file of the state directory.


class PurgedText(NamedTuple):
    literals: list[str]
    words: list[str]  # if they give it away in any letter case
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
    purge_titles(history.database, text.without_text)
    purge_details(history.database, text.without_text)
    folded = " ".join(text.words).lower()
    for length, data in [*((len(each), encode(each)) for each in text.literals), (len(folded), _as_words(folded))]:
        if length:
            remember_text(history.database, digest(data), length)


def _purge_records(state_dir: str, without_text: Callable[[str], str]) -> None:
    """The small files of the state directory hold the names of notes. JSON stays valid; any other file just goes."""
    for path in (path for file in STATE_FILES if file.role == RECORD for path in file.files(state_dir)):
        text = decode(read_file(path, 1 << 30))
        if path.endswith(".json") and (saved := read_json(path)):
            if (cleaned := map_strings(saved, without_text)) != saved:
                write_json(path, cleaned)
        elif without_text(text) != text:
            remove(path)


def _purge_rows(history: History, store: Store, purge: HistoryPurge) -> None:
    database, hashes = history.database, {name for names in purge.versions.values() for name in names} - {digest(b"")}
    for each in {store, *(holder for holder, _ in (*purge.versions, *purge.rewritten))}:
        drop_proposals(database, each)
    for (holder, name), its_hashes in purge.versions.items():
        purge_versions(database, holder, name, its_hashes)
    purge_copies(database, hashes)
    replace_versions(database, {key: history.copies.keep(data) for key, data in purge.rewritten.items()})
    if purge.text:
        _purge_text(history, purge.text)
    history.retention.sweep()
    # Another note may have had the very same bytes. That version is gone too, and this is no damage.
    history.meta.note_lost_copies(
        history.meta.lost_copies() | (missing_copies(database) & {name.hex() for name in hashes})
    )


def begin_purge(history: History, order: PurgeOrder) -> None:
    """Note the purge, so that one that is killed can be finished. No backup may be left that knows nothing of it."""
    history.commit()
    if os.path.exists(BACKUP.path(history.directory)) and (damage := damage_in_history(history.database)):
        message = f"the history is damaged, and a purge would remove its backup: {damage[0]}"
        raise Damaged(message, hint="run `memwarden admin rebuild` first")
    remove_backup(history.directory)
    history.meta.note_purge(order)
    history.commit()


def abandon_purge(history: History) -> None:
    """The note of a purge holds its text, and so may a backup that was made since it began."""
    remove_backup(history.directory)
    history.meta.note_purge(None)
    try_to_renew_backup(history.database)


def purge_history(history: History, store: Store, purge: HistoryPurge) -> None:
    """The end of a purge, once the store's own files are clean. What hooks have read before now is not imported."""
    touch(LAST_PURGE.path(history.directory), time.time())
    for name in names_in(SPOOL.path(history.directory)):
        remove(SPOOL.path(history.directory, name))
    drop_caches(history)
    SET_ASIDE.remove(history.directory)
    remove_backup(history.directory)  # a check may have made one since the purge began
    let_go_of_all(history.directory)
    remove_staged(history.directory)
    _purge_rows(history, store, purge)
    for each in {
        store,
        *(holder for holder, _ in (*purge.versions, *(purge.text.renamed if purge.text else ()))),
    }:
        write_diffs(history, each)
    if purge.text:
        _purge_records(history.directory, purge.text.without_text)
    history.meta.note_purge(None)
    history.database.vacuum()
    try_to_renew_backup(history.database)
