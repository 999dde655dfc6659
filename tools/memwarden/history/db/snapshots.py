"""What each store holds, and the log of how it came to.

Snapshots are in the order of their numbers, whatever the clock did. One that was learnt out of order names the snapshot
that it `follows`. Its versions can be shown and restored like any other, but it never alters the present.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from memwarden.history.db.connection import Database, Row
from memwarden.history.db.meta import Meta
from memwarden.history.db.schema import IN_ORDER
from memwarden.history.db.stores import STORE_COLUMNS, STORE_ID, Stores, store_in
from memwarden.history.records import Author, Change, DatedChange, Size, Snapshot, Version, Versions
from memwarden.memory.stores import Store

LastSnapshots = dict[str, int]  # by a file's name, the last snapshot that was added for it
ChangesByStore = dict[Store, list[DatedChange]]
CHANGES = "changes JOIN snapshots ON snapshots.id = changes.snapshot"
# A loss that was raised between two checks, and that nobody has heard of or acted on.
PROVISIONAL = (
    "kind = 'loss' AND comes_after IS NULL AND by_hand + by_timer + by_hook + shown + reviewed = 0 AND NOT EXISTS"
    " (SELECT 1 FROM events AS later WHERE later.store = events.store AND later.kind = 'plan' AND later.id > events.id)"
)
_RESTORES = "kind = 'plan' AND (origin IS 'hook' OR title LIKE 'restore%' OR title LIKE 'review%')"
UNDATED = 1e18  # as `aged_from`: the clock was behind, and no compaction has dated the snapshot since

# CROSS fixes the order of the join: one name has few changes, while one store may have very many snapshots.
_CHANGES_BY_NAME = "changes CROSS JOIN snapshots ON snapshots.id = changes.snapshot"
_SOURCES = ("transcript", "archive")
_PLACE = "coalesce(follows + 0.5, snapshots.id)"
_POSITION = f"{_PLACE}, time, snapshots.id"  # where a snapshot belongs in the log
_LAST_FIRST = f"ORDER BY {_PLACE} DESC, time DESC, snapshots.id DESC"
_UP_TO = f"({_POSITION}) <= (SELECT {_POSITION} FROM snapshots WHERE id = ?)"


def change_in(row: Row) -> Change:
    old, new = (Version(row[side], row[f"{side}_mode"] or 0o100644) if row[side] else None for side in ("old", "new"))
    return Change(row["name"], old, new)


def columns_of(change: Change) -> dict[str, object]:
    old, old_mode = change.old or (None, None)
    new, new_mode = change.new or (None, None)
    return {"name": change.name, "old": old, "old_mode": old_mode, "new": new, "new_mode": new_mode}


def snapshot_in(row: Row) -> Snapshot:
    author = Author(row["session"], row["agent"], bool(row["certain"]))
    return Snapshot(
        row["id"],
        row["event"],
        row["time"],
        Size(row["lines"], row["units"]),
        author,
        row["git_commit"],
        bool(row["doubtful"]),
        row["source"] if row["source"] in _SOURCES else None,
        bool(row["exact"]),
    )


def _dated(rows: list[Row]) -> list[DatedChange]:
    return [DatedChange(snapshot_in(row), change_in(row)) for row in rows]


class Snapshots:
    def __init__(self, database: Database, stores: Stores, meta: Meta) -> None:
        self._db, self._stores, self._meta = database, stores, meta

    # Writing

    def _insert(self, store: Store, snapshot: Snapshot, changes: Sequence[Change], **more: object) -> int:
        self._meta.note_clock(snapshot.time)
        number = self._db.insert(
            "snapshots",
            store=self._stores.id_of(store),
            event=snapshot.event,
            time=snapshot.time,
            git_commit=snapshot.commit,
            doubtful=snapshot.doubtful,
            exact=snapshot.exact,
            aged_from=UNDATED if self._meta.clock_is_behind(snapshot.time) else None,
            **snapshot.size._asdict(),
            **snapshot.author._asdict(),
            **more,
        )
        for change in changes:
            self._db.insert("changes", snapshot=number, **columns_of(change))
        return number

    def add(self, store: Store, snapshot: Snapshot, changes: Sequence[Change]) -> int:
        """Make `changes` the store's present. Return the number that the snapshot gets, whatever its `id`."""
        store_id, number = self._stores.id_of(store), self._insert(store, snapshot, changes)
        for name, _, new in changes:
            if new:
                self._db.insert("files", "REPLACE", store=store_id, name=name, **new._asdict())
            else:
                self._db.rows("DELETE FROM files WHERE store = ? AND name = ?", store_id, name)
        # Only damage can put a mark beyond a new snapshot, and it must not keep that from being judged.
        query = "UPDATE stores SET checked = min(checked, ?1), judged = min(judged, ?1) WHERE id = ?2"
        self._db.rows(query, number - 1, store_id)
        return number

    def add_out_of_order(self, store: Store, snapshot: Snapshot, changes: Sequence[Change], source: str) -> None:
        """Put `changes` where the snapshot's time belongs, and leave the present alone."""
        before = self.at(store, snapshot.time)
        self._insert(store, snapshot, changes, follows=before.id if before else 0, source=source)

    def reassign(self, store: Store, dated: DatedChange, event: int | None, author: Author) -> int:
        """Give one change to another author, and perhaps another event. Return the number of its snapshot."""
        snapshot, change = dated
        if len(self.changes_of(snapshot)) == 1:
            self._db.update("snapshots", snapshot.id, event=event, doubtful=False, **author._asdict())
            return snapshot.id
        is_last = next(self.trail(store, change.name)) == dated
        self._db.rows("DELETE FROM changes WHERE snapshot = ? AND name = ?", snapshot.id, change.name)
        place = {} if is_last else {"follows": snapshot.id, "source": "spool"}
        return self._insert(store, snapshot._replace(event=event, author=author, doubtful=False), [change], **place)

    def note_prompt(self, store: Store, after: int, session: str, prompt: str) -> None:
        """For that session's snapshots after the one with that number."""
        its = f"SELECT id, ? FROM snapshots WHERE store = {STORE_ID} AND id > ? AND session = ?"
        self._db.rows(f"INSERT OR IGNORE INTO prompts {its}", prompt, store.path, after, session)

    def prompt_of(self, snapshot: Snapshot) -> str | None:
        prompt: str | None = self._db.value("SELECT prompt FROM prompts WHERE snapshot = ?", snapshot.id)
        return prompt

    def note_watched(self, snapshot: int) -> None:
        self._db.insert("circumstances", "REPLACE", snapshot=snapshot, watched=True)

    def is_watched(self, snapshot: int) -> bool:
        """Whether a session made it by its own call while a person was there."""
        return bool(self._db.value("SELECT watched FROM circumstances WHERE snapshot = ?", snapshot))

    def note_what_was_read(self, snapshot: Snapshot, sources: str) -> None:
        watched = self.is_watched(snapshot.id)
        self._db.insert("circumstances", "REPLACE", snapshot=snapshot.id, watched=watched, had_read=sources)

    def what_was_read(self, snapshot: Snapshot) -> str | None:
        sources: str | None = self._db.value("SELECT had_read FROM circumstances WHERE snapshot = ?", snapshot.id)
        return sources

    def set_event(self, snapshot: Snapshot, event: int) -> None:
        self._db.update("snapshots", snapshot.id, event=event)

    # A store's files

    def present(self, store: Store) -> Versions:
        rows = self._db.rows(f"SELECT name, hash, mode FROM files WHERE store = {STORE_ID}", store.path)
        return {row["name"]: Version(row["hash"], row["mode"]) for row in rows}

    def _up_to(self, store: Store, number: int | None) -> str | None:
        """For a snapshot from elsewhere, the condition for those before it. Another machine had none of ours."""
        source = self._db.value(f"SELECT source FROM snapshots WHERE id = ? AND store = {STORE_ID}", number, store.path)
        return {"transcript": _UP_TO, "archive": f"source IN {_SOURCES} AND {_UP_TO}"}.get(source)

    def last_changes(self, store: Store, until: int | None = None) -> dict[str, DatedChange]:
        """Each name's last change, removals too, as of snapshot `until`."""
        if up_to := self._up_to(store, until):
            query = f"SELECT * FROM {CHANGES} WHERE store = {STORE_ID} AND {up_to} ORDER BY {_POSITION}"
            return {dated.change.name: dated for dated in _dated(self._db.rows(query, store.path, until))}
        rows = self._db.rows(
            f"SELECT *, max(snapshot) FROM {CHANGES} WHERE store = {STORE_ID} AND {IN_ORDER}"
            " AND snapshot <= coalesce(?, snapshot) GROUP BY name",
            store.path,
            until,
        )
        return {dated.change.name: dated for dated in _dated(rows)}

    def files_at(self, store: Store, snapshot: int) -> Versions:
        return {name: new for _, (name, _, new) in self.last_changes(store, snapshot).values() if new}

    def trail(self, store: Store, name: str, until: int | None = None) -> Iterator[DatedChange]:
        """The changes of one file, newest first, as of snapshot `until`."""
        as_of = self._up_to(store, until) or f"{_PLACE} <= coalesce(?, {_PLACE})"
        query = f"SELECT * FROM {_CHANGES_BY_NAME} WHERE name = ? AND store = {STORE_ID} AND {as_of} {_LAST_FIRST}"
        rows = self._db.rows(query, name, store.path, until)
        return (DatedChange(snapshot_in(row), change_in(row)) for row in rows)

    def has_held(self, store: Store, name: str, hashed: bytes) -> bool:
        query = f"SELECT 1 FROM {_CHANGES_BY_NAME} WHERE name = ? AND new = ? AND store = {STORE_ID} LIMIT 1"
        return self._db.row(query, name, hashed, store.path) is not None

    def names_in_log(self, store: Store) -> LastSnapshots:
        """Every name that the store has had."""
        query = f"SELECT name, max(snapshot) FROM {CHANGES} WHERE store = {STORE_ID} GROUP BY name"
        return dict(self._db.each(query, store.path))

    def versions(self, store: Store) -> set[Version]:
        """Every version that the store has had."""
        query = f"SELECT * FROM {CHANGES} WHERE store = {STORE_ID}"
        return {
            side for row in self._db.each(query, store.path) for side in change_in(row)[1:] if isinstance(side, Version)
        }

    def inexact(self, store: Store) -> set[bytes]:
        """The hashes of the versions that are partial or uncertain."""
        query = f"SELECT new FROM {CHANGES} WHERE store = {STORE_ID} AND exact = "
        doubted = set(self._db.column(query + "0", store.path))
        return doubted.difference(self._db.column(query + "1", store.path) if doubted else ())

    def holders_of(self, name: str) -> list[Store]:
        """The stores that have ever had a file of this name."""
        holders = f"SELECT store FROM {_CHANGES_BY_NAME} WHERE name = ?"
        return list(map(store_in, self._db.rows(f"SELECT {STORE_COLUMNS} FROM stores WHERE id IN ({holders})", name)))

    # The log

    def _last(self, store: Store, condition: str, *values: object) -> Snapshot | None:
        query = f"SELECT * FROM snapshots WHERE store = {STORE_ID} AND {IN_ORDER} AND {condition} ORDER BY id DESC"
        row = self._db.row(f"{query} LIMIT 1", store.path, *values)
        return snapshot_in(row) if row else None

    def latest(self, store: Store) -> Snapshot | None:
        return self._last(store, "1")

    def latest_number(self, store: Store) -> int:
        """0 if it has no snapshot."""
        latest = self.latest(store)
        return latest.id if latest else 0

    def at(self, store: Store, moment: float) -> Snapshot | None:
        return self._last(store, "time <= ?", moment)

    def _last_known(self, store: Store, condition: str, *values: object) -> Snapshot | None:
        """Those from elsewhere count too."""
        query = f"SELECT * FROM snapshots WHERE store = {STORE_ID} AND ({IN_ORDER} OR source IN {_SOURCES})"
        row = self._db.row(f"{query} AND {condition} {_LAST_FIRST} LIMIT 1", store.path, *values)
        return snapshot_in(row) if row else None

    def known_at(self, store: Store, moment: float) -> Snapshot | None:
        """Another machine's past is this store's only for the time before its own history began."""
        return self._last_known(store, "time <= ? AND (source IS NOT 'archive' OR follows = 0)", moment)

    def before(self, store: Store, snapshot: Snapshot) -> Snapshot | None:
        """The last from an earlier reading. One reading makes a snapshot for each event that it found."""
        if up_to := snapshot.source and self._up_to(store, snapshot.id):
            return self._last_known(store, f"{up_to} AND time != ?", snapshot.id, snapshot.time)
        return self._last(store, "id < ? AND time != ?", snapshot.id, snapshot.time)

    def number_before(self, store: Store, snapshot: Snapshot) -> int:
        """As of which snapshot the store was as this one found it; or 0."""
        if up_to := self._up_to(store, snapshot.id):
            earlier = self._last_known(store, f"{up_to} AND id != ?", snapshot.id, snapshot.id)
        elif self._up_to(store, snapshot.id - 1):
            earlier = self._last(store, "id < ?", snapshot.id)
        else:
            return snapshot.id - 1
        return earlier.id if earlier else 0

    def last_commit(self, store: Store) -> str | None:
        snapshot = self._last(store, "git_commit IS NOT NULL")
        return snapshot and snapshot.commit

    def since(self, store: Store, first: int) -> list[Snapshot]:
        query = f"SELECT * FROM snapshots WHERE store = {STORE_ID} AND {IN_ORDER} AND id >= ? ORDER BY id"
        return list(map(snapshot_in, self._db.rows(query, store.path, first)))

    def first_from(self, store: Store, first: int) -> Snapshot | None:
        query = f"SELECT * FROM snapshots WHERE store = {STORE_ID} AND {IN_ORDER} AND id >= ? ORDER BY id LIMIT 1"
        return next(map(snapshot_in, self._db.rows(query, store.path, first)), None)

    def of_event(self, event: int) -> list[Snapshot]:
        return list(map(snapshot_in, self._db.rows("SELECT * FROM snapshots WHERE event = ? ORDER BY id", event)))

    def changes_of(self, snapshot: Snapshot) -> list[Change]:
        return list(map(change_in, self._db.rows("SELECT * FROM changes WHERE snapshot = ?", snapshot.id)))

    def changes_of_event(self, event: int) -> list[DatedChange]:
        return _dated(self._db.rows(f"SELECT * FROM {CHANGES} WHERE event = ? ORDER BY snapshot", event))

    def changes_around(self, store: Store, snapshot: Snapshot, seconds: float) -> list[DatedChange]:
        """Those of its event, and of the snapshots just before and after it that are that close in time."""
        near = f"snapshots.id BETWEEN ? AND ? AND +store = {STORE_ID} AND abs(time - ?) <= ?"
        query = f"SELECT * FROM {CHANGES} WHERE event = ? OR ({near}) ORDER BY snapshot"
        around = snapshot.id - 50, snapshot.id + 50, store.path, snapshot.time, seconds
        return _dated(self._db.rows(query, snapshot.event, *around))

    def changes_since(self, store: Store, after: int) -> list[DatedChange]:
        """Those after that snapshot, but for a baseline's."""
        query = f"SELECT * FROM {CHANGES} WHERE store = {STORE_ID} AND snapshot > ? AND event AND {IN_ORDER}"
        return _dated(self._db.rows(f"{query} ORDER BY snapshot", store.path, after))

    def by_no_session(self, since: float) -> ChangesByStore:
        """What has been written in each store since then, but not by a session that we know of."""
        tables = f"{CHANGES} JOIN stores ON stores.id = store"
        wanted = f"time >= ? AND session IS NULL AND event AND new IS NOT NULL AND {IN_ORDER}"
        found: ChangesByStore = {}
        for row in self._db.rows(f"SELECT changes.*, snapshots.*, {STORE_COLUMNS} FROM {tables} WHERE {wanted}", since):
            found.setdefault(store_in(row), []).append(DatedChange(snapshot_in(row), change_in(row)))
        return found

    def all_changes(self, store: Store) -> list[DatedChange]:
        return _dated(
            self._db.rows(f"SELECT * FROM {CHANGES} WHERE store = {STORE_ID} ORDER BY {_POSITION}", store.path)
        )

    def quiet_changes(self, store: Store, after: int, until: int | None = None) -> list[DatedChange]:
        """Those of plain changes and of provisional losses, between two snapshots."""
        rows = self._db.rows(
            f"SELECT changes.*, snapshots.* FROM {CHANGES} JOIN events ON events.id = event"
            f" WHERE snapshots.store = {STORE_ID} AND snapshots.id > ? AND snapshots.id <= coalesce(?, snapshots.id)"
            f" AND {IN_ORDER} AND (kind = 'change' OR {PROVISIONAL}) ORDER BY snapshots.id",
            *(store.path, after, until),
        )
        return _dated(rows)

    def written_elsewhere(self, store: Store, since: float, until: float) -> list[Change]:
        """For each file that another store gained or changed in that time, its version before and its present one.

        What no check has seen yet counts however old it is: an earlier reading must change no verdict. What we have
        restored there has not come from here.
        """
        rows = self._db.rows(
            "SELECT changes.name, old, old_mode, hash AS new, mode AS new_mode, min(snapshot)"
            " FROM snapshots CROSS JOIN changes ON snapshot = snapshots.id JOIN events ON events.id = event"
            " JOIN files ON files.store = snapshots.store AND files.name = changes.name"
            f" WHERE snapshots.store != {STORE_ID} AND NOT ({_RESTORES}) AND snapshots.time <= ?"
            " AND (snapshots.time >= ? OR snapshots.id > (SELECT checked FROM stores WHERE id = snapshots.store))"
            " GROUP BY files.store, files.name",
            *(store.path, until, since),
        )
        return [change for change in map(change_in, rows) if change.old != change.new]

    # How far each store has been judged

    def mark_of(self, store: Store, mark: str) -> int:
        return int(self._db.value(f"SELECT {mark} FROM stores WHERE path = ?", store.path) or 0)

    def last_checked_before(self, store: Store, moment: float) -> int:
        """The number of the last snapshot that is older than `moment` and that a check has judged; or 0."""
        snapshot = self._last(store, "id <= ? AND time < ?", self.mark_of(store, "checked"), moment)
        return snapshot.id if snapshot else 0
