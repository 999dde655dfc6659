"""Write a store into a repository, as git notes."""

import time
from collections.abc import Collection
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.errors import Usage
from memwarden.base.files import decode
from memwarden.base.times import iso
from memwarden.history.recording import take_snapshot
from memwarden.history.records import Version
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.upkeep import gitnotes
from memwarden.upkeep.gitnotes import Record


class Exported(NamedTuple):
    repository: str
    ref: str
    exported: list[str]
    removed: list[str]


def _needs_a_line(version: Version | None, replaced: list[Record]) -> bool:
    if version is None:
        return any(record.text is not None for record in replaced)
    return not version.is_link and {record.hash for record in replaced} != {version.hash}


def _existing(repository: str, commits: Collection[str]) -> set[str]:
    answer = git.run(repository, "cat-file", "--batch-check", given="".join(f"{c}\n" for c in commits).encode())
    return {commit for commit in commits if f"{commit} commit".encode() in answer}


def export(run: Run, store: Store, named_repository: str | None) -> Exported:
    repository, scope, history = gitnotes.repository_of(store, named_repository), gitnotes.scope_of(store), run.history
    if not (head := decode(git.ask(repository, "rev-parse", "--verify", "-q", "HEAD") or b"").strip()):
        raise Usage(f"{repository} has no commit to put a note on", hint="commit something first")
    take_snapshot(history, store, run.limits)
    notes = gitnotes.read_notes(repository)
    records, _ = gitnotes.parse_records(notes, scope)
    known, latest = gitnotes.taken_in(history, store, records), history.snapshots.last_changes(store)
    commits = _existing(repository, {dated.snapshot.commit for dated in latest.values() if dated.snapshot.commit})
    result = Exported(repository, gitnotes.REF, [], [])
    lines: dict[str, set[bytes]] = {}
    for name in sorted({*latest, *records}):
        last = latest.get(name)  # a note that was purged has none, and is exported as a removal
        version = last.change.new if last else None
        replaced = gitnotes.tips([record for record in records.get(name, []) if record.id in known])
        if not _needs_a_line(version, replaced):
            continue
        data, when = history.copies.read(version), iso(last.snapshot.time if last else time.time())
        text = None if data is None else decode(data)
        line = gitnotes.line_for(scope, name, text, when, [record.id for record in replaced])
        commit = last.snapshot.commit if last and last.snapshot.commit in commits else None
        lines.setdefault(commit or head, set()).add(line)
        known.add(gitnotes.id_of(line))
        (result.exported if version else result.removed).append(name)
    if lines:
        merged = {commit: new.union(notes.get(commit, b"").splitlines()) - {b""} for commit, new in lines.items()}
        gitnotes.write_notes(repository, {commit: b"\n".join(sorted(all)) + b"\n" for commit, all in merged.items()})
        history.meta.put_for_store(store, "exchanged", sorted(known))
    return result
