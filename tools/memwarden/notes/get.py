"""One note: its text, its links, and whether the project files that it names are still as they were."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.errors import NotFound, Refused, Usage
from memwarden.base.files import decode, read_file
from memwarden.base.records import Json, fields_of, to_json
from memwarden.base.times import iso
from memwarden.base.words import suggestion
from memwarden.history.records import digest
from memwarden.memory.graph import Graph
from memwarden.memory.lines import split_lines
from memwarden.memory.notes import Note, parse_note, read_notes
from memwarden.memory.stores import Store
from memwarden.run import Run

# The links into and out of a note.


class Edge(NamedTuple):
    source: str
    target: str
    line: int
    kind: str
    resolved: bool
    depth: int = 0

    def to_json(self) -> Json:
        return {"from": self.source, "to": self.target} | fields_of(self, without=("source", "target"))


class Links(NamedTuple):
    store: Store
    file: str
    outgoing: list[Edge]
    incoming: list[Edge]

    def to_json(self) -> Json:
        return {
            "store": self.store.path,
            "file": self.file,
            "out": to_json(self.outgoing),
            "in": to_json(self.incoming),
        }


def note_named(graph: Graph, store: Store, written: str) -> str:
    """Only a name that the store's listing holds comes back, so no argument leads outside it."""
    written = written.removeprefix(store.path + "/")
    if written in graph.notes:
        return written
    if not written.startswith(("/", "..")) and (name := graph.find(written)):
        return name
    hint = suggestion(written, list(graph.notes), otherwise="try `memwarden search`")
    raise NotFound(f"{store.label} has no note {written}", hint)


def _follow(steps: dict[str, list[tuple[Edge, str]]], start: str, depth: int) -> list[Edge]:
    """Breadth first. `steps` has the edges at each note, each with the note at its other end."""
    found, seen, frontier = [], {start}, [start]
    for level in range(1, depth + 1):
        reached = [step for near in frontier for step in steps.get(near, ())]
        found += [edge._replace(depth=level) for edge, _ in reached]
        frontier = list(dict.fromkeys(far for edge, far in reached if edge.resolved and far not in seen))
        seen.update(frontier)
    return found


def links(store: Store, note: str, depth: int = 1) -> Links:
    graph = Graph(read_notes(store.path))
    name, depth = note_named(graph, store, note), min(depth, len(graph.notes))
    outgoing: dict[str, list[tuple[Edge, str]]] = {}
    incoming: dict[str, list[tuple[Edge, str]]] = {}
    for source in graph.notes:
        for link, target in graph.links(source):
            if target != source and (target or link.kind != "mention"):
                edge = Edge(source, target or link.target, link.line, link.kind, bool(target))
                outgoing.setdefault(source, []).append((edge, edge.target))
                incoming.setdefault(target or "", []).append((edge, source))
    return Links(store, name, _follow(outgoing, name, depth), _follow(incoming, name, depth))


# One note, and whether the project files that it names are still as they were.


class ProjectFile(NamedTuple):
    path: str
    status: str  # unchanged, changed or gone


class Fetched(NamedTuple):
    store: str
    file: str
    name: str
    description: str
    type: str | None
    tags: list[str]
    modified: float
    hash: str
    lines: int
    text: str | None
    commit: str | None = None
    files: list[ProjectFile] | None = None  # None unless they were asked for

    def to_json(self) -> Json:
        return fields_of(self, without=("commit", "files") if self.files is None else ()) | {
            "modified": iso(self.modified)
        }


def _line_range(text: str, total: int) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{0,9})(?:([-:,]|\.\.)(\d{0,9}))?", text.strip())
    first = int(found[1] or 1) if found else 0
    last = int(found[3] or total) if found and found[2] else first
    if not 1 <= first <= min(last, total):
        raise Usage(f"{text!r} is not a range within the note's {total} lines", hint="write it like 10:20, 10: or 10")
    return first, min(last, total)


def _written_at(run: Run, store: Store, top: str, note: Note, hashed: bytes) -> str | None:
    """The commit that history recorded with this version; or, if the note is older, the last one before it."""
    trail = run.history.snapshots.trail(store, note.name)
    commits = [snapshot.commit for snapshot, change in trail if change.new and change.new.hash == hashed]
    recorded = commits[-1] if commits else None
    dated = git.ask(top, "rev-list", "-1", f"--before={iso(note.modified + 1)}", recorded or "HEAD")
    return None if dated is None else decode(dated).strip() or recorded


def _named_files(top: str, commit: str, text: str) -> list[ProjectFile]:
    then = git.tree(top, commit, top)
    words = (word.removeprefix(top + "/").removeprefix("./").rstrip(".") for word in re.findall(r"[\w@+./-]{3,}", text))
    named = [word for word in dict.fromkeys(words) if word in then][:500]
    differing = git.run(top, "diff", "--name-only", "-z", "--no-renames", commit, "--", *named) if named else b""
    changed = set(decode(differing).split("\0"))

    def status(path: str) -> str:
        if not os.path.lexists(f"{top}/{path}"):
            return "gone"
        return "changed" if path in changed else "unchanged"

    return [ProjectFile(path, status(path)) for path in named]


def get(
    run: Run, store: Store, written: str, summary: bool = False, lines: str | None = None, files: bool = False
) -> Fetched:
    name = note_named(Graph(read_notes(store.path)), store, written)
    if os.path.islink(path := f"{store.path}/{name}"):
        raise Refused(f"{name} is a symlink, and its text is never shown", hint=f"it leads to {os.readlink(path)}")
    data = read_file(path, follow=False)
    note = parse_note(name, data, os.path.getmtime(path))
    all_lines = split_lines(note.text)
    first, last = _line_range(lines, len(all_lines)) if lines else (1, len(all_lines))
    fetched = Fetched(
        store=store.path,
        file=name,
        name=note.title,
        description=note.summary,
        type=note.type or None,
        tags=note.tags,
        modified=note.modified,
        hash=digest(data).hex(),
        lines=len(all_lines),
        text=None if summary else "".join(all_lines[first - 1 : last]),
    )
    if not files:
        return fetched
    top = git.top_level(store.project) if store.project else None
    commit = top and _written_at(run, store, top, note, digest(data))
    return fetched._replace(commit=commit, files=_named_files(top, commit, note.text) if top and commit else [])
