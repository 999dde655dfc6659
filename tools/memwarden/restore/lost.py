"""The plan that brings back just what an event lost, and takes nothing away."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain

from memwarden.base.errors import NotFound
from memwarden.base.files import decode_saved, is_utf16
from memwarden.base.words import count, some
from memwarden.events.event import lost_by
from memwarden.history.lost_text import Loss
from memwarden.history.plans import Draft, File, Plan, is_note_name, name_in
from memwarden.history.records import Event, net
from memwarden.history.repository import History
from memwarden.history.rules.statements import count_statements
from memwarden.memory.lines import appended
from memwarden.memory.links import pointers_in, replaced
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.similar import likely_renames
from memwarden.memory.statements import Statement, body_start, statements_in
from memwarden.memory.stores import Store
from memwarden.restore.placement import with_statements
from memwarden.restore.pointers import add_pointers, finished, give_back_pointers, put_back, written_notes
from memwarden.run import Run

RESTORED = "restored.md"  # for statements that have no note to go back to
_ITS_HEAD = "---\nname: restored\ndescription: Lost statements that were brought back, from {}\ntype: project\n---\n"


def replaced_files(history: History, event: Event) -> dict[str, list[File]]:
    """By name, the versions that an event replaced and that are still kept, oldest first."""
    files: dict[str, list[File]] = {}
    for _, (name, old, _) in history.snapshots.changes_of_event(event.id):
        if old and not old.is_link and (data := history.copies.read(old)) is not None:
            files.setdefault(name, []).append(File(data, old.mode))
    return files


def takes_statements(draft: Draft, name: str) -> bool:
    """Whether there is such a file, and text can be added to it."""
    file = draft.file(name) if is_note_name(name) and draft.can_edit(name) else None
    return file is not None and not is_utf16(file.data)


def with_lost(name: str, text: str, versions: Sequence[File], statements: Sequence[Statement]) -> str:
    """`text` with the `statements`, which stood in those `versions` of a file."""
    keys = {statement.key for statement in statements}
    for version in versions if keys else ():
        text = with_statements(name, text, decode_saved(version.data), keys)
    return text


def _chosen(loss: Loss, choices: Sequence[str], store: Store, event: Event) -> list[Statement]:
    """By number or by file. Unless it is asked for by number, a statement that now stands altered stays as it is."""
    numbers = {int(choice) for choice in choices if choice.isdecimal() and len(choice) < 10}
    files = {name_in(store, choice) for choice in choices if not choice.isdecimal() or len(choice) >= 10}
    known = {*loss.statements, *(each.statement.file for each in loss.statements.values()), *loss.unreachable}
    if unknown := sorted(map(str, {*numbers, *files} - known)):
        message = f"{some(unknown)}: not among what event {event.id} lost, or back already"
        raise NotFound(message, hint=f"`memwarden show {event.id} --lost` lists what is")
    return [
        each.statement
        for number, each in loss.statements.items()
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
        put_back(draft, name, fullest)


def _return_list(draft: Draft, name: str, last: File) -> None:
    """An overflow note that went comes back as it was, unless the index has taken over some of it."""
    its_keys = {each.key for each in statements_in(name, decode_saved(last.data)) if each.kind != "heading"}
    if not draft.file(name) and its_keys.isdisjoint(each.key for each in statements_in(INDEX, draft.text(INDEX))):
        draft.put(name, last)


def _source(name: str) -> str:
    return "the index" if is_list(name) else " ".join(re.findall(r"\w+", name[:-3]))


def _excerpt(name: str, versions: Sequence[File], statements: Sequence[Statement]) -> list[str]:
    """Statements as lines for another file. Links become their labels, since they may lead to notes that are gone."""
    lines = with_lost(name, "", versions, statements).replace("\r\n", "\n").rstrip("\n").split("\n")
    return [replaced(line, pointers_in(line), lambda link: link.label) for line in lines]


def _place(draft: Draft, name: str, now_called: str, versions: Sequence[File], its: list[Statement]) -> list[str]:
    """Put a file's statements back in it, and a pointer's words in its note. Returns the lines that have no place.

    The index is short of room, so nothing goes back into it.
    """
    if not is_list(name) and takes_statements(draft, now_called):
        draft.write(now_called, with_lost(now_called, draft.text(now_called), versions, its))
        return []
    by_note: dict[str | None, list[Statement]] = {}
    for statement in its:
        has_a_note = statement.about and not is_list(statement.about) and takes_statements(draft, statement.about)
        by_note.setdefault(statement.about if has_a_note else None, []).append(statement)
    for note in filter(None, by_note):
        words = [replaced(each.text, pointers_in(each.text), lambda link: link.label) for each in by_note[note]]
        draft.write(note, appended(draft.text(note), ["", " ".join(words)]))
    return ["", f"# From {_source(name)}", "", *_excerpt(name, versions, by_note[None])] if None in by_note else []


def _topics(name: str, lines: list[str]) -> list[str]:
    """What tells Claude when to open them: their note's name, or the headings that they had in the index."""
    headings = [" ".join(re.findall(r"\w+", line)[:5]) for line in lines if line.startswith("##") and is_list(name)]
    return list(filter(None, headings)) or [_source(name)]


def _keep_in_restored(draft: Draft, homeless: dict[str, list[str]]) -> None:
    if topics := [topic for name, lines in homeless.items() if lines for topic in _topics(name, lines)]:
        text = draft.text(RESTORED) or _ITS_HEAD.format(some(list(dict.fromkeys(topics))))
        draft.write(RESTORED, appended(text, chain(*homeless.values())))


def _return_files(draft: Draft, before: dict[str, list[File]], lost: dict[str, list[Statement]], lists: bool) -> None:
    for name, versions in before.items():
        if name in lost and name != INDEX:
            _return_whole(draft, name, versions, lost[name])
        if lists and is_list(name) and name != INDEX and draft.can_edit(name):
            _return_list(draft, name, versions[-1])


def _return_statements(
    draft: Draft, before: dict[str, list[File]], lost: dict[str, list[Statement]], new_names: dict[str, str]
) -> None:
    """Those that did not come back with a whole file or with a pointer."""
    edited = ((name, decode_saved(file.data)) for name, file in draft.edits().items() if file)
    back = {statement.key for name, text in edited for statement in statements_in(name, text)}
    homeless = {}
    for name in sorted(lost):
        if missing := [statement for statement in lost[name] if statement.key not in back]:
            homeless[name] = _place(draft, name, new_names.get(name, name), before[name], missing)
    _keep_in_restored(draft, homeless)


def restore_lost(run: Run, event: Event, store: Store, choices: Sequence[str] = ()) -> Plan:
    """Bring back into `store` the statements that `event` lost, and link the notes that it cut off."""
    history, draft = run.history, Draft(store)
    loss = lost_by(run, event, store)
    statements, before = _chosen(loss, choices, store, event), replaced_files(history, event)
    by_file: dict[str, list[Statement]] = {}
    for statement in statements:
        by_file.setdefault(statement.file, []).append(statement)
    by_file = {name: its for name, its in by_file.items() if name == INDEX or draft.can_edit(name)}
    new_names = _new_names(history, event, before)
    named = {name_in(store, choice) for choice in choices if not choice.isdecimal()}
    cut_off = {name for name in loss.unreachable if not choices or name in named}
    not_renamed = {name: versions for name, versions in before.items() if name not in new_names}
    _return_files(draft, not_renamed, by_file, lists=bool(cut_off) and not choices)
    give_back_pointers(history, event.store, draft, {*cut_off, *written_notes(draft)}, None)
    _return_statements(draft, before, by_file, new_names)
    give_back_pointers(history, event.store, draft, written_notes(draft), None)
    add_pointers(draft, {*cut_off, *written_notes(draft)})
    if statements:
        draft.remarks.append(f"This brings back {count(sum(map(len, by_file.values())), 'statement')}.")
    if altered := [str(number) for number, each in loss.statements.items() if each.changed and not choices]:
        draft.remarks.append(
            f"Left as changed: number {some(altered, 10)}. Choose one by itself to add its old wording too."
        )
    return finished(draft, run.limits, f"restore of what event {event.id} lost")
