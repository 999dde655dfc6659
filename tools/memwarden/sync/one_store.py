"""Exchange one store: record what has changed here, and take what has arrived. The caller holds the state."""

from __future__ import annotations

import errno
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from memwarden.base.errors import Refused, Unusable
from memwarden.base.records import Json, fields_of
from memwarden.base.sync_state import Hindrance
from memwarden.base.words import some
from memwarden.check.check import judge_stores
from memwarden.history.calls import noted_calls
from memwarden.history.cleaner import Purges
from memwarden.history.executor import Unwritable, save_plan
from memwarden.history.gate import check_plan, stale_files
from memwarden.history.plans import File, Plan, Step
from memwarden.history.records import SavedPlan
from memwarden.history.rules.attribution import LONGEST_PAUSE
from memwarden.history.turns import stores_in_a_turn
from memwarden.memory.stores import Store
from memwarden.plans.apply import finalised, preview_or_apply
from memwarden.run import Run
from memwarden.sync.arrival import Arrival
from memwarden.sync.arrival_plan import NEW_MODE, Twins, plan_of, twins_among, unaccepted_loss
from memwarden.sync.ledger import Ledger
from memwarden.sync.marks import record_own_marks, take_marks
from memwarden.sync.offers import Offer, is_news
from memwarden.sync.parts import Manifest, is_a_mark, manifest_bytes
from memwarden.sync.sending import (
    Waiting,
    adopt_what_was_applied,
    adopt_what_was_published,
    adopt_what_was_purged,
    record_own_changes,
)

_WHY_PROPOSED = "nobody has accepted this loss; reject it to keep what you have"
_BAD_NAME = (errno.EINVAL, errno.EILSEQ, errno.ENAMETOOLONG, errno.ENOENT, errno.ENOTDIR, errno.EEXIST, errno.EPERM)
_STAYS = {  # by reason, what is said and what to do
    "secret": ("a likely secret keeps {} on this machine", "memwarden lint"),
    "symlink": ("{} stays on this machine, being a symlink", "put the file itself into the store"),
    "name": ("{} stays on this machine, being hidden", "give it a name that starts with no dot"),
    "tied": ("the change to {} waits too, since text moved between it and a file that stays", "memwarden sync"),
}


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
    hindrances: Sequence[Json] = ()
    standing: str | None = None  # how things stood, if nothing was left to do


class _Sorted(NamedTuple):
    plan: Plan
    names: set[str]  # the files that it takes
    lossy: set[str]  # those that must be proposed


class StoreExchange:
    """Unless it `applies`, no file is written, and the caller rolls history back."""

    def __init__(self, run: Run, store: Store, judged: int, applies: bool) -> None:
        """The store has been `judged` up to that snapshot."""
        self._run, self._store, self._judged, self._applies = run, store, judged, applies
        self._ledger, self.result = Ledger(run.history, store), Exchanged(store)
        self._losses: dict[str, int] = {}  # by name, the event that waits for review
        self._waiting: Waiting = {}
        self._asking: dict[str, str] = {}
        self._unwritable: set[str] = set()
        self.hindrances: list[Hindrance] = []
        self.is_done, self.is_deferred = True, False

    def _hinder(self, kind: str, topic: str, text: str, remedy: str, event: int | None = None) -> None:
        hindrance = Hindrance(kind, topic, f"{self._store.label}: {text}.", remedy, self._store.path, event)
        if hindrance not in self.hindrances:
            self.hindrances.append(hindrance)

    # Sending.

    def _judge(self) -> None:
        """Nothing gets a version before it has been judged, and a hook or a plan may have recorded more meanwhile."""
        history, store = self._run.history, self._store
        plans = history.events.plans_by("sync", store)
        if any(each.event not in plans for each in history.snapshots.since(store, self._judged + 1)):
            if unjudged := judge_stores(self._run, store, None):
                raise Unusable(unjudged[0].message, unjudged[0].remedy)
            history.commit()
        self._judged = history.snapshots.latest_number(store)
        self._losses = {}
        for event in (each for each in map(history.events.listed, history.pending.unreviewed(store)) if each.has_lost):
            changes = (change for _, change in history.snapshots.changes_of_event(event.id))
            self._losses |= {change.name: event.id for change in changes if history.taken.anything(change)}

    def _send(self) -> None:
        pins = record_own_marks(self._ledger)
        names, self._waiting = record_own_changes(self._ledger, self._losses)
        self.result = self.result._replace(sent=list(dict.fromkeys([*self.result.sent, *names, *pins])))

    def _say_what_waits(self) -> None:
        for event in sorted({self._losses[name] for name, reason in self._waiting.items() if reason == "loss"}):
            names = some([name for name in self._waiting if self._losses.get(name) == event], 5)
            remedy = f"memwarden review {event}"
            self._hinder("held", "loss", f"a loss waits for its review ({remedy}), and with it {names}", remedy, event)
        for reason, (text, remedy) in _STAYS.items():
            if files := [name for name, its in self._waiting.items() if its == reason]:
                self._hinder("held", reason, text.format(some(files, 10)), remedy)

    # Receiving.

    def _is_in_use(self) -> bool:
        """By a turn, a tool call, or a consolidation that may still be running."""
        history, state_dir, store = self._run.history, self._run.config.state_dir, self._store
        running, latest = history.events.last_consolidation(store), history.snapshots.latest(store)
        is_unreviewed = running and not history.events.is_reviewed(running.event)
        if running and latest and is_unreviewed and time.time() < min(running.ends or 0, latest.time + LONGEST_PAUSE):
            return True
        is_called = any(call.may_write_in(store.path) for call in noted_calls(state_dir))
        return is_called or store.path in stores_in_a_turn(state_dir)

    def _waiting_proposal(self) -> SavedPlan | None:
        proposals = self._run.history.plans.proposals(self._store)
        return next((each for each in proposals if each.id == self._ledger.proposal), None)

    def _propose(self, plan: Plan, arrival: Arrival, names: Collection[str]) -> None:
        """It replaces an earlier one that would do something else."""
        history, ledger = self._run.history, self._ledger
        earlier = self._waiting_proposal()
        if not earlier or set(earlier.steps) != {step.change for step in plan.steps}:
            self._withdraw_proposal()
            ledger.proposal = save_plan(history, plan, "sync", _WHY_PROPOSED).id if self._applies else None
        ledger.proposed = sorted(names)
        ledger.pending |= {name: arrival.entries[name] for name in names}
        how = f"memwarden proposals show {ledger.proposal}" if ledger.proposal else "it would become a proposal"
        self._hinder("held", "proposal", f"a {plan.title} would be a loss that nobody has accepted ({how})", how)
        self.result, self.is_done = self.result._replace(proposal=ledger.proposal), False

    def _withdraw_proposal(self) -> None:
        if proposal := self._waiting_proposal():
            self._run.history.plans.delete(proposal)
        self._ledger.proposal, self._ledger.proposed = None, []

    def _note_rewordings(self, arrival: Arrival, names: Collection[str]) -> None:
        """Each is reported until it goes, or its note is edited here."""
        meta = self._run.history.meta
        noted = meta.of_store(self._store, "reworded") or {}
        for name in names:
            if new := set(arrival.entries[name].reworded).difference(self._ledger.head(name).reworded):
                noted[name] = sorted(new.union(noted.get(name, ())))
                text = f"in {name}, a statement that was forgotten has come back reworded"
                self._hinder("said", "reworded", text, self._store.command("forget"))
        meta.put_for_store(self._store, "reworded", noted or None)

    def _apply(self, plan: Plan, arrival: Arrival, names: Collection[str]) -> None:
        """The versions are noted first. If the run is killed, history then says which of them were written."""
        ledger, steps = self._ledger, plan.steps
        self._note_rewordings(arrival, names)
        if self._applies and plan.steps:
            ledger.pending |= {name: arrival.entries[name] for name in names}
            ledger.save()
            applied, event, *_ = preview_or_apply(self._run, lambda: plan, "apply", origin="sync")
            for remark in (each for each in applied.remarks if each not in plan.remarks):
                self._hinder("said", "remark", remark.removesuffix("."), "")
            self.result, steps = self.result._replace(event=event or self.result.event), applied.steps
        for name in (step.name for step in steps if not step.new and step.name not in names):
            ledger.entries.pop(name, None)  # its name was purged elsewhere, so not even its removal is published
        for name in names:
            ledger.pending.pop(name, None)
            ledger.put(name, arrival.entries[name])
        received = list(dict.fromkeys([*self.result.received, *(step.name for step in steps)]))
        self.result = self.result._replace(received=received, machines=self.result.machines or arrival.machines)

    def _refused_by_the_gate(self, plan: Plan, arrival: Arrival, names: Collection[str]) -> set[str]:
        """A merge that would do harm holds up only its own file."""

        def refusal_of(trial: Plan) -> str | None:
            try:
                check_plan(self._run.history, finalised(self._run, trial))
            except Refused as error:
                return error.message
            return None

        merged = sorted(arrival.merged.keys() & set(names))
        if not merged or stale_files(plan) or not refusal_of(plan):
            return set()
        reasons = {name: refusal_of(plan_of(self._run, self._ledger, arrival, [name])) for name in merged}
        for name, reason in (pair for pair in reasons.items() if pair[1]):
            self._hinder(
                "held", f"gate {name}", f"{name} does not arrive: {reason}", "make it the same on both machines"
            )
            self.is_done = False
        return {name for name, reason in reasons.items() if reason}

    def _does_not_arrive(self, topic: str, name: str, why: str, remedy: str) -> None:
        self._hinder("held", f"{topic} {name}", f"{name} does not arrive, since {why}", remedy)

    def _say_what_was_purged(self, arrival: Arrival, names: set[str]) -> None:
        for name in sorted(arrival.cleaned & names):
            self._hinder("said", "purged", f"from what arrived for {name}, purged text was left out", "")
        for name in sorted(arrival.under_a_purged_name & names):
            text = f"{name} has arrived under the name of a note that you purged; see that it does not say the same"
            self._hinder("said", "purged", text, "")

    def _sort_out(self, arrival: Arrival, changed: Manifest, twins: Twins, rejected: Collection[str]) -> _Sorted:
        """Of the `changed` files, leave out those that cannot be written now, and set apart an unaccepted loss."""
        run, ledger = self._run, self._ledger
        names = changed.keys() - {*twins.later, *twins.blocked, *self._unwritable}
        plan = plan_of(run, ledger, arrival, names)
        for conflict in plan.conflicts:
            self._hinder("refused", "conflict", conflict, "memwarden sync")
            self.is_done = False
        names = {name for name in names if not any(each.startswith(f"{name} ") for each in plan.conflicts)}
        later = [Step(name, None, File(ledger.read(changed[name].hash) or b"", NEW_MODE)) for name in twins.later]
        if lossy := unaccepted_loss(run, arrival, plan, later).difference(rejected) & names:
            names -= lossy
            plan = plan_of(run, ledger, arrival, names)
        if refused := self._refused_by_the_gate(plan, arrival, names):
            names -= refused
            plan = plan_of(run, ledger, arrival, names)
        return _Sorted(plan, names, lossy)

    def _take_files(self, offers: Sequence[Offer], rejected: Collection[str]) -> bool:
        """Return whether some are left for another plan."""
        run, ledger, arrival = self._run, self._ledger, Arrival(self._ledger, rejected)
        for offer in offers:
            arrival.take_files(offer)
        self._asking = arrival.asking
        changed = {name: entry for name, entry in arrival.entries.items() if entry.hash != ledger.head(name).hash}
        with_the_same_text = arrival.entries.keys() - changed.keys()
        twins = twins_among(self._store, run.history.snapshots.present(self._store), changed)
        for name, twin in twins.blocked.items():
            self._does_not_arrive("twin", name, f"this disk takes it for {twin}", "rename one")
        plan, names, lossy = self._sort_out(arrival, changed, twins, rejected)
        self._say_what_was_purged(arrival, names | lossy)
        try:
            self._apply(plan, arrival, names | with_the_same_text)
        except Unwritable as error:
            if error.step.old or error.error.errno not in _BAD_NAME:
                raise
            self._unwritable.add(error.step.name)
            self._does_not_arrive("name", error.step.name, "this disk refuses that name", "rename it")
            return True
        if lossy:
            self._propose(plan_of(run, ledger, arrival, lossy), arrival, lossy)
        return bool(twins.later) and self._applies and bool(plan.steps)

    def _receive(self, offers: Sequence[Offer]) -> None:
        ledger = self._ledger
        marks = Arrival(ledger, ())
        for offer in offers:
            marks.take_marks(offer)
        take_marks(ledger, marks.entries)
        rejected = [] if self._waiting_proposal() else ledger.proposed
        while self._take_files(offers, rejected):
            pass
        ledger.asking = {name: ledger.asking.get(name, time.time()) for name in self._asking}
        for machine in sorted(set(self._asking.values())):
            names = some([name for name, its in self._asking.items() if its == machine])
            text = f"what {machine} has waits some hours for that machine to merge {names}, which it can do better"
            self._hinder("held", f"merge by {machine}", text, "run `memwarden sync --apply` there")
            self.is_done = False
        if not self.result.proposal and not self._asking and self._applies:
            self._withdraw_proposal()

    def exchange(self, offers: Sequence[Offer], *, are_all: bool) -> None:
        """With `are_all`, no machine's offer is missing."""
        ledger, meta = self._ledger, self._run.history.meta
        self._judge()
        adopt_what_was_applied(ledger)
        adopt_what_was_purged(ledger)
        for offer in offers:
            adopt_what_was_published(ledger, offer)
        self._send()
        noted = meta.of_store(self._store, "reworded") or {}
        meta.put_for_store(
            self._store, "reworded", {n: its for n, its in noted.items() if n not in self.result.sent} or None
        )
        has_news = any(is_news(entry, ledger.head(name)) for offer in offers for name, entry in offer.manifest.items())
        if has_news and self._is_in_use():
            self._hinder("held", "turn", "what has arrived waits for the end of a turn", "memwarden sync --apply")
            self.is_done, self.is_deferred = False, True
        elif has_news and (are_all or not ledger.proposal):
            self._receive(offers)
            if self._applies:
                self._judge()
                self._send()
        elif are_all:
            self._withdraw_proposal()
            ledger.asking = {}
        self._say_what_waits()
        ledger.keep_bases((offer.manifest for offer in offers), are_all=are_all)
        ledger.save()

    def outgoing(self) -> Outgoing:
        purges, ledger = Purges(self._run.history), self._ledger
        names = (name for name in sorted(ledger.entries) if purges.name_for(name) == name and ledger.can_publish(name))
        manifest = {name: ledger.entries[name]._replace(lacks_a_base=name in ledger.asking) for name in names}
        notes = sorted({entry.hash for name, entry in manifest.items() if entry.hash and not is_a_mark(name)})
        lasting = [fields_of(each) for each in self.hindrances if each.kind != "said"]
        return Outgoing(manifest_bytes(manifest).decode() if manifest else "", notes, lasting)
