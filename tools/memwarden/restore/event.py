"""The plan that undoes an event, or what it did to some files, and spares the work that came after it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from memwarden.base.errors import NotFound, Refused
from memwarden.base.files import decode, decode_saved
from memwarden.base.words import some
from memwarden.events.event import lost_by
from memwarden.history.forgotten import FORGET
from memwarden.history.lost_text import reachable_at, text_of
from memwarden.history.plans import Draft, File, Plan, name_in
from memwarden.history.records import Change, DatedChange, Decision, Event, Version, digest, net
from memwarden.history.repository import History
from memwarden.index import lists
from memwarden.memory.differences import lines_of
from memwarden.memory.index_text import loose_blocks
from memwarden.memory.lines import appended, unpadded
from memwarden.memory.listing import INDEX, OVERFLOW, is_list
from memwarden.memory.outline import outline
from memwarden.memory.overflow_lines import is_overflow_line
from memwarden.memory.patches import patch
from memwarden.memory.pointers import entries_by_note, with_entries
from memwarden.memory.statements import statements_in
from memwarden.memory.stores import Store
from memwarden.restore.excerpts import Excerpt, excerpts_of, replaced_files
from memwarden.restore.lost import chosen_by, takes_statements
from memwarden.restore.placement import as_text, with_excerpts
from memwarden.restore.pointers import (
    INEXACT,
    LINK,
    add_pointers,
    finished,
    give_back_pointers,
    has_linked_index,
    out_of_reach,
    put_back,
    restore_pointers,
    unlist,
    written_notes,
)
from memwarden.run import Run


class EditedSince(Refused):
    def __init__(self, event: Event, patches: dict[str, str]) -> None:
        hint = "restore notes by name, or just the lost statements with --lost, or overwrite with --force"
        super().__init__(f"conflict: {some(list(patches), 20)} changed after event {event.id}", hint)
        self.patches = patches  # by name, the later edit


def destination(run: Run, event: Event) -> Store:
    """Where what an event took belongs: in the store that its project uses now. A plan is undone where it was done."""
    here = event.store._replace(path=os.path.realpath(event.store.path))  # it may have moved, and left a link behind
    return here if event.kind == "plan" else run.successor_of(event.store) or here


def _interleaved(pieces: Iterable[Change]) -> set[str]:
    """The files that someone else edited between two of an event's own edits. Undoing the event would undo that too."""
    last: dict[str, Version | None] = {}
    names = set()
    for name, old, new in pieces:
        if last.get(name, old) != old:
            names.add(name)
        last[name] = new
    return names


def _old_file(history: History, change: Change) -> File | None:
    if change.old is None:
        return None
    if (data := history.copies.read(change.old)) is None:
        hint = "name the other files, or use `restore --at` for the nearest version that is kept"
        raise Refused(f"the earlier version of {change.name} is no longer kept", hint)
    return File(data, change.old.mode)


def _is_edited_since(draft: Draft, change: Change, interleaved: set[str]) -> bool:
    name, old, new = change
    found = (current := draft.file(name)) and digest(current.data)
    is_back_already = found == (old and old.hash)
    is_as_the_event_left_it = found == (new and new.hash) and name not in interleaved
    return not is_back_already and not is_as_the_event_left_it


def _later_edit(history: History, draft: Draft, change: Change, pieces: list[DatedChange]) -> str:
    """If the edit came between two of the event's own, this is all that going back would take away."""
    doubted = [each.old for snapshot, each in pieces if snapshot.doubtful and each.name == change.name]
    now, left = (file := draft.file(change.name)) and file.data, history.copies.read([*doubted, change.new][0])
    return patch(change.name, history.copies.read(change.old) if now == left else left, now)


def _holds_new_work(history: History, change: Change) -> bool:
    """Whether a file gained lines while most of its old ones stayed. One that was replaced outright did not."""
    old, new = (
        {line.strip() for line in decode_saved(history.copies.read(version) or b"").split("\n")} - {""}
        for version in (change.old, change.new)
    )
    return bool(new - old) and len(old & new) >= len(old) / 2


def _spared(history: History, event: Event, draft: Draft, pieces: list[DatedChange], doubtful: list[str]) -> set[str]:
    """The files in an event that are, or may be, other work. They are undone only by name or by force."""
    if doubtful:
        draft.conflicts.append(
            f"left as it is: {some(doubtful, 20)}, written within the consolidation's hour but perhaps not by it;"
            " to undo that too, name the files or add --force"
        )
    if event.kind != "loss":
        return set(doubtful)
    if event.added:
        draft.remarks.append(f"What was written meanwhile stays: {some(event.added, 20)}.")
    changes = net(piece.change for piece in pieces)
    edited = {change.name for change in changes if change.old and change.new and _holds_new_work(history, change)}
    return {*doubtful, *event.added, *event.renamed, *event.renamed.values(), *edited}


def _mend_in_place(run: Run, event: Event, draft: Draft, names: set[str]) -> set[str]:
    """Files that cannot simply go back get what they lost. Returns the notes that the event cut off."""
    chosen = chosen_by(event, lost_by(run, event, draft.store), draft.store, ())
    gone, left_out = chosen.by_file, chosen.left_out
    for name, versions in replaced_files(run.history, event).items():
        if name in names and takes_statements(draft, name):
            excerpts = excerpts_of(name, versions, (each for each in gone.get(name, ()) if not each.about))
            draft.reword(name, with_excerpts(name, draft.text(name), excerpts, left_out))
    return set(chosen.notes)


def _was_begun_anew(history: History, event: Event, index: Change, is_edited_since: bool) -> bool:
    """Whether the index was wiped, and another begun: after the event, or before anyone had looked."""
    was_seen_empty = index.old is not None and not (history.copies.read(index.new) or b"").strip()
    if was_seen_empty:
        return is_edited_since
    had_entries = bool(entries_by_note(text_of(history, index.old)))
    listed = entries_by_note(text_of(history, index.new)).keys() - event.removed
    lists_only_new_notes = bool(listed) and listed.issubset(event.added)
    return had_entries and lists_only_new_notes and not _holds_new_work(history, index)


def _keep_the_new_index(draft: Draft, begun_since: str) -> None:
    """The old index is back whole. What a new one had come to say besides goes after it."""
    old = draft.text(INDEX)
    new = outline(INDEX, begun_since)
    known = {each.key for each in statements_in(INDEX, old)}
    keys = {at: [each.key for each in part.statements if each.key not in known] for at, part in enumerate(new.parts)}
    wanted = {at: its for at, its in keys.items() if its and new.parts[at].kind not in ("heading", "header")}
    added = as_text(Excerpt(new, wanted)).split("\n")[:-1]
    is_a_second_title = bool(added) and added[0].startswith("# ")
    lines = unpadded("\n".join(added[is_a_second_title:])).split("\n") if added else []
    runs_on = bool(lines) and all(
        line.startswith(("- ", "* ")) for line in (lines[0], old.rstrip("\r\n").rpartition("\n")[2])
    )
    draft.write(INDEX, appended(old, [""] * (bool(lines) and not runs_on) + lines))


def _keep_later_pointers(draft: Draft, index_now: str) -> None:
    """The index has gone back, but the notes that stay must not lose their entries by that."""
    entries = entries_by_note(index_now)
    if orphans := out_of_reach(draft, entries):
        draft.write(INDEX, with_entries(draft.text(INDEX), [entries[name] for name in orphans], index_now))


def _relink(history: History, event: Event, draft: Draft, notes: set[str], until: int) -> None:
    """A note that nothing led to before the event either is left so."""
    deleted = [name for name, file in draft.edits().items() if not file]
    if deleted and INDEX not in draft.edits() and not has_linked_index(draft):
        unlist(draft, deleted)
    give_back_pointers(history, event.store, draft, notes, until)
    if unlinked := out_of_reach(draft, notes):
        were_linked = set(unlinked) if event.source == "transcript" else reachable_at(history, event.store, until)
        add_pointers(draft, were_linked.intersection(unlinked))


def _names_in(event: Event, changes: Collection[str], store: Store, files: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(name_in(store, file) for file in files))
    if unknown := [name for name in names if name not in changes]:
        hint = f"`memwarden show {event.id}` lists its files"
        raise NotFound(f"event {event.id} did not touch {some(unknown)}", hint)
    return names


def _without_symlinks(draft: Draft, changes: Sequence[Change]) -> list[Change]:
    """Each that is left out is a conflict of the plan."""
    links = [name for name, old, new in changes if (old and old.is_link) or (new and new.is_link)]
    draft.conflicts += map(LINK.format, links)
    return [change for change in changes if change.name not in links]


def _put_back(history: History, draft: Draft, changes: Sequence[Change]) -> str | None:
    """Give each file its old version. Returns the text of the index, if that was replaced."""
    index = draft.file(INDEX) if any(change.name == INDEX for change in changes) else None
    for change in changes:
        put_back(draft, change.name, _old_file(history, change))
    return decode_saved(index.data) if index else None


def _return_moved_entries(run: Run, event: Event, draft: Draft, names: Collection[str]) -> None:
    """A plan moves entries from one list to another. If just one of the two goes back, those return to the other."""
    for name, versions in replaced_files(run.history, event).items():
        if is_list(name) and name not in names:
            vanishing = lines_of(*(line.text for line in draft.vanishing()))
            blocks = lists.split_index(decode(versions[0].data), draft.store.kind, run.limits).blocks
            moved = [number for number in loose_blocks(blocks) if lines_of(blocks[number].text) & vanishing]
            lists.add_to_index(
                draft, name, run.limits, blocks, [n for n in moved if not is_overflow_line(blocks[n].text.strip())]
            )
    if INDEX not in names and any(name.startswith(OVERFLOW) for name in names):
        lists.renew_overflow_lines(draft)


def restore_event(
    run: Run,
    event: Event,
    store: Store,
    files: Sequence[str] = (),
    force: bool = False,
    overwrite: Mapping[str, bool] | None = None,
) -> Plan:
    """Undo an event in `store`, or just what it did to `files`.

    A caller who can ask a person gives their answers as `overwrite`, and is told of each file that needs one.
    """
    history, draft, can_ask, overwrite = run.history, Draft(store), overwrite is not None, overwrite or {}
    pieces = history.snapshots.changes_of_event(event.id)
    changes = {change.name: change for change in net(piece.change for piece in pieces)}
    names = _names_in(event, changes, store, files)
    kept = [name for name, is_overwritten in overwrite.items() if not is_overwritten]
    draft.remarks += [f"The later edit of {some(kept, 20)} stays, as you chose."] if kept else []
    if names and not (names := [name for name in names if name not in kept]):
        return draft.plan(f"restore of event {event.id}")
    wanted = _without_symlinks(draft, [changes[name] for name in names or changes if name not in kept])
    doubtful = sorted({change.name for snapshot, change in pieces if snapshot.doubtful})
    spared = set() if names or force else _spared(history, event, draft, pieces, [] if can_ask else doubtful)

    # Later edits are in the way, unless it is only the index: that changes all the time, and is mended line by line.
    interleaved = _interleaved(piece.change for piece in pieces).union(doubtful if can_ask else ())
    edited = [each.name for each in wanted if each.name not in spared and _is_edited_since(draft, each, interleaved)]
    has_moved = store.path != os.path.realpath(event.store.path)
    if has_moved:
        draft.remarks.append(f"This goes to {store.path}, which the project uses now.")
        edited = [name for name in edited if draft.file(name)]
    mends_the_index = not names and (has_moved or (event.kind == "loss" and not force))
    index = changes.get(INDEX) if mends_the_index and not has_moved else None
    was_begun_anew = index is not None and _was_begun_anew(history, event, index, INDEX in edited)
    if mends_the_index and INDEX in edited:
        edited.remove(INDEX)
        spared.update(() if was_begun_anew else [INDEX])
    if not force and (unanswered := [name for name in edited if name not in overwrite]):
        raise EditedSince(event, {name: _later_edit(history, draft, changes[name], pieces) for name in unanswered})

    inexact = history.snapshots.inexact(event.store)
    unsure = [name for name, old, _ in wanted if old and old.hash in inexact and draft.file(name)]
    draft.conflicts += map(INEXACT.format, unsure if event.kind != "loss" else ())  # a loss is mended in place
    spared.update(unsure)

    replaced_index = _put_back(history, draft, [change for change in wanted if change.name not in spared])
    if was_begun_anew and INDEX not in spared:
        _keep_the_new_index(draft, replaced_index or "")
    is_byte_for_byte = event.kind == "plan" and not names and not kept
    until = history.snapshots.number_before(event.store, pieces[0].snapshot) if pieces else 0
    if pieces and not is_byte_for_byte:
        if event.kind == "plan":
            _return_moved_entries(run, event, draft, names)
        notes = [name for name in names if event.kind != "plan" or not name.startswith(OVERFLOW)]
        restore_pointers(history, event.store, draft, notes, until, pieces[-1].snapshot.id)
        if replaced_index and INDEX in draft.edits():
            _keep_later_pointers(draft, replaced_index)
        cut_off = _mend_in_place(run, event, draft, spared) if spared and event.kind == "loss" else set()
        _relink(history, event, draft, cut_off | written_notes(draft), until)
    unlinkable = set(draft.cut_off())  # what nothing led to before the event may be so again
    if unlinkable and not (force and is_byte_for_byte):
        unlinkable &= history.snapshots.files_at(event.store, until).keys() - reachable_at(history, event.store, until)
    if replaced_index and event.kind == "loss":  # what took the index's place may have merely mentioned a new file
        unlinkable |= set(event.added) - entries_by_note(replaced_index).keys() - set(names)
    title = f"restore of event {event.id}"
    is_all = not names and not kept
    if is_all and event.title == FORGET:
        draft.remarks.append("What it took out counts as forgotten no more.")
    plan = finished(draft, run.limits, title, event.id if is_all else None, unlinkable)
    return plan._replace(
        is_as_asked=event.kind == "plan",
        decisions=[Decision(event.id, accepts=event.revision if is_all and not plan.conflicts else 0)],
    )
