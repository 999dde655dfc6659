"""The work that an undo must spare: what came with the event but is new, and what was begun anew after a wipe."""

from __future__ import annotations

from collections.abc import Collection

from memwarden.base.files import decode_saved
from memwarden.base.words import some
from memwarden.history.plans import Draft
from memwarden.history.records import Change, Event
from memwarden.history.repository import History
from memwarden.history.rules.likeness import BRIEF
from memwarden.history.texts import text_of
from memwarden.memory.lines import appended, unpadded
from memwarden.memory.listing import INDEX, is_list, is_markdown
from memwarden.memory.notes import body_start, is_a_rule_note
from memwarden.memory.parts import Part
from memwarden.memory.pointers import entries_by_note
from memwarden.memory.statements import Statement
from memwarden.memory.terms import terms_in
from memwarden.memory.tree import Tree, statements_in
from memwarden.restore.excerpts import Excerpt
from memwarden.restore.lost import takes_statements
from memwarden.restore.placement import as_text
from memwarden.restore.undo import Undo

_FEW_PAIRS = 2  # a note with fewer is judged by its words
_MERGED = 0.2  # a new note with this share of old pairs of words was made from old notes


def _holds_new_work(history: History, change: Change) -> bool:
    """Whether a file gained lines while most of its old ones stayed. One that was replaced outright did not."""
    old, new = (
        {line.strip() for line in decode_saved(history.copies.read(version) or b"").split("\n")} - {""}
        for version in (change.old, change.new)
    )
    return bool(new - old) and len(old & new) >= len(old) / 2


def _pairs_of_terms(text: str) -> set[tuple[str, str]]:
    terms = terms_in(text[body_start(text) :])
    return set(zip(terms, terms[1:]))


def _notes_with_new_text(undo: Undo) -> list[str]:
    """Return the notes that the event added, and that have a new rule or say mostly what was not said before."""
    history = undo.run.history
    added = [name for name in undo.event.added if is_markdown(name) and not is_list(name)]
    earlier = history.snapshots.files_at(undo.event.store, undo.before) if added else {}
    known = {pair for version in earlier.values() for pair in _pairs_of_terms(text_of(history, version))}
    known_terms = {term for pair in known for term in pair}

    def is_a_new_rule(statement: Statement) -> bool:
        terms = terms_in(statement.prose)
        is_mostly_unknown = 2 * len(known_terms.intersection(terms)) < len(terms) and len(terms) >= BRIEF
        return statement.kind == "prose" and is_mostly_unknown and known.isdisjoint(zip(terms, terms[1:]))

    def is_new(name: str) -> bool:
        text = text_of(history, undo.changes[name].new)
        if is_a_rule_note(name, text) and any(map(is_a_new_rule, statements_in(name, text))):
            return True
        pairs = _pairs_of_terms(text)
        if len(pairs) < _FEW_PAIRS:
            return not any(term in known_terms for pair in pairs for term in pair)
        return len(pairs & known) < _MERGED * len(pairs)

    return list(filter(is_new, added))


def other_work(undo: Undo) -> set[str]:
    """Return the files in an event that are, or may be, other work. They are undone only by name or by force."""
    event, draft = undo.event, undo.draft
    doubtful = undo.doubtful if undo.overwrite is None else set()
    if doubtful:
        draft.conflicts.append(
            f"left as it is: {some(sorted(doubtful), 20)}, written within the consolidation's hour but perhaps not by"
            " it; to undo that too, name the files or add --force"
        )
    if event.kind == "consolidation" and (new := [n for n in _notes_with_new_text(undo) if n not in doubtful]):
        draft.remarks.append(f"This stays, since its text is new: {some(new, 20)}. To undo that too, name it.")
        return {*doubtful, *new}
    if event.kind != "loss":
        return doubtful
    if event.added:
        draft.remarks.append(f"What was written meanwhile stays: {some(event.added, 20)}.")
    edits = [change for change in undo.changes.values() if change.old and change.new]
    grown = {change.name for change in edits if _holds_new_work(undo.run.history, change)}
    return {*doubtful, *event.added, *event.renamed, *event.renamed.values(), *grown}


def _was_begun_anew(history: History, event: Event, index: Change, is_edited_since: bool) -> bool:
    """Whether the index was wiped, and another begun: after the event, or before anyone had looked."""
    was_seen_empty = index.old is not None and not (history.copies.read(index.new) or b"").strip()
    if was_seen_empty:
        return is_edited_since
    had_entries = bool(entries_by_note(text_of(history, index.old)))
    listed = entries_by_note(text_of(history, index.new)).keys() - event.removed
    lists_only_new_notes = bool(listed) and listed.issubset(event.added)
    return had_entries and lists_only_new_notes and not _holds_new_work(history, index)


def _begun_after_a_wipe(undo: Undo) -> list[str]:
    """If the event left nothing of the store's notes, return the files that have since been written under old names."""
    history, draft = undo.run.history, undo.draft
    notes = history.snapshots.files_at(undo.event.store, undo.before).keys() - {INDEX}
    changes = [undo.changes[name] for name in sorted(notes) if name in undo.changes]
    if len(changes) < len(notes) or not undo.event.removed:
        return []

    def is_begun_anew(change: Change) -> bool:
        old, now = (_said_in(change.name, text) for text in (text_of(history, change.old), draft.read(change.name)))
        return bool(now - old) and len(old & now) <= len(old) / 2 and takes_statements(draft, change.name)

    survivors = [change for change in changes if change.new and not is_begun_anew(change)]
    candidates = [change for change in undo.changes.values() if change.old and not change.old.is_link]
    return [] if survivors else [change.name for change in candidates if is_begun_anew(change)]


def _said_in(name: str, text: str) -> set[str]:
    return {each.key for each in statements_in(name, text) if each.kind not in ("description", "heading")}


def _is_a_bare_entry(part: Part, listed: Collection[str]) -> bool:
    """Whether it only links to a note that has an entry."""
    return part.statements[0].about in listed and part.text.rstrip().endswith(".md)")


def keep_what_is_new(draft: Draft, name: str, begun_since: str) -> None:
    """The old file is back whole. What a new one of that name had come to say besides goes after it."""
    old = draft.text(name)
    new = Tree(name, begun_since)
    known = {each.key for each in statements_in(name, old)}
    entries = {each.about for each in statements_in(name, old) if each.about}
    keys = {part: [each.key for each in part.statements if each.key not in known] for part in new.parts}
    keys = {part: its for part, its in keys.items() if its and not _is_a_bare_entry(part, entries)}
    wanted = {part: its for part, its in keys.items() if its and part.kind not in ("heading", "header")}
    added = as_text(Excerpt(new, wanted)).split("\n")[:-1]
    is_a_second_title = bool(added) and added[0].startswith("# ")
    lines = unpadded("\n".join(added[is_a_second_title:])).split("\n") if added else []
    runs_on = bool(lines) and all(
        line.startswith(("- ", "* ")) for line in (lines[0], old.rstrip("\r\n").rpartition("\n")[2])
    )
    draft.write(name, appended(old, [""] * (bool(lines) and not runs_on) + lines))


def files_begun_anew(undo: Undo, is_the_index_edited: bool) -> dict[str, str]:
    """Return the texts of the files that were wiped, and then begun anew."""
    names = _begun_after_a_wipe(undo)
    if notes := [name for name in names if name != INDEX]:
        undo.draft.remarks.append(f"What was written meanwhile in {some(notes, 20)} stays, after the old text.")
    index = undo.changes.get(INDEX)
    if index and _was_begun_anew(undo.run.history, undo.event, index, is_the_index_edited):
        names.append(INDEX)
    return {name: undo.draft.read(name) for name in names if name not in undo.kept}
