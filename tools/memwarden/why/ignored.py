"""Why Claude may ignore a statement that stands in memory, and who committed it."""

from __future__ import annotations

import re
from typing import NamedTuple

from memwarden.base import findings, git
from memwarden.base.files import decode
from memwarden.check.store import LoadedStores, switch_findings
from memwarden.check.unloaded import why_unloaded
from memwarden.memory.graph import Graph
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import load_index
from memwarden.memory.notes import read_notes
from memwarden.memory.standing import index_bytes, standings
from memwarden.memory.stores import Store
from memwarden.run import Run


class Unloaded(NamedTuple):
    reason: str
    remedy: str


class Commit(NamedTuple):
    hash: str
    author: str


def of_its_store(run: Run, store: Store) -> Unloaded | None:
    unloaded = why_unloaded(run, store, LoadedStores(run))
    found = [each for each in unloaded.findings if each.mended_by == "merge" and each.rule in findings.UNLOADED]
    found += switch_findings(store, run.survey.settings.get(store.path, run.settings))
    return Unloaded(found[0].message, found[0].remedy) if found else None


def _of_a_line_of_the_index(run: Run, store: Store, line: int) -> Unloaded | None:
    loaded = load_index(index_bytes(store), store.kind, run.limits)
    if loaded.first_cut_line and line >= loaded.first_cut_line:
        return Unloaded(f"the client cuts the index at line {loaded.first_cut_line}", store.command("fit"))
    if line not in loaded.numbers:
        return Unloaded("the client drops that line as frontmatter or a comment", "move it below those")
    return None


def _of_a_note(run: Run, store: Store, file: str) -> Unloaded | None:
    standing = standings(store, run.limits, Graph(read_notes(store.path))).get(file)
    if standing == "below the cut":
        return Unloaded("its entry is past the point where the client cuts the index", store.command("fit"))
    if standing == "unreachable":
        return Unloaded("nothing in the index leads to its note, so it is out of reach", store.command("repair"))
    return None


def why_not_loaded(run: Run, store: Store, file: str, line: int) -> Unloaded | None:
    if (unloaded := of_its_store(run, store)) or run.recalls_by_file(store):
        return unloaded
    return _of_a_line_of_the_index(run, store, line) if file == INDEX else _of_a_note(run, store, file)


def commit_of(store: Store, file: str, line: int) -> Commit | None:
    """Return the last that changed the line, if git tracks that."""
    if not git.top_level(store.path):
        return None
    blamed = decode(git.ask(store.path, "blame", "--porcelain", f"-L{line},{line}", "--", file) or b"")
    found = re.match(r"([0-9a-f]{40,64}) .*\nauthor (.*)", blamed)
    return Commit(found[1], found[2]) if found and found[1].strip("0") else None
