"""Where a synced version of a file stands among the others. This is pure.

A version is named, as git names a commit, by a hash of its text and its parents. So no counter can start again, and no
move, rebuild or restored snapshot can make new text look old.
"""

from __future__ import annotations

from base64 import urlsafe_b64encode
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from itertools import chain, zip_longest
from typing import NamedTuple

ID_LENGTH = 8  # characters, or 48 bits
_MOST_ANCESTORS = 5000  # a version that is further behind than this is merged as if it had been written apart

Ids = str  # any number of ids, with nothing between them
Parents = Mapping[Ids, Collection[Ids]]  # of the versions that a machine knows


class Ancestry(NamedTuple):
    id: Ids = ""  # where several machines have come to the same text, it has the ids of all
    ancestors: Ids = ""  # the newest first

    @property
    def lineage(self) -> set[str]:
        """Its own ids, and those of its ancestors."""
        return set(split(self.id + self.ancestors))


class SyncedVersion(NamedTuple):
    """One that this machine has seen."""

    hash: str | None  # None for a removal
    parents: list[Ids]  # the nearest of its ancestors that are known here
    unseen: Ids  # those of its ancestors that neither these nor their ancestors account for
    is_held: bool = True  # history still has its text


SyncedVersionsOfFile = dict[Ids, SyncedVersion]


def split(ids: Ids) -> list[str]:
    return [ids[at : at + ID_LENGTH] for at in range(0, len(ids), ID_LENGTH)]


def united(*several: Ids) -> Ids:
    return "".join(sorted({each for ids in several for each in split(ids)}))


def _id_of(*parts: object) -> str:
    return urlsafe_b64encode(sha256(ascii(parts).encode()).digest()).decode()[:ID_LENGTH]


def _newest_first(lists: Iterable[list[str]]) -> Ids:
    in_turn = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*lists))))
    return "".join(list(in_turn)[:_MOST_ANCESTORS])


def descends(one: Ancestry, other: Ancestry) -> bool:
    """Whether `one` has all the changes of `other`. A version descends from itself."""
    return one.id == other.id or one.lineage.issuperset(split(other.id))


def joined(*versions: Ancestry) -> Ancestry:
    """Return the ancestry of a text that each of the versions has. That makes no new version."""
    ancestors = _newest_first(split(each.ancestors) for each in sorted(versions))
    older = set(split(ancestors))
    ids = (each for each in split(united(*(version.id for version in versions))) if each not in older)
    return Ancestry("".join(ids), ancestors)


def child_of(parents: Iterable[Ancestry], name: str, text_hash: str | None) -> Ancestry:
    """Two machines that make the same merge give it the same id."""
    both = joined(*parents)
    ancestors = (both.id + both.ancestors)[: _MOST_ANCESTORS * ID_LENGTH]
    return Ancestry(_id_of(name, text_hash, both.id), ancestors)


def from_vector(name: str, vector: Mapping[str, int]) -> Ancestry:
    """Sync format 1 counted each machine's changes. Every machine gives each of those changes the same id."""
    each_machine = _MOST_ANCESTORS // max(len(vector), 1)
    last = (_id_of(name, machine, changes) for machine, changes in vector.items())
    earlier = (
        [_id_of(name, machine, number) for number in range(changes - 1, max(0, changes - each_machine), -1)]
        for machine, changes in sorted(vector.items())
    )
    return Ancestry(united(*last), _newest_first(earlier))


def among(known: Iterable[Ids], version: Ancestry) -> set[Ids]:
    """Return those of the known versions that a version descends from."""
    lineage = version.lineage
    return {ids for ids in known if lineage.issuperset(split(ids))}


def ancestors_of(versions: Iterable[Ids], parents: Parents) -> set[Ids]:
    found: set[Ids] = set()
    waiting = [parent for version in versions for parent in parents.get(version, ())]
    while waiting:
        if (version := waiting.pop()) not in found:
            found.add(version)
            waiting += parents.get(version, ())
    return found


def newest(versions: Collection[Ids], parents: Parents) -> list[Ids]:
    """Return those that none of the others descends from."""
    return sorted(set(versions) - ancestors_of(versions, parents))


def parents_in(known: SyncedVersionsOfFile) -> Parents:
    return {ids: version.parents for ids, version in known.items()}


def unaccounted(ids: Iterable[str], versions: Iterable[Ids], known: SyncedVersionsOfFile) -> set[str]:
    """Return those of the ids that are neither the versions' own, nor of their unseen ancestors."""
    return set(ids).difference(*(split(version + known[version].unseen) for version in versions))


def as_known(version: Ancestry, text_hash: str | None, known: SyncedVersionsOfFile) -> SyncedVersion:
    earlier = among(known, version) - {version.id}
    unseen = unaccounted(split(version.ancestors), earlier, known)
    return SyncedVersion(text_hash, newest(earlier, parents_in(known)), "".join(sorted(unseen)))
