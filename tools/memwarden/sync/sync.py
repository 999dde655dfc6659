"""One exchange with the place: each store in turn, and then this machine's part."""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from memwarden.base import findings
from memwarden.base.errors import Error, as_error
from memwarden.base.paths import home, tilde
from memwarden.base.records import Json, fields_of, from_fields
from memwarden.base.statefiles import LAST_PURGE
from memwarden.base.sync_state import SyncState
from memwarden.base.words import some
from memwarden.check.check import check
from memwarden.history.records import Event, digest
from memwarden.memory.stores import Store
from memwarden.plans.apply import finish_interrupted
from memwarden.report.records import Report
from memwarden.run import Run
from memwarden.sync.ledger import Ledger, version_of
from memwarden.sync.offers import Remarks, Source, heads_in, read_objects
from memwarden.sync.one_store import Exchanged, Outgoing, StoreExchange
from memwarden.sync.parts import Head, Listed, head_bytes
from memwarden.sync.places import Place
from memwarden.sync.projects import Projects, key_of, scope_of

_NONCES = 50  # a place that is rolled back further than so many parts seems to hold a copy's
_UNREAD = (findings.UNREADABLE.name, findings.STORE_TOO_LARGE.name)


class Synced(NamedTuple):
    place: str
    machine: str
    applied: bool
    machines: list[str]  # the others
    stores: list[Exchanged]  # those with something to exchange
    held: list[str]  # what waits, and why
    refused: list[str]  # what is unsound in the place, or could not be written here
    left_out: list[str]  # stores that are not synced, and why


class _Upload(NamedTuple):
    """What this machine's part is to become."""

    head: bytes
    new: dict[str, bytes]  # by name, the objects that it lacks
    kept: set[str]  # the names of those that it has, and still needs


def _with_an_identity(state: SyncState, state_dir: str, published: Head | None) -> SyncState:
    """A new one, if another machine has published under ours, or our state has been copied or put back."""
    inode = os.stat(state_dir).st_ino
    if state.machine and state.born_in == inode and (not published or published.nonce in state.nonces):
        return state
    return state._replace(machine=secrets.token_hex(8), born_in=inode, nonces=())


def _named_apart(heads: dict[str, Head]) -> dict[str, Head]:
    """A clone has the name of its original, so such machines are called by their parts too."""
    names = [head.name for head in heads.values()]
    return {
        key: head._replace(name=f"{head.name} ({key})") if names.count(head.name) > 1 else head
        for key, head in heads.items()
    }


def _unjudged(report: Report) -> set[str | None]:
    """The stores of which the check cannot say that they have lost nothing."""
    of_stores = (each for entry in report.stores for each in entry.findings if each.rule in _UNREAD)
    return {*report.out_of_sight, *(each.store for each in (*report.findings, *of_stores) if each.severity == "error")}


class Exchange:
    """`save` keeps the state of sync. Unless it `applies`, nothing is kept or written."""

    def __init__(
        self, run: Run, place: Place, state: SyncState, save: Callable[[SyncState], None], applies: bool
    ) -> None:
        self._run, self._place, self._save, self._applies = run, place, save, applies
        self._remarks, self._stores, self.is_deferred = Remarks([], []), list[Exchanged](), False
        self._purged = os.path.exists(marker := LAST_PURGE.path(run.config.state_dir)) and os.path.getmtime(marker)
        self._heads = _named_apart(dict(heads_in(place, state.machine, self._remarks)))
        self.state = _with_an_identity(state, run.config.state_dir, self._heads.get(state.machine))
        if state.machine and self.state.machine != state.machine:
            self._remarks.held.append(
                f"The part {state.machine} is left to a copy of this machine; this one takes a new one."
            )
        self._own = self._heads.pop(self.state.machine, None)

    def _sources(self, projects: Projects) -> dict[Store, list[Source]]:
        sources: dict[Store, list[Source]] = {}
        for machine, head in self._heads.items():
            for listed in head.stores:
                if store := projects.store_for(listed):
                    sources.setdefault(store, []).append(Source(machine, head.name, listed.manifest))
                elif not any(
                    scope_of(each) == listed.scope and key_of(each.project) in listed.keys for each in projects.left_out
                ):
                    what = " ".join(filter(None, [listed.path or "every project", listed.scope]))
                    why = "that project is not on this machine. It waits until it is; if it has another path, use --map"
                    self._remarks.held.append(f"{what}, from {head.name}: {why}.")
        return sources

    def _standing(self, store: Store, sources: Sequence[Source]) -> str:
        """All that an exchange depends on. While it is the same, there is nothing to do."""
        latest, pins = self._run.history.snapshots.latest(store), self._run.history.pins.of(store)
        return digest(ascii([latest and latest.id, pins, sources, self.state.machine, self._purged]).encode()).hex()

    def _exchange(self, store: Store, sources: Sequence[Source], loss: Event | None) -> Outgoing:
        history = self._run.history
        exchange = StoreExchange(self._run, Ledger(history, store, self.state.machine), self._remarks, self._applies)
        if loss:
            self._remarks.held.append(f"{store.label}: a loss waits for its review (memwarden review {loss.id}).")
        else:
            exchange.send(self._place, sources)
            exchange.receive(self._place, sources)
        self.is_deferred |= exchange.is_deferred
        if exchange.result.sent or exchange.result.received or exchange.result.proposal:
            self._stores.append(exchange.result)
        outgoing = exchange.outgoing()._replace(standing=self._standing(store, sources) if exchange.is_done else None)
        if self._applies:
            history.meta.put_for_store(store, "synced", fields_of(outgoing))
            history.commit()
        return outgoing

    def _exchange_each(self, projects: Projects, report: Report) -> dict[Store, Outgoing]:
        """One bad store stops nothing: what was published of it stays."""
        sources, saved, unjudged = (
            self._sources(projects),
            self._run.history.meta.of_every_store("synced"),
            _unjudged(report),
        )
        losses = {event.store.path: event for event in reversed(report.unreviewed) if event.has_lost}
        outgoing = {store: from_fields(Outgoing, saved.get(store.path, {})) for store in projects.keys}
        for store, before in outgoing.items():
            its = sources.get(store, [])
            try:
                if store.path in unjudged:
                    self._remarks.held.append(f"{store.label}: it cannot be read or judged just now (memwarden check).")
                elif store.path in losses or before.standing != self._standing(store, its):
                    outgoing[store] = self._exchange(store, its, losses.get(store.path))
            except (Error, OSError) as error:
                self._run.history.roll_back()
                self._remarks.refused.append(
                    f"{store.label}: {(error if isinstance(error, Error) else as_error(error)).message}."
                )
            if names := outgoing[store].secrets:
                self._remarks.held.append(f"{store.label}: a likely secret keeps {some(names, 10)} on this machine.")
        return outgoing

    def _lacking(self, names: set[str]) -> set[str]:
        """Those that our part has not got, or has got damaged."""
        place, machine, began = self._place, self.state.machine, time.time()
        there = names.intersection(place.names(machine))
        touched = place.touched_since(machine, there, self.state.verified or 0)
        place.discard(
            machine, damaged := set(touched).difference(name for name, _ in read_objects(place, machine, touched))
        )
        self.state = self.state._replace(verified=began)
        return names - there | damaged

    def _prepare_upload(self, projects: Projects, outgoing: dict[Store, Outgoing]) -> _Upload | None:
        """Return None if this machine's part is up to date."""
        copies, listed = self._run.history.copies, []
        objects: dict[str, Callable[[], bytes | None]] = {}  # each is read only if the part lacks it
        for store, its in sorted(outgoing.items(), key=lambda pair: pair[0].path):
            if manifest := its.manifest.encode():
                objects[f"{(hashed := digest(manifest).hex())}.json"] = partial(bytes, manifest)
                objects |= {f"{each}.md": partial(copies.read, version_of(each)) for each in its.notes}
                listed.append(
                    Listed(projects.keys[store], scope_of(store), store.project or "", os.path.realpath(home()), hashed)
                )
        new = {name: objects[name]() or b"" for name in self._lacking(set(objects))}
        if not new and self._own and self._own.stores == listed:
            return None
        nonce = secrets.token_hex(8)
        self.state = self.state._replace(nonces=(*self.state.nonces[-_NONCES:], nonce))
        self._save(self.state)
        return _Upload(head_bytes(Head(os.uname().nodename, nonce, listed)), new, kept=objects.keys() - new.keys())

    def _last_heard(self, machine: str, head: Head) -> Json:
        """By our own clock, since theirs may be wrong."""
        known: Json = (self.state.others or {}).get(machine, {})
        return (
            known if known.get("nonce") == head.nonce else {"name": head.name, "nonce": head.nonce, "time": time.time()}
        )

    def run(self) -> Synced:
        run = self._run
        self._save(self.state)
        run.find_limits()  # may run the client, so do it before locking
        with run.locked() as history:
            if self._applies:
                finish_interrupted(run)
            report = check(run)
            chosen = (each for each in run.all_settings if tilde(each.named.folder) == self.state.client_folder)
            projects = Projects(run, next(chosen, run.settings), self.state.maps)
            outgoing = self._exchange_each(projects, report)
            if self._applies:
                upload = self._prepare_upload(projects, outgoing)
            else:
                upload = None
                history.roll_back()
        if upload:  # with no lock, since hooks must not wait for a network
            self._place.publish(self.state.machine, upload.head, upload.new, kept=upload.kept)
        (held, refused), with_memory = self._remarks, {entry.store.path for entry in report.stores}
        others = {machine: self._last_heard(machine, head) for machine, head in self._heads.items()}
        state = self.state = self.state._replace(others=others, held=tuple([*held, *refused][:20]))
        left_out = [f"{store.label}: {why}." for store, why in projects.left_out.items() if store.path in with_memory]
        return Synced(
            state.place or "", state.machine, self._applies, state.other_names, self._stores, held, refused, left_out
        )
