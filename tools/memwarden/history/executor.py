"""The one place that writes inside a store.

Before the first write, the plan and both sides of every step are committed to history. So after a crash at any point,
each file is wholly old or wholly new, and `recover` has all it needs to bring the rest into line.
"""

from __future__ import annotations

import os
import stat
import time
from contextlib import suppress

from memwarden.base.errors import Error, Refused, Unusable, cause
from memwarden.base.files import decode_saved, remove_staged, sync_directory, write_atomic
from memwarden.base.records import fields_of, from_fields
from memwarden.base.state import Damaged
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.history.plans import Drop, File, Plan, Step, before_and_after, read_target
from memwarden.history.records import SavedPlan, Size, Version
from memwarden.history.repository import History
from memwarden.history.snapshots import is_unmounted, record_steps, take_snapshot
from memwarden.memory.differences import cut_off_notes, lines_of, vanished_lines, words_in
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import measure
from memwarden.memory.notes import read_notes
from memwarden.memory.stores import Store

# A plan drops no text that it does not name. This is checked against the files, whatever the planner believed.


_HINT = "nothing was written; make the plan again, and if it is refused again please report it"


def naming_all(plan: Plan) -> Plan:
    """For a proposal of an earlier release, which named nothing: its preview then shows all that it drops."""
    before, after = before_and_after(read_notes(plan.store.path), plan.steps)
    drops = [Drop(*line, reworded=False) for line in vanished_lines(before, after)]
    return plan._replace(drops=drops, unlinks=cut_off_notes(before, after))


def check_plan(plan: Plan) -> None:
    """Refuse a plan that would leave a line in no file, or a note out of reach, and does not say so."""
    if not plan.steps:
        return
    before, after = before_and_after(read_notes(plan.store.path), plan.steps)
    named = {(drop.file, drop.line): drop for drop in plan.drops}
    rewords = any(drop.reworded for drop in plan.drops)
    written = words_in(lines_of(*(after[name].text for name, _, new in plan.steps if new and rewords)))
    unnamed = []
    for file, number, text in vanished_lines(before, after):
        drop = named.get((file, number))
        if not drop or (drop.reworded and not words_in([text]) <= written):
            unnamed.append(f"{file}:{number}")
    if unnamed:
        raise Refused(f"this {plan.title} would leave {count(len(unnamed), 'line')} in no file: {some(unnamed)}", _HINT)
    if cut_off := [name for name in cut_off_notes(before, after) if name not in plan.unlinks]:
        raise Refused(f"after this {plan.title} nothing would lead to {some(cut_off)}", _HINT)


# Applying a plan, and recovering one that was interrupted.


def save_plan(
    history: History, plan: Plan, origin: str, reason: str | None = None, event: int | None = None
) -> SavedPlan:
    for step in plan.steps:
        for file in filter(None, (step.old, step.new)):
            history.copies.keep(file.data)
    saved = SavedPlan(
        id=0,
        store=plan.store,
        time=time.time(),
        title=plan.title,
        reason=reason,
        origin=origin,
        merged=plan.merged,
        undoes=plan.undoes,
        rejected=False,
        event=event,
        steps=[step.change for step in plan.steps],
        remarks=plan.remarks,
        conflicts=plan.conflicts,
        exchanged=plan.exchanged,
        drops=[fields_of(drop, without=("text",)) for drop in plan.drops],
        unlinks=list(plan.unlinks),
        asked=plan.asked,
    )
    return history.plans.add(saved)


def load_plan(history: History, saved: SavedPlan) -> Plan:
    def file(version: Version | None) -> File | None:
        if version is None:
            return None
        if (data := history.copies.read(version)) is None:
            raise Damaged(f"a copy that plan {saved.id} needs is missing", hint="run `memwarden admin rebuild`")
        return File(data, version.mode)

    steps = [Step(name, file(old), file(new)) for name, old, new in saved.steps]
    lines = {name: decode_saved(old.data).split("\n") for name, old, _ in steps if old and saved.drops}
    drops = [
        from_fields(Drop, drop | {"text": lines[drop["file"]][drop["line"] - 1].rstrip()}) for drop in saved.drops or ()
    ]
    plan = from_fields(Plan, saved._asdict() | {"steps": steps, "drops": drops})
    return naming_all(plan) if saved.drops is None and not saved.event else plan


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


def _undo(store: Store, steps: list[Step]) -> list[Step]:
    """Returns the steps that could not be undone, because their file no longer holds what they wrote."""
    return [step for step in reversed(steps) if not _swap(store, step.name, step.new, step.old)]


def _size_after(history: History, store: Store, steps: list[Step], limits: Limits) -> Size:
    for step in steps:
        if step.name == INDEX:
            measured = measure(step.new.data if step.new else b"", store.kind, limits)
            return Size(measured.lines, measured.units)
    latest = history.snapshots.latest(store)
    return latest.size if latest else Size(0, 0)


def _close(history: History, limits: Limits, saved: SavedPlan, standing: list[Step], done: bool) -> None:
    """Record the steps that stand, then whatever else has happened in the store, and end the plan."""
    store, event = saved.store, saved.event or 0
    record_steps(
        history, store, event, [step.change for step in standing], _size_after(history, store, standing, limits)
    )
    take_snapshot(history, store, limits)  # while the plan is open, the undoing of a step goes to its event too
    history.plans.delete(saved)
    if done:
        history.events.finish_plan(event, saved.merged, saved.undoes)
        if saved.merged:
            history.pins.carry(saved.merged, store)
        if saved.exchanged is not None:
            history.meta.put_for_store(store, "exchanged", saved.exchanged)
    elif not history.events.drop_if_empty(event):
        history.events.interrupt(event)
    history.commit()


def _prepare(history: History, limits: Limits, plan: Plan) -> None:
    """Have history hold the store as it is, or refuse."""
    store = plan.store
    try:
        in_sight = take_snapshot(history, store, limits) is not None
    except OSError as error:
        raise Refused(f"{store.label} cannot be snapshotted: {cause(error)}", hint="run `memwarden check`") from error
    known = history.stores.get(store)
    if not in_sight and is_unmounted(known):
        raise Refused(f"{store.label} is on a disk that is not mounted", hint=f"mount {known.mount}")
    if history.plans.running(store):
        raise Refused(f"an earlier plan for {store.label} is still interrupted", hint="see `memwarden admin recover`")
    if (
        not in_sight and plan.steps
    ):  # its folder is really gone, so history must know that before the plan makes it anew
        os.makedirs(known.store.anchor, 0o700, exist_ok=True)
        take_snapshot(history, store, limits)
    if stale := stale_files(plan):
        raise Refused(f"{some(stale)} changed after the plan was made", hint="nothing was written; make the plan again")
    check_plan(plan)


def _write(plan: Plan, written: list[Step]) -> Error | None:
    """Write the steps in turn, adding each to `written`, until one fails."""
    for step in plan.steps:
        try:
            if not _swap(plan.store, *step):
                return Refused(f"{step.name} changed while the plan was applied", hint="it was undone; make it again")
        except OSError as error:
            if _holds(plan.store, step.name, step.new):  # it was only the sync after the write that failed
                written.append(step)
            message = f"cannot write in {plan.store.path}: {cause(error)}"
            return Unusable(message, hint="the plan was undone; mend that and retry")
        written.append(step)
    return None


def apply_plan(history: History, limits: Limits, plan: Plan, origin: str, replacing: SavedPlan | None = None) -> int:
    """Apply a plan whole or not at all, and return its event. `replacing` is the proposal that it came from."""
    _prepare(history, limits, plan)
    event = history.events.add_plan(plan.store, time.time(), plan.title, origin)
    saved = save_plan(history, plan, origin, event=event)
    if replacing:
        history.plans.delete(replacing)
    history.commit()
    written: list[Step] = []
    failure = _write(plan, written)
    _close(history, limits, saved, _undo(plan.store, written) if failure else written, done=not failure)
    if failure:
        raise failure
    return event


def date_files(store: Store, times: dict[str, float]) -> None:
    """Give files that a plan has brought from elsewhere their own age, by which fit and recall go."""
    for name, moment in times.items():
        os.utime(f"{store.path}/{name}", (moment, moment), follow_symlinks=False)


def _was_written(store: Store, step: Step) -> bool:
    """For a file that was edited after a crash: whether the editor started from the plan's version."""
    with suppress(Refused):
        now, old, new = (
            set(file.data.split(b"\n")) if file else set()
            for file in (read_target(store, step.name), step.old, step.new)
        )
        return len(now ^ new) < len(now ^ old)
    return False


def _finish_or_undo(history: History, limits: Limits, saved: SavedPlan) -> bool:
    store, steps = saved.store, load_plan(history, saved).steps
    for folder in {os.path.dirname(f"{store.path}/{step.name}") for step in steps}:
        remove_staged(folder)
    edited = [step for step in steps if not any(_holds(store, step.name, file) for file in (step.old, step.new))]
    written_then_edited = [step for step in edited if _was_written(store, step)]
    finish = written_then_edited == edited
    if finish:
        for step in steps:
            _swap(store, *step)
    else:
        _undo(store, steps)
    _close(history, limits, saved, steps if finish else written_then_edited, done=finish)
    return finish


def recover(history: History, limits: Limits) -> list[str]:
    """Finish each interrupted plan, or undo it if someone has since edited a file that it had yet to write."""
    said = []
    for saved in history.plans.running():
        what = f"an interrupted plan for {saved.store.label}"
        if not os.path.isdir(saved.store.path) and is_unmounted(history.stores.get(saved.store)):
            said.append(f"Cannot finish {what}: its disk is not mounted.")
            continue
        try:
            verb = "Finished" if _finish_or_undo(history, limits, saved) else "Undid"
            said.append(f"{verb} {what}: {saved.title}.")
        except OSError as error:  # plans for other stores can still go ahead
            said.append(f"Cannot finish {what}: {cause(error)}.")
    return said
