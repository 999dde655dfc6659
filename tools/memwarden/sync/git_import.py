"""Plan to import what another machine has exported."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from memwarden.base.errors import NotFound
from memwarden.base.files import decode, decode_saved, encode, is_utf16
from memwarden.base.words import count, some
from memwarden.history.cleaner import Purges
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.snapshots import take_snapshot
from memwarden.index.entries import keep_reachable
from memwarden.index.fit import fit_if_cut
from memwarden.index.lists import renew_overflow_lines
from memwarden.memory.differences import lines_of
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.merge import merge
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.sync.git_notes import (
    REF,
    Record,
    ancestry,
    known_records,
    parse_records,
    read_notes,
    repository_of,
    scope_of,
    tips,
)


def _readable(text: str | None) -> str:
    return decode_saved(encode(text or ""))


def _their_text(records: list[Record], known: set[str]) -> str | None:
    """The newest export of a file may be our own."""
    newest = tips(records)
    return ([tip for tip in newest if tip.id not in known] or newest)[-1].text


class _Arrival(NamedTuple):
    """A new version of theirs. None stands for no file."""

    text: str | None
    bases: list[Record]  # the newest versions that it descends from, and that we know

    @property
    def base(self) -> str | None:
        return self.bases[-1].text if self.bases else None


def _arrivals(records: list[Record], known: set[str]) -> list[_Arrival]:
    """Return a file's new versions, one for each machine that has changed it."""
    arrivals, seen = [], set(known)
    for tip in (tip for tip in tips(records) if tip.id not in known):
        line = ancestry(tip, records)
        arrivals.append(_Arrival(tip.text, tips([record for record in line if record.id in seen])))
        seen.update(record.id for record in line)
    return arrivals


def _present(texts: Mapping[str, str | None]) -> dict[str, str]:
    return {name: text for name, text in texts.items() if text is not None}


class _Import:
    def __init__(self, draft: Draft, records: dict[str, list[Record]], known: set[str], force: bool) -> None:
        self.draft, self.records, self.known, self.force = draft, records, known, force
        self.unsettled: dict[str, str] = {}  # by name, why
        self.removed_by_them: set[str] = set()  # lines
        self.has_blended_lists = False  # they are neither all ours nor all theirs

    def _text(self, name: str) -> str | None:
        file = self.draft.file(name)
        return decode(file.data) if file else None

    def _write(self, name: str, text: str | None) -> None:
        file = self.draft.file(name)
        self.draft.put(name, None if text is None else File(encode(text), file.mode if file else 0o100644))

    def _note_their_changes(self, base: str | None, theirs: str | None) -> None:
        self.draft.follow(_readable(theirs), _readable(base))
        self.removed_by_them |= lines_of(_readable(base)) - lines_of(_readable(theirs))

    def _merged_note(self, name: str, base: str | None, ours: str | None, theirs: str | None) -> str | None:
        if base and ours and theirs and not any(is_utf16(encode(text)) for text in (base, ours, theirs)):
            merged = merge({name: base}, {name: ours}, {name: theirs}, "ours")
            if not merged.clashes:
                self.draft.let_go(*lines_of(ours) - lines_of(base))  # they may be blended with theirs
                return merged.files[name]
        if ours is None and theirs:  # an edit outlives a removal
            return theirs
        if self.force:
            self.draft.let_go(_readable(ours))
            return theirs
        if not base and ours and theirs and lines_of(theirs) < lines_of(ours):  # someone has merged by hand
            return ours
        if not base and ours and theirs and lines_of(ours) < lines_of(theirs):
            return theirs
        self.unsettled[name] = "was changed on both sides; it is left as it is until it has their lines too"
        return ours

    def merge_note(self, name: str) -> None:
        """Merge each of their new versions in turn, from the last version that both sides had."""
        text = self._text(name)
        for arrival in _arrivals(self.records[name], self.known):
            if text == arrival.text:
                continue
            is_only_behind = text in ([base.text for base in arrival.bases] or [None])
            self._note_their_changes(text if is_only_behind else arrival.base, arrival.text)
            text = arrival.text if is_only_behind else self._merged_note(name, arrival.base, text, arrival.text)
        if name not in self.unsettled:
            self._write(name, text)
            if any(text == record.text for record in self.records[name]):  # it only follows them
                self.draft.let_rearrange([name])

    def _unchanged_lists(self, names: list[str], arrivals: Mapping[str, _Arrival]) -> dict[str, str | None]:
        """Return the other lists as they were when the arrivals' bases were written."""
        then = max((base.time for arrival in arrivals.values() for base in arrival.bases), default="")
        texts = {}
        for name in (name for name in names if name not in arrivals):
            shared = [each for each in self.records.get(name, []) if each.id in self.known and each.time <= then]
            texts[name] = tips(shared)[-1].text if shared else None
        return texts

    def _merge_lists_once(self, names: list[str], arrivals: Mapping[str, _Arrival]) -> None:
        unchanged = self._unchanged_lists(names, arrivals)
        ours = _present({name: self._text(name) for name in names})
        base = _present(unchanged | {name: arrival.base for name, arrival in arrivals.items()})
        theirs = _present(unchanged | {name: arrival.text for name, arrival in arrivals.items()})
        for arrival in arrivals.values():
            self._note_their_changes(arrival.base, arrival.text)
        merged = merge(base, ours, theirs, "theirs" if self.force else "ours")
        self.has_blended_lists |= merged.files not in (ours, theirs)
        self.draft.let_go(*lines_of(*ours.values()) - lines_of(*base.values()))  # they may be blended with theirs
        for name in names:
            self._write(name, merged.files.get(name))
            if name in merged.clashes and not self.force:
                self.unsettled[name] = f"has {count(merged.clashes[name], 'entry')} that both sides changed; ours stays"

    def merge_lists(self, names: list[str]) -> None:
        """The index and its lists are one document, since a fit moves entries from one to another."""
        waiting = {name: _arrivals(self.records.get(name, []), self.known) for name in names}
        while arrivals := {name: its.pop(0) for name, its in waiting.items() if its}:
            self._merge_lists_once(names, arrivals)

    def is_text(self, name: str) -> bool:
        texts = [self._text(name), *(record.text for record in self.records.get(name, []))]
        return not any(is_utf16(encode(text)) for text in texts if text)

    def hold_back(self) -> None:
        """A file must wait if they have moved some of its lines into one that is in conflict."""
        waiting = (_readable(tip.text) for name in self.unsettled for tip in tips(self.records.get(name, [])))
        self.draft.let_go(*self.removed_by_them - lines_of(*waiting))
        while names := {line.file for line in self.draft.unnamed_drops()}:
            for name in names:
                self.draft.leave(name)
                self.unsettled[name] = "would lose lines to a file that is in conflict; it is left as it is"


def _without_what_was_purged(run: Run, draft: Draft, records: dict[str, list[Record]]) -> dict[str, list[Record]]:
    """The other machine may still have it. A note that we have made since may have a purged note's name."""
    purges = Purges(run.history)

    def cleaned(record: Record, living: Collection[str] = ()) -> Record | None:
        data = encode(record.text or "") and purges.kept_of(draft.store, record.name, encode(record.text or ""), living)
        return None if data is None else record._replace(text=record.text and decode(data))

    kept = {name: its for name, its in records.items() if all(map(cleaned, tips(its)))}
    if left_out := sorted(records.keys() - kept.keys()):
        draft.remarks.append(f"Purged here, and so left out: {some(list(map(purges.name_for, left_out)))}.")
    living = {name for name, its in kept.items() if any(record.text for record in tips(its))}
    return {
        purges.name_for(name): [cleaned(record, living) or record._replace(text="") for record in its]
        for name, its in kept.items()
    }


def plan_import(run: Run, store: Store, named_repository: str | None, force: bool) -> Plan:
    draft, repository = Draft(store), repository_of(store, named_repository)
    records, refused = parse_records(read_notes(repository), scope_of(store))
    if not records and not refused:
        hint = f"fetch it: git fetch origin {REF}:{REF}"
        raise NotFound(f"{repository} holds no export of this store", hint)
    if refused:
        left_out = count(refused, "exported line")
        draft.remarks.append(f"Damaged, or naming a file outside the store, and so left out: {left_out}.")
    if draft.names():
        take_snapshot(run.history, store, run.limits)
    records = _without_what_was_purged(run, draft, records)
    work = _Import(draft, records, known_records(run.history, store, records), force)
    own_lists = filter(is_list, draft.names())
    editable = [name for name in sorted({*records, *own_lists}) if draft.can_edit(name)]
    lists = [name for name in editable if is_list(name) and work.is_text(name)]
    for name in editable:
        if name in records and name not in lists:
            work.merge_note(name)
    work.merge_lists(lists)
    is_a_blend = work.has_blended_lists and INDEX in lists
    if is_a_blend:
        renew_overflow_lines(draft)
    work.hold_back()
    theirs = {
        name for name, its in records.items() if name not in work.unsettled and _their_text(its, work.known) is not None
    }
    keep_reachable(draft, but=theirs)
    if is_a_blend:
        fit_if_cut(run, draft)
    draft.conflicts += [f"conflict: {name} {why} (--force takes theirs)" for name, why in work.unsettled.items()]
    settled = {record.id for name in editable if name not in work.unsettled for record in records.get(name, [])}
    return draft.plan("import")._replace(exchanged=sorted(work.known | settled))
