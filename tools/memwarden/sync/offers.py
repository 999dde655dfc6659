"""Read what other machines have published. What is unsound is left out, and said."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwarden.base.words import some
from memwarden.history.records import digest
from memwarden.memory.listing import MAX_BYTES, is_list
from memwarden.sync.ledger import Ledger
from memwarden.sync.parts import HEAD, OBJECT, Entry, Head, Manifest, Unsound, is_a_mark, parse_head, parse_manifest
from memwarden.sync.places import Contents, Place
from memwarden.sync.vectors import descends

_AT_ONCE = 20  # files


class Remarks(NamedTuple):
    held: list[str]  # what waits, and why
    refused: list[str]  # what must not be taken, or could not be written


class Source(NamedTuple):
    """Where one machine has one store."""

    machine: str  # its identity
    name: str
    manifest: str  # its hash


class Offer(NamedTuple):
    """Those of one machine's versions of a store that are news here."""

    machine: str  # its name
    manifest: Manifest
    texts: Contents  # by hash
    lists: Manifest  # the index and its lists, where they are no news


class _Forbidden(Unsound):
    """No delay explains it."""


def heads_in(place: Place, own: str, remarks: Remarks) -> Iterator[tuple[str, Head]]:
    """Each after its machine's identity."""
    for machine in place.machines():
        try:
            head = parse_head(place.read(machine, [HEAD]).get(HEAD, b""))
        except Unsound as error:
            remarks.held.extend([f"The part {machine} is skipped: {error}."] if machine != own else ())
            continue
        others = (name for name in place.names(machine) if name != HEAD and not re.fullmatch(OBJECT, name))
        if strange := sorted(name for name in others if not name.startswith((".", "~"))):  # those are a sync tool's
            remarks.refused.append(
                f"{some(strange, 5)}, in the part {machine} of {head.name}, is not memwarden's: delete it."
            )
        yield machine, head


def read_objects(place: Place, machine: str, names: list[str]) -> Iterator[tuple[str, bytes]]:
    """Those that are there and have the hash that they are named by."""
    for start in range(0, len(names), _AT_ONCE):
        found = place.read(machine, names[start : start + _AT_ONCE]).items()
        yield from ((name, data) for name, data in found if digest(data).hex() == name.partition(".")[0])


def _whole(place: Place, machine: str, names: list[str]) -> Contents:
    """All of them, by hash."""
    if forbidden := [name for name, is_usable in place.usable(machine, names).items() if not is_usable]:
        raise _Forbidden(f"{some(forbidden)} is no regular file, or is too large")
    found, size = {}, 0
    for name, data in read_objects(place, machine, names):
        found[name.partition(".")[0]] = data
        if (size := size + len(data)) > MAX_BYTES:
            raise _Forbidden("it is larger than a store may be")
    if len(found) < len(names):
        raise Unsound("it is damaged, or has not arrived whole")
    return found


def is_news(name: str, theirs: Entry, ledger: Ledger) -> bool:
    """Two versions with one vector differ only if two machines have shared an identity."""
    if not (ours := ledger.entries.get(name)):
        return True
    return ours.hash != theirs.hash if ours.vector == theirs.vector else not descends(ours.vector, theirs.vector)


def offer_of(place: Place, source: Source, ledger: Ledger, remarks: Remarks) -> Offer | None:
    """None if it cannot be used."""
    about = f"What {source.name} has of {ledger.store.label}"
    try:
        manifest, unsound = parse_manifest(_whole(place, source.machine, [f"{source.manifest}.json"])[source.manifest])
        remarks.refused.extend([f"{about} names what is no note: {some(unsound, 5)}."] if unsound else ())
        news = {name: entry for name, entry in manifest.items() if is_news(name, entry, ledger)}
        wanted = sorted({f"{entry.hash}.md" for name, entry in news.items() if entry.hash and not is_a_mark(name)})
        lists = {name: entry for name, entry in manifest.items() if is_list(name) and name not in news}
        return Offer(source.name, news, _whole(place, source.machine, wanted), lists)
    except Unsound as error:
        (remarks.refused if isinstance(error, _Forbidden) else remarks.held).append(f"{about} is skipped: {error}.")
        return None
