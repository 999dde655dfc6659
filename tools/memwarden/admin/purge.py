"""Remove a note for good: from its store, from every index line, and from all of history."""

import os
import re
import shutil
from contextlib import nullcontext, suppress

from memwarden.admin.rebuild import remove_derived
from memwarden.admin.retention import drop_empty_changes
from memwarden.admin.verify import missing_copies
from memwarden.base.config import Config
from memwarden.base.errors import NotFound, Refused, Usage
from memwarden.base.files import decode, decode_saved, encode, is_utf16, names_in, remove, remove_staged
from memwarden.base.jsonfile import Json
from memwarden.base.paths import tilde
from memwarden.base.state import DATABASE, Row, State
from memwarden.history.access import open_history, snapshot, usual_limits
from memwarden.history.copies import digest, keep_copy, read_copy
from memwarden.history.events import write_diff
from memwarden.history.executor import apply_plan, recover
from memwarden.history.plans import Draft, name_in
from memwarden.history.spool import SPOOL
from memwarden.history.versions import CHANGES, find_store, store_in, store_row, versions_at
from memwarden.memory.lines import line_end, split_lines
from memwarden.memory.links import by_line, pointers_in
from memwarden.memory.listing import TooLarge
from memwarden.memory.pointers import is_list, without_pointers

_EXPORTS = "exports in git notes, the client's transcripts, and backups"
_TELLING = 16  # a shorter line that two notes share proves nothing
_SAME_MOVE = 60  # seconds between the two halves of a rename
_EMPTY = digest(b"")

Place = tuple[int, str]  # a store, and a name in it


def _trails(state: State) -> dict[Place, list[Row]]:
    """Every file's changes, oldest first."""
    trails: dict[Place, list[Row]] = {}
    for row in state.rows(f"SELECT store, name, old, new, time FROM {CHANGES} ORDER BY snapshot"):
        trails.setdefault((row["store"], row["name"]), []).append(row)
    return trails


def _hashes(trail: list[Row]) -> list[bytes]:
    return [name for row in trail for name in (row["old"], row["new"]) if name]


def _earlier_places(trails: dict[Place, list[Row]], start: Place) -> set[Place]:
    """A note, and where it was before it was renamed or its store was moved."""
    gone = {place: trail[-1] for place, trail in trails.items() if not trail[-1]["new"] and trail[-1]["old"] != _EMPTY}
    places, waiting = set(), [start]
    while waiting:
        places.add(here := waiting.pop())
        arrivals = {row["new"]: row["time"] for row in trails[here] if not row["old"]}
        for place, removal in gone.items():
            when = arrivals.get(removal["old"])
            if when and place not in places and (place[1] == here[1] or abs(when - removal["time"]) < _SAME_MOVE):
                waiting.append(place)
    return places


def _unlisted(data: bytes, names: set[str]) -> bytes:
    """A list without the lines that point to those notes, or name them in any other way."""
    text = decode_saved(data) if is_utf16(data) else decode(data)
    ways = "|".join(rf"(?<![\w/.-]){re.escape(name)}\b|\[\[{re.escape(name[:-3])}[\]|#]" for name in names)
    lines = split_lines(without_pointers(text, names, keep_words=False))
    linked = by_line(pointers_in("".join(lines)))
    for at, line in enumerate(lines):
        if re.search(ways, line):
            rest = [line[link.start : link.end] for link in linked.get(at, ())]
            marks = [mark for mark in ("<!--", "-->") if mark in line and ("<!--" in line) != ("-->" in line)]
            lines[at] = f"- {', '.join(rest)}{line_end(text)}" if rest else "".join(m + line_end(text) for m in marks)
    cleaned = "".join(lines)
    return data if cleaned == text else cleaned.encode("utf-16") if is_utf16(data) else encode(cleaned)


def _elsewhere(state: State, trails: dict[Place, list[Row]], places: set[Place], hashes: set[bytes]) -> list[str]:
    """Other files that hold the note's text, or held it: a version of it in any store, or a line of it in its own."""
    texts = (read_copy(state, name) or b"" for name in hashes)
    bodies = (text.split(b"\n---", 1)[-1] if text.startswith(b"---") else text for text in texts)
    lines = {line.strip() for body in bodies for line in body.split(b"\n") if len(line.strip()) >= _TELLING}
    paths, own = dict(map(tuple, state.rows("SELECT id, path FROM stores"))), {store for store, _ in places}
    found = []
    for (store, name), trail in sorted(trails.items()):
        had = set(_hashes(trail)) if (store, name) not in places else set()
        versions = (read_copy(state, version) or b"" for version in had if store in own)
        if had & hashes - {_EMPTY} or any(
            not lines.isdisjoint(map(bytes.strip, text.split(b"\n"))) for text in versions
        ):
            found.append(f"{tilde(paths[store])}/{name}, which holds or held some of the same text")
    return found


def _remove_files(state: State) -> None:
    """Whatever else in the state directory can hold text."""
    remove_derived(state.directory)
    remove_staged(state.directory)
    shutil.rmtree(state.path(SPOOL), ignore_errors=True)
    for file in names_in(state.directory):
        if file.startswith(DATABASE + "."):  # what `rebuild` has set aside
            remove(state.path(file))


def _forget(state: State, places: set[Place], hashes: set[bytes]) -> None:
    _remove_files(state)
    names, stores = {name for _, name in places}, {store for store, _ in places}
    ours = "snapshot IN (SELECT id FROM snapshots WHERE store = ?)"
    for store, name in places:
        state.rows("DELETE FROM plans WHERE store = ?", store)  # any proposal may quote it, and all are cheap to make
        state.rows(f"DELETE FROM changes WHERE name = ? AND {ours}", name, store)
    for gone in hashes - {_EMPTY}:
        state.rows("DELETE FROM plans WHERE id IN (SELECT plan FROM steps WHERE ? IN (old, new))", gone)
        state.rows("DELETE FROM copies WHERE hash = ?", gone)
    for (store, name), trail in _trails(state).items():
        for listed in set(_hashes(trail)) if store in stores and is_list(name) else ():
            if (data := read_copy(state, listed)) and (cleaned := _unlisted(data, names)) != data:
                for side in ("old", "new"):
                    update = f"UPDATE changes SET {side} = ? WHERE {side} = ? AND {ours}"
                    state.rows(update, keep_copy(state, cleaned), listed, store)
    used = " UNION ".join(f"SELECT {side} FROM {table}" for table in ("changes", "steps") for side in ("old", "new"))
    state.rows(f"DELETE FROM copies WHERE hash IN (SELECT hash FROM copies EXCEPT SELECT * FROM ({used}))")
    # Another note may have had the very same bytes. That version is gone too, and this is no damage.
    state.keep(
        "lost", sorted({*(state.recall("lost") or ()), *(name.hex() for name in missing_copies(state) & hashes)})
    )
    state.rows("UPDATE stores SET stats = NULL, measured = NULL")
    drop_empty_changes(state)
    for row in state.rows("SELECT id, store FROM events"):
        if row["store"] in stores:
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
        holders = state.rows(f"SELECT * FROM stores WHERE id IN (SELECT store FROM {CHANGES} WHERE name = ?)", name)
        for each in dict.fromkeys([store, *map(store_in, holders)]):  # it may have been moved here from one of those
            with suppress(TooLarge, PermissionError) if each.path != store.path else nullcontext():
                snapshot(state, each, usual_limits(state, config))
        here, trails = (store_row(state, store)["id"], name), _trails(state)
        if here not in trails:
            raise NotFound(
                f"neither {store.label} nor its history holds {name}", hint="try `memwarden search --history`"
            )
        current = _hashes(trails[here])[-1].hex()
        if expected and expected.strip().lower() != current:
            raise Refused(
                f"{name} does not have that hash", hint="run it without --expected-hash to see the hash it has"
            )
        places = _earlier_places(trails, here)
        names, hashes = {name for _, name in places}, {h for place in places for h in _hashes(trails[place])}
        draft.put(name, None)
        unreached = _elsewhere(state, trails, places, hashes)
        for other, version in versions_at(state, here[0]).items():
            if is_list(other) and version.is_link:
                unreached.append(f"{other}, which is a symlink")
            elif is_list(other) and (listing := draft.file(other)):
                draft.put(other, listing._replace(data=_unlisted(listing.data, names)))
        plan = draft.plan(f"purge of {name} ({reason})")
        if apply:
            apply_plan(state, config, plan)
            _forget(state, places, hashes)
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
