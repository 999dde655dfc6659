"""The one place that writes inside a store.

Before the first write, the plan and both sides of every step are committed to history. So after a crash at any point,
each file is wholly old or wholly new, and `recover` has all it needs to bring the rest into line.
"""

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from memwarden.base.config import Config
from memwarden.base.errors import Error, Refused, Unusable, cause
from memwarden.base.files import remove_staged, sync_directory, write_atomic
from memwarden.base.jsonfile import Json
from memwarden.base.state import Damaged, Row, State
from memwarden.base.words import some
from memwarden.history.access import open_history, snapshot, usual_limits
from memwarden.history.copies import keep_copy, read_copy
from memwarden.history.plans import File, Plan, Step, preview, read_target, safe_order
from memwarden.history.versions import Version, change_in, columns_of, is_unmounted, store_in, store_row
from memwarden.memory.stores import Store

Mode = Literal["preview", "apply", "propose", "add"]  # add: apply if the plan only adds, else preview


def save_plan(state: State, plan: Plan, **columns: object) -> int:
    saved = state.insert(
        "plans",
        store=store_row(state, plan.store)["id"],
        time=time.time(),
        title=plan.title,
        merged=plan.merged,
        undoes=plan.undoes,
        **columns,
    )
    for step in plan.steps:
        for file in filter(None, (step.old, step.new)):
            keep_copy(state, file.data)
        state.insert("steps", plan=saved, **columns_of(step.change))
    return saved


def load_plan(state: State, row: Row) -> Plan:
    def file(version: Version | None) -> File | None:
        if version is None:
            return None
        if (data := read_copy(state, version.hash)) is None:
            raise Damaged(f"a copy that plan {row['id']} needs is missing", hint="run `memwarden admin rebuild`")
        return File(data, version.mode)

    changes = map(change_in, state.rows("SELECT * FROM steps WHERE plan = ?", row["id"]))
    steps = sorted(
        (Step(name, file(old), file(new)) for name, old, new in changes), key=lambda s: safe_order(s.name, bool(s.new))
    )
    store = store_in(state.rows("SELECT * FROM stores WHERE id = ?", row["store"])[0])
    return Plan(store, row["title"], steps, [], [], row["merged"], row["undoes"])


def _holds(store: Store, name: str, file: File | None) -> bool:
    try:
        found = read_target(store, name)
    except Refused:
        return False
    return (found and found.data) == (file and file.data)


def stale_files(plan: Plan) -> list[str]:
    """The files that are no longer what the plan expects."""
    return [step.name for step in plan.steps if not _holds(plan.store, step.name, step.old)]


def _swap(store: Store, name: str, old: File | None, new: File | None) -> bool:
    """Replace one file if it holds `old`. The client takes no lock, so the comparison is the last thing before it."""
    if not _holds(store, name, old):
        return False
    path = f"{store.path}/{name}"
    folder = os.path.dirname(path)
    if new:
        os.makedirs(folder, 0o700, exist_ok=True)
        return write_atomic(path, new.data, stat.S_IMODE(new.mode), only_if=lambda: _holds(store, name, old))
    os.unlink(path)
    sync_directory(folder)
    with suppress(OSError):
        while folder != store.path:
            os.rmdir(folder)
            folder = os.path.dirname(folder)
    return True


def _undo(plan: Plan) -> None:
    for name, old, new in reversed(plan.steps):
        _swap(plan.store, name, new, old)


def _close(state: State, config: Config, plan: Plan, saved: int, event: int, done: bool) -> None:
    snapshot(state, plan.store, usual_limits(state, config))  # while the plan is open, its changes go to its event
    state.rows("DELETE FROM plans WHERE id = ?", saved)
    if done:
        state.update("events", event, merged=plan.merged, undoes=plan.undoes)
    elif state.row("SELECT 1 FROM snapshots WHERE event = ?", event):
        state.update("events", event, interrupted=True)
    else:
        state.rows("DELETE FROM events WHERE id = ?", event)
    state.commit()


def apply_plan(state: State, config: Config, plan: Plan, replacing: int | None = None) -> int:
    """Apply a plan whole or not at all, and return its event. `replacing` is the proposal that it came from."""
    try:
        seen = snapshot(state, plan.store, usual_limits(state, config))
    except OSError as error:
        raise Refused(
            f"{plan.store.label} cannot be snapshotted: {cause(error)}", hint="run `memwarden check`"
        ) from error
    row = store_row(state, plan.store)
    if not seen and is_unmounted(row):
        raise Refused(f"{plan.store.label} is on a disk that is not mounted", hint=f"mount {row['mount']}")
    if state.row("SELECT 1 FROM plans WHERE store = ? AND event IS NOT NULL", row["id"]):
        raise Refused(
            f"an earlier plan for {plan.store.label} is still interrupted", hint="see `memwarden admin recover`"
        )
    if not seen and plan.steps:  # its folder is really gone, so history must know that before the plan makes it anew
        os.makedirs(row["anchor"], 0o700, exist_ok=True)
        snapshot(state, plan.store, usual_limits(state, config))
    state.commit()
    if stale := stale_files(plan):
        raise Refused(f"{some(stale)} changed after the plan was made", hint="nothing was written; make the plan again")
    event = state.insert("events", store=row["id"], kind="plan", time=time.time(), title=plan.title)
    saved = save_plan(state, plan, event=event)
    state.rows("DELETE FROM plans WHERE id = ?", replacing)
    state.commit()
    failure: Error | None = None
    try:
        edited = next((step.name for step in plan.steps if not _swap(plan.store, *step)), None)
        if edited:
            failure = Refused(f"{edited} changed while the plan was applied", hint="it was undone; make it again")
    except OSError as error:
        failure = Unusable(
            f"cannot write in {plan.store.path}: {cause(error)}", hint="the plan was undone; mend that and retry"
        )
    if failure:
        _undo(plan)
    _close(state, config, plan, saved, event, not failure)
    if failure:
        raise failure
    return event


def _was_written(store: Store, step: Step) -> bool:
    """For a file that was edited after a crash: whether the editor started from the plan's version."""
    with suppress(Refused):
        now, old, new = (
            set(file.data.split(b"\n")) if file else set()
            for file in (read_target(store, step.name), step.old, step.new)
        )
        return len(now ^ new) < len(now ^ old)
    return False


def _finish_or_undo(state: State, config: Config, plan: Plan, row: Row) -> bool:
    for folder in {os.path.dirname(f"{plan.store.path}/{step.name}") for step in plan.steps}:
        remove_staged(folder)
    edited = [s for s in plan.steps if not _holds(plan.store, s.name, s.old) and not _holds(plan.store, s.name, s.new)]
    if finish := all(_was_written(plan.store, step) for step in edited):
        for step in plan.steps:
            _swap(plan.store, *step)
    else:
        _undo(plan)
    _close(state, config, plan, row["id"], row["event"], finish)
    return finish


def recover(state: State, config: Config) -> list[str]:
    """Finish each interrupted plan, or undo it if someone has since edited a file that it had yet to write."""
    said = []
    for row in state.rows("SELECT * FROM plans WHERE event IS NOT NULL"):
        plan = load_plan(state, row)
        what = f"an interrupted plan for {plan.store.label}"
        try:
            if not os.path.isdir(plan.store.path) and is_unmounted(store_row(state, plan.store)):
                said.append(f"Cannot finish {what}: its disk is not mounted.")
            else:
                said.append(
                    f"{'Finished' if _finish_or_undo(state, config, plan, row) else 'Undid'} {what}: {plan.title}."
                )
        except OSError as error:  # plans for other stores can still go ahead
            said.append(f"Cannot finish {what}: {cause(error)}.")
    return said


def queue(state: State, plan: Plan, reason: str | None, origin: str) -> int:
    """Keep a plan as a proposal, unless the very same one is there already."""
    wanted, store = {step.change for step in plan.steps}, store_row(state, plan.store)["id"]
    for row in state.rows(
        "SELECT id, rejected FROM plans WHERE store = ? AND event IS NULL AND merged IS ?", store, plan.merged
    ):
        if wanted == set(map(change_in, state.rows("SELECT * FROM steps WHERE plan = ?", row["id"]))):
            if origin != "timer":  # only the timer takes no for an answer
                state.update("plans", row["id"], rejected=False)
            return int(row["id"])
    return save_plan(state, plan, reason=reason or plan.title, origin=origin)


def perform(
    config: Config, build: Callable[[State], Plan], mode: Mode, reason: str | None = None, origin: str = "cli"
) -> Json:
    """Make a plan while the state is held, then preview, apply or propose it."""
    with open_history(config) as state:
        recovered = recover(state, config) if mode in ("apply", "add") else []
        plan = build(state)
        mode = "apply" if mode == "add" and plan.only_adds else mode
        useful = bool(plan.steps or plan.merged)
        event = apply_plan(state, config, plan) if useful and mode == "apply" else None
        proposal = queue(state, plan, reason, origin) if useful and mode == "propose" else None
    shown = preview(plan._replace(remarks=recovered + plan.remarks))
    return {"schema": 1, **shown, "applied": event is not None, "event": event, "proposal": proposal}
