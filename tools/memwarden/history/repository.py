"""The open history: a repository of typed records that hides how they are stored."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from memwarden.base.errors import Error
from memwarden.history.db.connection import Database
from memwarden.history.db.meta import Meta
from memwarden.history.db.pending import Pending
from memwarden.history.db.sizes import Sizes
from memwarden.history.db.stores import Homes, Stores
from memwarden.history.known import KnownStore, ReportedTo

if TYPE_CHECKING:  # an unchanged check needs none of these
    from memwarden.history.db.answers import Answers
    from memwarden.history.db.copies import Copies
    from memwarden.history.db.events import Events
    from memwarden.history.db.imports import Transcripts
    from memwarden.history.db.listed import Listed
    from memwarden.history.db.news import News
    from memwarden.history.db.pins import Pins
    from memwarden.history.db.plans import Plans
    from memwarden.history.db.retention import Retention
    from memwarden.history.db.snapshots import Snapshots
    from memwarden.history.db.synced_versions import SyncedVersions
    from memwarden.history.db.told import Told
    from memwarden.history.records import Event
    from memwarden.history.taken import Taken


class History:
    """All that is done between two commits is recorded whole or not at all."""

    def __init__(self, database: Database) -> None:
        self.database = database  # for this folder alone
        self.directory = database.directory
        self.homes = Homes(database)
        self.stores = Stores(database)
        self.meta = Meta(database, self.stores)
        self.pending = Pending(database)
        self.sizes = Sizes(database)
        self.left_their_place: list[KnownStore] | None = None  # a cache of `moves`

    @cached_property
    def answers(self) -> Answers:
        from memwarden.history.db.answers import Answers

        return Answers(self.database)

    @cached_property
    def copies(self) -> Copies:
        from memwarden.history.db.copies import Copies

        return Copies(self.database)

    @cached_property
    def listed(self) -> Listed:
        from memwarden.history.db.listed import Listed

        return Listed(self.database)

    @cached_property
    def news(self) -> News:
        from memwarden.history.db.news import News

        return News(self.database)

    @cached_property
    def pins(self) -> Pins:
        from memwarden.history.db.pins import Pins

        return Pins(self.database, self.stores)

    @cached_property
    def transcripts(self) -> Transcripts:
        from memwarden.history.db.imports import Transcripts

        return Transcripts(self.database)

    @cached_property
    def snapshots(self) -> Snapshots:
        from memwarden.history.db.snapshots import Snapshots

        return Snapshots(self.database, self.stores, self.meta)

    @cached_property
    def events(self) -> Events:
        from memwarden.history.db.events import Events

        return Events(self.database, self.stores, self.snapshots)

    @cached_property
    def plans(self) -> Plans:
        from memwarden.history.db.plans import Plans

        return Plans(self.database, self.stores)

    @cached_property
    def synced_versions(self) -> SyncedVersions:
        from memwarden.history.db.synced_versions import SyncedVersions

        return SyncedVersions(self.database, self.stores)

    @cached_property
    def told(self) -> Told:
        from memwarden.history.db.told import Told

        return Told(self.database)

    @cached_property
    def retention(self) -> Retention:
        from memwarden.history.db.retention import Retention

        return Retention(self.database)

    @cached_property
    def taken(self) -> Taken:
        from memwarden.history.taken import Taken

        return Taken(self.copies, self.directory)

    def unreviewed(self) -> list[Event]:
        return [self.events.listed(number) for number in self.pending.unreviewed()]

    def unreported(self, reported_to: ReportedTo, *, alerting_only: bool = False) -> list[Event]:
        return [self.events.listed(number) for number in self.pending.unreported(reported_to, alerting_only)]

    def commit(self) -> None:
        self.database.commit()

    def roll_back(self) -> None:
        """Drop all since the last commit. A preview works its result out in history, and then does this."""
        self.database.connection.rollback()

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Take back all that is done in here, and nothing else. It must not be committed."""
        with self.database.savepoint():
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit what is done in here, or none of it: a caller may go on with other stores after a failure."""
        try:
            yield
        except (Error, OSError):
            self.roll_back()
            raise
        self.commit()
