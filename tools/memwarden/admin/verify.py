"""What the state holds, and whether it is whole."""

import os
from collections.abc import Iterator

from memwarden.admin.retention import promised
from memwarden.base.config import Config
from memwarden.base.files import names_in
from memwarden.base.jsonfile import Json
from memwarden.base.state import Damaged, State
from memwarden.base.words import count
from memwarden.history.access import open_history
from memwarden.history.copies import digest, unpack
from memwarden.history.events import unreviewed
from memwarden.history.sights import read_version
from memwarden.history.spool import SPOOL
from memwarden.history.versions import versions_at
from memwarden.memory.listing import list_store, markdown


def stats(config: Config) -> Json:
    with open_history(config) as state:
        copies = state.rows("SELECT count(*), total(size), total(length(data)) FROM copies")[0]
        files = (os.path.join(folder, name) for folder, _, names in os.walk(state.directory) for name in names)
        return {
            "schema": 1,
            "state_dir": state.directory,
            "stores": state.value("SELECT count(*) FROM stores WHERE id IN (SELECT store FROM snapshots)"),
            "events": state.value("SELECT count(*) FROM events"),
            "unreviewed_events": len(unreviewed(state)),
            "proposals": state.value("SELECT count(*) FROM plans WHERE event IS NULL AND NOT rejected"),
            "copies": copies[0],
            "text_bytes": int(copies[1]),
            "compressed_bytes": int(copies[2]),
            "database_bytes": state.size(),
            "total_bytes": sum(os.lstat(file).st_size for file in files),
        }


def missing_copies(state: State) -> set[bytes]:
    return promised(state, state.recall("thinned") or 0) - {row[0] for row in state.rows("SELECT hash FROM copies")}


def damage_in(state: State) -> Iterator[str]:
    yield from (f"the database: {row[0]}" for row in state.rows("PRAGMA integrity_check(5)") if row[0] != "ok")
    if orphans := state.rows("PRAGMA foreign_key_check"):
        yield f"{count(len(orphans), 'row')} with a broken reference"
    if bad := sum(unpack(*row) is None for row in state.connection.execute("SELECT hash, data FROM copies")):
        yield f"{count(bad, 'copy')} with the wrong hash"
    if missing := {name.hex() for name in missing_copies(state)}.difference(state.recall("lost") or ()):
        yield f"{count(len(missing), 'copy')} missing"
    if spoiled := [name for name in names_in(state.path(SPOOL)) if name.endswith(".damaged")]:
        yield f"{count(len(spoiled), 'spooled snapshot')} unreadable"


def _drift(state: State) -> Iterator[Json]:
    """The files that differ from their last snapshot. The next check records them, so this is no damage."""
    for row in state.rows("SELECT id, path FROM stores WHERE present"):
        recorded = versions_at(state, row["id"])
        try:
            names = markdown(list_store(row["path"]))
        except OSError:
            continue
        for name in sorted({*recorded, *names}):
            try:
                found = read_version(f"{row['path']}/{name}", digest)
            except OSError:
                found = None
            if found != recorded.get(name):
                yield {"store": row["path"], "file": name}


def verify(config: Config) -> Json:
    damage: list[str] = []
    drift: list[Json] = []
    try:
        with open_history(config) as state:
            damage += damage_in(state)
            drift += _drift(state)
    except Damaged as error:
        damage.append(error.message)
    return {"schema": 1, "ok": not damage, "damage": damage, "drift": drift}
