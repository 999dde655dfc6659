"""The format of a machine's part of the place. All that is read here is checked, since the place is not trusted.

A part is flat: `part.json`, and files that are named by their SHA-256. `part.json` names a manifest for each store, and
a manifest the version of each file. So a part that has only half arrived can be told from a whole one.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from memwarden.base.errors import Unusable
from memwarden.base.records import Json, fields_of, from_fields
from memwarden.history.ancestry import ID_LENGTH, Ancestry, Ids, from_vector, split
from memwarden.memory.file_names import is_file_name
from memwarden.memory.listing import MAX_ENTRIES, RESERVED

FORMAT = 2
HEAD = "part.json"
MACHINE = r"[0-9a-f]{16}"
OBJECT = r"[0-9a-f]{64}\.(?:json|md)"
PIN, FORGOTTEN = "/pin/", "/forgotten/"  # these travel as files that have no text; a note's name or a hash follows
MARK = "0" * 64  # their hash
_MOST_MACHINES = 1000

Contents = dict[str, bytes]  # by name in a part


class Unreachable(Unusable):
    """The place as a whole cannot be used."""


class Unsound(ValueError):
    """A part, or a piece of one, cannot be used for now. The message says why."""


class Forbidden(Unsound):
    """No delay explains it."""


class Entry(NamedTuple):
    """One version of a file. With no fields, that of a file which has never been synced."""

    id: Ids = ""
    ancestors: Ids = ""
    hash: str | None = None  # None for a removal
    modified: float = 0
    accepted: Ids = ""  # the last versions whose losses a person has accepted
    undone: Ids = ""  # those that undid what had arrived, which nobody has accepted
    has_both: bool = False  # of two rewrites of a line
    reworded: Sequence[str] = ()  # the hashes of its statements that took the place of one forgotten meanwhile
    lacks_a_base: bool = False  # its machine cannot merge it as well as the reader may, and waits for that

    @property
    def ancestry(self) -> Ancestry:
        return Ancestry(self.id, self.ancestors)

    def at(self, ancestry: Ancestry) -> Entry:
        return self._replace(id=ancestry.id, ancestors=ancestry.ancestors)

    def to_json(self) -> Json:
        return {name: value for name, value in fields_of(self).items() if value or name == "hash"}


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
    format: int = FORMAT
    former: Sequence[str] = ()  # the identities that its machine had before
    retired: Sequence[str] = ()  # the nonces of the parts that it has taken out after a purge


def as_bytes(value: Json) -> bytes:
    return json.dumps(value, sort_keys=True, indent=1).encode() + b"\n"


def head_bytes(head: Head) -> bytes:
    return as_bytes(fields_of(head))


def manifest_bytes(manifest: Manifest) -> bytes:
    return as_bytes({name: entry.to_json() for name, entry in manifest.items()})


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


def _without_credentials(key: str) -> str:
    """Under format 1 a remote's key could have the rest of a password before its host, or a query after it."""
    if not key.startswith("remote "):
        return key
    return re.sub(r"(?:\.git)?\?[^/]*", "", re.sub(r"^remote [^/]*/[^/]+@", "remote ", key))


def parse_head(data: bytes) -> Head:
    saved = _object_in(data)
    if saved.get("format") not in (1, FORMAT):
        raise Unsound("it is in a format that this memwarden does not know; upgrade it")
    try:
        stores = [Listed(*(each[key] for key in Listed._fields)) for each in saved["stores"]]
        is_sound = all(
            isinstance(keys, list) and _are_texts(*keys, *texts) and _is_a_hash(its) for keys, *texts, its in stores
        )
        former, retired = tuple(saved.get("former", ())), tuple(saved.get("retired", ()))
        if is_sound and _are_texts(saved["name"], saved["nonce"], *former, *retired):
            stores = [each._replace(keys=list(map(_without_credentials, each.keys))) for each in stores]
            return Head(saved["name"][:60], saved["nonce"], stores, saved["format"], former, retired)
    except (KeyError, TypeError):
        pass
    raise Unsound("it is damaged")


def _is_a_vector(value: Any) -> bool:
    if not isinstance(value, dict) or len(value) > _MOST_MACHINES:
        return False
    return all(re.fullmatch(MACHINE, key) and type(count) is int and 0 < count < 2**53 for key, count in value.items())


def is_hidden(name: str) -> bool:
    return any(part.startswith(".") for part in name.split("/"))


def is_the_clients_own(name: str) -> bool:
    return name.lower().startswith(RESERVED)


def travels(name: str) -> bool:
    """Whether it is the name of a file that history keeps, and that is not the client's own."""
    return is_file_name(name) and not is_hidden(name) and not is_the_clients_own(name)


def is_a_mark(name: str) -> bool:
    return name.startswith((PIN, FORGOTTEN))


def _are_ids(value: object) -> bool:
    return isinstance(value, str) and not len(value) % ID_LENGTH and bool(re.fullmatch(r"[\w-]*", value, re.ASCII))


def _is_sound(name: str, entry: Entry) -> bool:
    if name.startswith(FORGOTTEN):
        is_named_well = _is_a_hash(name.removeprefix(FORGOTTEN))
    else:
        is_named_well = travels(name.removeprefix(PIN))
    has_a_hash = entry.hash is None or (_is_a_hash(entry.hash) and (entry.hash == MARK) == is_a_mark(name))
    has_a_date = type(entry.modified) in (int, float) and 0 <= entry.modified < 1e11
    has_ids = all(map(_are_ids, (entry.id, entry.ancestors, entry.accepted, entry.undone))) and bool(entry.id)
    has_hashes = isinstance(entry.reworded, (list, tuple)) and all(map(_is_a_hash, entry.reworded))
    is_its_own_ancestor = has_ids and not set(split(entry.id)).isdisjoint(split(entry.ancestors))
    return is_named_well and has_a_hash and has_a_date and has_ids and has_hashes and not is_its_own_ancestor


def _from_format_1(name: str, fields: Json) -> tuple[str, Json]:
    """It took every plan for a person's decision, so nothing in it counts as accepted."""
    is_marked = name.startswith(("pin:", "forgotten:")) and fields.get("hash") in (MARK, None)
    ancestry = from_vector(name, fields["vector"]) if _is_a_vector(fields.get("vector")) else Ancestry()
    return "/" + name.replace(":", "/", 1) if is_marked else name, fields | ancestry._asdict() | {"accepted": ""}


class Parsed(NamedTuple):
    manifest: Manifest
    refused: list[str]  # the names of the entries that are left out


def parse_manifest(data: bytes, its_format: int) -> Parsed:
    saved, parsed = _object_in(data), Parsed({}, [])
    if len(saved) > 4 * MAX_ENTRIES:
        raise Unsound("it lists too many files")
    for written_name, written in saved.items():
        name, fields = written_name, written if isinstance(written, dict) else {}
        if its_format == 1:
            name, fields = _from_format_1(name, fields)
        entry = from_fields(Entry, fields)
        if "hash" in fields and _is_sound(name, entry):
            parsed.manifest[name] = entry._replace(has_both=entry.has_both is True)
        else:
            parsed.refused.append(written_name[:200])
    return parsed
