"""Decide whether the quiet changes since the last check add up to a loss."""

from __future__ import annotations

from collections import Counter

from memwarden.base import git
from memwarden.base.state import Row, State
from memwarden.history.events import write_diff
from memwarden.history.versions import CHANGES, versions_at
from memwarden.memory.listing import INDEX

MANY = 5
FEW, SHARE = 2, 0.25
_SINCE_JUDGED = f"{CHANGES} JOIN stores ON stores.id = snapshots.store AND snapshot > judged"


def _switched_away(state: State, store: Row) -> set[str]:
    """The files that a branch switch took out of a committed store, or swapped for another branch's index."""
    if not (top := git.top_level(store["path"])):
        return set()
    since = state.value("SELECT time FROM snapshots WHERE id = ?", store["judged"]) or 0
    left = git.commits_left(top, since)
    here = git.tree(top, "HEAD", store["path"]) if left else {}
    trees = (git.tree(top, commit, store["path"]) for commit in left)
    return {name for tree in trees for name in tree if name not in here or (name == INDEX and tree[name] != here[name])}


def _judge(state: State, store: Row, arrivals: Counter[bytes]) -> None:
    since = (store["id"], store["judged"])
    rows = state.rows(
        f"SELECT changes.*, event FROM {CHANGES} JOIN events ON events.id = event"
        " WHERE snapshots.store = ? AND snapshot > ? AND kind = 'change' ORDER BY snapshot",
        *since,
    )
    sizes = state.rows("SELECT * FROM snapshots WHERE store = ? AND id >= ? AND lines IS NOT NULL ORDER BY id", *since)
    emptied_by = sizes[-1] if sizes and not sizes[-1]["lines"] else None
    while emptied_by and len(sizes) > 1 and not sizes[-2]["lines"]:
        emptied_by = (sizes := sizes[:-1])[-1]
    index_events = {row["event"] for row in rows if row["name"] == INDEX}
    emptied = (
        len(sizes) > 1
        and emptied_by is not None
        and (emptied_by["event"] is None or emptied_by["event"] in index_events)
    )
    if not emptied and all(row["new"] for row in rows):
        return
    now = versions_at(state, store["id"])
    went = {row["name"]: row for row in rows if not row["new"] and row["name"] not in now}
    for name, row in list(went.items()):
        if arrivals[row["old"]] > 0:  # it was renamed, or moved to another store
            arrivals[row["old"]] -= 1
            del went[name]
            emptied &= name != INDEX or bool(now)
    switched = _switched_away(state, store)
    notes = went.keys() - switched - {INDEX}
    size = max(len(notes), len(versions_at(state, *since).keys() - {INDEX}) or len(now.keys() - {INDEX}) + len(notes))
    vanished = not now and bool(went.keys() - switched)
    many = len(notes) >= MANY or (len(notes) >= FEW and len(notes) >= SHARE * size)
    if vanished or many or (emptied and INDEX not in switched):
        _make_loss(state, store, rows, {row["event"] for row in went.values()}, emptied_by if emptied else None)


def _make_loss(state: State, store: Row, rows: list[Row], events: set[int], emptied_by: Row | None) -> None:
    """Hooks see a loss piece by piece. Fold the pieces, and the index edits among them, into one event."""
    if emptied_by and emptied_by["event"] is None:  # behind a symlink, so no file of the store changed
        event = state.insert("events", store=store["id"], kind="change", time=emptied_by["time"])
        state.update("snapshots", emptied_by["id"], event=event)
        events.add(event)
    elif emptied_by:
        events.add(emptied_by["event"])
    other_work = {row["event"] for row in rows if row["name"] != INDEX}
    events |= {row["event"] for row in rows if row["event"] > min(events)} - other_work
    loss = max(events)
    for event in events - {loss}:
        state.rows("UPDATE snapshots SET event = ? WHERE event = ?", loss, event)
        state.rows("DELETE FROM events WHERE id = ?", event)
    state.rows("UPDATE events SET kind = 'loss', by_hand = 0, by_timer = 0, reviewed = 0 WHERE id = ?", loss)
    write_diff(state, loss)


def judge_losses(state: State, only: str | None = None) -> None:
    """Judge every store that has changed since it was last judged, or `only` the one at that path."""
    stores = state.rows(
        "SELECT * FROM (SELECT id, path, judged, (SELECT max(id) FROM snapshots WHERE store = stores.id) AS latest"
        " FROM stores WHERE path = coalesce(?, path)) WHERE latest > judged",
        only,
    )
    if stores:
        arrivals = Counter(row[0] for row in state.rows(f"SELECT new FROM {_SINCE_JUDGED} WHERE old IS NULL AND event"))
    for store in stores:
        _judge(state, store, arrivals)
        state.update("stores", store["id"], judged=store["latest"])
