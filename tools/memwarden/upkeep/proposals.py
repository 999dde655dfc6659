"""Plans that wait for a person."""

from collections.abc import Callable
from contextlib import suppress

from memwarden.base.config import Config
from memwarden.base.errors import NotFound, Refused
from memwarden.base.jsonfile import Json
from memwarden.base.state import Row, State
from memwarden.base.times import iso
from memwarden.base.words import some
from memwarden.client.limits import find_limits
from memwarden.history.access import open_history
from memwarden.history.executor import apply_plan, load_plan, queue, recover, stale_files
from memwarden.history.plans import Plan, preview
from memwarden.history.versions import find_store, known_stores, store_id
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import measure_file
from memwarden.memory.stores import Store, survey
from memwarden.upkeep.fit import fit
from memwarden.upkeep.repair import repair

_WAITING = "SELECT * FROM plans WHERE event IS NULL AND NOT rejected"


def _row(state: State, proposal: int) -> Row:
    if not 0 < proposal < 2**63 or not (row := state.row(f"{_WAITING} AND id = ?", proposal)):
        raise NotFound(f"no proposal {proposal} is waiting", hint="`memwarden proposals list` shows those that are")
    return row


def _describe(row: Row, plan: Plan) -> Json:
    stale = stale_files(plan)
    return {
        "id": row["id"],
        "store": plan.store.path,
        "store_kind": plan.store.kind,
        "project": plan.store.project,
        "time": iso(row["time"]),
        **{key: row[key] for key in ("title", "reason", "origin")},
        "files": [step.name for step in plan.steps],
        "stale": bool(stale),
        "stale_files": stale,
    }


def list_proposals(config: Config, directory: str | None = None) -> Json:
    with open_history(config) as state:
        store = store_id(state, find_store(state, config, directory)) or -1 if directory else None
        rows = state.rows(f"{_WAITING} AND store = coalesce(?, store) ORDER BY id", store)
        return {"schema": 1, "proposals": [_describe(row, load_plan(state, row)) for row in rows]}


def show_proposal(config: Config, proposal: int) -> Json:
    with open_history(config) as state:
        plan = load_plan(state, row := _row(state, proposal))
        return {"schema": 1, **preview(plan), **_describe(row, plan)}


def apply_proposal(config: Config, proposal: int) -> Json:
    with open_history(config) as state:
        recovered = recover(state, config)
        plan = load_plan(state, _row(state, proposal))
        if stale := stale_files(plan):
            raise Refused(
                f"proposal {proposal} is stale: {some(stale)} changed since", hint="reject it, and make the plan again"
            )
        event = apply_plan(state, config, plan, replacing=proposal)
    return {"schema": 1, **preview(plan._replace(remarks=recovered)), "applied": True, "event": event, "proposal": None}


def reject_proposal(config: Config, proposal: int) -> Json:
    """The timer's are remembered, so that it does not make the same one again."""
    with open_history(config) as state:
        if _row(state, proposal)["origin"] == "timer":
            state.update("plans", proposal, rejected=True)
        else:
            state.rows("DELETE FROM plans WHERE id = ?", proposal)
    return {"schema": 1, "rejected": proposal}


def propose_upkeep(config: Config) -> list[int]:
    """Propose a repair and a fit for each store that needs one, in place of the timer's earlier proposals."""
    limits, current = find_limits(config), []

    def fit_if_full(store: Store) -> Plan | None:
        index = measure_file(f"{store.path}/{INDEX}", store.kind, limits)
        full = limits.known and 100 * limits.fill(index.lines, index.units) >= config.warn
        return fit(store, limits, min(70, config.warn)) if full else None

    with open_history(config) as state:
        makers: dict[str, Callable[[Store], Plan | None]] = {
            "lint has findings that can be repaired": lambda store: repair(state, config, store, limits),
            f"the index is at least {config.warn}% full": fit_if_full,
        }
        for store in survey(config, known_stores(state)).stores:
            for reason, make in makers.items():
                with suppress(Refused, OSError):  # the check reports what is wrong with such a store
                    if (plan := make(store)) and plan.steps:
                        current.append(queue(state, plan, reason, "timer"))
        for row in state.rows("SELECT id FROM plans WHERE origin = 'timer' AND event IS NULL"):
            if row["id"] not in current:
                state.rows("DELETE FROM plans WHERE id = ?", row["id"])
        return [row["id"] for row in state.rows(_WAITING) if row["id"] in current]
