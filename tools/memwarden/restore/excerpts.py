"""Lost statements as they were written: the parts of earlier versions that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memwarden.base.files import decode_saved
from memwarden.history.plans import File
from memwarden.history.records import Event
from memwarden.history.repository import History
from memwarden.memory.parts import Part
from memwarden.memory.statements import Statement, identities_of
from memwarden.memory.tree import Tree

EarlierFiles = dict[str, list[File]]  # by name, oldest first


class Excerpt(NamedTuple):
    version: Tree
    wanted: dict[Part, list[str]]  # by part, the keys of the statements in it that should come back


def as_written(file: File) -> str:
    """Bytes that are not UTF-8 stay what they were."""
    return decode_saved(file.data, "surrogateescape")


def replaced_files(history: History, event: Event) -> EarlierFiles:
    """The versions that an event replaced and that are still kept."""
    files: EarlierFiles = {}
    for _, change in history.snapshots.changes_of_event(event.id):
        name, old, _ = change
        says_more = name not in files or history.taken.anything(change)
        if old and not old.is_link and says_more and (data := history.copies.read(old)) is not None:
            files.setdefault(name, []).append(File(data, old.mode))
    return files


def excerpts_of(name: str, versions: Sequence[File], statements: Iterable[Statement]) -> list[Excerpt]:
    """Each statement is taken from the last version that has it. The oldest version comes first."""
    waiting = {each.identity for each in statements}
    found: list[Excerpt] = []
    for file in reversed(versions):
        if not waiting:
            break
        excerpt = Excerpt(Tree(name, as_written(file)), {})
        for part in excerpt.version.parts:
            for each in part.statements:
                if each.kind != "heading" and (identities := identities_of([each]) & waiting):
                    excerpt.wanted.setdefault(part, []).append(each.key)
                    waiting -= identities
        if excerpt.wanted:
            found.append(excerpt)
    return found[::-1]
