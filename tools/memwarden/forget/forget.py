"""The plan that takes a wrong statement or note out of a store, and the list of what has been forgotten."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.errors import NotFound, Usage
from memwarden.base.records import Json, fields_of
from memwarden.base.times import iso
from memwarden.base.words import count, suggestion
from memwarden.forget.choice import check_they_can_go, holding, is_brief, named_by, quoted
from memwarden.history.forgotten import FORGET, forgotten_elsewhere, forgotten_here, forgotten_repeats, written_again
from memwarden.history.plans import Draft, Plan
from memwarden.history.rules.repeats import Claim, Forgotten, is_a_summary, note_of
from memwarden.history.snapshots import take_snapshot
from memwarden.index.dependence import reasons_for
from memwarden.index.removal import BLANK, take_note_out, take_out
from memwarden.memory.differences import Line
from memwarden.memory.file_names import name_in
from memwarden.memory.listing import is_list
from memwarden.memory.statements import Statement, finder
from memwarden.memory.stores import Store
from memwarden.memory.tree import Tree
from memwarden.run import Run

_QUOTED = 10  # statements, in each remark of a plan


class ForgottenStatement(NamedTuple):
    event: int
    time: float
    file: str
    text: str

    def to_json(self) -> Json:
        return fields_of(self) | {"time": iso(self.time)}


class ForgottenList(NamedTuple):
    store: str
    forgotten: list[ForgottenStatement]
    elsewhere: int  # how many were forgotten on other machines, which send only their hashes
    written_again: list[Line]


def list_forgotten(run: Run, store: Store) -> ForgottenList:
    history = run.history
    here, elsewhere = forgotten_here(history, store), forgotten_elsewhere(history, store)
    if here or elsewhere:
        with suppress(OSError):  # history's last word must then do
            take_snapshot(history, store, run.limits)
    named = ((each.event, each.claim.statement) for each in here if each.is_named)
    own = [ForgottenStatement(event.id, event.time, each.file, each.text) for event, each in named]
    again = [Line(each.file, each.line, each.text) for each in written_again(history, store)]
    return ForgottenList(store.path, own, len(elsewhere), again)


def _remark(draft: Draft, opening: str, statements: Iterable[Statement]) -> None:
    listed = sorted(statements, key=lambda each: (each.file, each.line))
    draft.remarks += [f"{opening}: {quoted(each)}" for each in listed[:_QUOTED]]
    if len(listed) > _QUOTED:
        draft.remarks.append(f"{opening}: {count(len(listed) - _QUOTED, 'more statement')}")


def _repeats(draft: Draft, claims: Iterable[Claim]) -> list[Statement]:
    forgotten = Forgotten(claims)
    return [each for name in sorted(draft.names()) for each in forgotten_repeats(forgotten, name, draft.read(name))]


def _forget_statements(draft: Draft, text: str, is_whole: bool) -> list[Claim]:
    """Take out what the text names, with its repeats and its own reasons. Returns what counts as forgotten."""
    claims = named_by(draft, text, is_whole=is_whole)
    named = {claim.statement for claim in claims}
    going = {*named, *_repeats(draft, claims)}
    _remark(draft, "Forgets", going)
    names = sorted({each.file for each in going} | ({note_of(each) for each in going} & draft.names()))
    for tree in (Tree(name, draft.read(name)) for name in names):
        reasons = reasons_for(tree, going) - going
        _remark(draft, "Goes with it, as its reason", reasons)
        going |= reasons
        if check_they_can_go(tree, going):
            draft.remarks.append(f"In {tree.file}, what stands under it stays, with “{BLANK}” in its place.")
    forgotten, holds = Forgotten(claims), finder(text)
    entries = {(each.file, each.line, each.about) for each in going if each.about}

    def goes(each: Statement) -> bool:
        """It is also asked about the label of an entry's link."""
        is_in_a_named_entry = (each.file, each.line, each.about) in entries and holds(each.prose)
        return each in going or each in forgotten or is_in_a_named_entry

    take_out(draft, names, goes)
    _remark(draft, "Stays, though it has those words", holding(draft, text))
    if all(map(is_a_summary, going)):
        draft.remarks.append("Only a description or an entry has those words. The text of its note stays.")
    summed_up = {each.file for each in named if not is_a_summary(each)}
    went_along = {each for each in named if is_a_summary(each) and note_of(each) in summed_up}
    return [claim for claim in claims if claim.statement not in went_along]


def _forget_note(draft: Draft, name: str) -> list[Claim]:
    """Take a note out. What other notes say too, or may well come to say, is kept out of this note only."""
    tree = Tree(name, draft.read(name))
    said = [each for each in tree.statements if each.kind != "heading" and each.key]
    take_note_out(draft, name)
    draft.remarks.append(f"Forgets {name}, with its entries and its {count(len(said), 'statement')}.")
    elsewhere = _repeats(draft, map(Claim, said))
    _remark(draft, "Stays, though that note said it too", (each for each in elsewhere if not is_brief(each)))
    shared, reasons = Forgotten(map(Claim, elsewhere)), reasons_for(tree, set(said))

    def stands_alone(each: Statement) -> bool:
        return not (each.context or each in reasons or each in shared or is_brief(each) or is_a_summary(each))

    return [Claim(each, "store" if stands_alone(each) else "note") for each in said]


def _note_named(draft: Draft, text: str) -> str | None:
    """Return the note that the text names, if it is a file's name."""
    if text not in draft.names() and not re.fullmatch(r"(?i)\S+\.md|/.*\.md", text):
        return None
    name = name_in(draft.store, text)
    if name not in draft.names():
        hint = suggestion(name, sorted(draft.names()), "to forget a statement that names it, give more of its words")
        raise NotFound(f"there is no note {name} in {draft.store.label}", hint)
    if is_list(name):
        raise Usage(f"{name} is no note, but lists notes", hint="name one of those, or give the words of an entry")
    return name


def forget(store: Store, text: str, *, is_whole: bool = False) -> Plan:
    """The text is a note's name, or words of a statement. If it `is_whole`, it is all of one statement."""
    draft = Draft(store)
    name = None if is_whole else _note_named(draft, text.strip())
    return _as_plan(draft, _forget_note(draft, name) if name else _forget_statements(draft, text, is_whole))


def forget_each(store: Store, statements: Iterable[Statement]) -> Plan:
    """One may have gone already, as the reason of another."""
    draft, claims = Draft(store), []
    for statement in statements:
        if any(each.key == statement.key for each in Tree(statement.file, draft.read(statement.file)).statements):
            claims += _forget_statements(draft, statement.prose, is_whole=True)
    return _as_plan(draft, claims)


def _as_plan(draft: Draft, claims: Iterable[Claim]) -> Plan:
    if draft.edits():
        draft.remarks.append(
            "What is forgotten is kept out from now on. History keeps a copy, so for a secret use `memwarden purge`."
        )
    named = sorted({claim.hash for claim in claims})
    return draft.plan(FORGET)._replace(keeps_dates=True, named=named)
