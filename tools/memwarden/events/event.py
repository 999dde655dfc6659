"""One event in full, with what it lost."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.errors import Refused
from memwarden.base.records import Json, fields_of
from memwarden.check.check import check
from memwarden.history.closing import recount
from memwarden.history.judgement import assess
from memwarden.history.lineage import Lineage
from memwarden.history.lost_text import Loss, loss_of_event
from memwarden.history.records import Change, DatedChange, Event, Versions, net
from memwarden.history.replaced_text import as_it_stands
from memwarden.history.rules.statements import Lost
from memwarden.history.showing import Showing
from memwarden.history.snapshots import take_snapshot
from memwarden.memory.patches import patch, stamps_only
from memwarden.memory.statements import Statement
from memwarden.memory.stores import Store
from memwarden.run import Run

_MOST_REPLACING = 3  # statements that are shown beside a lost one; a review shows all


class ChangedFile(NamedTuple):
    name: str
    change: str  # added, removed or changed
    stamps_only: bool
    link: bool
    kept: bool
    exact: bool  # otherwise a transcript shows one side only in part
    since: str | None  # `restored` or `edited`, if the file is no longer as the event left it
    patch: str | None


class EditedRename(NamedTuple):
    old: str
    new: str
    patch: str | None

    def to_json(self) -> Json:
        return {"from": self.old, "to": self.new, "patch": self.patch}


class LostStatement(NamedTuple):
    number: int
    file: str
    line: int
    text: str
    changed: bool  # it still stands, with another number or turned round
    nearest: Statement | None
    twin_under: str  # if the same words stood under another context too, its own
    replacement: str | None  # what stands in its place

    def to_json(self) -> Json:
        near = self.nearest
        nearest = near and {"file": near.file, "line": near.line, "text": near.text}
        return fields_of(self, without=("twin_under",)) | {"nearest": nearest}


class Shown(NamedTuple):
    event: Event
    files: list[ChangedFile]
    edited_renames: list[EditedRename]
    previous: Event | None
    next: Event | None
    with_patch: bool
    lost: list[LostStatement] | None = None  # None unless they were asked for
    unreachable: Sequence[str] = ()
    back: Sequence[LostStatement] = ()  # those that it lost, and that have come back
    let_go: Sequence[LostStatement] = ()

    def to_json(self) -> Json:
        files = [fields_of(file, without=() if self.with_patch else ("patch",)) for file in self.files]
        unasked = ("lost", "unreachable", "back", "let_go") if self.lost is None else ()
        return self.event.to_json() | fields_of(self, without=("event", "with_patch", *unasked)) | {"files": files}


def _changed_file(run: Run, change: Change, with_patch: bool, inexact: set[bytes], present: Versions) -> ChangedFile:
    name, old, new = change
    was, left, now = (version and version.hash for version in (old, new, present.get(name)))
    before, after = run.history.copies.read(old), run.history.copies.read(new)
    kept = (before is None, after is None) == (old is None, new is None)
    return ChangedFile(
        name=name,
        change="changed" if old and new else "added" if new else "removed",
        stamps_only=before is not None and after is not None and stamps_only(before, after),
        link=any(version and version.is_link for version in (old, new)),
        kept=kept,
        since=None if now == left else "restored" if now == was else "edited",
        exact=not any(version and version.hash in inexact for version in (old, new)),
        patch=patch(name, before, after) if with_patch and kept else None,
    )


def _edited_renames(run: Run, event: Event, pieces: list[DatedChange], with_patch: bool) -> list[EditedRename]:
    removed, added = set(event.removed), set(event.added)
    if not removed or not added:
        return []
    found = []
    for span in Lineage(run.history, event.store, pieces).spans:
        if span.start < 0 and span.name in removed and span.last.name in added:
            old, new = span.name, span.last.name
            before, after = map(run.history.copies.read, (span.versions[0], span.last.versions[-1]))
            found.append(EditedRename(old, new, patch(new, before, after, old_name=old) if with_patch else None))
    return found


def lost_by(run: Run, event: Event, store_now: Store | None = None) -> Loss:
    """What an event lost that the store lacks at this moment. From now on it is listed until its own words are back."""
    with suppress(OSError):  # history's last word must then do
        take_snapshot(run.history, store_now or event.store, run.limits)
    event = run.history.events.get(event.id)
    if event.kind == "consolidation" and not event.lost:  # only hooks have seen it so far
        event = assess(run.history, event)
    loss = loss_of_event(run.history, event, store_now)
    if event.alerts and not run.history.listed.of(event.id):  # a backfill or an archive may bring only counts
        run.history.listed.add(event.id, loss.hashes)
    recount(run.history, event, loss)
    return as_it_stands(run.history, event, store_now or event.store, loss)


def refuse_stale_numbers(run: Run, event: Event) -> None:
    """Statements are numbered anew when their event does more."""
    check(run, event.store)
    if 0 < run.history.events.revision_shown(event) < run.history.events.get(event.id).revision:
        run.history.commit()  # or the refusal would roll back what the check has found
        message = f"event {event.id} has done more since you saw it, so its statements have other numbers"
        raise Refused(message, hint=f"look again with `memwarden show {event.id} --lost`")


def _numbered(number: int, lost: Lost, showing: Showing) -> LostStatement:
    its = lost.statement
    twin_under = (" > ".join(its.context) or its.under) if its.is_twin else ""
    nearest = lost.nearest and lost.nearest._replace(text=showing.text(lost.nearest.text))
    new = lost.replacement.new[:_MOST_REPLACING] if lost.replacement and lost.is_replaced else ()
    replacement = showing.text(" ".join(each.text for each in new)) or None
    text = showing.text(its.text)
    return LostStatement(number, its.file, its.line, text, lost.changed, nearest, showing.text(twin_under), replacement)


def show(run: Run, number: int, with_patch: bool = False, with_lost: bool = False) -> Shown:
    event = run.history.events.get(number)
    loss = lost_by(run, event, run.successor_of(event.store)) if with_lost else None
    if event.kind == "consolidation" and event in run.history.events.unassessed(event.store):
        assess(run.history, event)
    event = run.history.events.get(number)
    run.mark_shown([event])
    pieces = run.history.snapshots.changes_of_event(number)
    changes = net(dated.change for dated in pieces)
    inexact = run.history.snapshots.inexact(event.store) if event.source else set()
    present = run.history.snapshots.present(event.store)
    doubtful = {name for snapshot, (name, _, _) in pieces if snapshot.doubtful}
    files = [_changed_file(run, change, with_patch, inexact, present) for change in changes]
    files = [
        file._replace(since=file.since or "edited") if file.name in doubtful and file.change == "changed" else file
        for file in files
    ]
    showing = run.showing(event.store)
    files = [each._replace(patch=each.patch and showing.text(each.patch)) for each in files]
    renames = _edited_renames(run, event, pieces, with_patch)
    renames = [each._replace(patch=each.patch and showing.text(each.patch)) for each in renames]
    shown = Shown(event, files, renames, *run.history.events.beside(event), with_patch)
    if not loss:
        return shown
    lost, back, let_go = (
        [_numbered(*pair, showing) for pair in pairs] for pairs in (loss.statements.items(), loss.back, loss.let_go)
    )
    return shown._replace(lost=lost, unreachable=loss.unreachable, back=back, let_go=let_go)
