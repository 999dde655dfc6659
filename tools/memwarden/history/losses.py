"""Decide whether the quiet changes since the last check add up to a loss."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import pairwise

from memwarden.base import git
from memwarden.base.state import Row, State
from memwarden.history.events import write_diff
from memwarden.history.snapshots import last_check
from memwarden.history.versions import CHANGES, versions_at
from memwarden.memory.listing import INDEX

MANY = 5
FEW, SHARE = 2, 0.25


def _switched_away(state: State, store: Row) -> set[str]:
    """The files that branch switches have taken out of a committed store; and its index, if they have swapped that."""
    if not (top := git.top_level(store["path"])):
        return set()
    judged = state.value("SELECT time FROM snapshots WHERE id = ?", store["judged"]) or 0
    moves = git.checkouts(top, max(judged, last_check(state) or 0))
    trees = {commit: git.tree(top, commit, store["path"]) for move in moves for commit in move}
    gone: set[str] = set()
    for old, new in moves:
        gone = (gone | trees[old].keys()) - trees[new].keys()
    return gone | ({INDEX} if moves and trees[moves[0][0]].get(INDEX) != trees[moves[-1][1]].get(INDEX) else set())


def _arrivals(state: State) -> Counter[bytes]:
    """The bytes that have come under a new name, in any store, and are still there."""
    added = state.rows(
        f"SELECT store, name, new FROM {CHANGES} JOIN stores ON stores.id = store"
        " WHERE snapshot > judged AND old IS NULL AND event IS NOT NULL"
    )
    living = {store: versions_at(state, store) for store in {row["store"] for row in added}}
    return Counter(row["new"] for row in added if row["name"] in living[row["store"]])


def _emptying(sizes: list[Row]) -> Row | None:
    """The snapshot since which an index that had lines has had none."""
    last_filled = max((at for at, size in enumerate(sizes) if size["lines"]), default=len(sizes))
    return next(iter(sizes[last_filled + 1 :]), None)


def _judge(state: State, store: Row, arrivals: Callable[[], Counter[bytes]]) -> None:
    since = (store["id"], store["judged"])
    rows = state.rows(
        f"SELECT changes.*, event FROM {CHANGES} JOIN events ON events.id = event"
        " WHERE snapshots.store = ? AND snapshot > ? AND kind = 'change' ORDER BY snapshot",
        *since,
    )
    sizes = state.rows("SELECT * FROM snapshots WHERE store = ? AND id >= ? AND lines IS NOT NULL ORDER BY id", *since)
    emptying = _emptying(sizes)
    if emptying and emptying["event"] not in {None, *(row["event"] for row in rows if row["name"] == INDEX)}:
        emptying = None  # a plan or a consolidation did it
    if not emptying and all(row["new"] for row in rows):
        return
    before, now, moved = versions_at(state, *since), versions_at(state, store["id"]), arrivals()
    went = {row["name"]: row for row in rows if not row["new"] and row["name"] not in now}
    for name, row in list(went.items()):
        if moved[row["old"]] > 0 or (name not in before and row["old"] in moved):  # renamed, or moved to another store
            moved[row["old"]] -= name in before
            del went[name]
            emptying = None if name == INDEX and not now else emptying
    switched = _switched_away(state, store)
    notes = went.keys() - switched - {INDEX}
    size = len(before.keys() - {INDEX}) or len(now.keys() - {INDEX}) + len(notes)
    vanished = not now and bool(went.keys() - switched)
    many = len(notes) >= MANY or (len(notes) >= FEW and len(notes) >= SHARE * size)
    if vanished or many or (emptying and INDEX not in switched):
        events = {row["event"] for row in went.values()} | ({_event_of(state, emptying)} if emptying else set())
        shortened = {later["event"] for earlier, later in pairwise(sizes) if later["lines"] < earlier["lines"]}
        index_only = {row["event"] for row in rows} - {row["event"] for row in rows if row["name"] != INDEX}
        _fold(state, events | {event for event in shortened & index_only if event > min(events)})


def _event_of(state: State, snapshot: Row) -> int:
    """An index that was emptied behind a symlink has no event yet, since no file of the store changed."""
    event: int = snapshot["event"] or state.insert(
        "events", store=snapshot["store"], kind="change", time=snapshot["time"]
    )
    state.update("snapshots", snapshot["id"], event=event)
    return event


def _fold(state: State, events: set[int]) -> None:
    """Hooks see a loss piece by piece. Make the pieces one event."""
    loss = max(events)
    for event in events - {loss}:
        state.rows("UPDATE snapshots SET event = ? WHERE event = ?", loss, event)
        state.rows("DELETE FROM events WHERE id = ?", event)
    state.rows("UPDATE events SET kind = 'loss', revision = revision + 1 WHERE id = ?", loss)
    write_diff(state, loss)


def judge_losses(state: State, only: str | None = None) -> None:
    """Judge every store that has changed since it was last judged, or `only` the one at that path."""
    stores = state.rows(
        "SELECT * FROM (SELECT id, path, judged, (SELECT max(id) FROM snapshots WHERE store = stores.id) AS latest"
        " FROM stores WHERE path = coalesce(?, path)) WHERE latest > judged",
        only,
    )
    arrivals = cache(lambda: _arrivals(state))
    for store in stores:
        _judge(state, store, arrivals)
    for store in stores:
        state.update("stores", store["id"], judged=store["latest"])
