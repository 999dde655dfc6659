"""The one place that writes inside a store, and only what has passed the gate.

Before the first write, the plan and both sides of every step are committed to history. So after a crash at any point,
each file is wholly old or wholly new, and `recover` has all it needs to bring the rest into line.

Others may be writing too. An automatic plan waits while a tool call is under way that may write in its store, and what
is saved just as any plan replaces a file, or written into that afterwards, is kept by `replaced`.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from itertools import takewhile

from memwarden.base.errors import Error, Refused, Unusable, cause
from memwarden.base.files import decode, decode_saved, remove_staged
from memwarden.base.records import fields_of, from_fields
from memwarden.base.state import Damaged
from memwarden.client.limits import Limits
from memwarden.history.calls import noted_calls
from memwarden.history.gate import check_plan, loses_nothing
from memwarden.history.plans import Draft, Drop, File, Plan, Step, before_and_after, holds, read_target
from memwarden.history.records import SavedPlan, Size, Version
from memwarden.history.replaced import clear_hidden_files, swap, was_swapped_out
from memwarden.history.repository import History
from memwarden.history.snapshots import is_unmounted, record_steps, take_snapshot
from memwarden.memory.differences import lines_of, vanished_lines
from memwarden.memory.lines import appended
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import measure
from memwarden.memory.notes import read_notes
from memwarden.memory.pointers import entries_by_note
from memwarden.memory.stores import Store

AUTOMATIC = ("hook",)  # the origins of the plans that no person has just asked for


class Postponed(Refused):
    """An automatic plan must wait for a tool call to end."""


class Unwritable(Unusable):
    """The store cannot be written. The state is sound."""

    def __init__(self, store: Store, step: Step, error: OSError) -> None:
        super().__init__(f"cannot write in {store.path}: {cause(error)}", "the plan was undone; mend that and retry")
        self.step, self.error = step, error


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
        keeps_dates=plan.keeps_dates,
        decisions=plan.decisions,
        rearranges=list(plan.rearranges),
        revives=list(plan.revives),
        named=list(plan.named),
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
    drops = [from_fields(Drop, drop | {"text": lines[drop["file"]][drop["line"] - 1].rstrip()}) for drop in saved.drops]
    return from_fields(Plan, saved._asdict() | {"steps": steps, "drops": drops})


def _date_for(history: History, plan: Plan, step: Step) -> float | None:
    """The client tells the model how old a note is, so a version that comes back has the date that it had."""
    known = step.new and step.new.data and history.copies.date(plan.store, step.new.version)
    return known or (history.copies.date(plan.store, step.old.version) if step.old and plan.keeps_dates else None)


def _swap(history: History, plan: Plan, step: Step) -> bool:
    """Replace one file if it is as expected, and say whether it was."""
    return swap(history.directory, plan.store, step, _date_for(history, plan, step))


def _safe_to_undo(plan: Plan, written: list[Step]) -> list[Step]:
    """The reverse of the `written` steps, but for those whose file has become the last to hold an older line."""
    older = lines_of(*(decode_saved(old.data) for _, old, _ in plan.steps if old))
    undoing = [Step(name, new, old) for name, old, new in reversed(written) if holds(plan.store, name, new)]
    notes = read_notes(plan.store.path) if undoing else {}
    while True:
        vanishing = vanished_lines(*before_and_after(notes, undoing))
        if not (last_holders := {line.file for line in vanishing if lines_of(line.text) & older}):
            return undoing
        undoing = [step for step in undoing if step.name not in last_holders]


def _undo(history: History, plan: Plan, written: list[Step]) -> list[Step]:
    """Returns the steps that still stand."""
    undone = {step.name for step in _safe_to_undo(plan, written) if _swap(history, plan, step)}
    return [step for step in written if step.name not in undone]


def _entries_for(plan: Plan, standing: list[Step]) -> Plan:
    """Link the new notes that an undoing had to leave, by the entries that the plan meant them to have."""
    draft, meant = Draft(plan.store), next((new for name, _, new in plan.steps if name == INDEX), None)
    entries, added = entries_by_note(decode(meant.data) if meant else ""), [s.name for s in standing if not s.old]
    if unlinked := [name for name in draft.graph().unreachable() if name in added and name in entries]:
        draft.write(INDEX, appended(draft.text(INDEX), [line for name in unlinked for line in entries[name]]))
    return draft.plan(f"link to what is left of an undone {plan.title}")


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
        history.events.finish_plan(event, saved)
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
    if not in_sight and plan.steps:  # its folder is really gone, which history must know before the plan makes it anew
        os.makedirs(known.store.anchor, 0o700, exist_ok=True)
        take_snapshot(history, store, limits)


def _write(history: History, plan: Plan, written: list[Step]) -> Error | None:
    """Write the steps in turn, adding each to `written`, until one fails."""
    for step in plan.steps:
        try:
            if not _swap(history, plan, step):
                return Refused(f"{step.name} changed while the plan was applied", hint="it was undone; make it again")
        except OSError as error:
            if holds(plan.store, step.name, step.new):  # it was only the sync after the write that failed
                written.append(step)
            return Unwritable(plan.store, step, error)
        written.append(step)
    return None


def _undo_and_close(history: History, limits: Limits, saved: SavedPlan, plan: Plan, written: list[Step]) -> None:
    _close(history, limits, saved, standing := _undo(history, plan, written), done=False)
    with suppress(Refused, Unwritable):  # `lint` then reports the notes
        if standing and (linking := _entries_for(plan, standing)).steps:
            apply_plan(history, limits, linking, saved.origin or "cli")


def wait_for_calls(history: History, store: Store) -> None:
    if any(call.may_write_in(store.path) for call in noted_calls(history.directory)):
        raise Postponed(
            f"a tool call may be writing in {store.label}", hint="it is tried again when the call has ended"
        )


def apply_plan(history: History, limits: Limits, plan: Plan, origin: str, replacing: SavedPlan | None = None) -> int:
    """Apply a plan whole or not at all, and return its event. `replacing` is the proposal that it came from."""
    if origin in AUTOMATIC:
        wait_for_calls(history, plan.store)
    _prepare(history, limits, plan)
    check_plan(history, plan)
    event = history.events.add_plan(plan.store, time.time(), plan.title, origin)
    saved = save_plan(history, plan, origin, event=event)
    if replacing:
        history.plans.delete(replacing)
    history.commit()
    written: list[Step] = []
    if failure := _write(history, plan, written):
        _undo_and_close(history, limits, saved, plan, written)
        raise failure
    _close(history, limits, saved, written, done=True)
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
    store, plan = saved.store, load_plan(history, saved)
    edited = (
        step for step in plan.steps if not holds(store, step.name, step.old) and not holds(store, step.name, step.new)
    )
    swapped = {step.name for step in edited if was_swapped_out(history.directory, store, step, saved.time)}
    for step in plan.steps:
        clear_hidden_files(history.directory, store, step)
    for folder in {os.path.dirname(f"{store.path}/{step.name}") for step in plan.steps}:
        remove_staged(folder)
    remaining = [step for step in plan.steps if holds(store, step.name, step.old)]
    waiting = {step.name for step in remaining}
    others = (step for step in plan.steps if step.name not in waiting)
    written = [
        step
        for step in others
        if step.name in swapped or holds(store, step.name, step.new) or _was_written(store, step)
    ]
    if len(written) + len(remaining) == len(plan.steps) and loses_nothing(plan._replace(steps=remaining)):
        written += takewhile(lambda step: _swap(history, plan, step), remaining)
    if is_finished := len(written) == len(plan.steps):
        _close(history, limits, saved, plan.steps, done=True)
    else:
        _undo_and_close(history, limits, saved, plan, written)
    return is_finished


def recover(history: History, limits: Limits, store: Store | None = None) -> list[str]:
    """Finish each interrupted plan, or undo it if someone has since made that unsafe."""
    said = []
    for saved in history.plans.running(store):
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
