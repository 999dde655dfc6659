"""Remove a note for good: from its store, from every index line, and from all of history."""

from __future__ import annotations

import os
import shutil

from memwarden.admin.rebuild import SET_ASIDE, remove_derived
from memwarden.admin.retention import drop_empty_changes
from memwarden.base.config import Config
from memwarden.base.errors import NotFound, Refused, Usage
from memwarden.base.files import decode, decode_saved, encode, is_utf16, names_in, remove, remove_staged
from memwarden.base.jsonfile import Json
from memwarden.base.paths import tilde
from memwarden.base.state import State
from memwarden.history.copies import digest, keep_copy, read_copy
from memwarden.history.events import write_diff
from memwarden.history.executor import apply_plan, recover
from memwarden.history.plans import Draft, name_in
from memwarden.history.spool import SPOOL, open_history, snapshot, usual_limits
from memwarden.history.versions import CHANGES, find_store, store_row, versions_at
from memwarden.memory.pointers import is_list, without_pointers

_EXPORTS = "exports in git notes, the client's transcripts, and backups"
_TELLING = 16  # a shorter line that two notes share proves nothing


def _histories(state: State, store: int) -> dict[str, list[bytes]]:
    """The hashes that each file has had, oldest first, then those that proposals would give it."""
    found: dict[str, list[bytes]] = {}
    query = f"SELECT name, old, new FROM {CHANGES} WHERE store = ? ORDER BY snapshot"
    proposed = state.rows("SELECT name, old, new FROM steps JOIN plans ON plans.id = plan WHERE store = ?", store)
    for name, *hashes in proposed + state.rows(query, store):
        found.setdefault(name, []).extend(filter(None, hashes))
    return found


def _identity(histories: dict[str, list[bytes]], name: str, living: set[str]) -> tuple[set[str], set[bytes]]:
    """A note's earlier and later names, as far as no other living note has them, and all its versions."""
    names, hashes = {name}, set(histories[name])
    while more := {
        n for n, had in histories.items() if n not in names | living and (hashes - {digest(b"")}).intersection(had)
    }:
        names |= more
        hashes.update(*(histories[other] for other in more))
    return names, hashes


def _unlisted(data: bytes, names: set[str]) -> bytes:
    text = decode_saved(data) if is_utf16(data) else decode(data)
    cleaned = without_pointers(text, names, keep_words=False)
    return data if cleaned == text else cleaned.encode("utf-16") if is_utf16(data) else encode(cleaned)


def _elsewhere(state: State, store: int, names: set[str], hashes: set[bytes]) -> list[str]:
    """Other files that hold the note's text: a copy in any store, or a line of it in this one."""
    texts = (read_copy(state, name) or b"" for name in hashes)
    bodies = (text.split(b"\n---", 1)[-1] if text.startswith(b"---") else text for text in texts)
    lines = {line.strip() for body in bodies for line in body.split(b"\n") if len(line.strip()) >= _TELLING}
    places = set()
    for row in state.rows(f"SELECT DISTINCT store, path, name, new FROM {CHANGES} JOIN stores ON stores.id = store"):
        if row["store"] == store and (row["name"] in names or is_list(row["name"])):
            continue
        if row["new"] in hashes - {digest(b"")}:
            shares = os.path.exists(f"{row['path']}/{row['name']}")
        else:
            shares = row["store"] == store and not lines.isdisjoint(
                map(bytes.strip, (read_copy(state, row["new"]) or b"").split(b"\n"))
            )
        if shares:
            places.add(f"{tilde(row['path'])}/{row['name']}, which holds or held some of the same text")
    return sorted(places)


def _forget(state: State, store: int, names: set[str], hashes: set[bytes]) -> None:
    directory = state.directory
    remove_derived(directory)
    remove_staged(directory)
    shutil.rmtree(state.path(SPOOL), ignore_errors=True)
    for file in names_in(directory):
        if file.startswith((SET_ASIDE, "state.db.salvage", "state.db.scratch")):
            remove(state.path(file))
    # Proposals are cheap to make again, and any of this store's may quote the note.
    state.rows("DELETE FROM plans WHERE store = ?", store)
    ours = "snapshot IN (SELECT id FROM snapshots WHERE store = ?)"
    for name in names:
        state.rows(f"DELETE FROM changes WHERE name = ? AND {ours}", name, store)
    for gone in hashes - {digest(b"")}:
        state.rows("DELETE FROM plans WHERE id IN (SELECT plan FROM steps WHERE ? IN (old, new))", gone)
        state.rows("DELETE FROM changes WHERE new = ?", gone)
        state.rows("UPDATE changes SET old = NULL, old_mode = NULL WHERE old = ?", gone)
    state.rows("DELETE FROM changes WHERE old IS NULL AND new IS NULL")
    for name, had in _histories(state, store).items():
        for listed in set(had) if is_list(name) else ():
            if (data := read_copy(state, listed)) and (cleaned := _unlisted(data, names)) != data:
                for side in ("old", "new"):
                    state.rows(
                        f"UPDATE changes SET {side} = ? WHERE {side} = ? AND {ours}",
                        keep_copy(state, cleaned),
                        listed,
                        store,
                    )
    used = (
        "SELECT old FROM changes UNION SELECT new FROM changes UNION SELECT old FROM steps UNION SELECT new FROM steps"
    )
    state.rows(f"DELETE FROM copies WHERE hash IN (SELECT hash FROM copies EXCEPT SELECT * FROM ({used}))")
    state.rows("UPDATE stores SET stats = NULL, measured = NULL")
    drop_empty_changes(state)
    for row in state.rows("SELECT id FROM events WHERE store = ?", store):
        write_diff(state, row["id"])
    state.vacuum()


def purge(
    config: Config, directory: str | None, file: str, expected: str | None, reason: str | None, apply: bool
) -> Json:
    if apply and not (expected and reason):
        raise Usage(
            "a purge is final, so it needs --expected-hash and --reason", hint="run it without --apply to see the hash"
        )
    with open_history(config) as state:
        if apply:
            recover(state, config)
        store = find_store(state, config, directory or (os.path.dirname(file) if os.path.isabs(file) else None))
        name, draft = name_in(store, file), Draft(store)
        draft.file(name)
        snapshot(state, store, usual_limits(state, config))
        row = store_row(state, store)
        living, histories = versions_at(state, row["id"]), _histories(state, row["id"])
        if name not in histories:
            raise NotFound(
                f"neither {store.label} nor its history holds {name}", hint="try `memwarden search --history`"
            )
        current = histories[name][-1].hex()
        if expected and expected.strip().lower() != current:
            raise Refused(
                f"{name} does not have that hash", hint="run it without --expected-hash to see the hash it has"
            )
        names, hashes = _identity(histories, name, set(living))
        draft.put(name, None)
        unreached = _elsewhere(state, row["id"], names, hashes)
        for other, version in living.items():
            if is_list(other) and version.is_link:
                unreached.append(f"{other}, which is a symlink")
            elif is_list(other) and (listing := draft.file(other)):
                draft.put(other, listing._replace(data=_unlisted(listing.data, names)))
        plan = draft.plan(f"purge of {name} ({reason})")
        if apply:
            apply_plan(state, config, plan)
            _forget(state, row["id"], names, hashes)
    return {
        "schema": 1,
        "store": store.path,
        "file": name,
        "hash": current,
        "names": sorted(names),
        "versions": len(hashes),
        "changes": [step.name for step in plan.steps],
        "not_reached": [*unreached, _EXPORTS],
        "applied": apply,
    }
