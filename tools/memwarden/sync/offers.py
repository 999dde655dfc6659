"""Read what machines have published. The state is never held meanwhile, since a read may wait for a download."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from memwarden.history.ancestry import descends
from memwarden.history.records import digest
from memwarden.memory.listing import MAX_BYTES, is_list
from memwarden.sync.ledger import Ledger, version_of
from memwarden.sync.parts import Contents, Entry, Forbidden, Manifest, Parsed, Unsound, is_a_mark, parse_manifest
from memwarden.sync.places import Place

_AT_ONCE = 20  # files


class Source(NamedTuple):
    """Where one machine has one store."""

    machine: str  # its identity
    name: str
    manifest: str  # its hash
    format: int
    is_own: bool = False  # it is in this machine's part, and is not what the ledger last published
    was_this_store: bool = False  # and it was published from the same project


class Offer(NamedTuple):
    source: Source
    manifest: Manifest
    texts: Contents  # by hash, those that are needed and that history lacks


def _whole(place: Place, machine: str, hashes: Collection[str], ending: str) -> Contents:
    """Return all of them, by hash."""
    names = sorted(hashed + ending for hashed in hashes)
    found, size = {}, 0
    for start in range(0, len(names), _AT_ONCE):
        for data in place.read(machine, names[start : start + _AT_ONCE]).values():
            found[digest(data).hex()] = data
            if (size := size + len(data)) > MAX_BYTES:
                raise Forbidden("it is larger than a store may be")
    if found.keys() != set(hashes):
        raise Unsound("it is damaged, or has not arrived whole")
    return found


def read_manifest(place: Place, source: Source) -> Parsed:
    return parse_manifest(_whole(place, source.machine, [source.manifest], ".json")[source.manifest], source.format)


def read_texts(place: Place, source: Source, hashes: Collection[str]) -> Contents:
    return _whole(place, source.machine, hashes, ".md")


def is_news(theirs: Entry, ours: Entry) -> bool:
    """Under sync format 1, two texts could get one name."""
    return ours.hash != theirs.hash if ours.id == theirs.id else not descends(ours.ancestry, theirs.ancestry)


def wanted_texts(ledger: Ledger, manifest: Manifest) -> set[str]:
    """Return the hashes of those that history lacks. The lists are merged as one, so all of them are needed or none."""
    names = {name for name, entry in manifest.items() if is_news(entry, ledger.head(name)) and not is_a_mark(name)}
    if any(map(is_list, names)):
        names.update(filter(is_list, manifest))
    hashes = filter(None, (manifest[name].hash for name in names))
    return {hashed for hashed in hashes if not ledger.history.copies.has(version_of(hashed))}
