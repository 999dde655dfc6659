"""What `--protect` does once a hook has recorded a store: put pins back, audit, and keep the index from filling."""

import time
from contextlib import suppress

from memwarden.base import git
from memwarden.base.errors import Refused
from memwarden.base.policy import CLIENTS_REMINDER
from memwarden.base.words import some
from memwarden.history.executor import apply_plan
from memwarden.history.plans import Plan
from memwarden.history.recording import OPEN_FOR, Reading
from memwarden.memory.listing import INDEX
from memwarden.run import Run
from memwarden.session.auditing import audit
from memwarden.session.choices import Choices
from memwarden.session.payloads import Payload, Reply
from memwarden.upkeep.fit import Asked, fit
from memwarden.upkeep.pins import put_back

ORIGIN = "hook"
_MOVE = (
    "memwarden: MEMORY.md is nearly full. Do not drop, merge or shorten entries to make room, whatever a reminder "
    "says. Move them word for word into a note that MEMORY.md links to{or_wait}."
)


def _apply(run: Run, plan: Plan) -> bool:
    """A plan that is refused leaves the store as the session made it, and the next check judges that."""
    with suppress(Refused):
        return bool(plan.steps and apply_plan(run.history, run.limits, plan, ORIGIN))
    return False


def _may_be_consolidating(run: Run, reading: Reading, payload: Payload) -> bool:
    lock = reading.lock
    is_recent = lock and not lock.empty and time.time() - lock.time < OPEN_FOR
    was_seen_to_end = lock and run.history.meta.of_store(reading.store, "lock that ended") == lock.time
    return payload.has_a_consolidation_running or bool(is_recent and not was_seen_to_end)


def _may_fit(reading: Reading, choices: Choices) -> bool:
    path = reading.store.path
    return choices.fit_tracked or not (git.top_level(path) and git.ask(path, "ls-files", "--", "."))


def _percent(run: Run, reading: Reading) -> float:
    return round(100 * run.limits.fill(reading.measure.lines, reading.measure.units), 6) if reading.measure else 0


def _after_a_call(
    run: Run, reading: Reading, payload: Payload, choices: Choices, pinned: dict[str, bool], reply: Reply
) -> bool:
    if payload.written_file == f"{reading.store.path}/{INDEX}" and _percent(run, reading) >= CLIENTS_REMINDER:
        or_wait = ", or leave it: memwarden does that between turns" if _may_fit(reading, choices) else ""
        reply.context.append(_MOVE.format(or_wait=or_wait))
    plan, names = put_back(run, reading.store, pinned)
    if has_written := _apply(run, plan):
        told = some(list(map(ascii, names)), 10)
        reply.context.append(
            f"memwarden: the user has pinned {told}, so the note and its entry in MEMORY.md were put back."
        )
    return has_written


def protect(
    run: Run, reading: Reading, payload: Payload, choices: Choices, pinned: dict[str, bool], reply: Reply
) -> bool:
    """Returns whether it has written in the store. `pinned` is as things stood before the call."""
    store = reading.store
    if payload.follows_a_call:
        return _after_a_call(run, reading, payload, choices, pinned, reply)
    if payload.ends_a_turn and (reason := audit(run.history, store, payload)):
        reply.holds.append(reason)
        return False
    if payload.ends_a_turn and payload.is_consolidating and reading.lock:
        run.history.meta.put_for_store(store, "lock that ended", reading.lock.time)
    is_between_turns = (
        payload.opens_a_turn or payload.event == "Stop" or (payload.ends_a_turn and store.kind == "agent")
    )
    is_filling = _percent(run, reading) >= run.config.policy.fit_from
    if (
        is_between_turns
        and is_filling
        and not _may_be_consolidating(run, reading, payload)
        and _may_fit(reading, choices)
    ):
        with suppress(Refused):
            return _apply(run, fit(run, store, Asked()))
    return False
