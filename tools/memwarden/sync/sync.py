"""One exchange with the place: record what has changed here, take what others have published, and publish."""

from __future__ import annotations

import os
import re
import secrets
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from memwarden.base import findings
from memwarden.base.errors import Error, Refused, as_error
from memwarden.base.paths import home
from memwarden.base.records import Json, fields_of
from memwarden.base.statefiles import LAST_PURGE
from memwarden.base.sync_state import SyncState
from memwarden.base.times import DAY
from memwarden.base.words import some
from memwarden.check.check import check
from memwarden.history.calls import noted_calls
from memwarden.history.executor import save_plan
from memwarden.history.plans import Plan
from memwarden.history.purge import Purges
from memwarden.history.records import Event, digest
from memwarden.history.rules.attribution import LONGEST_PAUSE
from memwarden.history.turns import stores_in_a_turn
from memwarden.memory.listing import MAX_BYTES
from memwarden.memory.stores import Store
from memwarden.plans.apply import finish_interrupted, preview_or_apply
from memwarden.run import Run
from memwarden.sync.arrival import Arrival, Offer, news_in
from memwarden.sync.ledger import Ledger, version_of
from memwarden.sync.parts import (
    HEAD,
    OBJECT,
    PIN,
    Head,
    Listed,
    Unsound,
    head_bytes,
    is_a_mark,
    manifest_bytes,
    parse_head,
    parse_manifest,
)
from memwarden.sync.places import Place
from memwarden.sync.projects import Projects, key_of, scope_of

_NONCES = 50
_UNREAD = (findings.UNREADABLE.name, findings.STORE_TOO_LARGE.name)


class Exchanged(NamedTuple):
    """What goes and comes of one store."""

    store: Store
    sent: list[str]
    received: list[str]
    machines: list[str]  # that those came from
    event: int | None = None
    proposal: int | None = None

    def to_json(self) -> Json:
        return fields_of(self) | self.store.as_owner()


class Synced(NamedTuple):
    place: str
    machine: str
    applied: bool
    machines: list[str]  # the others
    stores: list[Exchanged]  # those with something to exchange
    held: list[str]  # what waits, and why
    refused: list[str]  # what is unsound in the place, or could not be written here
    left_out: list[str]  # stores that are not synced, and why


class _Source(NamedTuple):
    machine: str  # its identity
    name: str
    manifest: str  # its hash


def with_an_identity(state: SyncState, state_dir: str, published: Head | None) -> SyncState:
    """A new one, if another machine has published under ours, or our state has been copied or put back."""
    inode = os.stat(state_dir).st_ino
    if state.machine and state.born_in == inode and (not published or published.nonce in state.nonces):
        return state
    return state._replace(machine=secrets.token_hex(8), born_in=inode, nonces=())


class Exchange:
    """`save` keeps the state of sync. Unless it `applies`, nothing is kept or written."""

    def __init__(
        self, run: Run, place: Place, state: SyncState, save: Callable[[SyncState], None], applies: bool
    ) -> None:
        self._run, self._place, self._save, self._applies = run, place, save, applies
        self.state, self.is_deferred = state, False
        self._held, self._refused, self._stores = list[str](), list[str](), list[Exchanged]()
        self._purged = os.path.exists(marker := LAST_PURGE.path(run.config.state_dir)) and os.path.getmtime(marker)
        self._is_verifying = abs(time.time() - (state.verified or 0)) > DAY  # our own part, byte by byte
        self._heads = dict(self._read_heads())
        self.state = with_an_identity(state, run.config.state_dir, self._heads.get(state.machine))
        if state.machine and self.state.machine != state.machine:
            self._held.append("This machine shared its identity with a copy of itself, and has taken a new one.")
        self._own = self._heads.pop(self.state.machine, None)
        self._save(self.state)

    def _read_heads(self) -> Iterator[tuple[str, Head]]:
        for machine in self._place.machines():
            try:
                head = parse_head(self._place.read(machine, [HEAD]).get(HEAD, b""))
            except Unsound as error:
                self._held += [f"The part {machine} is skipped: {error}."] * (machine != self.state.machine)
                continue
            strange = [name for name in self._place.names(machine) if name != HEAD and not re.fullmatch(OBJECT, name)]
            if strange := [name for name in strange if not name.startswith((".", "~"))]:  # a sync tool is at work
                self._refused.append(f"The part of {head.name} has what is no part of it: {some(sorted(strange), 5)}.")
            yield machine, head

    def _objects(self, source: _Source, names: list[str]) -> dict[str, bytes]:
        usable = self._place.usable(source.machine, names)
        if bad := [name for name, is_usable in usable.items() if not is_usable]:
            raise Refused(f"{some(bad)} is no regular file, or is too large", hint="")
        found: dict[str, bytes] = {}
        for start in range(0, len(names), 20):
            found |= self._place.read(source.machine, names[start : start + 20])
            if sum(map(len, found.values())) > MAX_BYTES:
                raise Refused("it is larger than a store may be", hint="")
        if any(digest(found.get(name, b"-")).hex() != name.partition(".")[0] for name in names):
            raise Unsound("it is damaged, or has not arrived whole")
        return {name.partition(".")[0]: data for name, data in found.items()}

    def _offer(self, source: _Source, ledger: Ledger) -> Offer | None:
        about = f"What {source.name} has of {ledger.store.label}"
        try:
            manifest, refused = parse_manifest(self._objects(source, [f"{source.manifest}.json"])[source.manifest])
            self._refused += [f"{about} names what is no note: {some(refused, 5)}."] * bool(refused)
            news = news_in(manifest, ledger)
            wanted = sorted({f"{entry.hash}.md" for name, entry in news.items() if entry.hash and not is_a_mark(name)})
            return Offer(source.name, news, self._objects(source, wanted))
        except Unsound as error:
            self._held.append(f"{about} is skipped: {error}.")
        except Refused as error:
            self._refused.append(f"{about} is refused: {error.message}.")
        return None

    def _is_busy(self, store: Store) -> bool:
        history, state_dir = self._run.history, self._run.config.state_dir
        running, latest = history.events.last_consolidation(store), history.snapshots.latest(store)
        is_consolidating = running and latest and time.time() < min(running.ends or 0, latest.time + LONGEST_PAUSE)
        is_called = any(call.may_write_in(store.path) for call in noted_calls(state_dir))
        is_unreviewed = bool(running and running.event in history.pending.unreviewed(store))
        return bool(is_consolidating and is_unreviewed) or is_called or store.path in stores_in_a_turn(state_dir)

    def _propose(self, ledger: Ledger, plan: Plan) -> int | None:
        """It takes the place of an earlier one. Ours is sent on meanwhile, but nothing more arrives in this store."""
        plans, number = self._run.history.plans, None
        earlier = next((each for each in plans.proposals(plan.store) if each.id == ledger.proposal), None)
        if earlier and set(earlier.steps) == {step.change for step in plan.steps}:
            number = earlier.id
        elif self._applies:
            number = save_plan(
                self._run.history, plan, "sync", "nobody has accepted this loss; reject it to keep what you have"
            ).id
            if earlier:
                plans.delete(earlier)
        ledger.proposal = number or ledger.proposal
        how = f"memwarden proposals show {number}" if number else "it would become a proposal"
        self._held.append(f"{plan.store.label}: a {plan.title} would be a loss that nobody has accepted ({how}).")
        return number

    def _receive(self, ledger: Ledger, offers: list[Offer]) -> tuple[Ledger, Exchanged]:
        """Returns the ledger as it is afterwards."""
        run, store, history = self._run, ledger.store, self._run.history
        waiting = {each.id: each for each in history.plans.proposals(store)}
        was_rejected = bool(ledger.proposal and ledger.proposal not in waiting)
        trial = ledger.copy()
        arrival = Arrival(run, trial, keeps_ours=was_rejected)
        for offer in offers:
            arrival.take(offer)
        plan = arrival.plan()
        result = Exchanged(store, [], [step.name for step in plan.steps], [offer.machine for offer in offers])
        self._refused += [f"{store.label}: {conflict}." for conflict in plan.conflicts]
        if plan.steps and arrival.is_a_loss(plan):
            return ledger, result._replace(received=[], proposal=self._propose(ledger, plan))
        if not self._applies:
            return ledger, result
        event = preview_or_apply(run, lambda: plan, "apply", origin="sync").event
        if trial.proposal and trial.proposal in waiting:
            history.plans.delete(waiting[trial.proposal])
        pinned, trial.proposal = {name.removeprefix(PIN) for name in trial.marks(PIN)}, None
        for name in pinned.symmetric_difference(each.removeprefix(PIN) for each in ledger.marks(PIN)):
            (history.pins.add if name in pinned else history.pins.remove)(store, name)
        trial.save()
        trial.record_own_changes()
        return trial, result._replace(event=event)

    def _exchange(self, store: Store, sources: list[_Source], losses: list[Event]) -> tuple[Json, bool]:
        """Returns what is to be published of the store, and whether nothing is left to do."""
        ledger, result = Ledger(self._run.history, store, self.state.machine), Exchanged(store, [], [], [])
        before, is_done = dict(ledger.entries), not losses
        if losses:
            self._held.append(f"{store.label}: a loss waits for its review (memwarden review {losses[0].id}).")
        else:
            ledger.record_own_changes()
        sent = [
            name for name, entry in ledger.entries.items() if entry != before.get(name) and name not in ledger.secrets
        ]
        if self._applies:
            ledger.save()
        offers = [] if losses else [self._offer(source, ledger) for source in sources]
        if news := [offer for offer in offers if offer and offer.manifest]:
            if is_busy := self._is_busy(store):
                self._held.append(f"{store.label}: what has arrived waits for the end of a turn.")
                self.is_deferred = True
            else:
                ledger, result = self._receive(ledger, news)
            is_done = not is_busy and not ledger.proposal
        purges = Purges(self._run.history)
        manifest = ledger.manifest(name for name in ledger.entries if purges.name_for(name) == name)
        if self._applies:
            ledger.save()
        if (sent := [name for name in sent if not is_a_mark(name)]) or result.received or result.proposal:
            self._stores.append(result._replace(sent=sent))
        notes = sorted({entry.hash for name, entry in manifest.items() if entry.hash and not is_a_mark(name)})
        published = {
            "manifest": manifest_bytes(manifest).decode() if manifest else "",
            "notes": notes,
            "secrets": sorted(ledger.secrets),
        }
        return published, is_done and all(offers)

    def _standing(self, store: Store, sources: list[_Source]) -> str:
        """All that an exchange depends on. While it is the same, there is nothing to do."""
        history = self._run.history
        latest = history.snapshots.latest(store)
        return digest(
            ascii([latest and latest.id, history.pins.of(store), sources, self.state.machine, self._purged]).encode()
        ).hex()

    def _sources(self, projects: Projects) -> dict[Store, list[_Source]]:
        sources: dict[Store, list[_Source]] = {}
        for machine, head in self._heads.items():
            for listed in head.stores:
                if store := projects.store_for(listed):
                    sources.setdefault(store, []).append(_Source(machine, head.name, listed.manifest))
                elif not any(
                    scope_of(each) == listed.scope and key_of(each.project) in listed.keys for each in projects.left_out
                ):
                    what = " ".join(filter(None, [listed.path or "every project", listed.scope]))
                    self._held.append(
                        f"{what}, from {head.name}: that project is not on this machine. It waits; or use --map."
                    )
        return sources

    def _publish(self, projects: Projects, published: dict[Store, Json]) -> None:
        objects, listed = dict[str, Callable[[], bytes]](), []
        for store, its in sorted(published.items(), key=lambda pair: pair[0].path):
            if manifest := its["manifest"].encode():
                objects[f"{digest(manifest).hex()}.json"] = partial(bytes, manifest)
                objects |= {f"{each}.md": partial(self._note, each) for each in its["notes"]}
                listed.append(
                    Listed(
                        projects.keys[store],
                        scope_of(store),
                        store.project or "",
                        os.path.realpath(home()),
                        digest(manifest).hex(),
                    )
                )
        machine, name = self.state.machine, os.uname().nodename
        is_whole = self._own and objects.keys() <= set(self._place.names(machine))
        there = sorted(objects.keys() & set(self._place.names(machine))) if self._is_verifying else []
        contents = (
            pair
            for start in range(0, len(there), 50)
            for pair in self._place.read(machine, there[start : start + 50]).items()
        )
        sound = {name for name, data in contents if digest(data).hex() == name.partition(".")[0]}
        self._place.discard(machine, damaged := set(there) - sound)
        if is_whole and self._own and self._own.stores == listed and not damaged:
            return
        lacking = objects.keys() - set(self._place.names(machine))
        ready = {name: partial(bytes, read()) if name in lacking else read for name, read in objects.items()}
        self.state = self.state._replace(nonces=(*self.state.nonces[-_NONCES:], nonce := secrets.token_hex(8)))
        self._save(self.state)
        self._run.release()  # hooks must not wait for a network
        self._place.publish(machine, head_bytes(Head(name, nonce, listed)), ready)

    def _note(self, hashed: str) -> bytes:
        return self._run.history.copies.read(version_of(hashed)) or b""

    def run(self) -> Synced:
        run, state = self._run, self.state
        if self._applies:
            finish_interrupted(run)
        report, history = check(run), run.history
        settings = next((each for each in run.all_settings if each.named.folder == state.client_folder), run.settings)
        projects = Projects(run, settings, state.maps)
        sources, earlier, published = (
            self._sources(projects),
            history.meta.of_every_store("synced"),
            dict[Store, Json](),
        )
        unjudged = {*report.out_of_sight, *(each.store for each in report.findings if each.severity == "error")}
        unjudged |= {
            entry.store.path
            for entry in report.stores
            if any(each.rule in _UNREAD and each.severity == "error" for each in entry.findings)
        }
        for store in projects.keys:
            was, its = earlier.get(store.path, {}), sources.get(store, [])
            losses = [each for each in report.unreviewed if each.store.path == store.path and each.has_lost]
            try:
                if store.path in unjudged:
                    self._held.append(f"{store.label}: it cannot be read or judged just now (memwarden check).")
                elif was.get("standing") != self._standing(store, its) or losses:
                    was, is_done = self._exchange(store, its, losses)
                    was["standing"] = self._standing(store, its) if is_done else None
                    if self._applies:
                        history.meta.put_for_store(store, "synced", was)
                        history.commit()
            except (Error, OSError) as error:  # one bad store stops nothing
                history.roll_back()
                self._refused.append(
                    f"{store.label}: {(error if isinstance(error, Error) else as_error(error)).message}."
                )
            published[store] = {"manifest": "", "notes": [], "secrets": []} | was
            if names := published[store]["secrets"]:
                self._held.append(
                    f"{store.label}: {some(names, 10)} seems to hold a secret, and stays on this machine."
                )
        if self._applies:
            self._publish(projects, published)
        else:
            history.roll_back()
        known = state.others or {}
        others = {
            machine: known[machine]
            if known.get(machine, {}).get("nonce") == head.nonce
            else {"name": head.name, "nonce": head.nonce, "time": time.time()}
            for machine, head in self._heads.items()
        }
        verified = time.time() if self._is_verifying else state.verified
        self.state = self.state._replace(
            others=others, held=tuple((self._held + self._refused)[:20]), verified=verified
        )
        left_out = [
            f"{store.label}: {why}."
            for store, why in projects.left_out.items()
            if store.path in {each.store.path for each in report.stores}
        ]
        return Synced(
            state.place or "",
            state.machine,
            self._applies,
            self.state.other_names,
            self._stores,
            self._held,
            self._refused,
            left_out,
        )
