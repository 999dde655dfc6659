"""The plan that undoes an event, or what it did to some files, and spares the work that came after it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from memwarden.base.errors import NotFound, Refused
from memwarden.base.files import decode, decode_saved
from memwarden.base.words import some
from memwarden.events.event import lost_by
from memwarden.history.forgotten import FORGET
from memwarden.history.lost_text import reachable_at
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.records import Change, Decision, Event, Version, digest, net
from memwarden.history.repository import History
from memwarden.index import lists
from memwarden.memory.differences import lines_of
from memwarden.memory.file_names import name_in
from memwarden.memory.index_text import loose_blocks
from memwarden.memory.listing import INDEX, OVERFLOW, is_list
from memwarden.memory.overflow_lines import is_overflow_line
from memwarden.memory.patches import patch
from memwarden.memory.pointers import entries_by_note, with_entries
from memwarden.memory.stores import Store
from memwarden.restore.excerpts import excerpts_of, replaced_files
from memwarden.restore.lost import chosen_by, identities_written, takes_statements, what_waits
from memwarden.restore.new_work import files_begun_anew, keep_what_is_new, other_work
from memwarden.restore.placement import with_excerpts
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
from memwarden.restore.swaps import make_swaps
from memwarden.restore.undo import Undo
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


def _edited_since(undo: Undo, changes: Iterable[Change]) -> list[str]:
    """Return the files in which going back would undo later work."""
    mixed = _interleaved(piece.change for piece in undo.pieces)
    if undo.overwrite is not None:
        mixed |= undo.doubtful  # a person can say whose work it is
    edited = [change.name for change in changes if _is_edited_since(undo.draft, change, mixed)]
    if undo.has_moved:
        undo.draft.remarks.append(f"This goes to {undo.draft.store.path}, which the project uses now.")
        return [name for name in edited if undo.draft.file(name)]
    return edited


def _later_edit(undo: Undo, name: str) -> str:
    """Return the patch of a later edit. If it came between two of the event's own, return all that would be undone."""
    copies, change = undo.run.history.copies, undo.changes[name]
    doubted = [each.old for snapshot, each in undo.pieces if snapshot.doubtful and each.name == name]
    left_by_the_event = copies.read(doubted[0] if doubted else change.new)
    now = file.data if (file := undo.draft.file(name)) else None
    return patch(name, copies.read(change.old) if now == left_by_the_event else left_by_the_event, now)


def _refuse_later_edits(undo: Undo, edited: Iterable[str]) -> None:
    unanswered = [name for name in edited if name not in (undo.overwrite or {})]
    if unanswered and not undo.force:
        raise EditedSince(undo.event, {name: _later_edit(undo, name) for name in unanswered})


def _known_in_part(undo: Undo, changes: Iterable[Change]) -> set[str]:
    """Return the files whose old version is incomplete, and so must not replace what is there."""
    inexact = undo.run.history.snapshots.inexact(undo.event.store)
    names = [name for name, old, _ in changes if old and old.hash in inexact and undo.draft.file(name)]
    if undo.event.kind != "loss":  # a loss is mended in place
        undo.draft.conflicts += map(INEXACT.format, names)
    return set(names)


def _mend_in_place(undo: Undo, names: set[str]) -> set[str]:
    """Files that cannot simply go back get what they lost. Returns the notes that the event cut off."""
    run, event, draft = undo.run, undo.event, undo.draft
    chosen = chosen_by(event, lost_by(run, event, draft.store), draft.store, ())
    gone, left_out, before = chosen.by_file, chosen.left_out, replaced_files(run.history, event)
    make_swaps(draft, (each for each in chosen.swaps if each.new[0].file in names), before)
    standing = identities_written(draft) if chosen.swaps else set()
    replaced = [each for each in chosen.loss.statements.values() if each.is_replaced and each.statement.file in names]
    draft.remarks += what_waits(replaced, f"memwarden review {event.id}")
    undo.undecided.extend(replaced)
    for name, versions in before.items():
        if name in names and takes_statements(draft, name):
            excerpts = excerpts_of(
                name,
                versions,
                (each for each in gone.get(name, ()) if not each.about and each.identity not in standing),
            )
            for version in versions:
                draft.follow(decode_saved(version.data))
            draft.reword(name, with_excerpts(name, draft.text(name), excerpts, left_out))
    return set(chosen.notes)


def _keep_later_pointers(draft: Draft, index_now: str) -> None:
    """The index has gone back, but the notes that stay must not lose their entries by that."""
    entries = entries_by_note(index_now)
    if orphans := out_of_reach(draft, entries):
        draft.write(INDEX, with_entries(draft.text(INDEX), [entries[name] for name in orphans], index_now))


def _relink(undo: Undo, notes: set[str]) -> None:
    """Give each of the notes an entry, unless nothing led to it before the event either."""
    history, event, draft = undo.run.history, undo.event, undo.draft
    deleted = [name for name, file in draft.edits().items() if not file]
    if deleted and INDEX not in draft.edits() and not has_linked_index(draft):
        unlist(draft, deleted)
    give_back_pointers(history, event.store, draft, notes, undo.before)
    if unlinked := set(out_of_reach(draft, notes)):
        if event.source != "transcript":
            unlinked.intersection_update(reachable_at(history, event.store, undo.before))
        add_pointers(draft, unlinked)


def _join_old_and_new(undo: Undo, replaced_index: str, spared: set[str]) -> None:
    """Mend the files that stay, and have the index lead both to them and to those that went back."""
    if replaced_index and INDEX in undo.draft.edits():
        _keep_later_pointers(undo.draft, replaced_index)
    cut_off: set[str] = set()
    if spared and undo.event.kind == "loss":
        cut_off = _mend_in_place(undo, spared)
    _relink(undo, cut_off | written_notes(undo.draft))


def _unreachable_again(undo: Undo) -> set[str]:
    """Return the notes that the draft cuts off, and that nothing led to before the event either."""
    history, store = undo.run.history, undo.event.store
    if not (cut_off := set(undo.draft.cut_off())):
        return cut_off
    existed = history.snapshots.files_at(store, undo.before).keys()
    return cut_off & (existed - reachable_at(history, store, undo.before))


def _never_listed(event: Event, replaced_index: str) -> set[str]:
    """Return a loss's new files that had no entry. What took the index's place may have merely mentioned them."""
    if not replaced_index or event.kind != "loss":
        return set()
    return set(event.added) - entries_by_note(replaced_index).keys()


def _names_in(event: Event, changes: Collection[str], store: Store, files: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(name_in(store, file, changes) for file in files))
    if unknown := [name for name in names if name not in changes]:
        hint = f"`memwarden show {event.id}` lists its files"
        raise NotFound(f"event {event.id} did not touch {some(unknown)}", hint)
    return names


def _changes_to_undo(undo: Undo, names: Iterable[str]) -> list[Change]:
    """Return the changes to these files, but for the kept ones and symlinks. A symlink is a conflict of the plan."""
    kept = set(undo.kept)
    changes = [undo.changes[name] for name in names if name not in kept]
    links = [name for name, old, new in changes if (old and old.is_link) or (new and new.is_link)]
    undo.draft.conflicts += map(LINK.format, links)
    return [change for change in changes if change.name not in links]


def _put_back(undo: Undo, changes: Iterable[Change], spared: Collection[str]) -> str:
    """Give each file that is not spared its old version. Return the text of the index, if that was replaced."""
    replaced_index = ""
    for change in changes:
        if change.name in spared:
            continue
        if change.name == INDEX and (index := undo.draft.file(INDEX)):
            replaced_index = decode_saved(index.data)
        put_back(undo.draft, change.name, _old_file(undo.run.history, change))
    return replaced_index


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


def _as_plan(undo: Undo, unlinkable: set[str], is_whole: bool) -> Plan:
    """Return the draft as a plan. Only a plan that undoes the whole event, without a conflict, closes it."""
    event = undo.event
    if is_whole and event.title == FORGET:
        undo.draft.remarks.append("What it took out counts as forgotten no more.")
    if event.origin == "sync":
        undo.draft.remarks.append("This is sent on, but your other machines lose nothing by it unless you agree there.")
    plan = finished(undo.draft, undo.run.limits, undo.title, event.id if is_whole else None, unlinkable)
    is_settled = is_whole and not plan.conflicts and not undo.undecided
    back = sorted(hashed.hex() for hashed in undo.run.history.listed.of(event.id)) if is_settled else []
    decision = Decision(event.id, accepts=event.revision if is_settled else 0, back=back)
    asks_again = is_whole and undo.run.history.answers.has_any(event.id)
    return plan._replace(is_as_asked=event.kind == "plan", decisions=[decision], asks_again=asks_again)


def _undo_plan(undo: Undo) -> Plan:
    """Undo one of memwarden's own plans: byte for byte, unless a person chose to keep a later edit."""
    changes = _changes_to_undo(undo, undo.changes)
    _refuse_later_edits(undo, _edited_since(undo, changes))
    spared = _known_in_part(undo, changes)
    replaced_index = _put_back(undo, changes, spared)
    if undo.kept and undo.pieces:
        _return_moved_entries(undo.run, undo.event, undo.draft, ())
        _join_old_and_new(undo, replaced_index, spared)
    is_whole = not undo.kept
    unlinkable = set(undo.draft.cut_off()) if undo.force and is_whole else _unreachable_again(undo)
    return _as_plan(undo, unlinkable, is_whole)


def _undo_event(undo: Undo) -> Plan:
    """Undo what a session or another program did, and spare the work that came with it or after it."""
    changes = _changes_to_undo(undo, undo.changes)
    spared = set() if undo.force else other_work(undo)
    edited = _edited_since(undo, [change for change in changes if change.name not in spared])

    # The index changes all the time, so here its later edits are not in the way: it is mended line by line.
    is_careful_loss = undo.event.kind == "loss" and not undo.force
    begun_anew = files_begun_anew(undo, INDEX in edited) if is_careful_loss and not undo.has_moved else {}
    edited = [name for name in edited if name not in begun_anew]
    if INDEX in edited and (is_careful_loss or undo.has_moved):
        edited.remove(INDEX)
        spared.add(INDEX)
    _refuse_later_edits(undo, edited)

    spared = (spared - begun_anew.keys()) | _known_in_part(undo, changes)
    replaced_index = _put_back(undo, changes, spared)
    for name in sorted(begun_anew.keys() - spared):
        keep_what_is_new(undo.draft, name, begun_anew[name])
    if undo.pieces:
        _join_old_and_new(undo, replaced_index, spared)
    unlinkable = _unreachable_again(undo) | _never_listed(undo.event, replaced_index)
    return _as_plan(undo, unlinkable, is_whole=not undo.kept)


def _restore_files(undo: Undo, names: list[str]) -> Plan:
    """Give the named files their versions from before the event, and their entries with them."""
    event, draft = undo.event, undo.draft
    if not (names := [name for name in names if name not in undo.kept]):
        return draft.plan(undo.title)
    changes = _changes_to_undo(undo, names)
    _refuse_later_edits(undo, _edited_since(undo, changes))
    spared = _known_in_part(undo, changes)
    replaced_index = _put_back(undo, changes, spared)
    notes = names
    if event.kind == "plan":
        _return_moved_entries(undo.run, event, draft, names)
        notes = [name for name in names if not name.startswith(OVERFLOW)]
    restore_pointers(undo.run.history, event.store, draft, notes, undo.before, undo.pieces[-1].snapshot.id)
    _join_old_and_new(undo, replaced_index, spared)
    unlinkable = _unreachable_again(undo) | _never_listed(event, replaced_index).difference(names)
    return _as_plan(undo, unlinkable, is_whole=False)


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
    pieces = run.history.snapshots.changes_of_event(event.id)
    changes = {change.name: change for change in net(piece.change for piece in pieces)}
    before = run.history.snapshots.number_before(event.store, pieces[0].snapshot) if pieces else 0
    undo = Undo(run, event, Draft(store), pieces, changes, before, force, overwrite, undecided=[])
    if undo.kept:
        undo.draft.remarks.append(f"The later edit of {some(undo.kept, 20)} stays, as you chose.")
    if files:
        return _restore_files(undo, _names_in(event, changes, store, files))
    return _undo_plan(undo) if event.kind == "plan" else _undo_event(undo)
