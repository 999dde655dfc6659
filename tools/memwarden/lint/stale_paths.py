"""Notes that tell Claude about a file which the project has since deleted or renamed.

Only a path that the project's git history once had counts: one that it never had is an example, or belongs elsewhere.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from memwarden.base import findings, git
from memwarden.base.files import decode, decode_saved
from memwarden.base.findings import Finding
from memwarden.base.times import DAY
from memwarden.memory.notes import Note, read_notes
from memwarden.memory.stores import Store
from memwarden.run import Run

_APART = 7 * DAY  # a line from about the time of the deletion is most likely about it
_COMMITS = 20_000  # that deleted something
_PATH = re.compile(
    r"(?<![\w/.~:@*{}<>$-])(?:\./)?((?:[\w.\[\]-]{1,100}/){1,20}[\w.-]{0,100}|[\w-][\w.-]{0,100}\.[a-z]{1,5})(?![\w/*{<])"
)
_SAYS_SO = re.compile(
    r"(?i)\b(?:removed?|delet(?:ed?|ion)|renamed?|moved|replace[ds]|dropped|gone|no longer|former(?:ly)?|previously"
    r"|used to|legacy|obsolete|superseded|retired|old(?![/_-])|was|not exist)\b|→|->"
)
_NEAR = 120  # characters


class Deletion(NamedTuple):
    path: str
    commit: str
    time: int


def _endings(path: str) -> Iterator[str]:
    """The ways in which a note may name a file or a folder above it: by any number of its last parts."""
    parts = path.split("/")
    for end in range(1, len(parts) + 1):
        yield from ("/".join(parts[start:end]) + "/" * (end < len(parts)) for start in range(end))


def _deletions(top: str) -> dict[str, Deletion]:
    """By each name for something that is gone, its latest deletion."""
    log = git.ask(
        top, "log", f"-{_COMMITS}", "--no-renames", "--diff-filter=D", "--name-only", "-z", "--format=%x01%H %ct"
    )
    listed = git.ask(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard") if log else None
    present = {name for path in decode(listed or b"").split("\0") for name in _endings(path)}
    gone: dict[str, Deletion] = {}
    for entry in decode(log or b"").split("\x01")[1:] if listed else ():
        head, *paths = entry.split("\0")
        commit, moment = head.split()
        for path in filter(None, (each.lstrip("\n") for each in paths)):
            for name in (name for name in _endings(path) if name not in present and name not in gone):
                gone[name] = Deletion(path, commit, int(moment))
    return gone


def _new_name(top: str, deletion: Deletion, named: str) -> str | None:
    """What git takes it to have been renamed to, if that is still there."""
    renames = decode(_renames_in(top, deletion.commit)).split("\0")
    new = dict(zip(renames[1::3], renames[2::3])).get(deletion.path)
    return new if new and not named.endswith("/") and os.path.lexists(f"{top}/{new}") else None


@cache
def _renames_in(top: str, commit: str) -> bytes:
    return (
        git.ask(top, "diff-tree", "-r", "-z", "-M", "--no-commit-id", "--diff-filter=R", "--name-status", commit) or b""
    )


def _written(run: Run, store: Store, note: Note, named: str) -> float:
    """When the note first named it: by the earliest version in history that does, or else by the note's own date."""
    moments = [note.modified]
    for snapshot, (_, _, new) in run.history.snapshots.trail(store, note.name):
        if new and named in decode_saved(run.history.copies.read(new) or b""):
            moments.append(run.history.copies.date(store, new) or snapshot.time)
    return min(moments)


def _in_a_note(run: Run, store: Store, note: Note, top: str, gone: dict[str, Deletion]) -> Iterator[Finding]:
    seen = set()
    for match in _PATH.finditer(note.text):
        named = match[1].rstrip(".")
        named += "/" * (named not in gone and "/" in named and not named.endswith("/"))
        if named in seen or not (deletion := gone.get(named)) or os.path.lexists(f"{store.path}/{named}"):
            continue
        seen.add(named)
        start, end = (
            note.text.rfind("\n", 0, match.start()) + 1,
            note.text.find("\n", match.end()) % (len(note.text) + 1),
        )
        around = note.text[max(start, match.start() - _NEAR) : min(end, match.end() + _NEAR)]
        is_there = os.path.lexists(f"{top}/{named}") or os.path.lexists(
            f"{top}/{deletion.path}"
        )  # git may ignore it now
        if (
            is_there
            or _SAYS_SO.search(around)
            or abs(deletion.time - _written(run, store, note, match[1].rstrip("."))) <= _APART
        ):
            continue
        new = _new_name(top, deletion, named)
        message = f"{named} was {f'renamed to {new}' if new else 'deleted'} in commit {deletion.commit[:10]}"
        yield findings.STALE_PATH.found(message, store, note.name, note.text.count("\n", 0, start) + 1, target=named)


def stale_paths(run: Run, stores: Iterable[Store]) -> Iterator[Finding]:
    by_repository: dict[str, list[Store]] = {}
    for store in stores:
        if store.project and os.path.isdir(store.project) and (top := git.top_level(store.project)):
            by_repository.setdefault(top, []).append(store)
    for top, its_stores in by_repository.items():
        gone = _deletions(top)
        for store in its_stores if gone else ():
            with suppress(OSError):  # that is a finding of its own
                yield from (
                    each for note in read_notes(store.path).values() for each in _in_a_note(run, store, note, top, gone)
                )
