"""The plan that writes what has arrived, and which files of it would be a loss that nobody has accepted."""

from __future__ import annotations

import os
import re
import time
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memwarden.base.files import decode_saved, encode
from memwarden.base.words import some
from memwarden.client.plugin import plugin_options
from memwarden.history.cleaner import PURGED
from memwarden.history.judgement import judge
from memwarden.history.plans import Draft, File, Plan, Step
from memwarden.history.records import Author, Size, Snapshot, digest
from memwarden.history.versions import earlier_files
from memwarden.index.entries import give_entries, last_entries
from memwarden.index.fit import fit_if_cut
from memwarden.index.lists import renew_overflow_lines
from memwarden.memory.listing import INDEX, OVERFLOW, is_list, is_markdown
from memwarden.memory.merge import merge
from memwarden.memory.pointers import entries_by_note
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.sync.arrival import Arrival
from memwarden.sync.ledger import Ledger, version_of
from memwarden.sync.parts import Entry
from memwarden.sync.ties import Edit, tied_to

NEW_MODE = 0o100600


# Names that a disk may take for one.


class Twins(NamedTuple):
    later: list[str]  # the new names that must wait for the next plan, which can ask the disk
    blocked: dict[str, str]  # by new name, the file that this disk takes it for


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def twins_among(store: Store, present: Collection[str], arriving: dict[str, Entry]) -> Twins:
    twins, there, new = Twins([], {}), {_folded(name): name for name in present}, set[str]()
    for name in sorted(name for name, entry in arriving.items() if entry.hash and name not in present):
        twin = there.get(folded := _folded(name))
        if twin and os.path.lexists(f"{store.path}/{name}"):
            if twin in arriving and not arriving[twin].hash:
                twins.later.append(name)
            else:
                twins.blocked[name] = twin
        elif folded in new:
            twins.later.append(name)
        new.add(folded)
    return twins


# The plan.


def _write(draft: Draft, ledger: Ledger, arrival: Arrival, name: str) -> None:
    """What arrives replaces only the very bytes that were merged. Whatever else the file has is merged with it."""
    head, entry, file = ledger.head(name), arrival.entries[name], draft.file(name)
    data, text = ledger.read(entry.hash), ledger.text(entry.hash)
    is_as_merged = (file and digest(file.data).hex()) == head.hash
    if file and not is_as_merged and not is_markdown(name):
        draft.conflicts.append(f"{name} has just changed here, so it is left as it is for now")
        return
    if file and not is_as_merged:
        base, now = ledger.text(head.hash), decode_saved(file.data, "surrogateescape")
        if data is None and not is_list(name):
            return
        data = encode(merge({name: base}, {name: now}, {name: text}, "both").files[name])
        draft.follow(text, base)
    elif name not in arrival.merged:  # it only follows another machine
        draft.let_rearrange([name])
    for source in arrival.merged.get(name, ()):
        draft.follow(*source)
    draft.let_go(decode_saved(file.data) if file else "")
    draft.put(name, None if data is None else File(data, file.mode if file else NEW_MODE))
    copies = ledger.history.copies
    if entry.hash and entry.modified and not copies.date(draft.store, version_of(entry.hash)):
        copies.note_date(draft.store, version_of(entry.hash), min(entry.modified, time.time()))


def _remove_its_original(draft: Draft, name: str) -> None:
    """A purge elsewhere has renamed a file, and could not say from what. The original differs only in that text."""

    def is_like(original: str, cleaned: str) -> bool:
        return original != cleaned and bool(
            re.fullmatch(".{1,300}?".join(map(re.escape, cleaned.split(PURGED))), original)
        )

    cleaned = draft.read(name).split("\n")
    for other in (other for other in sorted(draft.names()) if is_like(other, name) and draft.can_edit(other)):
        lines = draft.read(other).split("\n")
        if len(lines) == len(cleaned) and all(
            a == b or (PURGED in b and is_like(a, b)) for a, b in zip(lines, cleaned)
        ):
            draft.put_version(other, None)


def _is_protected(run: Run, store: Store) -> bool:
    settings = run.settings
    by_plugin = plugin_options([scope.values for scope in settings.scopes(store.project)], settings.user.values)
    return "protect" in (by_plugin or ()) or " --protect" in str(settings.user.values.get("hooks"))


def plan_of(run: Run, ledger: Ledger, arrival: Arrival, names: Collection[str]) -> Plan:
    """What this adds to the merge, such as an entry, is a change of this machine's."""
    draft = Draft(ledger.store)
    for name in sorted(names):
        if draft.can_edit(name):
            _write(draft, ledger, arrival, name)
    for name in (name for name in sorted(names) if PURGED in name and not ledger.head(name).hash):
        _remove_its_original(draft, name)
    if draft.edits() and draft.can_edit(INDEX):
        is_merged = INDEX in arrival.merged and INDEX in names
        if is_merged and any(name.startswith(OVERFLOW) for name in draft.names()):
            renew_overflow_lines(draft)
        outlived = {name for name in arrival.outlived if name not in ledger.behind}
        if outlived and (unlisted := outlived.intersection(draft.graph().unreachable())):
            give_entries(draft, unlisted, last_entries(earlier_files(run.history, draft.store, INDEX), unlisted))
        if is_merged and _is_protected(run, draft.store) and not run.recalls_by_file(draft.store):
            fit_if_cut(run, draft)
    draft.let_unlink(draft.cut_off())
    return draft.plan(f"sync from {some(arrival.machines)}")


# Judging it.


def _try_out(run: Run, store: Store, event: int, steps: Iterable[Step]) -> None:
    history, changes = run.history, [step.change for step in steps]
    size = latest.size if (latest := history.snapshots.latest(store)) else Size(0, 0)
    number = history.snapshots.add(store, Snapshot(0, event, time.time(), size, Author(), None), changes)
    history.snapshots.note_watched(number)  # a single rule that went was a notice or an alert on the other machine


def _judged_a_loss(run: Run, store: Store, accepted: Sequence[Step], others: Sequence[Step]) -> set[str]:
    history = run.history
    with history.trial():
        _try_out(run, store, history.events.add_plan(store, time.time(), "sync", "sync"), accepted)
        _try_out(run, store, event := history.events.add_change(store, time.time()), others)
        verdict = judge(history, store, run.config.sensitivity, is_timer=False)
    return verdict.files & {step.name for step in others} if event in verdict.pieces else set()


def _with_their_entries(names: set[str], steps: Sequence[Step]) -> set[str]:
    """A note comes or goes with the list that gains or loses its entry."""
    coming_or_going = {step.name for step in steps if not (step.old and step.new) and not is_list(step.name)}
    notes = {
        step.name: coming_or_going & (entries_by_note(step.old_text).keys() ^ entries_by_note(step.new_text).keys())
        for step in steps
        if is_list(step.name)
    }
    return names.union(*({name, *its} for name, its in notes.items() if name in names or its & names))


def _with_all_that_is_tied(names: set[str], steps: Sequence[Step]) -> set[str]:
    """An entry ties its note, and that note may have given text to another, so this goes on until none is added."""
    edits = {step.name: Edit(step.old_text, step.new_text) for step in steps}
    while (more := _with_their_entries(names | tied_to(names, edits), steps)) != names:
        names = more
    return names


def unaccepted_loss(run: Run, arrival: Arrival, plan: Plan, later: Iterable[Step]) -> set[str]:
    """Return the files of a loss that nobody has accepted, with those tied to them. The `later` steps will follow."""
    history, steps = run.history, [*plan.steps, *later]
    for file in (step.new for step in steps if step.new):
        history.copies.keep(file.data)
    taking = [step for step in steps if step.name in arrival.entries and history.taken.anything(step.change)]
    lossy = {step.name for step in taking if arrival.is_an_undoing(step.name)}
    if unaccepted := {step.name for step in taking if not arrival.is_accepted(step.name)}:
        accepted = [step for step in taking if step.name not in unaccepted]
        others = [step for step in steps if step.name in unaccepted or step not in accepted]
        lossy |= _judged_a_loss(run, plan.store, accepted, others) & unaccepted
    return _with_all_that_is_tied(lossy, steps) & arrival.entries.keys() if lossy else set()
