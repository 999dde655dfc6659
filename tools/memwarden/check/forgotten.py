"""Forgotten statements that have been written again. They are looked for when a store changes, and then remembered."""

from __future__ import annotations

from collections.abc import Iterable

from memwarden.base import findings
from memwarden.base.findings import Finding
from memwarden.history.forgotten import written_again
from memwarden.history.lost_text import statement_hash
from memwarden.history.repository import History
from memwarden.memory.stores import Store

Place = tuple[str, int, str]  # a file, a line, and a hash of the statement there


def watch_forgotten(history: History, store: Store) -> list[Place]:
    places = [(each.file, each.line, statement_hash(each).hex()[:16]) for each in written_again(history, store)]
    history.meta.put_for_store(store, "written again", list(map(list, places)) or None)
    return places


def forgotten_findings(store: Store, places: Iterable[Place]) -> list[Finding]:
    remedy = store.command("forget")  # which quotes it, and says how to take it out again or accept it
    message = "{}, line {}: a statement that was forgotten has been written again"
    return [
        findings.FORGOTTEN.found(message.format(file, line), store, file, line, remedy=remedy)
        for file, line, _ in places
    ]
