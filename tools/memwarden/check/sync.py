"""What sync has held back, left out or failed at for more than a day."""

from __future__ import annotations

import time
from collections.abc import Iterator

from memwarden.base import findings
from memwarden.base.findings import Finding
from memwarden.base.sync_state import SyncState
from memwarden.base.times import DAY, ago
from memwarden.history.repository import History


def as_of_now(history: History, state: SyncState) -> SyncState:
    """A loss may have been reviewed since the last exchange, or a proposal decided."""
    unreviewed, has_proposals = history.pending.unreviewed(), bool(history.pending.proposals(None))
    undecided = (each for each in state.hindrances if each.topic != "proposal" or has_proposals)
    standing = (each for each in undecided if each.event is None or each.event in unreviewed)
    return state._replace(hindrances=tuple(standing))


def sync_findings(history: History, state: SyncState) -> Iterator[Finding]:
    if not state.place:
        return
    if state.failing_since and time.time() - state.failing_since > DAY:
        yield findings.SYNC_FAILING.found(f"sync began to fail {ago(state.failing_since)}: {state.failure}")
    for each in as_of_now(history, state).hindrances:
        if time.time() - each.since > DAY:
            is_held = each.kind in ("held", "refused")
            rule, verb = (findings.SYNC_HELD, "held back") if is_held else (findings.SYNC_LEFT_OUT, "left out")
            message = f"sync has {verb} this for over a day: {each.text.removesuffix('.')}"
            yield rule.found(message, target=each.topic, remedy=each.remedy)._replace(store=each.store)


def next_due(state: SyncState) -> float | None:
    """Return when the next of these findings will be made, unless an exchange comes first."""
    starts = filter(None, [state.failing_since, *(each.since for each in state.hindrances)])
    return min((start + DAY for start in starts if start + DAY > time.time()), default=None)
