"""Events, and the marks that say who has reported or reviewed them."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable, Sequence

from memwarden.base.errors import NotFound
from memwarden.base.files import remove
from memwarden.base.jsonfile import write_json
from memwarden.base.records import document, fields_of, from_fields
from memwarden.base.state import private_directory
from memwarden.base.statefiles import DIFFS
from memwarden.history.db.connection import Database, Row
from memwarden.history.db.schema import UNREVIEWED
from memwarden.history.db.snapshots import CHANGES, PROVISIONAL, Snapshots
from memwarden.history.db.stores import STORE_COLUMNS, STORE_ID, Stores, store_in
from memwarden.history.known import ReportedTo
from memwarden.history.records import (
    ALERTING,
    KINDS,
    Consolidation,
    Event,
    EventFilter,
    EventOutline,
    LostCounts,
    Neighbours,
    SavedPlan,
    Size,
    net,
    renames,
)
from memwarden.memory.stores import Store

_UNCHECKED = (  # it has a snapshot from after the last check of every store
    "EXISTS (SELECT 1 FROM snapshots WHERE event = events.id"
    " AND snapshots.id > (SELECT checked FROM stores WHERE id = events.store))"
)
_OWN = "comes_after IS NULL"  # this machine saw it happen
_LAST_FIRST = "ORDER BY coalesce(comes_after + 0.5, events.id) DESC, events.time DESC, events.id DESC"
_STANDS = "events.id NOT IN (SELECT undoes FROM events WHERE undoes)"  # it has not been undone
_EVENTS = f"SELECT events.*, {STORE_COLUMNS} FROM events JOIN stores ON stores.id = events.store"


def _conditions(chosen: EventFilter) -> tuple[str, list[object]]:
    touched = f"events.id IN (SELECT event FROM {CHANGES} WHERE name IN (?, ? || '.md'))"
    wanted = {
        touched: chosen.file,
        "events.kind = ?": chosen.kind,
        "events.time >= ?": chosen.since,
        "events.time <= ?": chosen.until,
    }
    used = {sql: value for sql, value in wanted.items() if value is not None}
    paths = [store.path for store in (chosen.store, *chosen.predecessors) if store]
    of_stores = f"events.store IN ({', '.join([STORE_ID] * len(paths))})" if paths else "1"
    values = [value for sql, value in used.items() for _ in range(sql.count("?"))]
    return " AND ".join([of_stores, *used]), [*paths, *values]


def _lost_counts(saved: str | None) -> LostCounts | None:
    try:
        return from_fields(LostCounts, json.loads(saved or ""))
    except (ValueError, TypeError):  # it has not been counted
        return None


class Events:
    def __init__(self, database: Database, stores: Stores, snapshots: Snapshots) -> None:
        self._db, self._stores, self._snapshots = database, stores, snapshots

    # Reading

    def _event(self, row: Row) -> Event:
        if row["kind"] not in KINDS or not 0 <= row["time"] < 1e11:  # while it can still be told from a bug
            raise ValueError(f"event {row['id']} makes no sense")
        store, snapshots = store_in(row), self._snapshots.of_event(row["id"])
        changes = net(dated.change for dated in self._snapshots.changes_of_event(row["id"]))
        renamed = renames(changes)
        arrived = set(renamed.values())
        earlier = self._snapshots.before(store, snapshots[0]) if snapshots else None
        latest_first, lost = snapshots[::-1], _lost_counts(row["harm"])
        is_harmless = row["kind"] == "consolidation" and lost is not None and lost[:2] == (0, 0)
        return Event(
            id=row["id"],
            kind=row["kind"],
            time=row["time"],
            store=store,
            added=[name for name, old, _ in changes if not old and name not in arrived],
            removed=[name for name, _, new in changes if not new and name not in renamed],
            changed=[name for name, old, new in changes if old and new],
            renamed=renamed,
            before=earlier.size if earlier else Size(0, 0),
            after=snapshots[-1].size if snapshots else Size(None, None),
            interrupted=bool(row["interrupted"]),
            title=row["title"],
            session=next((each.author.session for each in latest_first if each.author.session), None),
            agent=next((each.author.agent for each in latest_first if each.author.agent), None),
            commit=next((each.commit for each in latest_first if each.commit), None),
            revision=row["revision"],
            unreviewed=row["kind"] in ALERTING and row["reviewed"] < row["revision"] and not is_harmless,
            origin=row["origin"],
            lost=lost,
            source=snapshots[0].source if snapshots else None,
        )

    def _where(self, condition: str, *values: object) -> list[Event]:
        return list(map(self._event, self._db.rows(f"{_EVENTS} WHERE {condition}", *values)))

    def get(self, number: int) -> Event:
        if not 0 < number < 2**63 or not (found := self._where("events.id = ?", number)):
            raise NotFound(
                f"there is no event {number}", hint="it may have become part of a loss; `memwarden log` lists them"
            )
        return found[0]

    def listed(self, number: int) -> Event:
        """One whose number the database has just given. If it is not there, that is damage and no user's mistake."""
        [event] = self._where("events.id = ?", number)
        return event

    def count(self, chosen: EventFilter) -> int:
        condition, values = _conditions(chosen)
        return int(self._db.value(f"SELECT count(*) FROM events WHERE {condition}", *values))

    def newest(self, chosen: EventFilter, limit: int, skipping: int) -> list[Event]:
        condition, values = _conditions(chosen)
        query = f"SELECT id FROM events WHERE {condition} {_LAST_FIRST} LIMIT ? OFFSET ?"
        return list(map(self.get, self._db.column(query, *values, limit, skipping)))

    def outline(self, chosen: EventFilter) -> list[EventOutline]:
        """The last recorded first."""
        condition, values = _conditions(chosen)
        tables = "events JOIN stores ON stores.id = events.store"
        query = f"SELECT events.id, events.kind, time, path FROM {tables} WHERE {condition} {_LAST_FIRST}"
        return list(map(EventOutline._make, self._db.each(query, *values)))

    def beside(self, event: Event) -> Neighbours:
        """The events of the same store just before and just after it."""
        same_store = f"events.store = {STORE_ID}"
        earlier = self._db.value(
            f"SELECT max(id) FROM events WHERE {same_store} AND id < ?", event.store.path, event.id
        )
        later = self._db.value(f"SELECT min(id) FROM events WHERE {same_store} AND id > ?", event.store.path, event.id)
        return Neighbours(earlier and self.get(earlier), later and self.get(later))

    def provisional_losses(self, store: Store) -> set[int]:
        """Those that are still up for judgement, since no check of every store has come after them."""
        query = f"SELECT id FROM events WHERE store = {STORE_ID} AND {PROVISIONAL} AND {_UNCHECKED}"
        return set(self._db.column(query, store.path))

    def open_loss(self, store: Store, after: int) -> int | None:
        """The last loss since a snapshot, if a person knows of it, and has neither reviewed it nor applied a plan."""
        row = self._db.row(
            f"SELECT events.id, {UNREVIEWED} AND NOT ({PROVISIONAL}) AS is_open"
            f" FROM snapshots JOIN events ON events.id = event WHERE snapshots.store = {STORE_ID}"
            f" AND snapshots.id > ? AND {_OWN} AND kind IN ('loss', 'plan') AND origin IS NOT 'hook'"
            " ORDER BY events.id DESC",
            *(store.path, after),
        )
        return int(row["id"]) if row and row["is_open"] else None

    def end_of_last_review(self, store: Store) -> int:
        """The last snapshot of the last event that was reviewed, or was reported as a loss; or 0."""
        alerted = f"kind IN ('loss', 'consolidation') AND (reviewed OR kind = 'loss') AND NOT ({PROVISIONAL})"
        last = f"SELECT max(id) FROM events WHERE store = {STORE_ID} AND {_OWN} AND {alerted}"
        return int(self._db.value(f"SELECT max(id) FROM snapshots WHERE event = ({last})", store.path) or 0)

    def unassessed(self, store: Store) -> list[Event]:
        """The consolidations that have done something since the last check."""
        condition = f"events.store = {STORE_ID} AND {_OWN} AND events.kind = 'consolidation' AND {_UNCHECKED}"
        return self._where(condition, store.path)

    def _is_mended(self, row: Row) -> bool:
        if row["reviewed"] < row["revision"]:
            return False
        if (lost := _lost_counts(row["harm"])) and (lost.back or lost.settled_notes):
            return True
        later_plan = "SELECT 1 FROM events WHERE store = ? AND kind = 'plan' AND id > ? AND origin IN ('cli', 'page')"
        return bool(self._db.row(later_plan, row["store"], row["id"]))

    def last_consolidation(self, store: Store) -> Consolidation | None:
        query = f"SELECT * FROM events WHERE store = {STORE_ID} AND {_OWN} AND kind = 'consolidation'"
        row = self._db.row(f"{query} ORDER BY id DESC LIMIT 1", store.path)
        return Consolidation(row["id"], row["time"], row["ends"], self._is_mended(row)) if row else None

    def merged_from(self, store: Store) -> list[Store]:
        """The stores merged into it, directly or not, by plans that still stand. Their history is its own too."""
        found = [store]
        for each in found:
            merged = f"SELECT merged FROM events WHERE store = {STORE_ID} AND kind = 'plan' AND {_STANDS}"
            query = f"SELECT {STORE_COLUMNS} FROM stores WHERE path IN ({merged})"
            found += [
                s for s in map(store_in, self._db.rows(query, each.path)) if s.path not in {f.path for f in found}
            ]
        return found[1:]

    def merged_into(self, store: Store) -> Store | None:
        """Where a store has been merged since it last changed, by a plan that still stands."""
        query = (
            f"{_EVENTS} WHERE merged = ? AND {_STANDS}"
            f" AND events.id > (SELECT coalesce(max(id), 0) FROM events WHERE store = {STORE_ID} AND {_OWN})"
            " ORDER BY events.id DESC"
        )
        row = self._db.row(query, store.path, store.path)
        return store_in(row) if row else None

    def plans_by(self, origin: str, store: Store) -> set[int]:
        query = f"SELECT id FROM events WHERE store = {STORE_ID} AND kind = 'plan' AND origin = ?"
        return set(self._db.column(query, store.path, origin))

    def standing_plans(self, store: Store, title: str) -> list[Event]:
        is_done = f"events.kind = 'plan' AND NOT interrupted AND {_STANDS}"
        return self._where(
            f"events.store = {STORE_ID} AND title = ? AND {is_done} ORDER BY events.id", store.path, title
        )

    def undoings_of(self, store: Store, title: str) -> list[tuple[int, int]]:
        """For each plan of that title that has been undone, the event that did so, and its own."""
        plans = f"SELECT id FROM events WHERE store = {STORE_ID} AND kind = 'plan' AND title = ?"
        rows = self._db.each(f"SELECT id, undoes FROM events WHERE undoes IN ({plans})", store.path, title)
        return [(undoing, undone) for undoing, undone in rows]

    def named_by(self, event: int) -> set[str]:
        """The hashes of the statements that a plan forgot, or remembered again."""
        return {hashed.hex() for hashed in self._db.column("SELECT hash FROM named WHERE event = ?", event)}

    def _named_where(self, store: Store, condition: str, *values: object) -> list[tuple[int, str]]:
        is_wanted = f"store = {STORE_ID} AND {condition} AND NOT interrupted AND {_STANDS}"
        query = f"SELECT event, hash FROM named JOIN events ON events.id = event WHERE {is_wanted}"
        return [(event, hashed.hex()) for event, hashed in self._db.each(query, store.path, *values)]

    def named_by_standing_plans(self, store: Store, title: str) -> list[tuple[int, str]]:
        """As `named_by`, for all plans of that title that stand: each hash after its event."""
        return self._named_where(store, "title = ?", title)

    def named_by_undoings(self, store: Store) -> list[tuple[int, str]]:
        """The same for the plans that undid another, and so brought back what had been forgotten."""
        return self._named_where(store, "undoes IS NOT NULL")

    def kind_of(self, event: int | None) -> str | None:
        kind: str | None = self._db.value("SELECT kind FROM events WHERE id = ?", event)
        return kind

    def is_an_undoing(self, event: int) -> bool:
        return bool(self._db.value("SELECT undoes FROM events WHERE id = ?", event))

    def undoes_an_arrival(self, event: int) -> bool:
        undone = "SELECT undoes FROM events WHERE id = ?"
        return bool(self._db.row(f"SELECT 1 FROM events WHERE id = ({undone}) AND origin = 'sync'", event))

    def last_number(self) -> int:
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0)

    # Marks

    def untold_plans(self, origin: str) -> list[Event]:
        is_done = "NOT interrupted AND events.id NOT IN (SELECT event FROM plans WHERE event)"
        condition = f"events.kind = 'plan' AND origin = ? AND by_hook < revision AND {is_done}"
        return self._where(f"{condition} ORDER BY events.id", origin)

    def mark_reported(self, reported_to: ReportedTo, events: Sequence[Event]) -> None:
        for event in events:
            self._db.update("events", event.id, **{reported_to: event.revision})

    def mark_shown(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.unreviewed:
                self._db.rows("UPDATE events SET shown = ?1 WHERE id = ?2 AND shown != ?1", event.revision, event.id)

    def revision_seen(self, event: Event, *, by_timer: bool = True) -> int:
        """The last that any report or view has given; 0 if none has."""
        query = "SELECT max(shown, by_hand, by_hook, by_timer * ?) FROM events WHERE id = ?"
        return int(self._db.value(query, by_timer, event.id))

    def is_reviewed(self, event: int) -> bool:
        """A consolidation that lost nothing needs no review, and has had none."""
        return bool(self._db.value("SELECT reviewed >= revision FROM events WHERE id = ?", event))

    def revision_shown(self, event: Event) -> int:
        return int(self._db.value("SELECT shown FROM events WHERE id = ?", event.id))

    def mark_reviewed(self, event: Event, revision: int) -> None:
        self._db.rows("UPDATE events SET reviewed = max(reviewed, ?) WHERE id = ?", revision, event.id)

    # Writing

    def add_change(self, store: Store, time: float) -> int:
        return self._db.insert("events", store=self._stores.id_of(store), kind="change", time=time)

    def last_before(self, moment: float) -> int:
        """The last of our own events by then; or 0."""
        return int(self._db.value(f"SELECT max(id) FROM events WHERE {_OWN} AND time <= ?", moment) or 0)

    def add_earlier(self, store: Store, kind: str, time: float, title: str | None) -> int:
        """One that is learnt afterwards."""
        columns = {"kind": kind, "time": time, "title": title, "comes_after": self.last_before(time)}
        return self._db.insert("events", store=self._stores.id_of(store), **columns)

    def add_consolidation(self, store: Store, start: float, ends: float | None) -> int:
        """One that has no end ahead of it was interrupted."""
        columns = {"time": start, "ends": ends, "interrupted": ends is None}
        return self._db.insert("events", store=self._stores.id_of(store), kind="consolidation", **columns)

    def add_plan(self, store: Store, time: float, title: str, origin: str, undoes: int | None = None) -> int:
        columns = {"time": time, "title": title, "origin": origin, "undoes": undoes}
        return self._db.insert("events", store=self._stores.id_of(store), kind="plan", **columns)

    def finish_plan(self, event: int, plan: SavedPlan) -> None:
        self._db.update("events", event, merged=plan.merged, undoes=plan.undoes)
        for hashed in plan.named:
            self._db.insert("named", "IGNORE", event=event, hash=bytes.fromhex(hashed))

    def interrupt(self, event: int) -> None:
        self._db.update("events", event, interrupted=True, ends=None)

    def report_again(self, event: int) -> None:
        """Have the timer, the hooks and a check by hand each report it again."""
        self._db.rows("UPDATE events SET revision = revision + 1 WHERE id = ?", event)

    def drop_if_empty(self, event: int) -> bool:
        is_empty = not self._db.row("SELECT 1 FROM snapshots WHERE event = ?", event)
        if is_empty:
            self._db.rows("DELETE FROM events WHERE id = ?", event)
        return is_empty

    def fold_into_loss(self, loss: int, pieces: Collection[int]) -> None:
        """Make one loss of several events. The numbers of the others go out of use."""
        for piece in set(pieces) - {loss}:
            self._db.rows("UPDATE snapshots SET event = ? WHERE event = ?", loss, piece)
            self._db.rows("UPDATE OR IGNORE listed SET event = ? WHERE event = ?", loss, piece)
            self._db.rows("DELETE FROM events WHERE id = ?", piece)
            remove(DIFFS.path(self._db.directory, f"{piece}.json"))
        self._db.update("events", loss, kind="loss")
        self.report_again(loss)

    def retract_loss(self, loss: int) -> None:
        self._db.update("events", loss, kind="change", harm=None)
        remove(DIFFS.path(self._db.directory, f"{loss}.json"))

    def set_lost_counts(self, event: int, lost: LostCounts) -> None:
        self._db.update("events", event, harm=json.dumps(fields_of(lost)))

    def write_diff(self, number: int) -> None:
        """Keep the file in `diffs/` in step with a consolidation or a loss."""
        if self._db.value("SELECT kind FROM events WHERE id = ?", number) in ALERTING:
            diff = document(self.get(number))
            del diff["unreviewed"]
            counts = {key: len(diff[key]) for key in ("added", "removed", "changed", "renamed")}
            counts |= {key: diff[key] for key in ("lost_statements", "unreachable_notes")}
            folder = private_directory(DIFFS.path(self._db.directory))
            write_json(os.path.join(folder, f"{number}.json"), diff | {"counts": counts})
