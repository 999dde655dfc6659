"""Looking through history: the log, its table of contents, and one event in full."""

import re
import time
from collections import Counter
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.errors import Usage
from memwarden.base.jsonfile import Json
from memwarden.base.state import Row, State
from memwarden.history.access import open_history
from memwarden.history.copies import read_copy
from memwarden.history.events import EVENTS, changes_of, describe, event_row
from memwarden.history.patches import patch, stamps_only
from memwarden.history.versions import CHANGES, find_store


class Filter(NamedTuple):
    store: str | None = None
    file: str | None = None
    kind: str | None = None
    since: float | None = None
    until: float | None = None


def _matching(state: State, config: Config, chosen: Filter) -> list[Row]:
    store = find_store(state, config, chosen.store).path if chosen.store else None
    touched = f"events.id IN (SELECT event FROM {CHANGES} WHERE name IN (?2, ?2 || '.md') OR path || '/' || name = ?2)"
    return state.rows(
        f"{EVENTS} WHERE path = coalesce(?1, path) AND (?2 IS NULL OR {touched})"
        " AND events.kind = coalesce(?3, events.kind)"
        " AND time BETWEEN coalesce(?4, time) AND coalesce(?5, time) ORDER BY events.id DESC",
        store,
        *chosen[1:],
    )


def _page(state: State, rows: list[Row], limit: int, page: int) -> Json:
    shown = [describe(state, row) for row in rows[(page - 1) * limit : page * limit]]
    return {"schema": 1, "events": shown, "total": len(rows), "page": page, "pages": -(-len(rows) // limit)}


def log(config: Config, chosen: Filter, limit: int = 20, page: int = 1) -> Json:
    """Events, the last recorded first."""
    with open_history(config) as state:
        return _page(state, _matching(state, config, chosen), limit, page)


def contents(config: Config, chosen: Filter, node: str, limit: int = 20, page: int = 1) -> Json:
    """What is under a node: years under none, then months, weeks, days, and under a day its events."""
    node = node.upper()
    shapes = {
        "": "",
        r"\d{4}": "%Y",
        r"\d{4}-\d\d": "%Y-%m",
        r"\d{4}-\d\d-W\d\d": "%Y-%m-W%V",
        r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
    }
    levels = list(shapes.values())
    level = next((at for at, shape in enumerate(shapes) if re.fullmatch(shape, node)), None)
    if level is None:
        raise Usage(f"{node} is not a node", hint="nodes look like 2026, 2026-03, 2026-03-W10 and 2026-03-04")

    def name(row: Row, depth: int) -> str:
        return time.strftime(levels[depth], time.localtime(row["time"]))

    with open_history(config) as state:
        rows = [row for row in _matching(state, config, chosen) if name(row, level) == node]
        if level == len(levels) - 1:
            return _page(state, rows, limit, page) | {"node": node, "children": []}
    children: dict[str, Counter[str]] = {}
    for row in sorted(rows, key=lambda row: -row["time"]):
        children.setdefault(name(row, level + 1), Counter())[row["kind"]] += 1
    listed = [{"node": child, "events": kinds.total(), "kinds": dict(kinds)} for child, kinds in children.items()]
    return {"schema": 1, "node": node, "children": listed, "events": [], "total": len(rows)}


def show(config: Config, event: int, with_patch: bool = False) -> Json:
    with open_history(config) as state:
        row, files = event_row(state, event), []
        for name, old, new in changes_of(state, event):
            before, after = (read_copy(state, version and version.hash) for version in (old, new))
            kept = (before is None, after is None) == (old is None, new is None)
            files.append(
                {
                    "name": name,
                    "change": "changed" if old and new else "added" if new else "removed",
                    "stamps_only": before is not None and after is not None and stamps_only(before, after),
                    "link": any(version and version.is_link for version in (old, new)),
                    "kept": kept,
                }
                | ({"patch": patch(name, before, after) if kept else None} if with_patch else {})
            )
        sides = {}
        for side, comparison in (("previous", "< ? ORDER BY events.id DESC"), ("next", "> ? ORDER BY events.id")):
            beside = state.row(f"{EVENTS} WHERE store = ? AND events.id {comparison} LIMIT 1", row["store"], event)
            sides[side] = beside and describe(state, beside)
        return {"schema": 1, **describe(state, row), "files": files, **sides}
