"""Events in names and counts, and the marks that say who has heard of them."""

from collections.abc import Sequence
from typing import Literal

from memwarden.base.errors import NotFound
from memwarden.base.jsonfile import Json, write_json
from memwarden.base.state import Row, State, private_directory
from memwarden.base.times import iso
from memwarden.history.versions import CHANGES, Change, net, renames
from memwarden.memory.stores import Store

ALERTING = ("consolidation", "loss")
KINDS = ("change", *ALERTING, "plan")
EVENTS = (
    "SELECT events.*, path, project, anchor, stores.kind AS store_kind"
    " FROM events JOIN stores ON stores.id = events.store"
)
UNREVIEWED = "events.kind IN ('consolidation', 'loss') AND reviewed < revision"

Audience = Literal["by_hand", "by_timer", "by_hook"]


def event_row(state: State, event: int) -> Row:
    if not 0 < event < 2**63 or not (row := state.row(f"{EVENTS} WHERE events.id = ?", event)):
        raise NotFound(f"there is no event {event}", hint="`memwarden log` lists them")
    return row


def store_of(row: Row) -> Store:
    return Store(row["path"], row["store_kind"], row["project"], row["anchor"])


def rows_of(state: State, event: int) -> list[Row]:
    return state.rows(f"SELECT changes.* FROM {CHANGES} WHERE event = ? ORDER BY snapshot", event)


def changes_of(state: State, event: int) -> list[Change]:
    return net(rows_of(state, event))


def names_of(changes: list[Change]) -> Json:
    moved = renames(changes)
    arrived = set(moved.values())
    return {
        "added": [name for name, old, _ in changes if not old and name not in arrived],
        "removed": [name for name, _, new in changes if not new and name not in moved],
        "changed": [name for name, old, new in changes if old and new],
        "renamed": [{"from": old, "to": new} for old, new in moved.items()],
    }


def describe(state: State, row: Row) -> Json:
    """An event as every report gives it."""
    snapshots = state.rows("SELECT * FROM snapshots WHERE event = ? ORDER BY id", row["id"])
    before = after = None
    if snapshots:
        query = "SELECT lines, units FROM snapshots WHERE store = ? AND id < ? AND time != ? ORDER BY id DESC LIMIT 1"
        before, after = state.row(query, row["store"], snapshots[0]["id"], snapshots[0]["time"]), snapshots[-1]

    def latest(column: str) -> object:
        return next((snapshot[column] for snapshot in reversed(snapshots) if snapshot[column]), None)

    return {
        "id": row["id"],
        "kind": row["kind"],
        "time": iso(row["time"]),
        "store": row["path"],
        "store_kind": row["store_kind"],
        "project": row["project"],
        **names_of(changes_of(state, row["id"])),
        "before": {key: before[key] if before else 0 for key in ("lines", "units")},
        "after": {key: after[key] if after else None for key in ("lines", "units")},
        "interrupted": bool(row["interrupted"]),
        "title": row["title"],
        "session": latest("session"),
        "agent": latest("agent"),
        "commit": latest("git_commit"),
        "revision": row["revision"],
        "unreviewed": row["kind"] in ALERTING and row["reviewed"] < row["revision"],
    }


def write_diff(state: State, event: int) -> None:
    """Keep `diffs/<id>.json` in step with a consolidation or a loss."""
    row = event_row(state, event)
    if row["kind"] in ALERTING:
        diff = {key: value for key, value in describe(state, row).items() if key != "unreviewed"}
        counts = {key: len(diff[key]) for key in ("added", "removed", "changed", "renamed")}
        write_json(f"{private_directory(state.path('diffs'))}/{event}.json", {"schema": 1, **diff, "counts": counts})


def was_merged(state: State, store: str) -> bool:
    """Whether a store has been merged into another since it last changed, by a plan that still stands."""
    query = (
        "SELECT 1 FROM events WHERE merged = ?1 AND id NOT IN (SELECT undoes FROM events WHERE undoes)"
        " AND id > (SELECT coalesce(max(events.id), 0) FROM events JOIN stores ON stores.id = store WHERE path = ?1)"
    )
    return state.row(query, store) is not None


def unreviewed(state: State) -> list[Row]:
    return state.rows(f"{EVENTS} WHERE {UNREVIEWED} ORDER BY events.id")


def unheard(state: State, audience: Audience) -> list[Row]:
    return state.rows(f"{EVENTS} WHERE {audience} < revision AND reviewed < revision ORDER BY events.id")


def mark_heard(state: State, audience: Audience, events: Sequence[Json]) -> None:
    for event in events:
        state.update("events", event["id"], **{audience: event["revision"]})


def acknowledge(state: State, events: Sequence[int], store: str | None = None) -> list[int]:
    """Mark `events` as reviewed; with none named, all that wait, in one store or in all."""
    rows = [event_row(state, event) for event in events] or [r for r in unreviewed(state) if store in (None, r["path"])]
    for row in rows:
        state.update("events", row["id"], reviewed=row["revision"])
    return [row["id"] for row in rows]
