"""Plans that bring back what history holds."""

import os
from collections.abc import Iterator, Sequence

from memwarden.base.config import Config
from memwarden.base.errors import NotFound, Refused
from memwarden.base.files import decode
from memwarden.base.state import State
from memwarden.base.times import iso, local
from memwarden.base.words import some
from memwarden.history.copies import digest, read_copy
from memwarden.history.events import event_row, rows_of, store_of
from memwarden.history.plans import Draft, File, Plan, name_in
from memwarden.history.versions import CHANGES, Version, find_store, net, store_id, versions_at
from memwarden.memory.listing import INDEX, list_store, markdown
from memwarden.memory.pointers import entries_by_note, with_entries, without_pointers

_LINK = "{} is a symlink, which no plan writes; it is left as it is"


def earlier_files(state: State, store: int | None, name: str, until: int | None = None) -> Iterator[File]:
    """The versions of a file that are still kept, newest first, as far as snapshot `until`."""
    for row in state.rows(
        f"SELECT new, new_mode FROM {CHANGES} WHERE store = ? AND name = ? AND new IS NOT NULL"
        " AND snapshot <= coalesce(?, snapshot) ORDER BY snapshot DESC",
        store,
        name,
        until,
    ):
        if not Version(*row).is_link and (data := read_copy(state, row["new"])) is not None:
            yield File(data, row["new_mode"])


def _restore_pointers(
    state: State, draft: Draft, names: Sequence[str], store: int, until: int, event_end: int | None = None
) -> None:
    """Give single notes the index lines they had at snapshot `until`, and keep everyone else's."""
    if INDEX in names or not names:
        return
    if os.path.islink(f"{draft.store.path}/{INDEX}"):
        draft.remarks.append(_LINK.format(INDEX))
        return
    versions = earlier_files(state, store, INDEX, until)
    earlier = decode(next(versions, File(b"", 0)).data)
    then, now = entries_by_note(earlier), entries_by_note(draft.text(INDEX))
    gone = [name for name in names if not draft.file(name)]
    for older in versions if any(name not in then and name not in now and name not in gone for name in names) else ():
        then = entries_by_note(decode(older.data)) | then  # the line went before the note did
    # A line that someone has reworded since the event is theirs.
    left = (
        entries_by_note(decode(next(earlier_files(state, store, INDEX, event_end), File(b"", 0)).data))
        if event_end
        else now
    )
    reworded = [
        n for n in names if n not in gone and n in then and then[n] != now.get(n) and now.get(n) in (None, left.get(n))
    ]
    text = without_pointers(draft.text(INDEX), {*gone, *reworded})
    draft.write(INDEX, with_entries(text, [lines for name, lines in then.items() if name in reworded], earlier))


def restore_event(state: State, event: int, files: Sequence[str] = (), force: bool = False) -> Plan:
    """Undo an event, or just what it did to `files`."""
    row = event_row(state, event)
    draft = Draft(
        store_of(row)._replace(path=os.path.realpath(row["path"]))
    )  # it may have moved, and left a link behind
    rows = rows_of(state, event)
    changes = {change.name: change for change in net(rows)}
    names = list(dict.fromkeys(name_in(draft.store, file) for file in files))
    if unknown := [name for name in names if name not in changes]:
        raise NotFound(f"event {event} did not touch {some(unknown)}", hint=f"`memwarden show {event}` lists its files")
    # Someone else's edit between two of the event's own would be undone with it.
    last: dict[str, bytes | None] = {}
    interleaved = set()
    for piece in rows:
        if last.get(piece["name"], piece["old"]) != piece["old"]:
            interleaved.add(piece["name"])
        last[piece["name"]] = piece["new"]
    conflicts = []
    for name, old, new in (changes[name] for name in names or changes):
        if any(version and version.is_link for version in (old, new)):
            draft.conflicts.append(_LINK.format(name))
            continue
        data = read_copy(state, old and old.hash)
        if old and data is None:
            hint = "name the other files, or use `restore --at` for the nearest version that is kept"
            raise Refused(f"the earlier version of {name} is no longer kept", hint)
        found = (current := draft.file(name)) and digest(current.data)
        if found != (old and old.hash) and (found != (new and new.hash) or name in interleaved):
            conflicts.append(name)
        draft.put(name, File(data, old.mode) if old and data is not None else None)
    if conflicts and not force:
        hint = "restore notes by name, which keeps the later index lines, or overwrite with --force"
        raise Refused(f"conflict: {some(conflicts, 20)} changed after event {event}", hint)
    if rows:
        _restore_pointers(state, draft, names, row["store"], rows[0]["snapshot"] - 1, rows[-1]["snapshot"])
    return draft.plan(f"restore of event {event}", undoes=None if names else event)


def restore_moment(
    state: State, config: Config, directory: str | None, moment: float, files: Sequence[str] = ()
) -> Plan:
    """Return a store, or just `files` of it, to its last snapshot before `moment`."""
    draft = Draft(find_store(state, config, directory))
    store = store_id(state, draft.store)
    taken = state.row("SELECT id, time FROM snapshots WHERE store = ? AND time <= ? ORDER BY id DESC", store, moment)
    if not store or not taken:
        message = f"the history of {draft.store.label} does not reach back to {local(iso(moment))}"
        raise NotFound(message, hint="`memwarden log` shows what there is")
    then, now = versions_at(state, store, taken["id"]), markdown(list_store(draft.store.path))
    names = list(dict.fromkeys(name_in(draft.store, file) for file in files))
    if unknown := [name for name in names if name not in then and name not in now]:
        raise NotFound(f"{some(unknown)} did not exist then", hint="try `memwarden log --file NAME`")
    draft.remarks.append(f"This is the store as it was recorded on {local(iso(taken['time']))}.")
    for name in names or sorted({*then, *now}):
        was_link, is_link = name in then and then[name].is_link, os.path.islink(f"{draft.store.path}/{name}")
        if was_link or is_link:
            draft.conflicts += [_LINK.format(name)] if was_link != is_link else []
        elif not draft.can_edit(name):
            continue
        elif name not in then:
            draft.put(name, None)
        elif file := next(earlier_files(state, store, name, taken["id"]), None):
            draft.put(name, file)
            if file.version != then[name]:
                draft.remarks.append(f"That version of {name} has been thinned out; this is the nearest before it.")
        else:
            draft.conflicts.append(f"no version of {name} from then is kept; it is left as it is")
    _restore_pointers(state, draft, names, store, taken["id"])
    return draft.plan(f"restore to {local(iso(moment))}")
