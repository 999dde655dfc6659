"""Export a store as git notes, and import it elsewhere.

A git note holds one JSON line for each version that was written at its commit. A line names those that it replaces,
so two machines' exports merge as a union of lines, and what was changed on both shows as two tips.
"""

import json
import os
import time
from collections import Counter
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.config import Config
from memwarden.base.errors import NotFound, Usage
from memwarden.base.files import decode, encode
from memwarden.base.jsonfile import Json
from memwarden.base.state import State
from memwarden.base.times import iso
from memwarden.history.access import open_history, snapshot, usual_limits
from memwarden.history.copies import digest, read_copy
from memwarden.history.executor import Mode, perform
from memwarden.history.plans import Draft, File, Plan, is_note_name
from memwarden.history.versions import CHANGES, find_store, store_id, version_in
from memwarden.memory.pointers import is_list, merge_lines
from memwarden.memory.stores import Store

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


def _repository(store: Store, named: str | None) -> str:
    directory = os.path.abspath(named or store.project or ".")
    if not os.path.isdir(directory) or not git.ask(directory, "rev-parse", "--git-dir"):
        raise Usage(f"{directory} is not a git repository", hint="name one with --repo")
    return directory


def _scope(store: Store) -> str:
    """A repository may carry its subagents' stores beside the project's."""
    return f"agent {os.path.basename(store.path)}" if store.kind == "agent" else "project"


def _read_notes(repository: str) -> dict[str, bytes]:
    listed = [line.split() for line in git.run(repository, "notes", f"--ref={REF}", "list").splitlines()]
    batch = git.run(repository, "cat-file", "--batch", given=b"".join(blob + b"\n" for blob, _ in listed))
    notes, at = {}, 0
    for _, commit in listed:
        start = batch.index(b"\n", at) + 1
        size = batch[at:start].split()[-1]
        at = start + int(size) + 1 if size.isdigit() else start
        notes[commit.decode()] = batch[start : max(start, at - 1)]
    return notes


def parse_records(notes: dict[str, bytes], scope: str) -> tuple[dict[str, list[Record]], int]:
    """Each name's records, oldest first, and how many lines were refused. A repository may be a stranger's."""
    records: dict[str, list[Record]] = {}
    refused = 0
    for line in sorted({line for note in notes.values() for line in note.split(b"\n") if line.strip()}):
        try:
            match json.loads(line):
                case {
                    "format": 1,
                    "scope": str(its),
                    "name": str(name),
                    "text": str() | None as text,
                    "time": str(when),
                    "replaces": list(ids),
                } if is_note_name(name):
                    encode(text or "")
                    if its == scope:
                        records.setdefault(name, []).append(
                            Record(digest(line).hex()[:24], name, text, when, list(map(str, ids)))
                        )
                case _:
                    refused += 1
        except (ValueError, RecursionError):
            refused += 1
    return {name: sorted(found, key=lambda record: record.time) for name, found in records.items()}, refused


def _tips(records: list[Record]) -> list[Record]:
    replaced = {earlier for record in records for earlier in record.replaces}
    return [record for record in records if record.id not in replaced]


def _seen(state: State, store: Store, records: dict[str, list[Record]]) -> set[str]:
    """The records that this store has taken in: exported from it, imported into it, or simply held by it once."""
    query = f"SELECT name, new FROM {CHANGES} WHERE store = ? AND new IS NOT NULL"
    held = {tuple(row) for row in state.rows(query, store_id(state, store))}
    seen = set(state.recall(f"exchanged {store.path}") or ())
    for name, found in records.items():
        # A text that comes back after something else is news, though its hash is not.
        times = Counter(record.hash for record in found)
        seen |= {
            record.id
            for record in found
            if (name, record.hash) in held and (times[record.hash] == 1 or not record.replaces)
        }
    return seen


def export(config: Config, directory: str | None, named: str | None) -> Json:
    with open_history(config) as state:
        store = find_store(state, config, directory)
        repository = _repository(store, named)
        if not (head := decode(git.ask(repository, "rev-parse", "--verify", "-q", "HEAD") or b"").strip()):
            raise Usage(f"{repository} has no commit to put a note on", hint="commit something first")
        snapshot(state, store, usual_limits(state, config))
        notes = _read_notes(repository)
        records, _ = parse_records(notes, _scope(store))
        seen = _seen(state, store, records)
        latest = state.rows(
            f"SELECT changes.*, time, git_commit, max(snapshot) FROM {CHANGES} WHERE store = ? GROUP BY name",
            store_id(state, store),
        )
        commits = sorted({row["git_commit"] for row in latest if row["git_commit"]})
        found = git.run(
            repository, "cat-file", "--batch-check", given="".join(f"{c}\n" for c in commits).encode()
        ).decode()
        added: dict[str, list[bytes]] = {}
        result: Json = {"schema": 1, "repository": repository, "ref": REF, "exported": [], "removed": []}
        rows = {row["name"]: row for row in latest}
        for name in sorted({*rows, *records}):
            row = rows.get(name)  # a note that was purged has none, and is exported as a removal
            version = row and version_in(row, "new")
            replaced = _tips([record for record in records.get(name, []) if record.id in seen])
            same = [record.hash == (version and version.hash) for record in replaced]
            if (version and version.is_link) or (same and all(same)) or not (version or replaced):
                continue
            data = read_copy(state, version.hash) if version else None
            record = {
                "format": 1,
                "scope": _scope(store),
                "name": name,
                "time": iso(row["time"] if row else time.time()),
            }
            line = json.dumps(
                record | {"replaces": [r.id for r in replaced], "text": None if data is None else decode(data)}
            ).encode()
            added.setdefault(row["git_commit"] if row and f"{row['git_commit']} commit" in found else head, []).append(
                line
            )
            seen.add(digest(line).hex()[:24])
            result["exported" if version else "removed"].append(name)
        if added:
            _write_notes(
                repository,
                {
                    c: b"\n".join(sorted({*notes.get(c, b"").split(b"\n"), *lines} - {b""})) + b"\n"
                    for c, lines in added.items()
                },
            )
            state.keep(f"exchanged {store.path}", sorted(seen))
        return result


def _write_notes(repository: str, notes: dict[str, bytes]) -> None:
    """One commit on the notes ref. It touches no branch, index or work tree."""
    parent = git.ask(repository, "rev-parse", "--verify", "-q", REF)
    stream = f"commit {REF}\ncommitter memwarden <> {int(time.time())} +0000\ndata 17\nmemwarden export\n".encode()
    stream += b"from " + parent if parent else b""
    stream += b"".join(
        b"N inline %s\ndata %d\n%s\n" % (commit.encode(), len(note), note) for commit, note in notes.items()
    )
    git.run(repository, "fast-import", "--quiet", given=stream)
    git.run(repository, "config", "notes.memwarden.mergeStrategy", "cat_sort_uniq")


def plan_import(
    state: State, config: Config, directory: str | None, named: str | None, force: bool
) -> tuple[Plan, set[str]]:
    """The plan, and the records that the store will have taken in once it is applied."""
    draft = Draft(store := find_store(state, config, directory))
    repository = _repository(store, named)
    records, refused = parse_records(_read_notes(repository), _scope(store))
    if not records and not refused:
        raise NotFound(f"{repository} holds no export of this store", hint=f"fetch it: git fetch origin {REF}:{REF}")
    if refused:
        draft.remarks.append(
            f"{refused:,} exported lines are damaged, or name a file outside the store, and are left out."
        )
    seen = _seen(state, store, records)
    for name, known in records.items():
        if not draft.can_edit(name):
            continue
        ours = (file := draft.file(name)) and digest(file.data)
        tips = _tips(known)
        news = [tip for tip in tips if tip.id not in seen and tip.hash != ours]
        # We have nothing of our own to lose if we still hold the last version that we took in, and theirs replaces it.
        taken = _tips([record for record in known if record.id in seen])
        behind = ours in {record.hash for record in taken or known if record not in tips} or not (file or taken)
        if not news:
            pass
        elif is_list(name) and (len(news) > 1 or not behind):
            older = [
                record for record in known if record.id in news[0].replaces and (record.id in seen or len(news) > 1)
            ]
            text = draft.text(name) if not behind else ""
            for tip in news:
                text = (
                    merge_lines(text, tip.text or "", (older[-1].text or "") if older else "")
                    if text
                    else tip.text or ""
                )
            draft.write(name, text)
        elif force or (behind and len({tip.hash for tip in news}) == 1):
            text = news[-1].text or ""
            draft.put(name, None if news[-1].text is None else File(encode(text), file.mode if file else 0o100644))
        else:
            draft.conflicts.append(
                f"conflict: {name} was changed on both sides; it is left as it is (--force takes theirs)"
            )
            continue
        seen |= {record.id for record in known}
    return draft.plan("import"), seen


def import_notes(
    config: Config, directory: str | None, named: str | None, force: bool, mode: Mode, reason: str | None
) -> Json:
    taken: set[str] = set()

    def build(state: State) -> Plan:
        plan, seen = plan_import(state, config, directory, named, force)
        taken.update(seen)
        return plan

    result = perform(config, build, mode, reason)
    if mode == "apply":
        with open_history(config) as state:
            state.keep(f"exchanged {result['store']}", sorted(taken))
    return result
