"""Remove a note for good: from its store, from every index line, and from all of history."""

import difflib
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.errors import NotFound, Refused, Usage
from memwarden.base.files import decode, decode_saved, encode, is_utf16
from memwarden.base.paths import tilde
from memwarden.history.access import History
from memwarden.history.executor import apply_plan
from memwarden.history.maintenance import Place, erase
from memwarden.history.plans import Draft, Plan, Step, name_in
from memwarden.history.recording import take_snapshot
from memwarden.history.records import DatedChange, Version, digest
from memwarden.memory.lines import line_end, split_lines
from memwarden.memory.links import by_line, pointers_in
from memwarden.memory.listing import TooLarge, is_list
from memwarden.memory.notes import parse_note
from memwarden.memory.pointers import without_pointers
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.upkeep.performing import finish_interrupted

_EXPORTS = "exports in git notes, the client's transcripts, and backups"
_TELLING = 16  # a shorter line that two notes share proves nothing
_SAME_MOVE = 60  # seconds between the two halves of a rename
_EMPTY = digest(b"")

Trails = dict[Place, list[DatedChange]]  # every file's changes, oldest first


class Line(NamedTuple):
    file: str
    line: int


class Purged(NamedTuple):
    store: str
    file: str
    hash: str
    names: list[str]  # the note's name, and those that it had before
    versions: int
    changes: list[str]
    lines: list[Line]  # those of other files that go, or lose their words
    not_reached: list[str]
    applied: bool
    patch: str | None  # only if it was asked for: it holds the text


def _trails(history: History) -> Trails:
    trails: Trails = {}
    for store in (known.store for known in history.stores.all()):
        for dated in history.snapshots.all_changes(store):
            trails.setdefault((store, dated.change.name), []).append(dated)
    return trails


def _versions(trail: list[DatedChange]) -> list[Version]:
    return [version for _, (_, old, new) in trail for version in (old, new) if version]


def _earlier_places(trails: Trails, start: Place) -> set[Place]:
    """A note, and where it was before it was renamed or its store was moved."""
    removals = {place: trail[-1] for place, trail in trails.items() if not trail[-1].change.new}
    places, waiting = set(), [start]
    while waiting:
        places.add(here := waiting.pop())
        arrivals = {new.hash: snapshot.time for snapshot, (_, old, new) in trails[here] if new and not old}
        for place, (removal, (name, old, _)) in removals.items():
            arrived = arrivals.get(old.hash) if old and old.hash != _EMPTY else None
            if arrived and place not in places and (name == here[1] or abs(arrived - removal.time) < _SAME_MOVE):
                waiting.append(place)
    return places


def _unlisted(data: bytes, names: set[str]) -> bytes:
    """A list without the lines that point to those notes, or name them in any other way."""
    text = decode_saved(data) if is_utf16(data) else decode(data)
    ways = "|".join(rf"(?<![\w/.-]){re.escape(name)}\b|\[\[{re.escape(name[:-3])}[\]|#]" for name in names)
    lines = split_lines(without_pointers(text, names, keep_words=False))
    linked = by_line(pointers_in("".join(lines)))
    for at, line in enumerate(lines):
        if re.search(ways, line):
            rest = [line[link.start : link.end] for link in linked.get(at, ())]
            marks = [mark for mark in ("<!--", "-->") if mark in line and ("<!--" in line) != ("-->" in line)]
            lines[at] = f"- {', '.join(rest)}{line_end(text)}" if rest else "".join(m + line_end(text) for m in marks)
    cleaned = "".join(lines)
    if cleaned == text:
        return data
    return cleaned.encode("utf-16") if is_utf16(data) else encode(cleaned)


def _elsewhere(history: History, trails: Trails, places: set[Place], versions: set[Version]) -> Iterator[str]:
    """Other files that hold the note's text, or held it: a version of it in any store, or a line of it in its own."""

    def telling_lines(version: Version) -> set[str]:
        body = parse_note("", history.copies.read(version) or b"").body
        return {line.strip() for line in body.split("\n") if len(line.strip()) >= _TELLING}

    lines = {line for version in versions for line in telling_lines(version)}
    hashes, own_stores = {version.hash for version in versions} - {_EMPTY}, {store for store, _ in places}
    for store, name in sorted(trails.keys() - places, key=lambda place: (place[0].path, place[1])):
        had = set(_versions(trails[store, name]))
        shares_a_line = store in own_stores and any(lines & telling_lines(version) for version in had)
        if shares_a_line or any(version.hash in hashes for version in had):
            yield f"{tilde(store.path)}/{name}, which holds or held some of the same text"


def _rewritten_lists(history: History, places: set[Place]) -> dict[tuple[Store, bytes], bytes]:
    """A new text for each version of a list that names the note."""
    names, stores, rewritten = {name for _, name in places}, {store for store, _ in places}, {}
    for (store, name), trail in _trails(history).items():
        if store in stores and is_list(name) and (store, name) not in places:
            for version in set(_versions(trail)):
                if (data := history.copies.read(version)) and (cleaned := _unlisted(data, names)) != data:
                    rewritten[store, version.hash] = cleaned
    return rewritten


def _lines_that_go(step: Step) -> Iterator[Line]:
    before, after = (split_lines(decode_saved(file.data if file else b"")) for file in (step.old, step.new))
    for action, first, end, _, _ in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if action in ("delete", "replace"):
            yield from (Line(step.name, number + 1) for number in range(first, end))


def _snapshot_holders(run: Run, store: Store, name: str) -> None:
    """The note may have been moved here from another store, so history must be up to date on those too."""
    take_snapshot(run.history, store, run.limits)
    for other in run.history.snapshots.holders_of(name):
        if other.path != store.path:
            with suppress(TooLarge, PermissionError):
                take_snapshot(run.history, other, run.limits)


def _plan(history: History, draft: Draft, name: str, names: set[str], title: str) -> tuple[Plan, list[str]]:
    """The plan for the store's own files, and the lists that it cannot reach."""
    draft.put(name, None)
    links = []
    for other, version in history.snapshots.present(draft.store).items():
        if is_list(other) and version.is_link:
            links.append(f"{other}, which is a symlink")
        elif is_list(other) and (listing := draft.file(other)):
            draft.put(other, listing._replace(data=_unlisted(listing.data, names)))
    return draft.plan(title), links


def purge(
    run: Run, store: Store, file: str, expected: str | None, reason: str | None, *, apply: bool, with_patch: bool
) -> Purged:
    if apply and not (expected and reason):
        raise Usage(
            "a purge is final, so it needs --expected-hash and --reason", hint="run it without --apply to see the hash"
        )
    if apply:
        finish_interrupted(run)
    history, name, draft = run.history, name_in(store, file), Draft(store)
    draft.file(name)  # this refuses a symlink
    _snapshot_holders(run, store, name)
    here, trails = (history.stores.get(store).store, name), _trails(history)
    if here not in trails:
        raise NotFound(f"neither {store.label} nor its history holds {name}", hint="try `memwarden search --history`")
    current = (history.snapshots.present(store).get(name) or _versions(trails[here])[-1]).hash.hex()
    if expected and expected.strip().lower() != current:
        raise Refused(f"{name} does not have that hash", hint="run it without --expected-hash to see the hash it has")
    places = _earlier_places(trails, here)
    names, versions = (
        {name for _, name in places},
        {version for place in places for version in _versions(trails[place])},
    )
    hashes = {version.hash for version in versions}
    plan, links = _plan(history, draft, name, names, f"purge of {name} ({reason})")
    not_reached = [*_elsewhere(history, trails, places, versions), *links, _EXPORTS]
    if apply:
        apply_plan(history, run.limits, plan, "cli")
        erase(history, places, hashes - {_EMPTY}, _rewritten_lists(history, places))
    return Purged(
        store=store.path,
        file=name,
        hash=current,
        names=sorted(names),
        versions=len(hashes),
        changes=[step.name for step in plan.steps],
        lines=[line for step in plan.steps if step.name != name for line in _lines_that_go(step)],
        not_reached=not_reached,
        applied=apply,
        patch="".join(step.patch for step in plan.steps) if with_patch else None,
    )
