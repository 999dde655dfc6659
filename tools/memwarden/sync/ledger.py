"""What sync knows of one store: the version of each file that this machine stands at, and the way there."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from memwarden.base.files import decode_saved, encode
from memwarden.base.records import Json, from_fields, to_json
from memwarden.history.ancestry import (
    Ids,
    SyncedVersionsOfFile,
    among,
    ancestors_of,
    as_known,
    newest,
    parents_in,
    unaccounted,
)
from memwarden.history.forgotten import LastEvents
from memwarden.history.records import Version
from memwarden.history.repository import History
from memwarden.memory.merge import merge
from memwarden.memory.secrets import RULES_VERSION, first_secret
from memwarden.memory.stores import Store
from memwarden.sync.parts import Entry, Manifest, is_a_mark


def version_of(hashed: str) -> Version:
    return Version(bytes.fromhex(hashed), 0)


def _manifest(saved: Json) -> Manifest:
    return {name: from_fields(Entry, each) for name, each in saved.items()}


class Ledger:
    def __init__(self, history: History, store: Store) -> None:
        self.history, self.store = history, store
        saved = history.meta.of_store(store, "sync ledger") or {}
        self.entries = _manifest(saved.get("entries", {}))
        self.pending = _manifest(saved.get("pending", {}))  # what a plan will make of files, if it is applied
        self.proposal: int | None = saved.get("proposal")  # for a loss that arrived
        self.proposed: list[str] = saved.get("proposed", [])  # its files
        self.forgotten: LastEvents = saved.get("forgotten", {})  # on this machine, as of the last exchange
        self.snapshot: int = saved.get("snapshot", 0)  # the last whose changes have versions
        self.behind: dict[str, int] = saved.get("behind", {})  # but for these files, which stand at an earlier one
        self.asking: dict[str, float] = saved.get("asking", {})  # by name, since when another machine is to merge it
        self.private: set[str] = set(saved.get("private", ()))  # the files whose very version has a likely secret
        if saved.get("secret rules") != RULES_VERSION:
            self.private = {name for name, entry in self.entries.items() if self._has_a_secret(name, entry)}

    def save(self) -> None:
        saved = {
            "entries": self.entries,
            "pending": self.pending,
            "proposal": self.proposal,
            "proposed": self.proposed,
            "forgotten": self.forgotten,
            "snapshot": self.snapshot,
            "behind": self.behind,
            "asking": self.asking,
            "private": sorted(self.private),
            "secret rules": RULES_VERSION,
        }
        self.history.meta.put_for_store(self.store, "sync ledger", to_json(saved))
        both = {name: entry.hash for name, entry in self.entries.items() if entry.has_both and entry.hash}
        self.history.meta.put_for_store(self.store, "both kept", both or None)

    # Texts.

    def read(self, hashed: str | None) -> bytes | None:
        return self.history.copies.read(version_of(hashed)) if hashed else None

    def text(self, hashed: str | None) -> str:
        return decode_saved(self.read(hashed) or b"", "surrogateescape")

    def keep(self, text: str) -> str:
        """Return its hash."""
        return self.history.copies.keep(encode(text)).hex()

    def _has_a_secret(self, name: str, entry: Entry) -> bool:
        return not is_a_mark(name) and bool(first_secret(self.text(entry.hash)))

    # Versions.

    def head(self, name: str) -> Entry:
        return self.entries.get(name, Entry())

    def marks(self, kind: str) -> list[str]:
        """Return those that are set, without their kind."""
        return [name.removeprefix(kind) for name, entry in self.entries.items() if name.startswith(kind) and entry.hash]

    def note(self, name: str, entry: Entry) -> None:
        """A later merge may start from this version."""
        if is_a_mark(name) or not entry.id:
            return
        known = self.history.synced_versions.of(self.store, name)
        if entry.id not in known or not known[entry.id].is_held:
            self.history.synced_versions.add(self.store, name, entry.id, as_known(entry.ancestry, entry.hash, known))

    def put(self, name: str, entry: Entry) -> None:
        """This machine now stands at that version."""
        if entry.hash != self.head(name).hash:
            self.private.discard(name)
            if self._has_a_secret(name, entry):
                self.private.add(name)
        self.entries[name] = entry
        self.note(name, entry)

    def _merged_newest(self, name: str, versions: Collection[Ids], known: SyncedVersionsOfFile) -> str:
        parents = parents_in(known)
        text, merged = "", set[Ids]()
        for ids in newest([each for each in versions if known[each].is_held], parents):
            lineage = {ids, *ancestors_of([ids], parents)} & known.keys()
            other = self.text(known[ids].hash)
            if merged and other != text:
                base = self._merged_newest(name, merged & lineage, known)
                other = merge({name: base}, {name: text}, {name: other}, "both").files[name]
            text, merged = other, merged | lineage
        return text

    def base_of(self, name: str, one: Entry, other: Entry) -> str:
        """Return the text of the newest common ancestor that is held. Several such are merged first; none is empty."""
        known = self.history.synced_versions.of(self.store, name)
        common = among(known, one.ancestry) & among(known, other.ancestry)
        if one.id == other.id:  # under sync format 1, two texts could get one name
            common.discard(one.id)
        return self._merged_newest(name, common, known)

    def lacks_the_base(self, name: str, one: Entry, other: Entry) -> bool:
        """Whether the two have a newer common ancestor than any that is held, as when a third machine passed it on."""
        known = self.history.synced_versions.of(self.store, name)
        common = among(known, one.ancestry) & among(known, other.ancestry)
        is_thinned_out = not all(known[ids].is_held for ids in newest(common, parents_in(known)))
        return is_thinned_out or bool(unaccounted(one.ancestry.lineage & other.ancestry.lineage, common, known))

    def keep_bases(self, others: Iterable[Manifest], *, are_all: bool) -> None:
        """Have history keep what a merge would start from, if one of the other machines wrote on from where it is."""
        needed = {(name, entry.id) for name, entry in (*self.entries.items(), *self.pending.items())}
        for name, entry in (pair for manifest in others for pair in manifest.items()):
            if (name, entry.id) not in needed:
                known = self.history.synced_versions.of(self.store, name)
                needed.update((name, ids) for ids in newest(among(known, entry.ancestry), parents_in(known)))
        files = (pair for pair in needed if not is_a_mark(pair[0]))
        self.history.synced_versions.keep_for_merges(self.store, files, and_no_others=are_all)

    def can_publish(self, name: str) -> bool:
        """A file that is left out of a manifest is not removed anywhere by that."""
        hashed = self.head(name).hash
        is_held = not hashed or is_a_mark(name) or self.history.copies.has(version_of(hashed))
        return is_held and name not in self.private
