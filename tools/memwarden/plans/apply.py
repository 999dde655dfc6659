"""What is done with a plan once it is made: it is previewed, applied or proposed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

from memwarden.base.errors import Error, as_error
from memwarden.base.files import decode_saved
from memwarden.base.records import Json, to_json
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.history.closing import record_decisions
from memwarden.history.executor import apply_plan, check_plan, recover, save_plan
from memwarden.history.forgotten import forgotten_in, forgotten_repeats
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.records import SavedPlan
from memwarden.history.rules.repeats import Forgotten
from memwarden.index.removal import take_out
from memwarden.memory.differences import lines_of
from memwarden.memory.entries import blocks_of, heading_text
from memwarden.memory.listing import INDEX, OVERFLOW_TITLE, is_list
from memwarden.memory.measure import load_index
from memwarden.memory.notes import body_start
from memwarden.memory.overflow_lines import is_overflow_line
from memwarden.memory.stores import Store
from memwarden.purge.apply import finish_purge
from memwarden.run import Run

# What a plan does, section by section of the index and its lists, before anyone has to read a diff.


_VERBS = {"add": "Adds", "change": "Changes", "remove": "Removes"}


def _text(file: File | None) -> str:
    return decode_saved(file.data) if file else ""


def _lines_by_section(text: str) -> Iterator[tuple[str, str]]:
    blocks = blocks_of(text[body_start(text) :])
    for block in blocks:
        section = "" if block.section is None else heading_text(blocks[block.section].text)
        for line in sorted(lines_of(block.text)) if block.kind != "heading" else ():
            if re.search(r"\w", line):
                yield OVERFLOW_TITLE if is_overflow_line(line) else section, line


def _list_rows(plan: Plan, name: str, old: str, new: str) -> Iterator[str]:
    """A line that moves is told of where it leaves."""
    arrives_in = {line: step.name for step in plan.steps for line in lines_of(_text(step.new))}
    departs = lines_of(*(_text(step.old) for step in plan.steps))
    reworded = lines_of(*(drop.text for drop in plan.drops if drop.reworded))
    stays, outcomes = lines_of(new), dict[str, Counter[str]]()
    for section, line in _lines_by_section(old):
        moved = f"moved to {arrives_in[line]}" if line in arrives_in else None
        outcome = "kept" if line in stays else moved or ("reworded" if line in reworded else "removed")
        outcomes.setdefault(section, Counter())[outcome] += 1
    for section, line in _lines_by_section(new):
        if line not in departs:
            outcomes.setdefault(section, Counter())["written"] += 1
    for section, counts in outcomes.items():
        if set(counts) != {"kept"}:
            told = ", ".join(f"{count(number, 'line')} {outcome}" for outcome, number in sorted(counts.items()))
            yield f"{name}{f' › {section}' if section else ''}: {told}"


def summary_of(plan: Plan) -> list[str]:
    rows = []
    for action, verb in _VERBS.items():
        if notes := [step.name for step in plan.steps if step.action == action and not is_list(step.name)]:
            rows.append(f"{verb} {count(len(notes), 'note')}: {some(notes, 20)}")
    for name, old, new in reversed(plan.steps):
        if is_list(name):
            rows += _list_rows(plan, name, _text(old), _text(new))
    return rows


def index_sizes(plan: Plan, limits: Limits) -> str | None:
    """`203 → 139 lines`; and the units too, if they are the closer to their limit."""
    if not (step := next((step for step in plan.steps if step.name == INDEX), None)):
        return None
    old, new = (load_index(file.data if file else b"", plan.store.kind, limits) for file in (step.old, step.new))
    is_by_units = limits.units and old.units / limits.units > old.lines / limits.lines
    return f"{old.lines:,} → {new.lines:,} lines" + (f", {old.units:,} → {new.units:,} units" if is_by_units else "")


# Previewing, applying and proposing.


Mode = Literal["preview", "apply", "propose", "add"]  # add: apply if the plan only adds, else preview
PLANNED_AGAIN = ("fit", "repair")


class Outcome(NamedTuple):
    plan: Plan
    event: int | None = None  # if it was applied
    proposal: int | None = None  # if it was queued
    closed: Sequence[int] = ()  # the events that need no more review because of it

    def to_json(self) -> Json:
        done = {
            "applied": self.event is not None,
            "event": self.event,
            "proposal": self.proposal,
            "closed": list(self.closed),
        }
        return self.plan.to_json() | {"summary": summary_of(self.plan)} | done


class Refusal(NamedTuple):
    store: Store
    error: Error


class Outcomes(NamedTuple):
    plans: list[Outcome]
    refused: list[Refusal]


class Recovered(NamedTuple):
    recovered: list[str]
    ok: bool  # no plan is interrupted any more


def finish_interrupted(run: Run) -> list[str]:
    """Every command that writes does this first. Returns what there is to say of it."""
    said = recover(run.history, run.limits) if run.history.plans.running() else []
    return said + finish_purge(run)


def recover_all(run: Run) -> Recovered:
    said = finish_interrupted(run)
    return Recovered(said, ok=not run.history.plans.running() and not run.history.meta.unfinished_purge())


def _asks_the_same(proposal: SavedPlan, plan: Plan) -> bool:
    """A fit or a repair is planned again when its files change, so two with the same flags come to one."""
    return plan.title in PLANNED_AGAIN and (proposal.title, proposal.asked) == (plan.title, to_json(plan.asked))


def _does_the_same(proposal: SavedPlan, plan: Plan) -> bool:
    theirs = set(proposal.steps), proposal.merged, proposal.conflicts, to_json(proposal.decisions)
    return theirs == ({step.change for step in plan.steps}, plan.merged, plan.conflicts, to_json(plan.decisions))


def queue(run: Run, plan: Plan, reason: str | None, origin: str) -> int:
    """Keep a plan as a proposal, unless the very same one is there already. It replaces one that asks the same."""
    proposals = run.history.plans.proposals(plan.store)
    for proposal in proposals:
        if _does_the_same(proposal, plan):
            if origin != "timer":  # a person who asks again overrules their rejection; the timer does not
                run.history.plans.set_rejected(proposal, False)
            return proposal.id
    for proposal in proposals:
        if not proposal.rejected and _asks_the_same(proposal, plan):
            if origin == "timer" != proposal.origin:
                return proposal.id
            run.history.plans.delete(proposal)
    return save_plan(run.history, plan, origin, reason or plan.title).id


def withdraw_what_is_done(run: Run, plan: Plan) -> None:
    """The proposals that a plan has just carried out."""
    for proposal in run.history.plans.proposals(plan.store):
        if _does_the_same(proposal, plan) or _asks_the_same(proposal, plan):
            run.history.plans.delete(proposal)


def _with_doubts(run: Run, plan: Plan) -> Plan:
    """Whichever planner chose it, a version that is not exact never comes back as if it were."""
    inexact = run.history.snapshots.inexact(plan.store) if plan.steps else set()
    if not inexact:
        return plan

    def was_last_seen_in_part(name: str) -> bool:
        last = next((new for _, (_, _, new) in run.history.snapshots.trail(plan.store, name) if new), None)
        return last is not None and last.hash in inexact

    names = [
        name for name, _, new in plan.steps if new and (new.version.hash in inexact or was_last_seen_in_part(name))
    ]
    doubt = f"Not exact: transcripts show the last text of {some(names, 20)} only in part, or not for certain."
    return plan._replace(remarks=[*plan.remarks, doubt]) if names else plan


def _without_the_forgotten(run: Run, plan: Plan) -> Plan:
    """Whichever planner would bring a forgotten statement back, it stays out."""
    forgotten = forgotten_in(run.history, plan.store) if plan.steps and not plan.is_as_asked else Forgotten(())
    returning = {
        (name, each.key)
        for name, old, new in plan.steps
        for each in forgotten_repeats(forgotten, name, _text(new))
        if each.key not in {there.key for there in forgotten_repeats(forgotten, name, _text(old))}
    }
    if not returning:
        return plan
    draft = Draft.after(plan)
    take_out(draft, {name for name, _ in returning}, lambda each: (each.file, each.key) in returning)
    rest, remark = draft.plan(plan.title), f"Left out, having been forgotten: {count(len(returning), 'statement')}."
    return plan._replace(steps=rest.steps, drops=rest.drops, remarks=[*plan.remarks, remark])


def preview_or_apply(
    run: Run, build: Callable[[], Plan], mode: Mode, reason: str | None = None, origin: str = "cli"
) -> Outcome:
    """Make a plan, then preview, apply or propose it. The caller holds the lock."""
    history = run.history
    recovered = finish_interrupted(run) if mode in ("apply", "add") else []
    plan = _with_doubts(run, _without_the_forgotten(run, build()))
    applies = mode == "apply" or (mode == "add" and plan.only_adds)
    shown = plan._replace(remarks=recovered + plan.remarks)
    if applies:
        event = apply_plan(history, run.limits, plan, origin) if plan.writes else None
        withdraw_what_is_done(run, plan)
        if not event and plan.exchanged is not None:
            history.meta.put_for_store(plan.store, "exchanged", plan.exchanged)
        return Outcome(shown, event, closed=record_decisions(history, plan.store, plan.decisions))
    if not plan.writes and not plan.lets_go:
        return Outcome(shown)
    check_plan(plan)
    return Outcome(shown, proposal=queue(run, plan, reason, origin) if mode == "propose" else None)


def preview_or_apply_each(
    run: Run, stores: Iterable[Store], build: Callable[[Store], Plan], mode: Mode, reason: str | None
) -> Outcomes:
    """One bad store stops nothing."""
    outcomes = Outcomes([], [])
    for store in stores:
        try:
            outcomes.plans.append(preview_or_apply(run, partial(build, store), mode, reason))
        except (Error, OSError) as error:
            outcomes.refused.append(Refusal(store, error if isinstance(error, Error) else as_error(error)))
    return outcomes
