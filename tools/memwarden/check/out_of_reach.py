"""Does the user have notes that the sessions which need them will not load?

A check finds the stores that no session loads (`unloaded`). The rest takes a search (`misplaced`), which `lint` and the
weekly run make. Either way a person is told once, by a hook or else by the weekly run.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from memwarden.base import findings
from memwarden.base.findings import Finding
from memwarden.base.paths import tilde
from memwarden.history.repository import History
from memwarden.memory.stores import Store


def _found(history: History) -> list[Finding]:
    return [*history.meta.out_of_reach("check"), *history.meta.out_of_reach("search")]


def untold(history: History) -> list[Finding]:
    """What is found no more is forgotten, so that it is told again if it comes back."""
    found = _found(history)
    history.told.keep_only(findings.OUT_OF_REACH, None, found)
    return history.told.untold("by_hook", found)


def mark_as_told(history: History, found: Iterable[Finding]) -> None:
    history.told.note("by_hook", found)


def concerns(finding: Finding, store: Store) -> bool:
    """Whether a session with that store should hear of it."""
    return not finding.store or bool({finding.store, finding.target} & {store.path, store.project} - {None})


def in_words(finding: Finding) -> str:
    """A check's findings say "this memory", under the name of its store."""
    is_about_its_store = finding.rule in (*findings.UNLOADED, findings.SYNC_CONFLICT.name) and finding.store
    where = os.path.join(finding.store or "", finding.file or "").rstrip("/")
    return f"{tilde(where)}: {finding.message}" if is_about_its_store else finding.message
