"""What other machines' versions make of one store: a plan, which becomes a proposal if it would be a loss."""

from __future__ import annotations

import time

from memwarden.base.files import decode_saved, encode
from memwarden.base.words import some
from memwarden.client.plugin import plugin_options
from memwarden.history.judgement import judge
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.purge import Purges
from memwarden.history.records import Author, Size, Snapshot
from memwarden.history.versions import earlier_files
from memwarden.index.entries import give_entries, last_entries
from memwarden.index.fit import fit_if_cut
from memwarden.index.lists import renew_overflow_lines
from memwarden.memory.listing import INDEX, OVERFLOW, is_list
from memwarden.memory.merge import merge
from memwarden.run import Run
from memwarden.sync.ledger import Ledger, version_of
from memwarden.sync.offers import Offer, is_news
from memwarden.sync.parts import Entry, Manifest, is_a_mark
from memwarden.sync.vectors import advanced, descends, joined


class Arrival:
    """It changes the ledger, which is saved only once the plan has been applied."""

    def __init__(self, run: Run, ledger: Ledger, keeps_ours: bool) -> None:
        """It `keeps_ours` after a person has rejected the same news: then nothing is taken away."""
        self._run, self._ledger, self._keeps_ours = run, ledger, keeps_ours
        self._draft, self._purges = Draft(ledger.store), Purges(run.history)
        self._purges.spare(ledger.store, self._draft.names())
        self._merged: set[str] = set()
        self._outlived: set[str] = set()  # notes that one side removed and the other edited
        self._unaccepted: set[str] = set()
        self.machines: list[str] = []

    def _read(self, entry: Entry) -> bytes | None:
        return self._run.history.copies.read(version_of(entry.hash)) if entry.hash else None

    def _merge(self, name: str, ours: Entry, theirs: Entry, has_a_base: bool) -> Entry:
        """Neither descends from the other, and they differ."""
        vector = advanced(joined(ours.vector, theirs.vector), self._ledger.machine)
        if not ours.hash or not theirs.hash or is_a_mark(name):
            self._outlived.add(name)
            return (ours if ours.hash else theirs)._replace(vector=vector)
        base = self._ledger.base_of(name, ours.vector, theirs.vector) if has_a_base else ""
        one, other = sorted(map(self._text, (ours, theirs)))  # so that both machines get the same
        merged = merge({name: base}, {name: one}, {name: other}, "both")
        self._merged.add(name)
        self._draft.follow(self._text(theirs), base)
        hashed = self._run.history.copies.keep(encode(merged.files[name])).hex()
        return Entry(vector, hashed, max(ours.modified, theirs.modified), None, bool(merged.clashes))

    def _text(self, entry: Entry) -> str:
        return decode_saved(self._read(entry) or b"", "surrogateescape")

    def _merge_lists(self, before: Manifest, offered: Manifest) -> None:
        """The index and its lists are one document, since a fit moves entries from one to another."""
        ledger = self._ledger
        names = [name for name in sorted({*before, *offered}) if self._draft.can_edit(name)]
        ours = {name: self._text(before[name]) for name in names if name in before and before[name].hash}
        theirs = {name: self._text(offered[name]) for name in names if name in offered and offered[name].hash}
        shared = (name for name in names if name in before and name in offered)
        base = {name: ledger.base_of(name, before[name].vector, offered[name].vector) for name in shared}
        one, other = sorted([ours, theirs], key=lambda files: sorted(files.items()))
        merged = merge({name: text for name, text in base.items() if text}, one, other, "both")
        for name, their_text in theirs.items():
            self._draft.follow(their_text, base.get(name, ""))
        for name in names:
            text, entry = merged.files.get(name), ledger.entries.get(name)
            hashed = text and self._run.history.copies.keep(encode(text)).hex()
            if entry and hashed != entry.hash:
                vector = advanced(entry.vector, ledger.machine)
                ledger.put(name, entry._replace(vector=vector, hash=hashed, has_both=name in merged.clashes))
                self._write(name, ledger.entries[name])

    def _next_entry(self, name: str, theirs: Entry) -> Entry:
        ours = self._ledger.entries.get(name, Entry({}, None))
        is_accepted = bool(theirs.accepted) and not descends(ours.vector, theirs.accepted or {})
        is_refused = self._keeps_ours and not is_accepted and bool(ours.hash) and not is_a_mark(name)
        accepted = joined(ours.accepted or {}, theirs.accepted or {}) or None
        if ours.hash == theirs.hash:
            return max(ours, theirs, key=lambda each: each.modified)._replace(
                vector=joined(ours.vector, theirs.vector), accepted=accepted, has_both=ours.has_both or theirs.has_both
            )
        self._unaccepted.update(() if is_accepted else [name])
        if descends(theirs.vector, ours.vector) and theirs.vector != ours.vector and not is_refused:
            return theirs._replace(accepted=accepted)
        return self._merge(name, ours, theirs, has_a_base=not is_refused)._replace(accepted=accepted)

    def _without_the_purged(self, name: str, theirs: Entry, text: bytes) -> Entry | None:
        """A version that had to be cleaned is a new one, of this machine's."""
        kept = self._purges.kept_of(self._ledger.store, name, text)
        if kept is None or self._purges.name_for(name) != name:
            return None
        hashed = self._run.history.copies.keep(kept).hex()
        return (
            theirs
            if hashed == theirs.hash
            else theirs._replace(hash=hashed, vector=advanced(theirs.vector, self._ledger.machine))
        )

    def take(self, offer: Offer) -> None:
        ledger, draft = self._ledger, self._draft
        our_lists = {name: entry for name, entry in ledger.entries.items() if is_list(name)}
        their_lists = dict(offer.lists)
        for name, offered in offer.manifest.items():
            if not is_news(name, offered, ledger):  # another machine's offer has brought it
                continue
            is_a_file = not is_a_mark(name)
            theirs = (
                self._without_the_purged(name, offered, offer.texts[offered.hash])
                if is_a_file and offered.hash
                else offered
            )
            if not theirs or (is_a_file and not draft.can_edit(name)):
                continue
            if is_list(name):
                their_lists[name] = theirs
            before = ledger.entries.get(name, Entry({}, None))
            ledger.remember(name, theirs)
            ledger.put(name, entry := self._next_entry(name, theirs))
            if is_a_file and entry.hash != before.hash:
                self._write(name, entry)
                if entry.hash == theirs.hash:  # it only follows the other machine
                    draft.let_rearrange([name])
                self.machines += [offer.machine] * (offer.machine not in self.machines)
        is_changed_on_both = any(map(is_list, self._merged.intersection(offer.manifest)))
        if is_changed_on_both and len({*our_lists, *their_lists}) > 1 and not self._keeps_ours:
            self._merge_lists(our_lists, their_lists)

    def _write(self, name: str, entry: Entry) -> None:
        draft, data = self._draft, self._read(entry)
        file = draft.file(name)
        draft.let_go(decode_saved(file.data) if file else "")
        draft.put(name, None if data is None else File(data, file.mode if file else 0o100600))
        if entry.hash and entry.modified and not self._run.history.copies.date(draft.store, version_of(entry.hash)):
            self._run.history.copies.note_date(draft.store, version_of(entry.hash), min(entry.modified, time.time()))

    def _is_protected(self) -> bool:
        settings = self._run.settings
        by_plugin = plugin_options(
            [scope.values for scope in settings.scopes(self._draft.store.project)], settings.user.values
        )
        return "protect" in (by_plugin or ()) or " --protect" in str(settings.user.values.get("hooks"))

    def plan(self) -> Plan:
        """What this adds to the merge, such as an entry, is a change of this machine's at the next exchange."""
        draft, history = self._draft, self._run.history
        if draft.edits() and draft.can_edit(INDEX):
            if INDEX in self._merged and any(name.startswith(OVERFLOW) for name in draft.names()):
                renew_overflow_lines(draft)
            if unlisted := self._outlived.intersection(draft.graph().unreachable()):
                give_entries(draft, unlisted, last_entries(earlier_files(history, draft.store, INDEX), unlisted))
            if INDEX in self._merged and self._is_protected() and not self._run.recalls_by_file(draft.store):
                fit_if_cut(self._run, draft)
        draft.let_unlink(draft.cut_off())
        return draft.plan(f"sync from {some(self.machines)}")

    def is_a_loss(self, plan: Plan) -> bool:
        """Whether those of its steps that nobody has accepted would be one. They are tried out in history."""
        history = self._run.history
        steps = [step for step in plan.steps if step.name in self._unaccepted or not step.old]
        for file in (step.new for step in steps if step.new):
            history.copies.keep(file.data)
        if self._keeps_ours or not any(history.taken.anything(step.change) for step in steps if step.old):
            return False
        history.commit()
        try:
            latest, event = history.snapshots.latest(plan.store), history.events.add_change(plan.store, time.time())
            snapshot = Snapshot(0, event, time.time(), latest.size if latest else Size(0, 0), Author(), None)
            history.snapshots.add(plan.store, snapshot, [step.change for step in steps])
            return event in judge(history, plan.store, self._run.config.sensitivity, is_timer=False).pieces
        finally:
            history.roll_back()
