"""The format of an export: git notes.

A git note holds one JSON line for each version that was written at its commit. A line names those that it replaces,
so two machines' exports merge as a union of lines, and what was changed on both shows as two tips.
"""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.errors import Refused, Usage
from memwarden.base.files import decode, encode
from memwarden.base.times import iso
from memwarden.check.check import check
from memwarden.history.records import DatedChange, digest
from memwarden.history.repository import History
from memwarden.history.snapshots import take_snapshot
from memwarden.memory.file_names import is_note_name
from memwarden.memory.listing import is_list
from memwarden.memory.pointers import entries_by_note, leads_to, take_entries
from memwarden.memory.secrets import first_secret
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.sync.ties import Edit, tied_to

REF = "refs/notes/memwarden"


class Record(NamedTuple):
    id: str
    name: str
    text: str | None  # None for a removal
    time: str
    replaces: list[str]

    @property
    def hash(self) -> bytes | None:
        return None if self.text is None else digest(encode(self.text))


def repository_of(store: Store, named: str | None) -> str:
    directory = os.path.abspath(named or store.project or ".")
    if not os.path.isdir(directory) or not (git.top_level(directory) or os.path.exists(f"{directory}/HEAD")):
        raise Usage(f"{directory} is not a git repository", hint="name one with --repo")
    git.run(directory, "rev-parse", "--git-dir")  # if git will not use it, git says why
    return directory


def scope_of(store: Store) -> str:
    """A repository may carry its subagents' stores beside the project's."""
    return f"agent {os.path.basename(store.path)}" if store.kind == "agent" else "project"


def id_of(line: bytes) -> str:
    return digest(line).hex()[:24]


def line_for(scope: str, name: str, text: str | None, when: str, replaces: list[str]) -> bytes:
    fields = {"format": 1, "scope": scope, "name": name, "time": when, "replaces": replaces, "text": text}
    return json.dumps(fields).encode()


def _parse(line: bytes) -> tuple[str, Record] | None:
    """A line's scope and record, unless it is damaged or names a file outside the store."""
    try:
        saved = json.loads(line)
        scope, name, when, text, ids = (saved[key] for key in ("scope", "name", "time", "text", "replaces"))
        are_texts = all(isinstance(each, str) for each in (scope, name, when, "" if text is None else text))
        if saved["format"] == 1 and are_texts and isinstance(ids, list) and is_note_name(name):
            encode(text or "")
            return scope, Record(id_of(line), name, text, when, list(map(str, ids)))
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    return None


def parse_records(notes: dict[str, bytes], scope: str) -> tuple[dict[str, list[Record]], int]:
    """Each name's records, oldest first, and how many lines were refused. A repository may be a stranger's."""
    lines = sorted({line for note in notes.values() for line in note.split(b"\n") if line.strip()})
    parsed = [found for line in lines if (found := _parse(line))]
    records: dict[str, list[Record]] = {}
    for record in sorted((record for its, record in parsed if its == scope), key=lambda record: record.time):
        records.setdefault(record.name, []).append(record)
    return records, len(lines) - len(parsed)


def tips(records: list[Record]) -> list[Record]:
    """Those that no other replaces."""
    replaced = {earlier for record in records for earlier in record.replaces}
    return [record for record in records if record.id not in replaced]


def ancestry(record: Record, records: list[Record]) -> list[Record]:
    """A record and all that it replaces, directly or not, in the order of `records`."""
    by_id, found, waiting = {each.id: each for each in records}, set(), [record.id]
    while waiting:
        if (each := by_id.get(waiting.pop())) and each.id not in found:
            found.add(each.id)
            waiting += each.replaces
    return [each for each in records if each.id in found]


def known_records(history: History, store: Store, records: dict[str, list[Record]]) -> set[str]:
    """The records that a store knows: exported from it, imported into it, or simply held by it once."""
    known = set(history.meta.of_store(store, "exchanged") or ())
    for name, found in records.items():
        held = {change.new.hash for _, change in history.snapshots.trail(store, name) if change.new}
        times = Counter(record.hash for record in found)
        for record in found:
            came_back = times[record.hash] > 1 and record.replaces  # after something else, so it is new all the same
            if record.hash in held and not came_back:
                known.add(record.id)
    return known


def read_notes(repository: str) -> dict[str, bytes]:
    """By commit."""
    listed = [line.split() for line in git.run(repository, "notes", f"--ref={REF}", "list").splitlines()]
    notes = git.contents(repository, [blob for blob, _ in listed])
    return {commit.decode(): note or b"" for (_, commit), note in zip(listed, notes)}


def write_notes(repository: str, notes: dict[str, bytes]) -> None:
    """One commit on the notes ref. It touches no branch, index or work tree."""
    parent = git.ask(repository, "rev-parse", "--verify", "-q", REF)
    stream = f"commit {REF}\ncommitter memwarden <> {int(time.time())} +0000\ndata 17\nmemwarden export\n".encode()
    stream += b"from " + parent if parent else b""
    stream += b"".join(
        b"N inline %s\ndata %d\n%s\n" % (commit.encode(), len(note), note) for commit, note in notes.items()
    )
    git.run(repository, "fast-import", "--quiet", given=stream)
    git.run(repository, "config", "notes.memwarden.mergeStrategy", "cat_sort_uniq")


# Write a store into a repository, as git notes.


class Exported(NamedTuple):
    repository: str
    ref: str
    exported: list[str]
    removed: list[str]
    held: list[str]  # the files with a likely secret, and those whose text has moved into one


def _text_of(records: list[Record]) -> str:
    return "\n".join(each.text or "" for each in records)


def _unexported(
    history: History, latest: dict[str, DatedChange], replaced: dict[str, list[Record]]
) -> dict[str, str | None]:
    """Return the text of each file that differs from its last records. One that was purged is a removal."""
    changes = {}
    for name, records in sorted(replaced.items()):
        version = latest[name].change.new if name in latest else None
        text = decode(history.copies.read(version) or b"") if version else None
        if not (version and version.is_link) and ({each.text for each in records} or {None}) != {text}:
            changes[name] = text
    return changes


def _held_back(edits: dict[str, Edit]) -> set[str]:
    secrets = {name for name, edit in edits.items() if first_secret(edit.new)}
    return secrets | tied_to(secrets, edits)


def _without_new_entries(edit: Edit, held: Collection[str]) -> str:
    """An entry waits with its note."""
    return take_entries(edit.new, leads_to(set(held) - entries_by_note(edit.old).keys())).rest


def _existing(repository: str, commits: Collection[str]) -> set[str]:
    answer = git.run(repository, "cat-file", "--batch-check", given="".join(f"{c}\n" for c in commits).encode())
    return {commit for commit in commits if f"{commit} commit".encode() in answer}


def export(run: Run, store: Store, named_repository: str | None) -> Exported:
    repository, scope, history = repository_of(store, named_repository), scope_of(store), run.history
    if not (head := decode(git.ask(repository, "rev-parse", "--verify", "-q", "HEAD") or b"").strip()):
        raise Usage(f"{repository} has no commit to put a note on", hint="commit something first")
    take_snapshot(history, store, run.limits)  # with what a hook has spooled meanwhile
    if waiting := [each for each in check(run, store).unreviewed if each.has_lost]:
        history.commit()  # or the refusal would roll back the event that it names
        hint = f"decide on it first: `memwarden review {waiting[0].id}`"
        raise Refused(f"{store.label} has a loss that waits for its review, and an export would pass that on", hint)
    notes = read_notes(repository)
    records, _ = parse_records(notes, scope)
    known, latest = known_records(history, store, records), history.snapshots.last_changes(store)
    commits = _existing(repository, {dated.snapshot.commit for dated in latest.values() if dated.snapshot.commit})
    replaced = {
        name: tips([each for each in records.get(name, []) if each.id in known]) for name in {*latest, *records}
    }
    changes = _unexported(history, latest, replaced)
    edits = {name: Edit(_text_of(replaced[name]), text or "") for name, text in changes.items()}
    result = Exported(repository, REF, [], [], held=sorted(_held_back(edits)))
    lines: dict[str, set[bytes]] = {}
    for name, text in changes.items():
        last = latest.get(name)
        if text and is_list(name) and result.held:
            text = _without_new_entries(edits[name], result.held)
        if name in result.held or {each.text for each in replaced[name]} == {text}:
            continue
        when = iso(last.snapshot.time if last else time.time())
        line = line_for(scope, name, text, when, [record.id for record in replaced[name]])
        commit = last.snapshot.commit if last and last.snapshot.commit in commits else None
        lines.setdefault(commit or head, set()).add(line)
        known.add(id_of(line))
        (result.exported if text is not None else result.removed).append(name)
    if lines:
        merged = {commit: new.union(notes.get(commit, b"").splitlines()) - {b""} for commit, new in lines.items()}
        write_notes(repository, {commit: b"\n".join(sorted(all)) + b"\n" for commit, all in merged.items()})
        history.meta.put_for_store(store, "exchanged", sorted(known))
    return result
