"""The plan that returns a store, or some of its files, to a moment, and a note to a version."""

import os
from collections.abc import Sequence

from memwarden.base.errors import NotFound
from memwarden.base.times import local
from memwarden.base.words import some
from memwarden.events.timeline import Edit
from memwarden.history.lineage import Lineage
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.records import Snapshot, Version
from memwarden.history.repository import History
from memwarden.history.versions import earlier_files
from memwarden.memory.file_names import name_in
from memwarden.memory.links import pointers_in, relink
from memwarden.memory.listing import INDEX, guarded, list_store
from memwarden.memory.stores import Store
from memwarden.restore.pointers import (
    INEXACT,
    LINK,
    add_pointers,
    finished,
    give_back_pointers,
    put_back,
    restore_pointers,
    written_notes,
)
from memwarden.run import Run


def _return_file(history: History, draft: Draft, name: str, then: Version, snapshot: int) -> None:
    if (data := history.copies.read(then)) is not None:
        put_back(draft, name, File(data, then.mode))
    elif nearest := next(earlier_files(history, draft.store, name, snapshot), None):
        put_back(draft, name, nearest)
        draft.remarks.append(f"That version of {name} has been thinned out; this is the nearest before it.")
    else:
        draft.conflicts.append(f"no version of {name} from then is kept; it is left as it is")


def _follow_renames(history: History, draft: Draft, since: Snapshot) -> None:
    """An old index that comes back by itself must lead to the notes as they are called today."""
    renames, names = Lineage(history, draft.store).renames_since(since), draft.names()
    moved = {old: new for old, new in renames.items() if old not in names and new in names}
    text = draft.text(INDEX)
    if (relinked := relink(text, INDEX, lambda link: moved.get(link.target))) != text:
        draft.reword(INDEX, relinked)
        draft.remarks.append("Its entries for notes that have been renamed since lead to their new names.")
    if gone := sorted({link.target for link in pointers_in(relinked, INDEX)} - names):
        draft.remarks.append(f"It lists what is no longer there: {some(gone, 10)}. `memwarden lint` names those lines.")


def restore_moment(run: Run, store: Store, moment: float, files: Sequence[str] = ()) -> Plan:
    """Return a store, or just `files` of it, to its last snapshot before `moment`."""
    history = run.history
    if not (taken := history.snapshots.known_at(store, moment)):
        message = f"the history of {store.label} does not reach back to {local(moment)}"
        raise NotFound(message, hint="`memwarden log` shows what there is")
    draft, then, now = Draft(store), history.snapshots.files_at(store, taken.id), guarded(list_store(store.path))
    names = list(dict.fromkeys(name_in(store, file, then) for file in files))
    if unknown := [name for name in names if name not in then and name not in now]:
        raise NotFound(f"{some(unknown)} did not exist then", hint="try `memwarden log --file NAME`")
    draft.remarks.append(f"This is the store as it was recorded on {local(taken.time)}.")
    # Transcripts show only some of a store, so a file that they do not show may have been there all the same.
    is_all_known, inexact = taken.source != "transcript", history.snapshots.inexact(store)
    for name in names or sorted({*then, *(now if is_all_known else ())}):
        was_link, is_link = name in then and then[name].is_link, os.path.islink(f"{store.path}/{name}")
        if was_link != is_link:
            draft.conflicts.append(LINK.format(name))
        elif is_link or not draft.can_edit(name):
            continue
        elif name in then and then[name].hash in inexact and draft.file(name):
            draft.conflicts.append(INEXACT.format(name))
        elif name in then:
            _return_file(history, draft, name, then[name], taken.id)
        elif is_all_known:
            put_back(draft, name, None)
    if INDEX in names and INDEX in draft.edits():
        _follow_renames(history, draft, taken)
    if names:
        restore_pointers(history, store, draft, names, taken.id)
        give_back_pointers(history, store, draft, names, taken.id)
        add_pointers(draft, written_notes(draft))
    plan = finished(draft, run.limits, f"restore to {local(moment)}", unlinkable=() if names else then)
    return plan._replace(is_as_asked=True)


def restore_version(run: Run, store: Store, name: str, edit: Edit) -> Plan:
    """Give a note the text that an edit of its timeline left, whatever it was called then."""
    history, draft, version = run.history, Draft(store), edit.new
    if not version or version.is_link or (data := history.copies.read(version)) is None:
        raise NotFound(f"that version of {name} is not kept", hint="choose another")
    if version.hash in history.snapshots.inexact(edit.store) and draft.file(name):
        draft.conflicts.append(INEXACT.format(name))
    else:
        put_back(draft, name, File(data, version.mode))
        if name == INDEX:
            _follow_renames(history, draft, edit.snapshot)
    give_back_pointers(history, store, draft, written_notes(draft), None)
    add_pointers(draft, written_notes(draft))
    return finished(draft, run.limits, "restore of a version")
