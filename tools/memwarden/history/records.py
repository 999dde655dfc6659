"""What history is made of."""

from __future__ import annotations

import stat
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memwarden.base.records import Json, fields_of, from_fields
from memwarden.base.times import from_iso, iso
from memwarden.memory.listing import Renames
from memwarden.memory.stores import Store

ALERTING = ("consolidation", "loss")
KINDS = ("change", *ALERTING, "plan")


def digest(data: bytes) -> bytes:
    from hashlib import sha256  # slow to import, and an unchanged store needs none

    return sha256(data).digest()


class Version(NamedTuple):
    hash: bytes
    mode: int

    @property
    def is_link(self) -> bool:
        """A symlink's copy holds its target's path, never the text behind it."""
        return stat.S_ISLNK(self.mode)


Versions = dict[str, Version]  # a store's files, by name


class Change(NamedTuple):
    name: str
    old: Version | None
    new: Version | None


class Size(NamedTuple):
    """An index as the client measures it. None where it could not be read."""

    lines: int | None
    units: int | None


class Author(NamedTuple):
    session: str | None = None
    agent: str | None = None
    certain: bool = False  # its own tool call named the file; otherwise the change was merely found after it acted


class Snapshot(NamedTuple):
    """How a store differed from the reading before. Its changes are read apart."""

    id: int
    event: int | None  # None for a baseline
    time: float
    size: Size
    author: Author
    commit: str | None
    doubtful: bool = False  # it is counted as a consolidation's, but may be someone's later work
    source: str | None = None  # `transcript` or `archive`, if this machine did not see it happen
    exact: bool = True  # otherwise what it wrote is known only in part, or not for certain

    @property
    def session(self) -> str | None:
        return self.author.session


class DatedChange(NamedTuple):
    snapshot: Snapshot
    change: Change


class LostCounts(NamedTuple):
    """What a consolidation or a loss had lost when it was judged, and what has become of that since."""

    statements: int
    unreachable: int
    causes: list[str]  # why it is called a loss
    back: int = 0  # of those statements
    let_go: int = 0
    settled_notes: int = 0  # of those notes, the ones that are linked again or were let go

    @property
    def undecided(self) -> int:
        return self.statements - self.back - self.let_go

    @property
    def still_unreachable(self) -> int:
        return self.unreachable - self.settled_notes


_LOST_KEYS = ("lost_statements", "unreachable_notes", "causes", "statements_back", "statements_let_go", "settled_notes")


class Event(NamedTuple):
    """What a person is told of, in names and counts."""

    id: int
    kind: str
    time: float
    store: Store
    added: list[str]
    removed: list[str]
    changed: list[str]
    renamed: Renames
    before: Size
    after: Size
    interrupted: bool
    title: str | None
    session: str | None
    agent: str | None
    commit: str | None
    revision: int  # it grows whenever the event must be reported again
    unreviewed: bool
    origin: str | None = None  # for a plan, who made it: cli, page, mcp, timer, hook or sync
    lost: LostCounts | None = None
    source: str | None = None  # as a snapshot's

    @property
    def alerts(self) -> bool:
        return self.kind in ALERTING

    @property
    def has_lost(self) -> bool:
        """A consolidation may have lost nothing."""
        return self.kind == "loss" or bool(self.lost and (self.lost.statements or self.lost.unreachable))

    def to_json(self) -> Json:
        renamed = [{"from": old, "to": new} for old, new in self.renamed.items()]
        lost = dict(zip(_LOST_KEYS, self.lost or (None, None, [], 0, 0, 0)))
        own = fields_of(self, without=("lost",)) | self.store.as_owner()
        return own | {"time": iso(self.time), "renamed": renamed} | lost

    @staticmethod
    def from_json(saved: Json) -> Event:
        is_counted = saved.get("lost_statements") is not None
        parts = {
            "lost": LostCounts(*(saved[key] for key in _LOST_KEYS if key in saved)) if is_counted else None,
            "time": from_iso(saved["time"]),
            "store": Store(saved["store"], saved["store_kind"], saved["project"]),
            "renamed": {pair["from"]: pair["to"] for pair in saved["renamed"]},
            "before": from_fields(Size, saved["before"]),
            "after": from_fields(Size, saved["after"]),
        }
        return from_fields(Event, saved | parts)


class EventOutline(NamedTuple):
    id: int
    kind: str
    time: float
    store: str  # its path


class Neighbours(NamedTuple):
    previous: Event | None
    next: Event | None


class EventFilter(NamedTuple):
    store: Store | None = None
    file: str | None = None
    kind: str | None = None
    since: float | None = None
    until: float | None = None
    predecessors: Sequence[Store] = ()  # stores that count as `store` too


class Consolidation(NamedTuple):
    event: int
    start: float
    ends: float | None  # until when it may still act; None once it is known to have stopped
    is_mended: bool = False  # it is closed, and something has come back, or a person has applied a plan since


class Decision(NamedTuple):
    """What a person says about an event by applying a plan."""

    event: int
    let_go: Sequence[str] = ()  # the hashes of what need not come back, in hex
    accepts: int = 0  # the revision of the event that needs no more review, whatever is still listed
    back: Sequence[str] = ()  # the hashes of what the plan brings back


class NewsKey(NamedTuple):
    """A change that waits as news."""

    snapshot: int
    name: str


class SavedPlan(NamedTuple):
    """A proposal; or, if it has an event, a plan that is being applied."""

    id: int
    store: Store
    time: float
    title: str
    reason: str | None
    origin: str | None
    merged: str | None
    undoes: int | None
    rejected: bool
    event: int | None
    steps: list[Change]
    remarks: list[str]
    conflicts: list[str]
    exchanged: list[str] | None
    drops: Sequence[Json] = ()  # without their text
    unlinks: Sequence[str] = ()
    asked: Json | None = None
    keeps_dates: bool = False
    decisions: Sequence[Decision] = ()
    rearranges: Sequence[str] = ()
    revives: Sequence[str] = ()
    named: Sequence[str] = ()


class PurgeOrder(NamedTuple):
    """A purge that has been begun: of the note that had a version with that hash, or of a text."""

    store: Store
    reason: str
    file: str | None = None
    hash: str | None = None
    text: str | None = None


def changes_between(before: Versions, after: Versions) -> list[Change]:
    names = sorted({*before, *after})
    return [Change(name, before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)]


def net(changes: Iterable[Change]) -> list[Change]:
    """What a run of changes comes to, file by file."""
    first: dict[str, Version | None] = {}
    last: dict[str, Version | None] = {}
    for name, old, new in changes:
        first.setdefault(name, old)
        last[name] = new
    return [Change(name, first[name], last[name]) for name in sorted(last) if first[name] != last[name]]


def renames(changes: list[Change]) -> Renames:
    """The new name of each file whose bytes went from one name and came under another."""
    arrived: dict[bytes, list[str]] = {}
    for name, old, new in reversed(changes):
        if new and not old:
            arrived.setdefault(new.hash, []).append(name)
    return {name: arrived[old.hash].pop() for name, old, new in changes if old and not new and arrived.get(old.hash)}


class Totals(NamedTuple):
    stores: int
    events: int
    unreviewed_events: int
    proposals: int
    copies: int
    text_bytes: int
    compressed_bytes: int


class ReadOffset(NamedTuple):
    offset: int
    checksum: int  # of the bytes just before that, to tell if the file has been replaced
    seen: dict[str, str]  # by the hash of a store file's path, the hash of its text as that session last saw it
