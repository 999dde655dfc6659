"""Which versions history keeps, and `compact`, which lets go of the rest."""

import os
import time
from contextlib import suppress

from memwarden.base.config import Config
from memwarden.base.files import names_in, remove, remove_staged
from memwarden.base.jsonfile import Json
from memwarden.base.state import State
from memwarden.base.times import DAY
from memwarden.history.access import open_history
from memwarden.history.events import UNREVIEWED
from memwarden.history.versions import CHANGES
from memwarden.recall.prompts import RECALLED


def promised(state: State, horizon: float) -> set[bytes]:
    """The copies that must be there: the current, the recent, the last of each removed note, and all that wait."""
    rows = state.rows(
        f"SELECT old, new FROM {CHANGES} LEFT JOIN events ON events.id = event"
        f" WHERE snapshots.time > ? OR new IS NULL OR ({UNREVIEWED})"
        " UNION ALL SELECT old, new FROM steps"
        f" UNION ALL SELECT new, new FROM (SELECT new, max(snapshot) FROM {CHANGES} GROUP BY store, name)",
        horizon,
    )
    return {name for row in rows for name in row if name}


def _samples(state: State, horizon: float) -> set[bytes]:
    """Of older versions, each file's last of a week for a year, and of a month before that."""
    last = {}
    for store, name, moment, new in state.rows(
        f"SELECT store, name, time, new FROM {CHANGES} WHERE new IS NOT NULL ORDER BY snapshot"
    ):
        period = "%Y-%m-%V" if moment > horizon - 365 * DAY else "%Y-%m"
        last[store, name, time.strftime(period, time.gmtime(moment))] = new
    return set(last.values())


def compact(config: Config, dry_run: bool = False) -> Json:
    with open_history(config) as state:
        horizon = time.time() - config.keep_days * DAY
        kept = promised(state, horizon) | _samples(state, horizon)
        thinned = [row for row in state.rows("SELECT hash, length(data) FROM copies") if row["hash"] not in kept]
        before = state.size()
        if not dry_run:
            for row in thinned:
                state.rows("DELETE FROM copies WHERE hash = ?", row["hash"])
            # A quiet edit with neither side kept has nothing left to show or restore.
            state.rows(
                "DELETE FROM changes WHERE old NOT IN (SELECT hash FROM copies)"
                " AND new NOT IN (SELECT hash FROM copies) AND snapshot IN (SELECT snapshots.id FROM snapshots"
                " JOIN events ON events.id = event WHERE kind = 'change' AND events.time < ?)",
                horizon,
            )
            drop_empty_changes(state)
            state.keep("thinned", max(horizon, state.recall("thinned") or 0))
            state.vacuum()
            remove_staged(state.path("diffs"))
            _remove_unused(state.path(RECALLED), state.path("stamps"))
        return {
            "schema": 1,
            "dry_run": dry_run,
            "thinned_copies": len(thinned),
            "thinned_bytes": sum(row[1] for row in thinned),
            "bytes_before": before,
            "bytes_after": state.size(),
        }


def _remove_unused(*folders: str) -> None:
    """Hooks leave a small file for each conversation and each project."""
    for path in (f"{folder}/{name}" for folder in folders for name in names_in(folder)):
        with suppress(FileNotFoundError):
            if os.path.getmtime(path) < time.time() - 30 * DAY:
                remove(path)


def drop_empty_changes(state: State) -> None:
    state.rows(
        "DELETE FROM snapshots WHERE id NOT IN (SELECT snapshot FROM changes) AND id NOT IN (SELECT judged FROM stores)"
        " AND event IN (SELECT id FROM events WHERE kind = 'change')"
    )
    state.rows("DELETE FROM events WHERE kind = 'change' AND id NOT IN (SELECT event FROM snapshots WHERE event)")
