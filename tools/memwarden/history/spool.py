"""Readings that a hook took while it could not have the state. They wait here for the next process that can.

An entry is a file of JSON lines: the reading with its checksum, then the text of each file that had changed. So the
spool grows with what changed, and neither side ever holds more than one file in memory.
"""

from __future__ import annotations

import json
import os
import time
from itertools import chain
from zlib import crc32

from memwarden.base import git
from memwarden.base.files import decode, encode, names_in, remove, write_atomic
from memwarden.base.records import Json, fields_of, from_fields
from memwarden.base.state import private_directory
from memwarden.base.statefiles import LAST_PURGE, SPOOL
from memwarden.client.limits import Limits
from memwarden.client.lock import Lock
from memwarden.history.readings import Keep, Reading, keep_listing, kept_listing, read_store
from memwarden.history.records import Version, digest
from memwarden.history.rules.attribution import Actor
from memwarden.memory.measure import Measure
from memwarden.memory.stores import Store

_ENTRY = ".jsonl"
_DAMAGED = ".damaged"


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _as_json(reading: Reading) -> Json:
    fresh = {name: {"hash": version.hash.hex(), "mode": version.mode} for name, version in reading.fresh.items()}
    measure = reading.measure and reading.measure._replace(cut_links=[])  # history needs only the index's size
    saved = fields_of(reading._replace(measure=measure, fresh={})) | {"store": reading.store._asdict(), "fresh": fresh}
    return saved | {"checksum": crc32(_line(saved))}


def _from_json(saved: Json) -> Reading:
    checksum = saved.pop("checksum")
    if checksum != crc32(_line(saved)) or not saved["fresh"].keys() <= saved["stats"].keys():
        raise ValueError("the reading is damaged")
    parts = {
        "store": from_fields(Store, saved["store"]),
        "stats": {name: tuple(status) for name, status in saved["stats"].items()},
        "fresh": {name: Version(bytes.fromhex(file["hash"]), file["mode"]) for name, file in saved["fresh"].items()},
        "lock": saved["lock"] and from_fields(Lock, saved["lock"]),
        "measure": saved["measure"] and from_fields(Measure, saved["measure"]),
        "actor": from_fields(Actor, saved["actor"]),
    }
    return from_fields(Reading, saved | parts)


def _predates_a_purge(state_dir: str, reading: Reading) -> bool:
    """Then it may hold what was purged. What else it holds is still in the store, for the next reading."""
    try:
        return reading.began <= os.stat(LAST_PURGE.path(state_dir)).st_mtime <= time.time()
    except FileNotFoundError:
        return False


def spool_reading(state_dir: str, store: Store, limits: Limits, actor: Actor) -> Reading:
    from tempfile import TemporaryFile

    folder, known = private_directory(SPOOL.path(private_directory(state_dir))), kept_listing(state_dir, store)
    with TemporaryFile(dir=folder) as texts:

        def keep(data: bytes) -> bytes:
            texts.write(_line(decode(data)))
            return digest(data)

        reading = read_store(store, known or {}, keep, limits, actor)
        entry = reading._replace(commit=git.head_commit(store.project) if store.project else None)
        if known is not None:
            gone = sorted(known.keys() - reading.stats.keys())
            entry = entry._replace(stats={name: reading.stats[name] for name in reading.fresh}, gone=gone)
        if reading.stats != known or reading.fresh:
            texts.seek(0)
            path = f"{folder}/{int(reading.began * 1e9):020}-{os.getpid()}{_ENTRY}"
            write_atomic(path, chain([_line(_as_json(entry))], texts))
            if _predates_a_purge(state_dir, reading):
                remove(path)
                return reading._replace(stats={})
    keep_listing(state_dir, reading)
    return reading


def waiting_entries(state_dir: str) -> list[str]:
    """Their paths, oldest first."""
    names = names_in(SPOOL.path(state_dir))
    return [SPOOL.path(state_dir, name) for name in names if name.endswith(_ENTRY)]


def damaged_entries(state_dir: str) -> list[str]:
    return [SPOOL.path(state_dir, name) for name in names_in(SPOOL.path(state_dir)) if name.endswith(_DAMAGED)]


def read_entry(state_dir: str, path: str, keep: Keep) -> Reading | None:
    """Hand an entry's texts to `keep`. One that is damaged is set aside, and one from before a purge is removed."""
    try:
        with open(path, "rb") as file:
            reading = _from_json(json.loads(file.readline()))
            if _predates_a_purge(state_dir, reading):
                remove(path)
                return None
            kept = {keep(encode(json.loads(line))) for line in file}
        if any(version.hash not in kept for version in reading.fresh.values()):
            raise ValueError("a text is missing")
    except FileNotFoundError:  # its hook has withdrawn it
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        os.replace(path, path + _DAMAGED)  # `admin verify` reports it
        return None
    return reading
