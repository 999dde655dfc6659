"""Plans that bring back what history holds."""

import os
from collections.abc import Iterable, Sequence

from memwarden.base.errors import NotFound, Refused
from memwarden.base.files import decode
from memwarden.base.times import local
from memwarden.base.words import some
from memwarden.history.access import History
from memwarden.history.plans import Draft, File, Plan, earlier_files, name_in
from memwarden.history.records import Change, Version, digest, net
from memwarden.memory.listing import INDEX, list_store, markdown
from memwarden.memory.pointers import entries_by_note, with_entries, without_pointers
from memwarden.memory.stores import Store

_LINK = "{} is a symlink, which no plan writes; it is left as it is"


def _index_at(history: History, store: Store, snapshot: int) -> str:
    return next((decode(file.data) for file in earlier_files(history, store, INDEX, snapshot)), "")


def _restore_pointers(
    history: History, store: Store, draft: Draft, names: Sequence[str], until: int, event_end: int | None = None
) -> None:
    """Give single notes the index lines they had at snapshot `until`, and keep everyone else's."""
    if INDEX in names or not names:
        return
    if os.path.islink(f"{draft.store.path}/{INDEX}"):
        draft.remarks.append(_LINK.format(INDEX))
        return
    earlier = _index_at(history, store, until)
    then, now = entries_by_note(earlier), entries_by_note(draft.text(INDEX))
    gone = {name for name in names if not draft.file(name)}
    if set(names) - gone - then.keys() - now.keys():  # the line went before the note did
        for older in earlier_files(history, store, INDEX, until):
            then = entries_by_note(decode(older.data)) | then
    left_by_the_event = entries_by_note(_index_at(history, store, event_end)) if event_end else now

    def goes_back(name: str) -> bool:
        was_reworded_since = name in now and now[name] != left_by_the_event.get(name)
        return name not in gone and then[name] != now.get(name) and not was_reworded_since

    returning = {name: lines for name, lines in then.items() if name in names and goes_back(name)}
    text = without_pointers(draft.text(INDEX), {*gone, *returning})
    draft.write(INDEX, with_entries(text, returning.values(), earlier))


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


def restore_event(history: History, number: int, files: Sequence[str] = (), force: bool = False) -> Plan:
    """Undo an event, or just what it did to `files`."""
    store, pieces = history.events.get(number).store, history.snapshots.changes_of_event(number)
    draft = Draft(store._replace(path=os.path.realpath(store.path)))  # it may have moved, and left a link behind
    changes = {change.name: change for change in net(piece.change for piece in pieces)}
    names = list(dict.fromkeys(name_in(draft.store, file) for file in files))
    if unknown := [name for name in names if name not in changes]:
        raise NotFound(
            f"event {number} did not touch {some(unknown)}", hint=f"`memwarden show {number}` lists its files"
        )
    interleaved, conflicts = _interleaved(piece.change for piece in pieces), []
    for change in (changes[name] for name in names or changes):
        name, old, new = change
        if any(version and version.is_link for version in (old, new)):
            draft.conflicts.append(_LINK.format(name))
            continue
        found = (current := draft.file(name)) and digest(current.data)
        is_back_already = found == (old and old.hash)
        is_as_the_event_left_it = found == (new and new.hash) and name not in interleaved
        if not is_back_already and not is_as_the_event_left_it:
            conflicts.append(name)
        draft.put(name, _old_file(history, change))
    if conflicts and not force:
        hint = "restore notes by name, which keeps the later index lines, or overwrite with --force"
        raise Refused(f"conflict: {some(conflicts, 20)} changed after event {number}", hint)
    if pieces:
        _restore_pointers(history, store, draft, names, pieces[0].snapshot.id - 1, pieces[-1].snapshot.id)
    return draft.plan(f"restore of event {number}", undoes=None if names else number)


def _return_file(history: History, draft: Draft, name: str, then: Version, snapshot: int) -> None:
    if (data := history.copies.read(then)) is not None:
        draft.put(name, File(data, then.mode))
    elif nearest := next(earlier_files(history, draft.store, name, snapshot), None):
        draft.put(name, nearest)
        draft.remarks.append(f"That version of {name} has been thinned out; this is the nearest before it.")
    else:
        draft.conflicts.append(f"no version of {name} from then is kept; it is left as it is")


def restore_moment(history: History, store: Store, moment: float, files: Sequence[str] = ()) -> Plan:
    """Return a store, or just `files` of it, to its last snapshot before `moment`."""
    if not (taken := history.snapshots.at(store, moment)):
        message = f"the history of {store.label} does not reach back to {local(moment)}"
        raise NotFound(message, hint="`memwarden log` shows what there is")
    draft, then, now = Draft(store), history.snapshots.files_at(store, taken.id), markdown(list_store(store.path))
    names = list(dict.fromkeys(name_in(store, file) for file in files))
    if unknown := [name for name in names if name not in then and name not in now]:
        raise NotFound(f"{some(unknown)} did not exist then", hint="try `memwarden log --file NAME`")
    draft.remarks.append(f"This is the store as it was recorded on {local(taken.time)}.")
    for name in names or sorted({*then, *now}):
        was_link, is_link = name in then and then[name].is_link, os.path.islink(f"{store.path}/{name}")
        if was_link != is_link:
            draft.conflicts.append(_LINK.format(name))
        elif is_link or not draft.can_edit(name):
            continue
        elif name in then:
            _return_file(history, draft, name, then[name], taken.id)
        else:
            draft.put(name, None)
    _restore_pointers(history, store, draft, names, taken.id)
    return draft.plan(f"restore to {local(moment)}")
