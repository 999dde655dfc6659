"""Plan to import what another machine has exported."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from memwarden.base.errors import NotFound
from memwarden.base.files import decode, decode_saved, encode, is_utf16
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.purge import Purges
from memwarden.history.snapshots import take_snapshot
from memwarden.index import lists
from memwarden.index.entries import keep_reachable
from memwarden.index.fit import fit_if_cut
from memwarden.memory.differences import lines_of
from memwarden.memory.entries import Block, blocks_of
from memwarden.memory.index_text import Identity, identity_of, loose_blocks
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.notes import body_start
from memwarden.memory.overflow_lines import overflow_lines_in, without_overflow_lines
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.sync import threeway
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
from memwarden.sync.threeway import Elsewhere, Versions


def _readable(text: str | None) -> str:
    return decode_saved(encode(text or ""))


def _entries_in(texts: Iterable[str]) -> Counter[Identity]:
    parsed = (blocks_of(text[body_start(text) :]) for text in texts)
    return Counter(identity_of(blocks, number) for blocks in parsed for number in loose_blocks(blocks))


def _entry_texts(texts: Iterable[str]) -> set[str]:
    return {entry for text in texts for entry in threeway.entry_texts(text)}


def _their_text(records: list[Record], known: set[str]) -> str | None:
    """The newest export of a file may be our own."""
    newest = tips(records)
    return ([tip for tip in newest if tip.id not in known] or newest)[-1].text


class _Import:
    def __init__(self, draft: Draft, records: dict[str, list[Record]], known: set[str], force: bool) -> None:
        self.draft, self.records, self.known, self.force = draft, records, known, force
        self.our_lists = {name: draft.read(name) for name in draft.names() if is_list(name)}
        self.their_lists = {name: _readable(_their_text(its, known)) for name, its in records.items() if is_list(name)}
        self.unsettled: dict[str, str] = {}  # by name, why
        self.shared_lists: dict[str, str] = {}  # as both sides last had them, where they have changed since
        self.removed_by_them: set[str] = set()  # lines

    def _merged_list(self, name: str, versions: Versions) -> str:
        def elsewhere(side: dict[str, str]) -> set[str]:
            return _entry_texts(text for other, text in side.items() if other != name)

        bare = Versions(*map(without_overflow_lines, versions)) if name == INDEX else versions
        moved = Elsewhere(elsewhere(self.our_lists), elsewhere(self.their_lists))
        text, conflicts, blended = threeway.merged_list(bare, moved, self.force)
        self.draft.let_go(*blended)
        if conflicts and self.force:
            self.draft.let_go(versions.ours)
        elif conflicts:
            self.unsettled[name] = f"has {count(conflicts, 'entry')} that both sides changed; ours stays"
        return lists.with_pointers_at_end(text, overflow_lines_in(versions.ours)) if name == INDEX else text

    def _merged(self, name: str, base: str | None, ours: str | None, theirs: str | None) -> str | None:
        """None stands for no file."""
        versions = Versions(base or "", ours or "", theirs or "")
        is_text = not any(is_utf16(encode(text)) for text in versions)
        if is_list(name) and is_text:
            return self._merged_list(name, versions)
        if base and ours and theirs and is_text and (text := threeway.merged_note(versions)):
            self.draft.let_go(*re.findall(threeway.MODIFIED, ours[: body_start(ours)]))
            return text
        if ours is None and theirs:  # an edit outlives a removal
            return theirs
        if self.force:
            self.draft.let_go(_readable(ours))
            return theirs
        self.unsettled[name] = "was changed on both sides; it is left as it is until it has their lines too"
        return ours

    def merge_file(self, name: str) -> None:
        """Merge each of their new versions in turn, from the last version that both sides had."""
        records, file, known = self.records[name], self.draft.file(name), set(self.known)
        text = decode(file.data) if file else None
        for tip in (tip for tip in tips(records) if tip.id not in self.known):
            line = ancestry(tip, records)
            bases = [record.text for record in tips([record for record in line if record.id in known])] or [None]
            is_only_behind = text in bases
            if text != tip.text:
                base = text if is_only_behind else bases[-1]
                self.shared_lists |= {name: _readable(base)} if is_list(name) else {}
                self.removed_by_them |= lines_of(_readable(base)) - lines_of(_readable(tip.text))
                text = tip.text if is_only_behind else self._merged(name, base, text, tip.text)
            known.update(record.id for record in line)
        if is_list(name) or name not in self.unsettled:
            self.draft.put(name, None if text is None else File(encode(text), file.mode if file else 0o100644))

    def blends_the_lists(self) -> bool:
        """Whether they will be neither all ours nor all theirs."""
        lists_after = {name: self.draft.read(name) for name in self.draft.names() if is_list(name)}
        return lists_after not in (self.our_lists, {name: text for name, text in self.their_lists.items() if text})

    def _blocks_of(self, name: str) -> list[Block]:
        text = self.draft.text(name)
        return blocks_of(text[body_start(text) :])

    def _drop(self, name: str, blocks: list[Block], going: set[int]) -> None:
        text, rest = self.draft.text(name), (block.text for number, block in enumerate(blocks) if number not in going)
        self.draft.write(name, text[: body_start(text)] + "".join(rest))

    def drop_what_one_side_removed(self) -> None:
        """One side may have moved an entry to another list, while the other has removed or rewritten it."""
        names = [name for name in self.draft.names() if is_list(name) and self.draft.can_edit(name)]
        shared = {name: threeway.entry_texts(text) for name, text in (self.their_lists | self.shared_lists).items()}
        on_one_side = _entry_texts(self.our_lists.values()) ^ _entry_texts(self.their_lists.values())
        once_shared = on_one_side & set[str]().union(*shared.values())
        for name in names:
            if not self.unsettled and (stale := once_shared - shared.get(name, set())):
                blocks = self._blocks_of(name)
                self.draft.let_go(*stale)
                self._drop(name, blocks, {n for n in loose_blocks(blocks) if identity_of(blocks, n)[1] in stale})

    def drop_new_repeats(self) -> None:
        """Both sides may have added the same entry, in different places."""
        most, seen = _entries_in(self.our_lists.values()) | _entries_in(self.their_lists.values()), Counter[Identity]()
        for name in sorted(filter(is_list, self.draft.edits()), key=lambda name: name != INDEX):
            blocks, repeats = self._blocks_of(name), set()
            for number in loose_blocks(blocks):
                identity = identity_of(blocks, number)
                seen[identity] += 1
                if blocks[number].kind in ("entry", "row") and seen[identity] > max(1, most[identity]):
                    repeats.add(number)
            if repeats:
                self._drop(name, blocks, repeats)

    def keep_what_both_have(self, limits: Limits) -> None:
        """An entry may have stood in two lists, and each side have removed another of the two."""
        theirs = _entry_texts(self.their_lists.values())
        for name, text in self.our_lists.items():
            vanishing, blocks = (
                lines_of(*(line.text for line in self.draft.vanishing())),
                blocks_of(text[body_start(text) :]),
            )
            shared = (number for number in loose_blocks(blocks) if identity_of(blocks, number)[1] in theirs)
            if missing := [number for number in shared if lines_of(blocks[number].text) & vanishing]:
                lists.add_to_index(self.draft, name if self.draft.file(name) else INDEX, limits, blocks, missing)

    def hold_back(self) -> None:
        """A file must wait if they have moved some of its lines into one that is in conflict."""
        waiting = (_readable(tip.text) for name in self.unsettled for tip in tips(self.records[name]))
        self.draft.let_go(*self.removed_by_them - lines_of(*waiting))
        while names := {line.file for line in self.draft.unnamed_drops()}:
            for name in names:
                self.draft.leave(name)
                self.unsettled[name] = "would lose lines to a file that is in conflict; it is left as it is"


def _without_what_was_purged(run: Run, draft: Draft, records: dict[str, list[Record]]) -> dict[str, list[Record]]:
    """The other machine may still have it. A note that we have made since may have a purged note's name."""
    purges = Purges(run.history)
    purges.spare(draft.store, draft.names())

    def cleaned(record: Record) -> Record | None:
        data = encode(record.text or "") and purges.kept_of(draft.store, record.name, encode(record.text or ""))
        return None if data is None else record._replace(text=record.text and decode(data))

    kept = {name: its for name, its in records.items() if all(map(cleaned, tips(its)))}
    if left_out := sorted(records.keys() - kept.keys()):
        draft.remarks.append(f"Purged here, and so left out: {some(list(map(purges.name_for, left_out)))}.")
    return {purges.name_for(name): [cleaned(record) or record for record in its] for name, its in kept.items()}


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
    editable = [name for name in records if draft.can_edit(name)]
    for name in editable:
        work.merge_file(name)
    is_a_blend = work.blends_the_lists() and draft.can_edit(INDEX)
    if is_a_blend:
        work.drop_what_one_side_removed()
        work.drop_new_repeats()
        work.keep_what_both_have(run.limits)
        lists.renew_overflow_lines(draft)
    work.hold_back()
    theirs = {
        name for name, its in records.items() if name not in work.unsettled and _their_text(its, work.known) is not None
    }
    keep_reachable(draft, but=theirs)
    if is_a_blend:
        fit_if_cut(run, draft)
    draft.conflicts += [f"conflict: {name} {why} (--force takes theirs)" for name, why in work.unsettled.items()]
    settled = {record.id for name in editable if name not in work.unsettled for record in records[name]}
    return draft.plan("import")._replace(exchanged=sorted(work.known | settled))
