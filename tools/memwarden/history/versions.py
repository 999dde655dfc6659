"""Which stores are known, and what they held when. All of it is read off the log of changes."""

import os
import stat
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.state import Row, State
from memwarden.memory.stores import Store, store_named, survey

CHANGES = "changes JOIN snapshots ON snapshots.id = changes.snapshot"


class Version(NamedTuple):
    hash: bytes
    mode: int

    @property
    def is_link(self) -> bool:
        """A symlink's copy holds its target's path, never the text behind it."""
        return stat.S_ISLNK(self.mode)


class Change(NamedTuple):
    name: str
    old: Version | None
    new: Version | None


def version_in(row: Row, side: str) -> Version | None:
    return Version(row[side], row[f"{side}_mode"]) if row[side] else None


def change_in(row: Row) -> Change:
    return Change(row["name"], version_in(row, "old"), version_in(row, "new"))


def columns_of(change: Change) -> dict[str, object]:
    (old, old_mode), (new, new_mode) = change.old or (None, None), change.new or (None, None)
    return {"name": change.name, "old": old, "old_mode": old_mode, "new": new, "new_mode": new_mode}


def net(rows: list[Row]) -> list[Change]:
    """What a run of changes comes to, file by file."""
    first = {row["name"]: version_in(row, "old") for row in reversed(rows)}
    last = {row["name"]: version_in(row, "new") for row in rows}
    return [Change(name, first[name], last[name]) for name in sorted(last) if first[name] != last[name]]


def renames(changes: list[Change]) -> dict[str, str]:
    """The new name of each file whose bytes went from one name and came under another."""
    arrived: dict[bytes, list[str]] = {}
    for name, old, new in reversed(changes):
        if new and not old:
            arrived.setdefault(new.hash, []).append(name)
    return {name: arrived[old.hash].pop() for name, old, new in changes if old and not new and arrived.get(old.hash)}


def versions_at(state: State, store: int, snapshot: int | None = None) -> dict[str, Version]:
    """A store's files as of a snapshot, by default its last."""
    rows = state.rows(
        f"SELECT name, new, new_mode, max(snapshot) FROM {CHANGES}"
        " WHERE store = ? AND snapshot <= coalesce(?, snapshot) GROUP BY name",
        store,
        snapshot,
    )
    return {row["name"]: Version(row["new"], row["new_mode"]) for row in rows if row["new"]}


def store_in(row: Row) -> Store:
    return Store(row["path"], row["kind"], row["project"], row["anchor"])


def known_stores(state: State) -> list[Store]:
    return [store_in(row) for row in state.rows("SELECT path, kind, project, anchor FROM stores")]


def find_store(state: State, config: Config, directory: str | None) -> Store:
    """What `--store` means, counting the stores that only history knows."""
    remembered = known_stores(state)
    return store_named(directory, survey(config, remembered), remembered)


def store_id(state: State, store: Store) -> int | None:
    found: int | None = state.value("SELECT id FROM stores WHERE path = ?", store.path)
    return found


def store_row(state: State, store: Store) -> Row:
    """The store's row, made if this is the first we see of it."""
    query = "SELECT * FROM stores WHERE path = ?"
    if not (row := state.row(query, store.path)):
        state.insert("stores", path=store.path, kind=store.kind, project=store.project, anchor=store.anchor)
    elif store.project and store.project != row["project"]:
        state.update("stores", row["id"], project=store.project)
    return state.rows(query, store.path)[0]


def mount_point(path: str) -> str:
    while not os.path.ismount(path):
        path = os.path.dirname(path)
    return path


def is_unmounted(row: Row) -> bool:
    """Whether the disk that held a store is gone, and no client folder has been made in its place."""
    return bool(row["mount"]) and not os.path.ismount(row["mount"]) and not os.path.isdir(row["anchor"] + "/projects")


def out_of_sight(row: Row) -> bool:
    """Whether a store that seems empty is only beyond our reach."""
    return bool(row["present"]) and (not os.path.isdir(row["anchor"]) or is_unmounted(row))
