"""The plan that brings back just what an event lost, and takes nothing away."""

from collections.abc import Sequence

from memwarden.base.errors import NotFound
from memwarden.base.files import decode_saved
from memwarden.base.words import count, some
from memwarden.guard.timeline import lost_by
from memwarden.history.access import History
from memwarden.history.losses import Cost, count_statements
from memwarden.history.plans import Draft, File, Plan, is_note_name, name_in
from memwarden.history.records import Event, net
from memwarden.memory.lines import appended
from memwarden.memory.links import links_in, replaced
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.reinsertion import with_statements
from memwarden.memory.similar import likely_renames
from memwarden.memory.statements import Statement, body_start, statements_in
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.upkeep.relinking import add_pointers, finished, give_back_pointers, written_notes

RESTORED = "restored.md"  # for statements that have no note to go back to
_ITS_HEAD = "---\nname: restored\ndescription: Statements that were lost and brought back\ntype: project\n---\n"


def replaced_files(history: History, event: Event) -> dict[str, list[File]]:
    """By name, the versions that an event replaced and that are still kept, oldest first."""
    files: dict[str, list[File]] = {}
    for _, (name, old, _) in history.snapshots.changes_of_event(event.id):
        if old and not old.is_link and (data := history.copies.read(old)) is not None:
            files.setdefault(name, []).append(File(data, old.mode))
    return files


def put_back(draft: Draft, name: str, versions: Sequence[File], statements: Sequence[Statement]) -> None:
    """Put `statements`, which stood in those `versions`, into the file `name`."""
    keys = {statement.key for statement in statements}
    for version in versions if keys else ():
        draft.write(name, with_statements(name, draft.text(name), decode_saved(version.data), keys))


def _chosen(cost: Cost, choices: Sequence[str], store: Store, event: Event) -> list[Statement]:
    """By number or by file. Unless it is asked for by number, a statement that now stands altered stays as it is."""
    numbers = {int(choice) for choice in choices if choice.isdecimal() and len(choice) < 10}
    files = {name_in(store, choice) for choice in choices if not choice.isdecimal() or len(choice) >= 10}
    known = {*cost.lost, *(each.statement.file for each in cost.lost.values()), *cost.unreachable}
    if unknown := sorted(map(str, {*numbers, *files} - known)):
        message = f"{some(unknown)}: not among what event {event.id} lost, or back already"
        raise NotFound(message, hint=f"`memwarden show {event.id} --lost` lists it")
    return [
        each.statement
        for number, each in cost.lost.items()
        if number in numbers or (not each.changed and (not choices or each.statement.file in files))
    ]


def _new_names(history: History, event: Event, before: dict[str, list[File]]) -> dict[str, str]:
    changes = net(dated.change for dated in history.snapshots.changes_of_event(event.id))
    added = {name: history.copies.read(new) or b"" for name, old, new in changes if new and not old}
    removed = {name: before[name][0].data for name in event.removed if name in before}
    return likely_renames(removed, added) | event.renamed


def _return_whole(draft: Draft, name: str, versions: Sequence[File], statements: Sequence[Statement]) -> None:
    """A file that says nothing now comes back as it was, if all that it said is wanted."""
    now = decode_saved(file.data) if (file := draft.file(name)) else ""
    fullest = max(versions, key=lambda version: len(version.data))
    is_all_wanted = count_statements(name, decode_saved(fullest.data), but={each.key for each in statements}) == 0
    if is_all_wanted and not now[body_start(now) :].strip():
        draft.put(name, fullest)


def _append(draft: Draft, name: str, heading: str | None, statements: Sequence[Statement]) -> None:
    """Add statements as a list. Links become their labels, since they may lead to notes that are gone."""
    lines = ["", f"## {heading}", ""] if heading else [""]
    for each in sorted(statements, key=lambda statement: statement.line):
        to_notes = (link for link in links_in(each.text) if link.kind == "markdown")
        words = replaced(each.text, to_notes, lambda link: link.label)
        lines.append(f"- `` {each.text} ``" if each.kind == "code" else f"- {words}")
    draft.write(name, appended(draft.text(name) or (_ITS_HEAD if name == RESTORED else ""), lines))


def _place(draft: Draft, name: str, now_called: str, versions: Sequence[File], statements: list[Statement]) -> None:
    """A pointer's words go to its note. The index is short of room, so nothing else goes back into it."""
    if draft.file(now_called) and not is_list(name):
        put_back(draft, now_called, versions, statements)
        return
    by_note: dict[str, list[Statement]] = {}
    for statement in statements:
        note = statement.about or RESTORED
        has_a_note = is_note_name(note) and not is_list(note) and draft.can_edit(note) and draft.file(note)
        by_note.setdefault(note if has_a_note else RESTORED, []).append(statement)
    for note, its in by_note.items():
        _append(draft, note, f"From {name.removesuffix('.md')}" if note == RESTORED else None, its)


def restore_lost(run: Run, event: Event, store: Store, choices: Sequence[str] = ()) -> Plan:
    """Bring back into `store` the statements that `event` lost, and link the notes that it cut off."""
    history, draft = run.history, Draft(store)
    cost = lost_by(run, event, store if store.path != event.store.path else None)
    statements, before = _chosen(cost, choices, store, event), replaced_files(history, event)
    by_file: dict[str, list[Statement]] = {}
    for statement in statements:
        by_file.setdefault(statement.file, []).append(statement)
    by_file = {name: its for name, its in by_file.items() if name == INDEX or draft.can_edit(name)}
    new_names = _new_names(history, event, before)
    for name in by_file.keys() - new_names.keys() - {INDEX}:
        _return_whole(draft, name, before[name], by_file[name])
    named = {name_in(store, choice) for choice in choices if not choice.isdecimal()}
    cut_off = {name for name in cost.unreachable if not choices or name in named}
    give_back_pointers(history, event.store, draft, {*cut_off, *written_notes(draft)}, None)
    edited = ((name, decode_saved(file.data)) for name, file in draft.edits().items() if file)
    back = {statement.key for name, text in edited for statement in statements_in(name, text)}
    for name, its in sorted(by_file.items()):
        if missing := [statement for statement in its if statement.key not in back]:
            _place(draft, name, new_names.get(name, name), before[name], missing)
    give_back_pointers(history, event.store, draft, written_notes(draft), None)
    add_pointers(draft, {*cut_off, *written_notes(draft)})
    if statements:
        draft.remarks.append(f"This brings back {count(sum(map(len, by_file.values())), 'statement')}.")
    if altered := [str(number) for number, each in cost.lost.items() if each.changed and not choices]:
        draft.remarks.append(f"Left as changed: number {some(altered, 10)}. Name a number to add its old wording too.")
    return finished(draft, run.limits, f"restore of what event {event.id} lost")
