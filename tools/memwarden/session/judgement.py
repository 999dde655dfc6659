"""A hook judges what has changed if that is quick. Otherwise a run in the background does, and a later hook tells."""

from __future__ import annotations

import json
from contextlib import suppress

from memwarden.base.config import load_config
from memwarden.base.state import JUDGING, PATIENCE, Busy, locked
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.session.payloads import JUDGE, Payload
from memwarden.session.schedule import start_in_background


def _unjudged(run: Run, store: Store) -> int | None:
    """Its last snapshot, unless a check or a hook has judged that."""
    latest, history = run.history.snapshots.latest(store), run.history
    judged = (history.snapshots.mark_of(store, "checked"), history.meta.of_store(store, "judged by hook"))
    return latest.id if latest and latest.id not in judged else None


def _judge(run: Run, store: Store, latest: int) -> None:
    from memwarden.check.check import judge_stores

    if not judge_stores(run, store, reported_to=None):
        run.history.meta.put_for_store(store, "judged by hook", latest)


def judge_or_hand_over(run: Run, store: Store, payload: Payload) -> None:
    if not (latest := _unjudged(run, store)):
        return
    from memwarden.history.judgement import HOOK_BUDGET, can_judge_quickly

    if can_judge_quickly(run.history, store, HOOK_BUDGET):
        _judge(run, store, latest)
    else:
        given = json.dumps({"hook_event_name": JUDGE, "cwd": payload.directory}).encode()
        start_in_background(["hook", "--state-dir", run.config.state_dir], given)


def judge_in_background(payload: Payload, state_dir: str) -> None:
    with suppress(Busy), locked(state_dir, 1, part=JUDGING):
        run = Run(load_config(state_dir, lenient=True), hurried=True)
        run.patience = PATIENCE
        (store,) = run.session_stores(payload.directory, payload.directory, "")
        with run.locked():
            if latest := _unjudged(run, store):
                _judge(run, store, latest)
