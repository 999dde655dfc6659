"""Find memory that has gone dark or stale. A healthy store, in any of the shapes that people use, gives no warning."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from memwarden.base import findings
from memwarden.base.errors import Usage, cause
from memwarden.base.files import encode, read_file
from memwarden.base.findings import RULES, SEVERITIES, Finding
from memwarden.base.records import Json, fields_of
from memwarden.base.times import DAY
from memwarden.base.words import count, quoted, suggestion
from memwarden.check.both_kept import both_kept_findings
from memwarden.check.check import suspicious_findings
from memwarden.check.forgotten import forgotten_findings
from memwarden.check.misplaced import conflict_findings, search
from memwarden.check.secrets import deleted_secret_findings, secret_findings
from memwarden.check.store import LoadedStores, conflict_markers, file_findings, no_store_in, shape_findings, unlistable
from memwarden.check.unloaded import why_unloaded
from memwarden.client.limits import Limits
from memwarden.history.forgotten import forgotten_in, forgotten_repeats
from memwarden.lint.defects import Defects, repeats_in
from memwarden.lint.entries import outdated_entries, rival_entries
from memwarden.lint.stale_paths import stale_paths
from memwarden.memory.commonmark import open_fence
from memwarden.memory.listing import ARCHIVE, INDEX, Listing, is_list, list_store, markdown
from memwarden.memory.measure import load_index, measure
from memwarden.memory.similar import near_duplicates, sketch
from memwarden.memory.stores import Store
from memwarden.run import Run

_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"


class Counts(NamedTuple):
    error: int
    warning: int
    info: int


class Linted(NamedTuple):
    stores: list[Store]
    findings: list[Finding]

    @property
    def counts(self) -> Counts:
        return Counts(*(sum(finding.severity == severity for finding in self.findings) for severity in SEVERITIES))

    def to_json(self) -> Json:
        return fields_of(self) | {"counts": fields_of(self.counts)}


def _link_findings(defects: Defects) -> Iterator[Finding]:
    store = defects.store
    for source in defects.notes:
        # In a note it may be relative to the repository, and the client invites wiki links to notes yet to be written.
        loose = [link for link, target in defects.graph.links(source) if link.kind == "wiki" and not target]
        for link in (*defects.dangling(source), *loose):
            if is_list(source) and link.kind == "markdown":
                rule, message = findings.DANGLING_LINK, f"{link.target} does not exist"
            else:
                rule, message = findings.DANGLING_REFERENCE, "a link leads to no note"
            yield rule.found(message, store, source, link.line, target=link.target)
    for source in defects.lists:
        if fence := open_fence(defects.notes[source].text):
            line = fence.first + 1
            yield findings.OPEN_FENCE.found("this code fence is never closed", store, source, line)
        for repeat in repeats_in(defects.notes[source].text):
            message = f"{'an entry here' if repeat.shared else 'this entry'} repeats line {repeat.earlier}"
            yield findings.DUPLICATE_ENTRY.found(message, store, source, repeat.line)


def _reach_findings(defects: Defects, index: bytes, limits: Limits) -> Iterator[Finding]:
    store, graph = defects.store, defects.graph
    copies, unreachable = defects.conflict_copies, set(defects.unreachable())
    yield from (each for each in conflict_findings(store) if each.file in copies)
    for name in sorted((unreachable | defects.lost_pointers.keys()) - copies.keys()):
        lost = "the index has lost its pointer to this note"
        if name not in defects.lost_pointers:
            yield findings.UNREACHABLE.found("nothing leads here from the index", store, name, 1)
        elif name in unreachable:
            yield findings.LOST_POINTER.found(f"{lost}, so it is unreachable", store, name, 1)
        else:
            yield findings.LOST_POINTER.found(lost, store, name, 1, severity="info")
    if (loaded := load_index(index, store.kind, limits)).cut:
        for name in sorted(graph.reach(graph.named_in(loaded.text)) - graph.reach(graph.named_in(loaded.kept))):
            message = "only the part of the index that is not loaded leads here"
            yield findings.BELOW_CUT.found(message, store, name, 1, severity=None if limits.known else "info")


def _text_findings(defects: Defects) -> Iterator[Finding]:
    for name, note in defects.notes.items():
        yield from secret_findings(defects.store, note)
        yield from conflict_markers(defects.store, name, encode(note.text))
        if found := list(re.finditer(_CONTROL, note.text)):
            message = f"{count(len(found), 'control byte')} in the text, the first {ord(found[0][0]):#04x}"
            line = note.text.count("\n", 0, found[0].start()) + 1
            yield findings.CONTROL_BYTES.found(message, defects.store, name, line)


def _note_findings(defects: Defects, old_days: int) -> Iterator[Finding]:
    store = defects.store
    for note, whole in defects.wiped():
        remedy = None if whole else "give it a name and a description again"
        yield findings.FRONTMATTER_WIPED.found("its name and description are gone", store, note.name, 1, remedy=remedy)
    for name in sorted(defects.empty & defects.listed):
        remedy = f"see what emptied it with `memwarden log --file {quoted(name)}`; restore it, or drop its line"
        yield findings.EMPTY_NOTE.found("it is empty, but the index still offers it", store, name, 1, remedy=remedy)
    archived = {target for _, target in defects.graph.links(ARCHIVE)}
    for name, note in defects.notes.items():
        days = (time.time() - note.modified) // DAY
        if note.type == "project" and name not in archived and days > old_days:
            remedy = f"{store.command('archive')} --older-than {old_days}d"
            yield findings.OLD_NOTE.found(
                f"a project note, last changed {days:.0f} days ago", store, name, 1, remedy=remedy
            )
    originals = (note for note in defects.notes.values() if note.name not in defects.conflict_copies)
    for name, twin in near_duplicates({note.name: sketch(note.body) for note in originals if not is_list(note.name)}):
        yield findings.NEAR_DUPLICATE.found(f"much like {twin}", store, name, 1, target=twin)


def _read_index(defects: Defects, stats: Listing) -> tuple[bytes, dict[str, str]]:
    """The index's bytes; and by name, why a file that seemed empty cannot be read."""
    index, unreadable = b"", {}
    for name in stats:
        path = f"{defects.store.path}/{name}"
        try:
            if name == INDEX:
                index = read_file(path)
            elif name in defects.notes and not defects.notes[name].text and not os.path.islink(path):
                read_file(path)
        except OSError as error:
            unreadable[name] = cause(error)
    return index, unreadable


def _history_findings(run: Run, defects: Defects) -> Iterator[Finding]:
    history, store = run.history, defects.store
    yield from both_kept_findings(history, store)
    yield from (each for each in suspicious_findings(run) if each.store == store.path)
    yield from deleted_secret_findings(history, store)
    if forgotten := forgotten_in(history, store):
        again = (each for name, note in defects.notes.items() for each in forgotten_repeats(forgotten, name, note.text))
        yield from forgotten_findings(store, ((each.file, each.line, "") for each in again))


def _store_findings(run: Run, store: Store, loaded_stores: LoadedStores | None) -> Iterator[Finding]:
    try:
        listing, defects = list_store(store.path), Defects(store, run.history if run.records else None)
        stats = markdown(listing)
    except OSError as error:
        yield unlistable(store, error)
        return
    index, unreadable = _read_index(defects, stats)
    yield from file_findings(store, listing, unreadable)
    yield from shape_findings(store, measure(index, store.kind, run.limits))
    if stats and loaded_stores:
        yield from why_unloaded(run, store, loaded_stores).findings
    yield from _link_findings(defects)
    yield from rival_entries(defects)
    yield from outdated_entries(defects, run.history) if run.records else ()
    if INDEX not in unreadable:
        yield from _reach_findings(defects, index, run.limits)
    yield from _text_findings(defects)
    if run.records:
        yield from _history_findings(run, defects)
    yield from _note_findings(defects, run.config.old_days)


def _linted(run: Run, stores: Sequence[Store], found: Iterable[Finding], disabled: Sequence[str]) -> Linted:
    off, switchable = {*run.config.disabled_rules, *disabled}, [name for name, rule in RULES.items() if rule.lint]
    if unknown := sorted(off.difference(switchable)):
        raise Usage(f"{unknown[0]} is not a rule that can be switched off", suggestion(unknown[0], switchable))
    recalled = {store.path for store in stores if run.recalls_by_file(store)}
    applies = (each for each in found if each.store not in recalled or each.rule not in findings.ABOUT_THE_INDEX)
    wanted = [finding for finding in applies if finding.rule not in off]
    wanted.sort(key=lambda f: (f.store or "", SEVERITIES.index(f.severity), f.rule, f.file or "", f.line or 0))
    return Linted(list(stores), wanted)


def lint(run: Run, only: Store | None, disabled: Sequence[str] = (), *, asks_git: bool = False) -> Linted:
    """One store, or with none every store. Only if it `asks_git`, which is slow, does it find stale paths."""
    stores, loaded_stores = run.scope(only), LoadedStores(run)
    found = (finding for store in stores for finding in _store_findings(run, store, loaded_stores))
    is_on = asks_git and findings.STALE_PATH.name not in (*run.config.disabled_rules, *disabled)
    return _linted(run, stores, chain(found, search(run, only), stale_paths(run, stores) if is_on else ()), disabled)


def dangling_links(run: Run, store: Store) -> int:
    """How many there are. They are lint's only errors that a check does not have too."""
    try:
        defects = Defects(store, None)
    except OSError:
        return 0
    is_on = findings.DANGLING_LINK.name not in run.config.disabled_rules
    return sum(1 for source in defects.lists for _ in defects.dangling(source)) if is_on else 0


def lint_paths(run: Run, paths: Sequence[str], disabled: Sequence[str]) -> Linted:
    """For a run that records nothing, so it leaves out what only history can show."""
    at = {path: run.stores_at(path) for path in paths}
    stores, loaded_stores = list(dict.fromkeys(chain(*at.values()))), LoadedStores(run)
    found = (f for store in stores for f in _store_findings(run, store, loaded_stores if store.project else None))
    return _linted(run, stores, chain(found, (no_store_in(path) for path in paths if not at[path])), disabled)
