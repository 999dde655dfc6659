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
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.session.auditing import audit, consolidation_that_ends
from memwarden.session.choices import Choices
from memwarden.session.payloads import Payload, Reply
from memwarden.upkeep.fit import Asked, fit
from memwarden.upkeep.pins import keep_pinned, put_back, unlists_a_pin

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


def _is_the_consolidations_end(run: Run, store: Store, payload: Payload) -> bool:
    """One that has changed nothing yet cannot be told from a `/compact`, unless the client names it."""
    event = consolidation_that_ends(run.history, store, payload)
    return bool(event) and ("dream" in payload.agent_id or bool(run.history.snapshots.changes_of_event(event or 0)))


def _may_be_consolidating(run: Run, reading: Reading, payload: Payload) -> bool:
    lock = reading.lock
    is_recent = lock and not lock.empty and time.time() - lock.time < OPEN_FOR
    was_seen_to_end = lock and run.history.meta.of_store(reading.store, "lock that ended") == lock.time
    return payload.has_a_consolidation_running or bool(is_recent and not was_seen_to_end)


def _may_fit(reading: Reading, choices: Choices) -> bool:
    """In a repository, only git's own word that it tracks no file here will do."""
    path = reading.store.path
    return choices.fit_tracked or not git.top_level(path) or git.ask(path, "ls-files", "--", ".") == b""


def _percent(run: Run, reading: Reading) -> float:
    return round(100 * run.limits.fill(reading.measure.lines, reading.measure.units), 6) if reading.measure else 0


def defend_pins(run: Run, store: Store, pinned: dict[str, bool], payload: Payload, reply: Reply) -> bool:
    """`pinned` is as things stood before a call. Returns whether it has written in the store."""
    if unmarked := keep_pinned(run, store, pinned):
        reply.news.append(f"{some(unmarked)} lost its mark and stays pinned (to unpin: memwarden pin --remove NOTE)")
    plan, names = put_back(run, store, pinned)
    if (has_written := _apply(run, plan)) and payload.follows_a_call:
        told = some(list(map(ascii, names)), 10)
        reply.context.append(f"memwarden: the user has pinned {told}, so the note and its entry in MEMORY.md are back.")
    return has_written


def _was_just_undone(run: Run, store: Store) -> bool:
    """A person who has taken a fit back does not want it again before the index has changed."""
    last = next(run.history.snapshots.trail(store, INDEX), None)
    return bool(last and last.snapshot.event and run.history.events.is_an_undoing(last.snapshot.event))


def _fit(run: Run, reading: Reading) -> bool:
    """While the index is still loaded whole, no pinned entry is moved to make room."""
    with suppress(Refused):
        plan = fit(run, reading.store, Asked())
        return (bool(reading.measure and reading.measure.cut) or not unlists_a_pin(run, plan)) and _apply(run, plan)
    return False


def protect(run: Run, reading: Reading, payload: Payload, choices: Choices, reply: Reply) -> bool:
    """Returns whether it has written in the store."""
    store, percent = reading.store, _percent(run, reading)
    if payload.written_file == f"{store.path}/{INDEX}" and percent >= CLIENTS_REMINDER:
        or_wait = ", or leave it: memwarden does that between turns" if _may_fit(reading, choices) else ""
        reply.context.append(_MOVE.format(or_wait=or_wait))
    if payload.ends_a_turn and (reason := audit(run.history, reading, payload)):
        reply.holds.append(reason)
        return False
    if payload.ends_a_turn and reading.lock and _is_the_consolidations_end(run, store, payload):
        run.history.meta.put_for_store(store, "lock that ended", reading.lock.time)
    starts_a_turn = payload.opens_a_turn and payload.source != "compact"  # that can come in the middle of one
    is_between_turns = starts_a_turn or payload.event == "Stop" or (payload.ends_a_turn and store.kind == "agent")
    if not is_between_turns or percent < run.config.policy.fit_from or _may_be_consolidating(run, reading, payload):
        return False
    return _may_fit(reading, choices) and not _was_just_undone(run, store) and _fit(run, reading)
