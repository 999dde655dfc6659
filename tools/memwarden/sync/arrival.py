"""The versions that a store's files come to, once other machines' versions are merged with ours."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from memwarden.base.times import HOUR
from memwarden.history.ancestry import child_of, descends, joined, split, united
from memwarden.history.cleaner import Purges
from memwarden.history.forgotten import forgotten_in
from memwarden.history.rules.repeats import Forgotten, hash_of
from memwarden.memory.diff import diff
from memwarden.memory.listing import is_list, is_markdown
from memwarden.memory.merge import merge
from memwarden.memory.rearrangements import Source
from memwarden.memory.tree import Tree, statements_in
from memwarden.sync.ledger import Ledger
from memwarden.sync.offers import Offer, is_news
from memwarden.sync.parts import Entry, Manifest, is_a_mark

_PATIENCE = 6 * HOUR  # for another machine's merge


class _Sides(NamedTuple):
    ours: Entry
    theirs: Entry

    @property
    def is_changed_there(self) -> bool:
        return self.ours.hash != self.theirs.hash and is_news(self.theirs, self.ours)

    @property
    def is_changed_here(self) -> bool:
        return self.ours.hash != self.theirs.hash and is_news(self.ours, self.theirs)


def _as_one(sides: _Sides, hashed: str | None) -> Entry:
    """Return a version with that text, and all that the two sides' records say."""
    ours, theirs = sides
    both = Entry(
        hash=hashed,
        modified=max(ours.modified, theirs.modified),
        accepted=united(ours.accepted, theirs.accepted),
        undone=united(ours.undone, theirs.undone),
        has_both=any(each.has_both for each in sides if each.hash == hashed),
        reworded=sorted({*ours.reworded, *theirs.reworded}),
    )
    return both.at(joined(ours.ancestry, theirs.ancestry))


class Arrival:
    """It changes no file, and not where the ledger stands."""

    def __init__(self, ledger: Ledger, rejected: Collection[str]) -> None:
        """A person has `rejected` the last news of some files, so from those nothing is taken away."""
        self._ledger, self._rejected, self._purges = ledger, rejected, Purges(ledger.history)
        self.entries: Manifest = {}
        self.machines: list[str] = []  # that have changed a file
        self.merged: dict[str, list[Source]] = {}  # by name, the texts that were merged into it
        self.asking: dict[str, str] = {}  # by name, the machine that is to merge it, and whose offer waits
        self.outlived: set[str] = set()  # notes that one side removed and the other edited
        self.cleaned: set[str] = set()  # the files from which purged text was taken
        self.under_a_purged_name: set[str] = set()
        self._edited: dict[str, set[str]] = {}  # by name, the keys that one side replaced and the other removed

    @cached_property
    def _forgotten(self) -> Forgotten:
        return forgotten_in(self._ledger.history, self._ledger.store)

    def _ours(self, name: str) -> Entry:
        return self.entries.get(name) or self._ledger.head(name)

    def _without_the_purged(self, name: str, offer: Offer, living: Collection[str]) -> Entry | None:
        """A version that had to be cleaned is a new one, of this machine's. No other text of it is kept."""
        ledger, theirs = self._ledger, offer.manifest[name]._replace(lacks_a_base=False)
        if self._purges.name_for(name) != name:
            return None
        if not theirs.hash:
            return theirs
        data = offer.texts[theirs.hash] if theirs.hash in offer.texts else ledger.read(theirs.hash)
        if data is None:
            return None
        kept = self._purges.kept_of(ledger.store, name, data, living, theirs.modified)
        if kept is None:
            return None
        hashed = ledger.history.copies.keep(kept).hex()
        if not self._ours(name).hash and self._purges.was_the_name_of_a_note(ledger.store, name):
            self.under_a_purged_name.add(name)
        if hashed == theirs.hash:
            return theirs
        self.cleaned.update([name] if is_news(theirs, self._ours(name)) else [])
        ledger.note(name, theirs._replace(hash=hashed))
        if not is_news(theirs, self._ours(name)):
            return theirs._replace(hash=hashed)
        cleaned = theirs._replace(hash=hashed).at(child_of([theirs.ancestry], name, hashed))
        return cleaned._replace(accepted=cleaned.id)

    def _base(self, name: str, sides: _Sides) -> str:
        if name in self._rejected:
            return ""
        if sides.is_changed_here and sides.is_changed_there:
            return self._ledger.base_of(name, *sides)
        if sides.ours.hash == sides.theirs.hash and is_news(*sides) and is_news(sides.theirs, sides.ours):
            return self._ledger.base_of(name, *sides)
        return self._ledger.text(sides.theirs.hash if sides.is_changed_here else sides.ours.hash)

    def _rewordings_of_the_forgotten(self, name: str, base: str, text: str) -> list[str]:
        """One side forgot a line while the other reworded it. That may be a correction, so it stays, and is named."""
        if not self._forgotten or not self._forgotten.may_be_in(base):
            return []
        replaced = (each for each in diff(Tree(name, base), Tree(name, text)) if each.kind == "replaced")
        return [hash_of(new) for _, old, new in replaced if old and new and old in self._forgotten]

    def _settle(self, name: str, sides: _Sides, hashed: str | None) -> Entry:
        """Return the version that a file has once its text is known. It is new only if neither side's will do."""
        ours, theirs = sides
        if hashed == ours.hash and not is_news(theirs, ours):
            return ours
        if hashed == theirs.hash and descends(theirs.ancestry, ours.ancestry) and ours.id != theirs.id:
            return theirs
        both = _as_one(sides, hashed)
        if hashed == ours.hash == theirs.hash:
            return both
        return both.at(child_of([both.ancestry], name, hashed))._replace(
            undone="" if name in self._rejected else both.undone
        )

    def _note_edits_of_the_removed(self, name: str, base: str, *sides: str) -> None:
        changes = [change for text in sides for change in diff(Tree(name, base), Tree(name, text))]
        removed = {old.key for kind, old, _ in changes if old and kind == "removed"}
        if keys := {old.key for kind, old, _ in changes if old and kind == "replaced"} & removed:
            self._edited[name] = keys

    def _name_edits_of_the_moved(self) -> None:
        """One side has moved a statement to another note, and the other has corrected it. Now both stand."""
        ledger = self._ledger
        names = [name for name in {*ledger.entries, *self.entries} if not is_a_mark(name)] if self._edited else []
        holders = {each.key: name for name in names for each in statements_in(name, ledger.text(self._ours(name).hash))}
        for name, keys in self._edited.items():
            if name in self.entries and any(holders.get(key, name) != name for key in keys):
                self.entries[name] = self.entries[name]._replace(has_both=True)

    def _keep_both_files(self, name: str, sides: _Sides) -> Manifest:
        """A file that is no Markdown is not merged. Both machines choose the same one to keep the name."""
        kept, other = sorted(sides, key=lambda each: each.hash or "")
        stem, suffix = os.path.splitext(name)
        beside = f"{stem}.{(other.hash or '')[:8]}{suffix}"
        copy = Entry(hash=other.hash, modified=other.modified).at(
            child_of([self._ours(beside).ancestry], beside, other.hash)
        )
        return {name: self._settle(name, sides, kept.hash)._replace(has_both=True), beside: copy}

    def _merge_texts(self, document: dict[str, _Sides]) -> Manifest:
        ledger = self._ledger
        ours = {name: ledger.text(sides.ours.hash) for name, sides in document.items() if sides.ours.hash}
        theirs = {name: ledger.text(sides.theirs.hash) for name, sides in document.items() if sides.theirs.hash}
        bases = ((name, self._base(name, sides)) for name, sides in document.items())
        base = {name: text for name, text in bases if text}
        one, other = sorted([ours, theirs], key=lambda files: sorted(files.items()))  # so both machines get the same
        merged = merge(base, one, other, "both")
        for name in (name for name in document if not is_list(name)):
            self._note_edits_of_the_removed(name, base.get(name, ""), ours.get(name, ""), theirs.get(name, ""))
        entries = {}
        for name, sides in document.items():
            text = merged.files.get(name)
            if text == ours.get(name) or text == theirs.get(name):
                hashed = sides.ours.hash if text == ours.get(name) else sides.theirs.hash
            else:
                hashed = None if text is None else ledger.keep(text)
            entry = self._settle(name, sides, hashed)
            if entry not in sides:
                standing = set(map(hash_of, statements_in(name, text or ""))) if entry.reworded else set()
                found = self._rewordings_of_the_forgotten(name, base.get(name, ""), text or "")
                reworded = sorted({*standing.intersection(entry.reworded), *found})
                entry = entry._replace(has_both=entry.has_both or name in merged.clashes, reworded=reworded)
            entries[name] = entry
            self.merged.setdefault(name, []).extend(Source(its, base.get(each, "")) for each, its in theirs.items())
        return entries

    def _merge(self, document: dict[str, _Sides]) -> None:
        """A document is a note or a mark, or the index with its lists, since a fit moves entries among those."""
        changed_there = [name for name, sides in document.items() if sides.is_changed_there]
        is_changed_here = any(sides.is_changed_here for sides in document.values())
        (name, sides), *_ = document.items()
        if not changed_there or not (is_changed_here or any(each in self._rejected for each in changed_there)):
            entries = {
                name: self._settle(name, sides, sides.theirs.hash if name in changed_there else sides.ours.hash)
                for name, sides in document.items()
            }
        elif is_a_mark(name) or (not is_list(name) and not (sides.ours.hash and sides.theirs.hash)):
            self.outlived.add(name)
            entries = {name: self._settle(name, sides, sides.ours.hash or sides.theirs.hash)}
            if not is_a_mark(name):
                self._note_edits_of_the_removed(
                    name, self._base(name, sides), "", self._ledger.text(entries[name].hash)
                )
        elif not is_markdown(name):
            entries = self._keep_both_files(name, sides)
        else:
            entries = self._merge_texts(document)
        for name, entry in entries.items():
            if entry != self._ours(name):
                self._ledger.note(name, entry)
                self.entries[name] = entry

    def take_marks(self, offer: Offer) -> None:
        for name, theirs in offer.manifest.items():
            if is_a_mark(name) and is_news(theirs, self._ours(name)) and self._purges.name_for(name) == name:
                self._merge({name: _Sides(self._ours(name), theirs)})

    def _must_ask(self, name: str, theirs: Entry) -> bool:
        """A merge from too old a base brings removed lines back. The other machine may hold the right one."""
        sides, since = _Sides(self._ours(name), theirs), self._ledger.asking.get(name, time.time())
        if theirs.lacks_a_base or abs(time.time() - since) > _PATIENCE or not (sides.ours.hash and theirs.hash):
            return False
        is_changed_on_both = sides.is_changed_here and sides.is_changed_there
        return is_changed_on_both and not is_a_mark(name) and self._ledger.lacks_the_base(name, *sides)

    def take_files(self, offer: Offer) -> None:
        if asked := [name for name, theirs in offer.manifest.items() if self._must_ask(name, theirs)]:
            self.asking |= dict.fromkeys(asked, offer.source.name)
            return
        before = dict(self.entries)
        names = [name for name, theirs in offer.manifest.items() if is_news(theirs, self._ours(name))]
        if has_lists := any(map(is_list, names)):
            names += filter(is_list, offer.manifest)
        offered: Manifest = {}
        for name in sorted({name for name in names if not is_a_mark(name)}, key=lambda name: (is_list(name), name)):
            living = {note for note, entry in offered.items() if entry.hash} if is_list(name) else ()
            if theirs := self._without_the_purged(name, offer, living):
                self._ledger.note(name, theirs)
                offered[name] = theirs
        for name in (name for name in offered if not is_list(name)):
            self._merge({name: _Sides(self._ours(name), offered[name])})
        lists = sorted(filter(is_list, {*offered, *self._ledger.entries, *self.entries}))
        if has_lists and lists:
            self._merge({name: _Sides(self._ours(name), offered.get(name, Entry())) for name in lists})
        self._name_edits_of_the_moved()
        if any(entry.hash != before.get(name, self._ledger.head(name)).hash for name, entry in self.entries.items()):
            self.machines = list(dict.fromkeys([*self.machines, offer.source.name]))

    def is_accepted(self, name: str) -> bool:
        """Whether a person has accepted a loss that is news here."""
        return not self._ledger.head(name).ancestry.lineage.issuperset(split(self.entries[name].accepted))

    def is_an_undoing(self, name: str) -> bool:
        """Whether it only takes back what once arrived on another machine."""
        return not self._ledger.head(name).ancestry.lineage.issuperset(split(self.entries[name].undone))
