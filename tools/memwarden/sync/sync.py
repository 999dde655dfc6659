"""One exchange with the place: each store in turn, and then this machine's part.

The state is held in short blocks, and the place is read and written only between them.
"""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from memwarden.base import findings
from memwarden.base.errors import Error, as_error
from memwarden.base.paths import home, tilde
from memwarden.base.records import Json, fields_of, from_fields
from memwarden.base.state import Busy
from memwarden.base.statefiles import LAST_PURGE
from memwarden.base.sync_state import Hindrance, SyncState
from memwarden.base.words import some
from memwarden.check.check import check
from memwarden.history.records import digest
from memwarden.memory.secrets import RULES_VERSION
from memwarden.memory.stores import Store
from memwarden.plans.apply import finish_interrupted
from memwarden.report.records import Report
from memwarden.run import Run
from memwarden.sync.identity import earlier_parts, heads_in, with_an_identity, with_nonce
from memwarden.sync.ledger import Ledger, version_of
from memwarden.sync.offers import Offer, Source, read_manifest, read_texts, wanted_texts
from memwarden.sync.one_store import Exchanged, Outgoing, StoreExchange
from memwarden.sync.parts import FORMAT, Forbidden, Head, Listed, Manifest, Unreachable, Unsound, head_bytes
from memwarden.sync.places import Place
from memwarden.sync.projects import EXCLUDED, Projects, scope_of

_UNREAD = (findings.UNREADABLE.name, findings.STORE_TOO_LARGE.name)
_KEEPS_EARLIER = "The place lets this machine's branch be neither replaced nor deleted, so it keeps earlier versions."


class Published(NamedTuple):
    store: Store
    files: int


class Synced(NamedTuple):
    place: str
    machine: str
    applied: bool
    machines: list[str]  # the others
    stores: list[Exchanged]  # those with something to exchange
    held: list[str]  # what waits, and why
    refused: list[str]  # what is unsound in the place, or could not be written here
    left_out: list[str]  # stores that are not synced, and why
    published: list[Published]  # all that this machine's part holds


def _unjudged(report: Report) -> set[str | None]:
    """The stores of which the check cannot say that they have lost nothing."""
    of_stores = (each for entry in report.stores for each in entry.findings if each.rule in _UNREAD)
    return {*report.out_of_sight, *(each.store for each in (*report.findings, *of_stores) if each.severity == "error")}


def _manifest_hash(outgoing: Outgoing) -> str:
    return digest(outgoing.manifest.encode()).hex()


class Exchange:
    """`save` keeps the state of sync. Unless it `applies`, nothing is kept or written."""

    def __init__(
        self, run: Run, place: Place, state: SyncState, save: Callable[[SyncState], None], applies: bool
    ) -> None:
        self._run, self._place, self._save, self._applies = run, place, save, applies
        self._hindrances: list[Hindrance] = []
        self._stores: list[Exchanged] = []
        self._outgoing: dict[Store, Outgoing] = {}
        self.is_deferred = False
        self._purged = (
            os.path.getmtime(marker) if os.path.exists(marker := LAST_PURGE.path(run.config.state_dir)) else 0
        )
        self._heads, unsound = heads_in(place)
        self.state = with_an_identity(state, run.config.state_dir, self._heads.get(state.machine))
        if state.machine and self.state.machine != state.machine:
            self._hinder(
                "said",
                "identity",
                f"The part {state.machine} is left to a copy of this machine; this one takes a new one.",
            )
        self._own = self._heads.pop(self.state.machine, None)
        for machine, why in unsound.items():
            if machine != self.state.machine:
                self._hinder("held", f"part {machine}", f"The part {machine} is skipped: {why}.")
        own_earlier = earlier_parts(self.state, self._heads)
        for machine, head in self._heads.items():
            if head.format < FORMAT and machine not in own_earlier:
                remedy = f"upgrade memwarden there; if that machine is gone, delete the part {machine} in the place"
                text = (
                    f"{head.name} has an earlier memwarden, which gets nothing from this machine until it is upgraded."
                )
                self._hinder("held", f"format {machine}", text, remedy)

    def _hinder(
        self, kind: str, topic: str, text: str, remedy: str = "memwarden sync", store: Store | None = None
    ) -> None:
        self._hindrances.append(Hindrance(kind, topic, text, remedy, store.path if store else None))

    # What there is to do.

    def _sources(self, projects: Projects) -> dict[Store, list[Source]]:
        sources: dict[Store, list[Source]] = {}
        for machine, head in self._heads.items():
            for listed, store in zip(head.stores, projects.stores_for(head.stores)):
                if store in projects.keys:
                    sources.setdefault(store, []).append(Source(machine, head.name, listed.manifest, head.format))
                elif not store:
                    what = " ".join(filter(None, [listed.path or "every project", listed.scope]))
                    why = "that project is not on this machine. It waits until it is; if it has another path, use --map"
                    self._hinder(
                        "absent", what, f"{what}, from {head.name}: {why}.", "memwarden sync --map OLD=NEW --apply"
                    )
        return sources

    def _own_sources(self, projects: Projects, saved: Json) -> dict[Store, Source]:
        """Our own part may know more than the ledger does, after a rebuild or a move."""
        if not (own := self._own):
            return {}
        current = {_manifest_hash(from_fields(Outgoing, saved.get(store.path, {}))) for store in projects.keys}
        unknown = [listed for listed in own.stores if listed.manifest not in current]
        return {
            store: Source(
                self.state.machine, own.name, listed.manifest, own.format, True, listed.path == (store.project or "")
            )
            for listed, store in zip(unknown, projects.stores_for(unknown))
            if store and store in projects.keys
        }

    def _standing(self, store: Store, sources: Sequence[Source]) -> str:
        """All that an exchange depends on. While it is the same, there is nothing to do."""
        history = self._run.history
        latest, others = history.snapshots.latest(store), [each for each in sources if not each.is_own]
        own = [latest and latest.id, history.pins.of(store), history.pending.unreviewed(store)]
        return digest(ascii([own, others, self._purged, RULES_VERSION]).encode()).hex()

    def _say_what_stays(self, projects: Projects, report: Report) -> None:
        with_memory = {entry.store.path: entry for entry in report.stores}
        for store, why in projects.left_out.items():
            if store.path in with_memory:
                kind = "excluded" if why == EXCLUDED else "left out"
                self._hinder(kind, "store", f"{store.label}: {why}.", store=store)
        for store in (store for store in projects.keys if store.path in with_memory):
            for each in with_memory[store.path].findings:
                if each.file and each.rule == findings.UNREADABLE.name:
                    self._hinder(
                        "held", each.file, f"{store.label}: {each.message}, so it stays here.", each.remedy, store
                    )

    def _survey(self) -> tuple[Projects, dict[Store, tuple[int, list[Source]]]]:
        """Return, for each store with something to do, its last snapshot and its sources."""
        run, history = self._run, self._run.history
        report = check(run)
        chosen = (each for each in run.all_settings if tilde(each.named.folder) == self.state.client_folder)
        projects = Projects(run, next(chosen, run.settings), self.state)
        saved, unjudged = history.meta.of_every_store("synced"), _unjudged(report)
        sources, own = self._sources(projects), self._own_sources(projects, saved)
        self._say_what_stays(projects, report)
        work = {}
        for store in projects.keys:
            before = self._outgoing[store] = from_fields(Outgoing, saved.get(store.path, {}))
            its = sources.get(store, [])
            if store.path in unjudged:
                text = f"{store.label}: it cannot be read or judged just now (memwarden check)."
                self._hinder("held", "unjudged", text, "memwarden check", store)
            elif store in own or before.standing != self._standing(store, its):
                work[store] = history.snapshots.latest_number(store), [*filter(None, [own.get(store)]), *its]
            else:
                self._hindrances += (from_fields(Hindrance, each) for each in before.hindrances)
        return projects, work

    # One store.

    def _skip(self, store: Store, source: Source, error: Unsound) -> None:
        if not source.is_own:
            kind = "refused" if isinstance(error, Forbidden) else "held"
            text = f"What {source.name} has of {store.label} is skipped: {error}."
            self._hinder(kind, f"from {source.machine}", text, store=store)

    def _offers(self, store: Store, sources: Sequence[Source]) -> list[Offer]:
        """Return those that can be used."""
        manifests: dict[Source, Manifest] = {}
        for source in sources:
            try:
                manifests[source], unsound = read_manifest(self._place, source)
            except Unsound as error:
                self._skip(store, source, error)
                continue
            if unsound:
                text = f"What {source.name} has of {store.label} names what is no note: {some(unsound, 5)}."
                self._hinder("refused", f"names from {source.machine}", text, store=store)
        if not manifests:
            return []
        with self._run.locked() as history:
            ledger = Ledger(history, store)
            wanted = {source: wanted_texts(ledger, manifest) for source, manifest in manifests.items()}
        offers = []
        for source, manifest in manifests.items():
            try:
                offers.append(Offer(source, manifest, read_texts(self._place, source, wanted[source])))
            except Unsound as error:
                self._skip(store, source, error)
        return offers

    def _exchange(self, store: Store, judged: int, sources: Sequence[Source]) -> None:
        said = len(self._hindrances)
        offers = self._offers(store, sources)
        are_all = len(self._hindrances) == said
        with self._run.locked() as history:
            exchange = StoreExchange(self._run, store, judged, self._applies)
            exchange.exchange(offers, are_all=are_all)
            standing = self._standing(store, sources) if exchange.is_done and are_all else None
            self._outgoing[store] = exchange.outgoing()._replace(standing=standing)
            history.meta.put_for_store(store, "synced", fields_of(self._outgoing[store]))
            if not self._applies:
                history.roll_back()
        self._hindrances += exchange.hindrances
        self.is_deferred |= exchange.is_deferred
        if exchange.result.sent or exchange.result.received or exchange.result.proposal:
            self._stores.append(exchange.result)

    # This machine's part.

    def _publish(self, projects: Projects) -> None:
        listed, manifests, notes = [], {}, set[str]()
        for store, its in sorted(self._outgoing.items(), key=lambda pair: pair[0].path):
            if its.manifest:
                manifests[f"{_manifest_hash(its)}.json"] = its.manifest.encode()
                notes.update(f"{hashed}.md" for hashed in its.notes)
                where = store.project or "", os.path.realpath(home())
                listed.append(Listed(projects.keys[store], scope_of(store), *where, _manifest_hash(its)))
        own = self._own
        is_current = own is not None and (own.stores, own.format, own.retired) == (listed, FORMAT, self.state.retired)
        names, began = notes | manifests.keys(), time.time()
        kept = self._place.intact(self.state.machine, names, self.state.verified or 0, is_current)
        self.state = self.state._replace(verified=began)
        if is_current and kept == names:
            return
        with self._run.locked() as history:  # a text that has just been purged is left out, and its store is skipped
            texts = {name: history.copies.read(version_of(name[:-3])) for name in notes - kept}
        new = {name: data for name, data in (manifests | texts).items() if data is not None and name not in kept}
        nonce = secrets.token_hex(8)
        self.state = with_nonce(self.state, nonce)
        self._save(self.state)
        head = Head(os.uname().nodename, nonce, listed, FORMAT, self.state.former, self.state.retired)
        self._place.publish(self.state.machine, head_bytes(head), new, kept)
        self.state = self.state._replace(keeps_earlier_versions=self._place.keeps_earlier_versions)

    def _withdraw_earlier_parts(self) -> None:
        """A purge reaches the parts that any machine has left behind. A copy that still uses one fills it again."""
        if self._purged != self.state.purged:
            self.state = self.state._replace(purged=self._purged, reached=())
        if self._purged and not self.is_deferred:
            left = {machine for head in self._heads.values() for machine in head.former if machine in self._heads}
            new = sorted(left.union(earlier_parts(self.state, self._heads)).difference(self.state.reached))
            nonces = (*self.state.retired, *(self._heads[machine].nonce for machine in new))
            self.state = self.state._replace(reached=(*self.state.reached, *new), retired=nonces)
        retired = set(self.state.retired).union(*(head.retired for head in self._heads.values()))
        for machine in [machine for machine, head in self._heads.items() if head.nonce in retired]:
            self._place.withdraw(machine)  # also if a sharing tool has brought it back
            del self._heads[machine]

    def _last_heard(self, machine: str, head: Head) -> Json:
        """By our own clock, since theirs may be wrong."""
        known: Json = (self.state.others or {}).get(machine, {})
        return (
            known if known.get("nonce") == head.nonce else {"name": head.name, "nonce": head.nonce, "time": time.time()}
        )

    def _texts(self, *kinds: str) -> list[str]:
        return [each.text for each in self._hindrances if each.kind in kinds]

    def run(self, before_publishing: Callable[[Sequence[Published]], None]) -> Synced:
        run = self._run
        self._save(self.state)
        run.find_limits()  # may run the client, so do it before locking
        with run.locked():
            if self._applies:
                finish_interrupted(run)
            projects, work = self._survey()
            if self._applies:
                projects.save()
        self.state = self.state._replace(remotes=projects.remotes)
        for store, (judged, sources) in work.items():
            try:
                self._exchange(store, judged, sources)
            except (Error, OSError) as error:  # one bad store stops nothing: what was published of it stays
                if isinstance(error, (Busy, Unreachable)):
                    raise
                problem = error if isinstance(error, Error) else as_error(error)
                self._hinder("refused", "error", f"{store.label}: {problem.message}.", problem.hint, store)
        published = [Published(store, len(its.notes)) for store, its in self._outgoing.items() if its.notes]
        before_publishing(published)
        if self._applies:
            self._withdraw_earlier_parts()
            self._publish(projects)
        if self.state.keeps_earlier_versions:
            self._hinder("held", "earlier", _KEEPS_EARLIER, "allow force pushes to the branches memwarden/*")
        others = {machine: self._last_heard(machine, head) for machine, head in self._heads.items()}
        state = self.state = self.state._replace(others=others).with_hindrances(self._hindrances, time.time())
        said = self._texts("held", "absent", "said"), self._texts("refused"), self._texts("left out", "excluded")
        return Synced(
            state.place or "", state.machine, self._applies, state.other_names, self._stores, *said, published
        )
