"""Plan to remove a text for good, wherever it stands in a store and in all of history. The rest of each line stays."""

import re
from collections.abc import Iterator
from contextlib import suppress

from memwarden.base.errors import Usage
from memwarden.base.files import edited
from memwarden.base.paths import tilde
from memwarden.history.access import History
from memwarden.history.erasure import PURGED, Erasure
from memwarden.history.plans import Draft, Plan
from memwarden.history.recording import take_snapshot
from memwarden.memory.stores import Store
from memwarden.run import Run

_SHORTEST = 4  # characters


class TextPurge:
    """Any run of white space in the text matches any other, so a key is found however it was wrapped or indented."""

    def __init__(self, run: Run, store: Store, text: str) -> None:
        if len(text.strip()) < _SHORTEST or text.strip() in PURGED:
            raise Usage(
                f"the text is too short to purge: it needs {_SHORTEST} characters", hint="give it on standard input"
            )
        self.store, self.text, self.pattern = store, text.strip(), re.compile(r"\s+".join(map(re.escape, text.split())))
        self.history: History = run.history
        take_snapshot(self.history, store, run.limits)
        for other in (other for other in run.stores() if other.path != store.path):
            with suppress(OSError):
                take_snapshot(self.history, other, run.limits)
        self.draft = Draft(store)

    def _scrubbed(self, data: bytes) -> bytes:
        return edited(data, lambda text: self.pattern.sub(PURGED, text))

    def _living_holders(self, store: Store) -> dict[str, bytes]:
        """By name, the hash of each file that holds the text now."""
        present = self.history.snapshots.present(store).items()
        texts = ((name, version, self.history.copies.read(version) or b"") for name, version in present)
        return {
            name: version.hash for name, version, data in texts if not version.is_link and self._scrubbed(data) != data
        }

    def _other_stores(self) -> list[Store]:
        return [known.store for known in self.history.stores.all() if known.store.path != self.store.path]

    @property
    def versions(self) -> int:
        return len({hashed for _, hashed in self.erasure().rewritten})

    def plan(self, title: str) -> Plan:
        draft = self.draft.copy()
        for name in self._living_holders(self.store):
            if file := draft.file(name):
                draft.let_go(draft.read(name))
                draft.put(name, file._replace(data=self._scrubbed(file.data)))
        draft.let_unlink(draft.cut_off())  # the text was in a link
        return draft.plan(title)

    def erasure(self) -> Erasure:
        """What another store holds now is left: its next snapshot would only bring it back."""
        rewritten = {}
        for store in [self.store, *self._other_stores()]:
            living = set() if store == self.store else set(self._living_holders(store).values())
            sides = (side for _, (_, old, new) in self.history.snapshots.all_changes(store) for side in (old, new))
            for version in {side for side in sides if side and not side.is_link and side.hash not in living}:
                if (data := self.history.copies.read(version)) and (scrubbed := self._scrubbed(data)) != data:
                    rewritten[store, version.hash] = scrubbed
        return Erasure({}, rewritten, self.text)

    def not_reached(self) -> Iterator[str]:
        for store in self._other_stores():
            for name in self._living_holders(store):
                yield f"{tilde(store.path)}/{name}, in another store: run `{store.command('purge --text')}` too"
        for name, version in self.history.snapshots.present(self.store).items():
            if version.is_link and self.pattern.search(self.draft.read(name)):
                yield f"{name}, which is a symlink"
        if any(map(self.pattern.search, self.history.snapshots.last_changes(self.store))):
            yield "the name of a file, which has the text in it: purge that note"
