"""The format of a machine's part of the place. All that is read here is checked, since the place is not trusted.

A part is flat: `part.json`, and files that are named by their SHA-256. `part.json` names a manifest for each store, and
a manifest the version of each file. So a part that has only half arrived can be told from a whole one.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from memwarden.base.records import Json, fields_of
from memwarden.history.plans import is_note_name
from memwarden.memory.listing import MAX_ENTRIES, RESERVED
from memwarden.sync.vectors import Vector

FORMAT = 1
HEAD = "part.json"
MACHINE = r"[0-9a-f]{16}"
OBJECT = r"[0-9a-f]{64}\.(?:json|md)"
PIN, FORGOTTEN = "pin:", "forgotten:"  # these travel as files that have no text; a note's name or a hash follows
MARK = "0" * 64  # their hash
_MOST_MACHINES = 1000


class Unsound(ValueError):
    """A part, or a piece of one, cannot be used. The message says why."""


class Entry(NamedTuple):
    """One version of a file."""

    vector: Vector
    hash: str | None  # None for a removal
    modified: float = 0
    accepted: Vector | None = None  # that of the last version whose losses a person has accepted
    has_both: bool = False  # of two rewrites of a line


Manifest = dict[str, Entry]  # by name


class Listed(NamedTuple):
    """A store, as a part's head has it."""

    keys: list[str]  # what its project is known by
    scope: str  # empty for the project's own store; else the folder of a subagent's
    path: str  # of its project on that machine, for a person and for --map
    home: str  # that machine's home
    manifest: str  # its hash


class Head(NamedTuple):
    name: str
    nonce: str
    stores: list[Listed]


def as_bytes(value: Json) -> bytes:
    return json.dumps(value, sort_keys=True, indent=1).encode() + b"\n"


def head_bytes(head: Head) -> bytes:
    return as_bytes({"format": FORMAT, **fields_of(head)})


def manifest_bytes(manifest: Manifest) -> bytes:
    return as_bytes({name: fields_of(entry) for name, entry in manifest.items()})


def _object_in(data: bytes) -> Json:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise Unsound("it is damaged, or has not arrived whole")
    return value


def _are_texts(*values: object) -> bool:
    return all(isinstance(value, str) and len(value) < 5000 and "\0" not in value for value in values)


def _is_a_hash(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[0-9a-f]{64}", value))


def parse_head(data: bytes) -> Head:
    saved = _object_in(data)
    if saved.get("format") != FORMAT:
        raise Unsound("it is in a format that this memwarden does not know; upgrade it")
    try:
        stores = [Listed(*(each[key] for key in Listed._fields)) for each in saved["stores"]]
        is_sound = all(
            isinstance(keys, list) and _are_texts(*keys, *texts) and _is_a_hash(its) for keys, *texts, its in stores
        )
        if is_sound and _are_texts(saved["name"], saved["nonce"]):
            return Head(saved["name"][:60], saved["nonce"], stores)
    except (KeyError, TypeError):
        pass
    raise Unsound("it is damaged")


def _is_a_vector(value: Any) -> bool:
    if not isinstance(value, dict) or len(value) > _MOST_MACHINES:
        return False
    return all(re.fullmatch(MACHINE, key) and type(count) is int and 0 < count < 2**53 for key, count in value.items())


def travels(name: str) -> bool:
    """Whether it is the name of a note or an index, as the client counts them."""
    is_hidden = any(part.startswith(".") for part in name.split("/"))
    return is_note_name(name) and name.isprintable() and not is_hidden and not name.lower().startswith(RESERVED)


def is_a_mark(name: str) -> bool:
    return name.startswith((PIN, FORGOTTEN))


def _is_sound(name: str, entry: Entry) -> bool:
    if name.startswith(FORGOTTEN):
        is_named_well = _is_a_hash(name.removeprefix(FORGOTTEN))
    else:
        is_named_well = travels(name.removeprefix(PIN))
    has_a_hash = entry.hash is None or (_is_a_hash(entry.hash) and (entry.hash == MARK) == is_a_mark(name))
    has_a_date = type(entry.modified) in (int, float) and 0 <= entry.modified < 1e11
    return is_named_well and has_a_hash and has_a_date and all(map(_is_a_vector, (entry.vector, entry.accepted or {})))


class Parsed(NamedTuple):
    manifest: Manifest
    refused: list[str]  # the names of the entries that are left out


def parse_manifest(data: bytes) -> Parsed:
    saved, parsed = _object_in(data), Parsed({}, [])
    if len(saved) > 4 * MAX_ENTRIES:
        raise Unsound("it lists too many files")
    for name, fields in saved.items():
        entry = Entry(*(fields.get(key) for key in Entry._fields)) if isinstance(fields, dict) else None  # type: ignore[arg-type]
        if entry and _is_sound(name, entry):
            parsed.manifest[name] = entry._replace(has_both=entry.has_both is True)
        else:
            parsed.refused.append(name[:200])
    return parsed
