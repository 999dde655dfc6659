"""Plan to remove a text for good, wherever it stands in a store and in all of history. The rest of each line stays."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from memwarden.base.errors import Usage
from memwarden.base.files import decode_saved, edited, read_file
from memwarden.base.paths import tilde
from memwarden.history.lost_text import text_of
from memwarden.history.plans import Draft, Plan
from memwarden.history.purge import PURGED, HistoryPurge, PurgedText
from memwarden.history.records import SavedPlan
from memwarden.history.repository import History
from memwarden.history.snapshots import take_snapshot
from memwarden.memory.stores import Store
from memwarden.run import Run

# The files in a store's folder that are not notes, such as an editor's backups. No purge changes them.


def other_files(store: Store, notes: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each one's name and text."""
    for folder, inside, names in os.walk(store.path):
        inside[:] = sorted(set(inside) - {".git"})
        for name in sorted(os.path.relpath(f"{folder}/{name}", store.path) for name in names):
            if name not in notes:
                with suppress(OSError):
                    yield name, decode_saved(read_file(f"{store.path}/{name}", follow=False))


# The forms in which a text that is to be purged may stand in a store.


_SHORTEST_DISTINCTIVE = 8  # letters and digits; in lower case, a shorter text could be part of any word


def _words(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", text)
    return words if len("".join(words)) >= _SHORTEST_DISTINCTIVE else []


def _literal(text: str) -> list[str]:
    """As it is, and as it is quoted in frontmatter."""
    spaced = " ".join(text.split())
    return list(dict.fromkeys([spaced, json.dumps(spaced, ensure_ascii=False)[1:-1]]))


def spellings(text: str) -> list[str]:
    """The usual ones. A note's name, its title and an overflow line have just the words, in lower case."""
    folded = (joint.join(_words(text)).lower() for joint in " -")
    return list(dict.fromkeys([*_literal(text), *filter(None, folded)]))


def pattern_for(text: str) -> re.Pattern[str]:
    """It matches all of them, however the text was wrapped, indented or quoted."""
    literal = (r"\s[\s>]*".join(map(re.escape, each.split())) for each in _literal(text))
    folded = [f"(?i:{'[- ]'.join(words)})"] if (words := _words(text)) else []
    return re.compile("|".join([*literal, *folded]))


# The purge itself.


_SHORTEST = 4  # characters


class TextPurge:
    """A file that has the text in its name is renamed, so the links to it still hold."""

    def __init__(self, run: Run, store: Store, text: str) -> None:
        if len(text.strip()) < _SHORTEST or text.strip() in PURGED:
            raise Usage(
                f"the text is too short to purge: it needs {_SHORTEST} characters", hint="give it on standard input"
            )
        self.store, self.text, self.pattern = store, text.strip(), pattern_for(text)
        self.history: History = run.history
        take_snapshot(self.history, store, run.limits)
        for other in (other for other in run.stores() if other.path != store.path):
            with suppress(OSError):
                take_snapshot(self.history, other, run.limits)
        self.draft = Draft(store)

    def without_text(self, text: str) -> str:
        return self.pattern.sub(PURGED, text)

    def _without_text(self, data: bytes) -> bytes:
        return edited(data, self.without_text)

    def _present_holders(self, store: Store) -> dict[str, bytes]:
        """By name, the hash of each file that holds the text now."""
        present = self.history.snapshots.present(store).items()
        texts = ((name, version, self.history.copies.read(version) or b"") for name, version in present)
        return {
            name: version.hash
            for name, version, data in texts
            if not version.is_link and self._without_text(data) != data
        }

    def _other_stores(self) -> list[Store]:
        return [known.store for known in self.history.stores.all() if known.store.path != self.store.path]

    @property
    def versions(self) -> int:
        return len({hashed for _, hashed in self.in_history().rewritten})

    def is_found(self) -> bool:
        logs = (self.history.snapshots.names_in_log(store) for store in [self.store, *self._other_stores()])
        return bool(self.versions or self.proposals() or any(self._new_name(n) != n for log in logs for n in log))

    def _new_name(self, name: str) -> str:
        return self.without_text(name[:-3]) + name[-3:]

    def _present_renames(self) -> dict[str, str]:
        """None takes the name of another file."""
        present = self.history.snapshots.present(self.store)
        old_names = {self._new_name(name): name for name, version in present.items() if not version.is_link}
        return {old: new for new, old in old_names.items() if new not in present}

    def plan(self, title: str) -> Plan:
        draft, renames = self.draft.copy(), self._present_renames()
        for name in {*self._present_holders(self.store), *renames}:
            if file := draft.file(name):
                draft.let_go(draft.read(name))
                draft.put(name, None)
                draft.put(renames.get(name, name), file._replace(data=self._without_text(file.data)))
        draft.let_unlink(draft.cut_off())  # the text was in a link
        return draft.plan(title)

    def _quotes_it(self, plan: SavedPlan) -> bool:
        said = [plan.title, plan.reason or "", *plan.remarks, *plan.conflicts, *(step.name for step in plan.steps)]
        written = (text_of(self.history, side) for _, old, new in plan.steps for side in (old, new))
        return any(map(self.pattern.search, said)) or any(map(self.pattern.search, written))

    def proposals(self) -> list[SavedPlan]:
        """Those of any store that hold the text."""
        return list(filter(self._quotes_it, self.history.plans.proposals()))

    def in_history(self) -> HistoryPurge:
        """What another store holds now is left: its next snapshot would only bring it back."""
        rewritten, renamed = {}, dict[tuple[Store, str], str]()
        for store in [self.store, *self._other_stores()]:
            held_now = set() if store == self.store else set(self._present_holders(store).values())
            sides = (side for _, (_, old, new) in self.history.snapshots.all_changes(store) for side in (old, new))
            for version in {side for side in sides if side and not side.is_link and side.hash not in held_now}:
                if (data := self.history.copies.read(version)) and (without_text := self._without_text(data)) != data:
                    rewritten[store, version.hash] = without_text
            past_names = (
                self.history.snapshots.names_in_log(store).keys() - self.history.snapshots.present(store).keys()
            )
            renamed |= {(store, name): new for name in past_names if (new := self._new_name(name)) != name}
        text = PurgedText(spellings(self.text), self.without_text, renamed, self.proposals())
        return HistoryPurge({}, rewritten, text)

    def earlier_lines(self) -> list[tuple[str, int]]:
        """Where it stands in files that no longer hold it: the lines of the last version of each that does."""
        found = []
        for store in [self.store, *self._other_stores()]:
            for name in sorted(self.history.snapshots.names_in_log(store).keys() - self._present_holders(store).keys()):
                sides = (side for _, (_, old, new) in self.history.snapshots.trail(store, name) for side in (new, old))
                texts = (text_of(self.history, side) for side in dict.fromkeys(sides))
                text = next(filter(self.pattern.search, texts), "")
                numbers = {text.count("\n", 0, match.start()) + 1 for match in self.pattern.finditer(text)}
                folder = "" if store.path == self.store.path else f"{tilde(store.path)}/"
                found += [(folder + self._new_name(name), number) for number in sorted(numbers)]
        return found

    def not_reached(self) -> Iterator[str]:
        for store in self._other_stores():
            named = filter(self.pattern.search, self.history.snapshots.present(store))
            for name in map(self._new_name, dict.fromkeys([*self._present_holders(store), *named])):
                yield f"{tilde(store.path)}/{name}, in another store: run `{store.command('purge --text')}` too"
        present, renames = self.history.snapshots.present(self.store), self._present_renames()
        for name, version in present.items():
            if version.is_link and self.pattern.search(self.draft.read(name)):
                yield f"{self._new_name(name)}, which is a symlink"
            elif self._new_name(name) != name and name not in renames:
                yield f"the name of a file, which cannot become {self._new_name(name)}: rename it, and purge again"
        for name, text in other_files(self.store, present):
            if self.pattern.search(text):
                yield f"{self.without_text(name)}, which is not a note"
