"""The plan that takes a wrong statement out of a store, and the list of what has been forgotten."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from memwarden.base.errors import NotFound, Usage
from memwarden.base.records import Json, fields_of
from memwarden.base.times import iso
from memwarden.base.words import count, some
from memwarden.history.forgotten import FORGET, forgotten_elsewhere, forgotten_here, written_again
from memwarden.history.plans import Draft, Plan
from memwarden.history.rules.repeats import Forgotten
from memwarden.history.snapshots import take_snapshot
from memwarden.index.removal import take_out
from memwarden.memory.differences import Line
from memwarden.memory.statements import Statement, finder, key_of
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in
from memwarden.run import Run

_MOST = 10  # different statements; TEXT that more of them hold names a topic, and not a mistake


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
    own = [ForgottenStatement(event.id, event.time, each.file, each.text) for event, each in here]
    again = [Line(each.file, each.line, each.text) for each in written_again(history, store)]
    return ForgottenList(store.path, own, len(elsewhere), again)


def _holding(draft: Draft, text: str, is_whole: bool) -> list[Statement]:
    """If the text runs over several sentences, the whole of each that it has."""
    holds, given = finder(text), {each.key for each in statements_in("", text)}
    files = {name: draft.read(name) for name in sorted(draft.names())}
    statements = [each for name, its in files.items() if holds(its) for each in statements_in(name, its)]
    if is_whole:
        return [each for each in statements if each.key == key_of(text)]
    return [each for each in statements if holds(each.prose) or (len(given) > 1 and each.key in given)]


def forget(store: Store, text: str, *, is_whole: bool = False) -> Plan:
    """If the text `is_whole`, it is one statement, and a longer one that has its words stays."""
    draft = Draft(store)
    if not (found := _holding(draft, text, is_whole)):
        hint = "give its words in a row, as they stand; `memwarden search` finds them"
        raise NotFound(f"no statement in {store.label} holds that text", hint)
    stated = [each for each in found if each.kind != "description" and not each.about]
    if (amount := len({each.key for each in stated}) or len(found)) > _MOST:
        files = some(list(dict.fromkeys(each.file for each in found)))
        raise Usage(f"{count(amount, 'statement')} hold that text, in {files}", hint="give more of its words")
    keys, alike, holds = {each.key for each in found}, Forgotten(stated), finder(text)
    names = [name for name in sorted(draft.names()) if holds(its := draft.read(name)) or alike.may_be_in(its)]

    def goes(each: Statement) -> bool:
        return each.key in keys or (not is_whole and holds(each.prose)) or (each.kind != "code" and each in alike)

    take_out(draft, [name for name in names if any(map(goes, statements_in(name, draft.read(name))))], goes)
    draft.remarks.append(
        "What goes is kept out from now on. History keeps a copy, so for a secret use `memwarden purge`."
    )
    return draft.plan(FORGET)._replace(keeps_dates=True)
