"""Give the files that were synced under format 3 the ids that every other machine gives the same versions."""

from __future__ import annotations

from memwarden.base.records import Json
from memwarden.history.ancestry import SyncedVersionsOfFile, as_known, from_vector
from memwarden.history.db.connection import Database
from memwarden.history.repository import History
from memwarden.memory.stores import Store

_MARK = "0" * 64


def _entry(name: str, old: Json) -> Json:
    """Format 3 took every plan for a person's decision, so what it accepted is judged again by whoever receives it."""
    kept = {key: old[key] for key in ("hash", "modified", "has_both") if key in old}
    return kept | from_vector(name, old["vector"])._asdict()


def _new_name(name: str, old: Json) -> str:
    is_a_mark = name.startswith(("pin:", "forgotten:")) and old["hash"] in (_MARK, None)
    return "/" + name.replace(":", "/", 1) if is_a_mark else name


def _add_versions(history: History, store: Store, name: str, versions: list[tuple[Json, str | None]]) -> None:
    known: SyncedVersionsOfFile = {}
    for vector, hashed in sorted(versions, key=lambda version: sum(version[0].values())):
        ancestry = from_vector(name, vector)
        known[ancestry.id] = as_known(ancestry, hashed, known)
        history.synced_versions.add(store, name, ancestry.id, known[ancestry.id])
    history.synced_versions.keep_for_merges(store, ((name, ids) for ids in known), and_no_others=False)


def name_synced_versions(database: Database) -> None:
    history = History(database)
    for store in (known.store for known in history.stores.all()):
        if sent := history.meta.of_store(store, "forgotten elsewhere"):
            history.meta.put_for_store(store, "forgotten elsewhere", dict.fromkeys(sent, 0))
        if history.meta.of_store(store, "synced") is not None:
            history.meta.put_for_store(store, "synced", {})
        if not (old := history.meta.of_store(store, "sync ledger")):
            continue
        entries = {_new_name(name, each): _entry(name, each) for name, each in old["entries"].items()}
        for name, each in old["entries"].items():
            if name in entries:
                _add_versions(history, store, name, [*old["earlier"].get(name, ()), (each["vector"], each["hash"])])
        if proposal := next((each for each in history.plans.proposals(store) if each.id == old["proposal"]), None):
            history.plans.delete(proposal)  # the next exchange makes it again
        marks = {"forgotten": dict.fromkeys(old["forgotten"], 0), "snapshot": old["snapshot"]}
        history.meta.put_for_store(store, "sync ledger", {"entries": entries} | marks)
