"""The one cleaner: it takes what was purged out of any text, be it from history, a transcript or another machine.

Only hashes are kept: of a purged text, and of a purged note's name, versions and statements. So a note is known by what
it said, under whatever name that turns up, and a new note may have its name.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Iterable
from copy import copy
from itertools import accumulate
from urllib.parse import unquote

from memwarden.base.files import decode_saved, edited, encode
from memwarden.history.db.purge import purges
from memwarden.history.records import digest
from memwarden.history.repository import History
from memwarden.history.rules.repeats import hook_of, with_words_replaced
from memwarden.memory.listing import is_list
from memwarden.memory.notes import with_field
from memwarden.memory.statements import Statement, key_of
from memwarden.memory.stores import Store
from memwarden.memory.terms import terms_in
from memwarden.memory.tree import statements_in

PURGED = "[purged]"  # what stands in the place of a text
_DISTINCTIVE = 3  # terms; with fewer, another note may well say the same


def as_words(folded: str) -> bytes:
    """What is hashed for a text's words, so that they are not taken for a text."""
    return encode(f"\0{folded}")


def _words_of(statement: Statement) -> str:
    """An entry's link only leads somewhere."""
    return hook_of(statement).strip(" —–-:|") if statement.about else statement.text


def _hash_of_statement(statement: Statement) -> bytes:
    return digest(encode(f"\1{key_of(_words_of(statement))}"))


def _hash_of_marker(name: str) -> bytes:
    """It says that the statements of the note were hashed. Before state format 4 only its name and versions were."""
    return digest(encode(f"\2{name}"))


def hashes_for_a_note(names: Iterable[str], statements: Iterable[Statement]) -> set[bytes]:
    said = (each for each in statements if key_of(_words_of(each)))
    return {*map(_hash_of_marker, names), *map(_hash_of_statement, said)}


def _is_distinctive(statement: Statement) -> bool:
    return statement.kind not in ("heading", "description") and len(set(terms_in(_words_of(statement)))) >= _DISTINCTIVE


def _with_placeholders(text: str, statements: Iterable[Statement]) -> str:
    lines = text.split("\n")
    for each in sorted(statements, key=lambda each: -each.line):
        first, last = each.line - 1, each.lines[1]
        if each.kind == "description":
            lines = with_field("\n".join(lines), "description", PURGED).split("\n")
        else:
            stretch = "\n".join(lines[first:last])
            cleaned = with_words_replaced(stretch, each._replace(text=_words_of(each)), PURGED)
            lines[first:last] = (cleaned if cleaned != stretch else PURGED).split("\n")
    return "\n".join(lines)


class Purges:
    def __init__(self, history: History, unknown_to: History | None = None) -> None:
        """What another history holds after a purge of its own was written since, so those purges are left out."""
        theirs = {row[:2] for row in purges(unknown_to.database)} if unknown_to else set()
        rows = [row for row in purges(history.database) if row[:2] not in theirs]
        self._history = history
        self._last_text = max((row.time for row in rows if row.length), default=-1)
        self._versions = {row.hash for row in rows if not row.length and not row.store}
        self._texts = {row.hash for row in rows if row.length}
        self._lengths = {row.length for row in rows if row.length}
        self._notes: dict[str, dict[bytes, float]] = {}  # by store, when each name and each statement was purged
        for row in (row for row in rows if row.store):
            self._notes.setdefault(row.store or "", {})[row.hash] = row.time
        self._found: dict[int, list[str]] = {}
        self._standing: dict[str, set[bytes]] = {}

    def __bool__(self) -> bool:
        return bool(self._lengths or self._notes)

    # Texts.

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
                if len(folded) in self._lengths and start.start() >= done and digest(as_words(folded)) in self._texts:
                    pieces += [text[done : start.start()], PURGED]
                    done = end.end()
        return "".join(pieces) + text[done:]

    def without_texts(self, text: str) -> str:
        """For a title as well as for a file."""
        return self._without_words(self._without_literals(text)) if self._lengths else text

    def name_for(self, name: str) -> str:
        stem, suffix = os.path.splitext(name)
        return self.without_texts(stem) + suffix

    def _without_literals(self, text: str) -> str:
        lines = [" ".join(line.split()) for line in text.split("\n") if line.strip()]
        spaced, longest = " ".join(lines), max(self._lengths)
        for line, at in zip(lines, accumulate((len(line) + 1 for line in lines), initial=0)):
            for found in self._starting_in(spaced[at : at + len(line) + longest], len(line)):
                text = re.sub(r"\s+".join(map(re.escape, found.split())), PURGED, text)
        return text

    def _texts_in(self, data: bytes | None) -> set[bytes]:
        """Return the hashes of the purged texts that a file holds."""
        text, single = decode_saved(data or b""), copy(self)
        found = set()
        for hashed in self._texts if self.without_texts(text) != text else ():
            single._texts, single._found = {hashed}, {}
            found.update([hashed] if single.without_texts(text) != text else [])
        return found

    def may_hold_part_of_a_text(self, time: float) -> bool:
        """Whether a fragment from that time may. A hash cannot tell."""
        return time <= self._last_text

    # Notes.

    def _had_the_name(self, store: Store, name: str, time: float) -> bool:
        """Whether a purged note had it then. A later note may have the name again."""
        return time <= self._notes.get(store.path, {}).get(digest(encode(name)), -1)

    def was_the_name_of_a_note(self, store: Store, name: str) -> bool:
        return self._had_the_name(store, name, 0)

    def _written_again(self, store: Store) -> set[bytes]:
        """Return the hashes of the store's present statements. Someone has chosen to have those."""
        if store.path not in self._standing:
            read, present = self._history.copies.read, self._history.snapshots.present(store)
            said = (statements_in(name, decode_saved(read(version) or b"")) for name, version in present.items())
            self._standing[store.path] = {_hash_of_statement(each) for statements in said for each in statements}
        return self._standing[store.path]

    def _purged_statements(self, store: Store, name: str, text: str) -> list[Statement]:
        """A heading, a description or a few words count only beside more of the note."""
        hashes = self._notes.get(store.path)
        found = [each for each in statements_in(name, text) if _hash_of_statement(each) in hashes] if hashes else []
        found = [each for each in found if _hash_of_statement(each) not in self._written_again(store)]
        if is_list(name):
            return list(filter(_is_distinctive, found))
        has_its_name = self._had_the_name(store, name, 0)
        is_kin = any(
            _is_distinctive(each) or (has_its_name and each.kind not in ("heading", "description")) for each in found
        )
        has_several = sum(each.kind not in ("heading", "description") for each in found) > 1
        return found if is_kin or has_several else []

    def without_the_purged(self, store: Store, name: str, text: str) -> str:
        """Return a text of that store with a placeholder for each purged text, and each statement of a purged note."""
        return self.without_texts(_with_placeholders(text, self._purged_statements(store, name, text)))

    def _without_entries(self, text: str, store: Store, time: float, living: Collection[str]) -> str:
        def names_a_purged_note(line: str) -> bool:
            words = re.findall(r"\]\(<?(?:\./)?([^)#>]+)|\[\[([^\]|#]+)|([\w./-]+\.md)", line)
            names = (
                unquote(word, errors="surrogateescape").removesuffix(".md") + ".md" for found in words for word in found
            )
            return any(self._had_the_name(store, name, time) and name not in living for name in names)

        return "".join(line for line in text.splitlines(keepends=True) if not names_a_purged_note(line))

    # Whole versions.

    def cleaned(self, store: Store, name: str, time: float, data: bytes, living: Collection[str] = ()) -> bytes | None:
        """Return what may be kept of a version from that time; None if nothing may.

        A list keeps its entries for the `living` notes, though a purged one had the name.
        """
        if self._had_the_name(store, name, time) or self.is_a_purged_version(name, data):
            return None
        if store.path in self._notes and is_list(name):
            data = edited(data, lambda text: self._without_entries(text, store, time, living))
        elif purged := self._purged_statements(store, name, text := decode_saved(data)):
            rest = set(statements_in(name, text)).difference(purged)
            if all(each.kind in ("heading", "description") for each in rest):
                return None
        return edited(data, lambda text: self.without_the_purged(store, name, text)) if self else data

    def is_a_purged_version(self, name: str, data: bytes) -> bool:
        """One that only held a purged text is cleaned like any other."""
        return not is_list(name) and digest(data) in self._versions and edited(data, self.without_texts) == data

    def kept_of(
        self, store: Store, name: str, data: bytes, living: Collection[str] = (), written: float = 0
    ) -> bytes | None:
        """For what comes from another machine, where a purged note may have lived on until today."""
        present = self._history.snapshots.present(store) if self else {}
        if self._texts and name in present and (standing := self._texts_in(self._history.copies.read(present[name]))):
            sparing = copy(self)  # the purge was of another store, or someone has chosen to write that again
            sparing._texts, sparing._found = self._texts - standing, {}
            return sparing.kept_of(store, name, data, living, written)
        if store.path not in self._notes:
            return self.cleaned(store, name, 0, data)
        if is_list(name):
            return self.cleaned(store, name, 0, data, {*living, *present})
        is_known_by_its_words = _hash_of_marker(name) in self._notes[store.path]
        return self.cleaned(store, name, math.inf if is_known_by_its_words or name in present else written, data)
