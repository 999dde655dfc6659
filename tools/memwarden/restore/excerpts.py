"""Lost statements as they were written: the parts of earlier versions that hold them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memwarden.base.files import decode_saved
from memwarden.history.plans import File
from memwarden.history.records import Event
from memwarden.history.repository import History
from memwarden.memory.lines import appended
from memwarden.memory.outline import Outline, Part, outline
from memwarden.memory.statements import Statement, sentences_as_written

EarlierFiles = dict[str, list[File]]  # by name, oldest first


class Excerpt(NamedTuple):
    version: Outline
    wanted: dict[int, list[str]]  # by the number of a part, the keys of the statements in it that should come back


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
    waiting, found = {each.key for each in statements}, list[Excerpt]()
    for file in reversed(versions):
        if not waiting:
            break
        excerpt = Excerpt(outline(name, as_written(file)), {})
        for number, part in enumerate(excerpt.version.parts):
            keys = (each.key for each in part.statements if each.kind != "heading")
            if wanted := [key for key in dict.fromkeys(keys) if key in waiting]:
                excerpt.wanted[number] = wanted
                waiting.difference_update(wanted)
        found += [excerpt] if excerpt.wanted else []
    return found[::-1]


def lines_of_part(version: Outline, part: Part, leaving_out: Collection[str]) -> list[str]:
    """A paragraph or an item can do without the sentences that have those keys. Any other part is always whole."""
    lines = version.lines[part.first : part.end]
    if part.kind == "code":
        return appended("\n".join(lines), [""]).split("\n")[:-2]  # a fence that was left open is closed
    is_kept = [each.key not in leaving_out for each in part.statements]
    if all(is_kept) or part.kind not in ("item", "paragraph"):
        return lines
    marker, *sentences = sentences_as_written(lines)
    kept = [sentence for sentence, stays in zip(sentences, is_kept) if stays] or sentences[:1]
    return (marker + "".join(kept).rstrip().removesuffix(">").rstrip()).split("\n")
