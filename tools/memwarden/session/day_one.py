"""The plugin's first sessions: say what is now guarded, and offer `backfill` if the transcripts show earlier losses."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from functools import partial

from memwarden.base.config import load_config
from memwarden.base.times import DAY
from memwarden.base.words import count, some
from memwarden.history.repository import History
from memwarden.memory.listing import INDEX, is_markdown
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.session.messages import Message
from memwarden.session.payloads import LOOK_BACK
from memwarden.session.schedule import start_in_background


def _mark(step: str, history: History) -> None:
    history.meta.note_day_one(**{step: True})


def day_one(run: Run, store: Store) -> Iterator[Message]:
    done = run.history.meta.day_one()
    if "found" not in done and abs(time.time() - done.get("looked", 0)) > DAY:  # a look that was killed is made again
        run.history.meta.note_day_one(looked=time.time())
        given = json.dumps({"hook_event_name": LOOK_BACK, "cwd": "/"}).encode()
        start_in_background(["hook", "--state-dir", run.config.state_dir], given)
    if not done.get("welcomed"):
        notes = count(sum(map(is_markdown, run.history.snapshots.present(store).keys() - {INDEX})), "note")
        guarding = f"now guarding Claude's memory, {notes} in this project"
        text = f"{guarding}; a loss or a changed rule will show here (memwarden status)"
        yield Message(text, partial(_mark, "welcomed"))
    if done.get("found") and not done.get("offered"):
        text = f"the transcripts show earlier losses, of {done['found']}; to see them: memwarden backfill"
        yield Message(text, partial(_mark, "offered"))


def look_back(state_dir: str) -> None:
    """A preview of `backfill`, on a copy of the state so that no hook waits for it. Only counts are kept."""
    from memwarden.backfill.backfill import backfill
    from memwarden.base.state_copy import state_copy

    config = load_config(state_dir, lenient=True)
    with state_copy(config, inside=state_dir) as copy:
        stores = backfill(Run(copy, hurried=True), apply=False).stores
    amounts = {"note": sum(len(each.gone) + len(each.unreachable) for each in stores)}
    amounts["statement"] = sum(len(each.lost) for each in stores)
    with Run(config).locked() as history:
        history.meta.note_day_one(found=some([count(number, noun) for noun, number in amounts.items() if number]))
