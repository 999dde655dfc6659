"""Exchange one store: record what has changed here, and take what has arrived."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from memwarden.base.records import Json, fields_of
from memwarden.history.calls import noted_calls
from memwarden.history.executor import save_plan
from memwarden.history.plans import Plan
from memwarden.history.purge import Purges
from memwarden.history.records import SavedPlan
from memwarden.history.rules.attribution import LONGEST_PAUSE
from memwarden.history.turns import stores_in_a_turn
from memwarden.memory.stores import Store
from memwarden.plans.apply import preview_or_apply
from memwarden.run import Run
from memwarden.sync.arrival import Arrival
from memwarden.sync.ledger import Ledger
from memwarden.sync.offers import Offer, Remarks, Source, offer_of
from memwarden.sync.parts import FORGOTTEN, PIN, is_a_mark, manifest_bytes
from memwarden.sync.places import Place

_WHY_PROPOSED = "nobody has accepted this loss; reject it to keep what you have"


class Exchanged(NamedTuple):
    """What goes and comes of one store."""

    store: Store
    sent: Sequence[str] = ()
    received: Sequence[str] = ()
    machines: Sequence[str] = ()  # that those came from
    event: int | None = None
    proposal: int | None = None

    def to_json(self) -> Json:
        return fields_of(self) | self.store.as_owner()


class Outgoing(NamedTuple):
    """What this machine publishes of a store. It is kept, so that a store with no news need not be opened."""

    manifest: str = ""
    notes: Sequence[str] = ()  # their hashes
    secrets: Sequence[str] = ()  # the names of those that stay here
    standing: str | None = None  # how things stood, if nothing was left to do


class StoreExchange:
    """Unless it `applies`, nothing is kept or written."""

    def __init__(self, run: Run, ledger: Ledger, remarks: Remarks, applies: bool) -> None:
        self._run, self._ledger, self._remarks, self._applies = run, ledger, remarks, applies
        self._store, self.result = ledger.store, Exchanged(ledger.store)
        self.is_done = self.is_deferred = False

    def _save(self) -> None:
        if self._applies:
            self._ledger.save()

    def send(self, place: Place, sources: Sequence[Source]) -> None:
        ledger = self._ledger
        for source in () if ledger.entries else sources:
            offer = offer_of(place, source, Ledger(self._run.history, self._store, ledger.machine), Remarks([], []))
            ledger.adopt(offer.manifest if offer else {})
        before = dict(ledger.entries)
        ledger.record_own_changes()
        changed = (name for name, entry in ledger.entries.items() if entry != before.get(name))
        self.result = self.result._replace(
            sent=[name for name in changed if name not in ledger.secrets and not name.startswith(FORGOTTEN)]
        )
        self._save()

    def _is_in_use(self) -> bool:
        """By a turn, a tool call, or a consolidation that may still be running."""
        history, state_dir, store = self._run.history, self._run.config.state_dir, self._store
        running, latest = history.events.last_consolidation(store), history.snapshots.latest(store)
        is_unreviewed = running and running.event in history.pending.unreviewed(store)
        if running and latest and is_unreviewed and time.time() < min(running.ends or 0, latest.time + LONGEST_PAUSE):
            return True
        is_called = any(call.may_write_in(store.path) for call in noted_calls(state_dir))
        return is_called or store.path in stores_in_a_turn(state_dir)

    def _propose(self, plan: Plan, earlier: SavedPlan | None) -> None:
        """It replaces the `earlier` one. Ours is sent on meanwhile, but nothing more arrives in this store."""
        number = earlier.id if earlier and set(earlier.steps) == {step.change for step in plan.steps} else None
        if not number and self._applies:
            number = self._ledger.proposal = save_plan(self._run.history, plan, "sync", _WHY_PROPOSED).id
            if earlier:
                self._run.history.plans.delete(earlier)
        how = f"memwarden proposals show {number}" if number else "it would become a proposal"
        self._remarks.held.append(
            f"{self._store.label}: a {plan.title} would be a loss that nobody has accepted ({how})."
        )
        self.result = self.result._replace(proposal=number)

    def _apply(self, plan: Plan, after: Ledger) -> None:
        after.save_the_forgotten()  # the plan leaves those out
        (applied, event, _, _), pins = (
            preview_or_apply(self._run, lambda: plan, "apply", origin="sync"),
            self._run.history.pins,
        )
        self._remarks.held.extend(
            f"{self._store.label}: {each}" for each in applied.remarks if each not in plan.remarks
        )
        self.result = self.result._replace(received=[step.name for step in applied.steps])
        pinned = set(after.marks(PIN))
        for mark in pinned.symmetric_difference(self._ledger.marks(PIN)):
            (pins.add if mark in pinned else pins.remove)(self._store, mark.removeprefix(PIN))
        self._ledger, self.result, after.proposal = after, self.result._replace(event=event), None
        after.record_own_changes()  # what the plan added to the merge

    def _take(self, offers: list[Offer]) -> bool:
        """Returns whether they are taken, and not just proposed."""
        plans, after = self._run.history.plans, self._ledger.copy()
        earlier = next((each for each in plans.proposals(self._store) if each.id == after.proposal), None)
        arrival = Arrival(self._run, after, keeps_ours=bool(after.proposal and not earlier))
        for offer in offers:
            arrival.take(offer)
        plan = arrival.plan()
        self._remarks.refused.extend(f"{self._store.label}: {conflict}." for conflict in plan.conflicts)
        if plan.steps and arrival.is_a_loss(plan):
            self._propose(plan, earlier)
            return False
        received, machines = [step.name for step in plan.steps], arrival.machines
        self.result = self.result._replace(received=received, machines=machines)
        if self._applies:
            self._apply(plan, after)
            if earlier:
                plans.delete(earlier)
        return not plan.conflicts

    def receive(self, place: Place, sources: Sequence[Source]) -> None:
        said = len(self._remarks.refused)
        offers = [offer_of(place, source, self._ledger, self._remarks) for source in sources]
        news = [offer for offer in offers if offer and offer.manifest]
        self.is_deferred = bool(news) and self._is_in_use()
        if self.is_deferred:
            self._remarks.held.append(f"{self._store.label}: what has arrived waits for the end of a turn.")
        else:
            self.is_done = (not news or self._take(news)) and all(offers) and len(self._remarks.refused) == said
        self._save()

    def outgoing(self) -> Outgoing:
        purges, ledger = Purges(self._run.history), self._ledger
        manifest = ledger.manifest(name for name in ledger.entries if purges.name_for(name) == name)
        notes = sorted({entry.hash for name, entry in manifest.items() if entry.hash and not is_a_mark(name)})
        return Outgoing(manifest_bytes(manifest).decode() if manifest else "", notes, sorted(ledger.secrets))
