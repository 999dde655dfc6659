"""Plan to remove a note for good: from its store, from the index, and from all of history."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from memwarden.base.errors import NotFound, Refused
from memwarden.base.files import decode_saved, edited
from memwarden.base.paths import tilde
from memwarden.history.lineage import EMPTY, Lineages, Span
from memwarden.history.plans import Draft, Plan
from memwarden.history.purge import HistoryPurge
from memwarden.history.records import Version
from memwarden.history.repository import History
from memwarden.history.rules.repeats import by_entry
from memwarden.history.snapshots import take_snapshot
from memwarden.index.entries import keep_reachable
from memwarden.index.lists import renew_overflow_lines
from memwarden.memory.differences import lines_of, with_files
from memwarden.memory.graph import Graph
from memwarden.memory.lines import split_lines
from memwarden.memory.links import Link, links_in
from memwarden.memory.listing import INDEX, OVERFLOW, TooLarge, is_list
from memwarden.memory.notes import parse_note
from memwarden.memory.overflow_lines import without_titles
from memwarden.memory.pointers import lines_beside, subjects_of, take_entries, unlinked
from memwarden.memory.statements import Statement
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in
from memwarden.purge.text import other_files
from memwarden.run import Run

# Take all that a list says of a note out of it, and nothing that it says of anything else.


_COMMENT = r"(?s)(?<=<!--)(.{0,20000}?)(?=-->)"


class ListCleaner:
    """`graph` holds the other notes too, since what a wiki link or a mention means depends on them."""

    def __init__(self, graph: Graph, names: Collection[str]) -> None:
        self._graph, self._names = graph, names

    def means_it(self, link: Link) -> bool:
        return self._graph.resolve(link, INDEX) in self._names

    def names_it(self, name: str) -> bool:
        return name in self._names

    def titles_in(self, text: str) -> set[str]:
        return {link.label or link.target for link in links_in(text) if link.kind != "mention" and self.means_it(link)}

    def _without_entries(self, text: str) -> str:
        return unlinked(take_entries(text, self.means_it, keep_words=False).rest, self.means_it, lambda _: "…")

    def _cleaned(self, text: str, titles: Collection[str]) -> str:
        commented = re.sub(_COMMENT, lambda comment: self._without_entries(comment[0]), text)
        lines = split_lines(self._without_entries(commented))
        lines = [line for line in lines if line.strip() != "<!---->"]
        return "".join(without_titles(line, titles) if OVERFLOW in line else line for line in lines)

    def cleaned(self, data: bytes, titles: Collection[str]) -> bytes:
        """Its entries go, commented out or not. An entry that cites it loses the link; an overflow line, its title."""
        return edited(data, lambda text: self._cleaned(text, titles))


# The purge itself.


_SHORTEST_DISTINCTIVE = 16  # a shorter line that two notes share proves nothing


def _snapshot_holders(run: Run, store: Store, name: str) -> None:
    """The note may have been moved here from another store, so history must be up to date on those too."""
    take_snapshot(run.history, store, run.limits)
    for other in run.history.snapshots.holders_of(name):
        if other.path != store.path:
            with suppress(TooLarge, PermissionError):
                take_snapshot(run.history, other, run.limits)


def _paths(notes: Iterable[Span]) -> set[str]:
    return {f"{tilde(note.store.path)}/{note.name}" for note in notes}


class NotePurge:
    """`holding` is the hash of any version of the note; by default it is the last note of that name."""

    def __init__(self, run: Run, store: Store, name: str, holding: bytes | None = None) -> None:
        self.draft, self.name = Draft(store), name
        self.draft.file(name)  # this refuses a symlink
        _snapshot_holders(run, store, name)
        self.history: History = run.history
        self._lineages = Lineages(self.history)
        named = self._lineages.of(self.history.stores.get(store).store).by_name.get(name, [])
        if not (found := [note for note in named if holding in (None, *note.hashes)]):
            raise NotFound(
                f"neither {store.label} nor its history holds {name}", hint="try `memwarden search --history`"
            )
        self.notes = self._surely_the_same(found[-1])
        self.hash = found[-1].versions[-1].hash
        self.names = sorted({note.name for note in self.notes})
        self.stores = list(dict.fromkeys(note.store for note in self.notes))
        self.others = [note for each in self.stores for note in self._lineages.of(each).spans if note not in self.notes]
        last_texts = {note.name: self._read(note.versions[-1]) for note in reversed(self.notes)}
        self.graph = Graph(with_files(self.draft.graph().notes, last_texts))
        self.titles = {title for _, data, cleaner in self._lists() for title in cleaner.titles_in(decode_saved(data))}

    def _surely_the_same(self, last: Span) -> list[Span]:
        """A purge is final, so it follows no doubtful rename, and no note that another store still has."""
        notes = list(last.and_earlier(only_sure=True))
        for note in notes:
            for other in self._lineages.in_other_stores(note):
                if other.ended and other not in notes:
                    notes += other.and_earlier(only_sure=True)
        return notes

    def _read(self, version: Version) -> bytes:
        return self.history.copies.read(version) or b""

    @property
    def versions(self) -> int:
        return len({version.hash for note in self.notes for version in note.versions})

    def _lists(self) -> Iterator[tuple[tuple[Store, bytes], bytes, ListCleaner]]:
        """Each version of a list. A name in it is the note's unless another note had that name at the time."""
        namesakes = [note for note in self.others if note.name in self.names]
        for store in self.stores:
            for snapshot, (name, _, new) in self.history.snapshots.all_changes(store):
                if new and not new.is_link and is_list(name) and name not in self.names:
                    taken = {note.name for note in namesakes if note.store == store and note.existed_at(snapshot)}
                    yield (store, new.hash), self._read(new), ListCleaner(self.graph, set(self.names) - taken)

    def _present_cleaner(self) -> ListCleaner:
        taken = {note.name for note in self.others if not note.ended and note.store == self.notes[0].store}
        return ListCleaner(self.graph, set(self.names) - taken)

    def _editable_lists(self) -> dict[str, bool]:
        present = self.history.snapshots.present(self.draft.store).items()
        return {name: not version.is_link for name, version in present if is_list(name) and name != self.name}

    def plan(self, title: str) -> Plan:
        draft, cleaner = self.draft.copy(), self._present_cleaner()
        if not self.notes[0].ended:
            draft.let_go(draft.read(self.name))
            draft.put(self.name, None)
        for name in (name for name, is_editable in self._editable_lists().items() if is_editable):
            if file := draft.file(name):
                draft.let_go(draft.read(name))
                draft.put(name, file._replace(data=cleaner.cleaned(file.data, self.titles)))
        if any(name.startswith(OVERFLOW) for name in draft.edits()):
            with suppress(Refused):  # the index is a symlink, or UTF-16
                renew_overflow_lines(draft)
        keep_reachable(draft)
        return draft.plan(title)

    def in_history(self) -> HistoryPurge:
        rewritten = {}
        for key, data, cleaner in self._lists():
            if (cleaned := cleaner.cleaned(data, self.titles)) != data:
                rewritten[key] = cleaned
        for name in self._editable_lists():  # what the plan has left in the store is as it should be
            rewritten.pop((self.notes[0].store, self.history.snapshots.present(self.draft.store)[name].hash), None)
        versions: dict[tuple[Store, str], set[bytes]] = {}
        for note in self.notes:
            versions.setdefault((note.store, note.name), set()).update(note.hashes)
        return HistoryPurge(versions, rewritten, statements=self._statements())

    def _statements(self) -> list[Statement]:
        """Those of all its versions and entries, but for what the store goes on saying in other files."""
        texts = {(note.name, decode_saved(self._read(version))) for note in self.notes for version in note.versions}
        said = [each for name, text in texts for each in statements_in(name, text)]
        for _, data, cleaner in self._lists():
            entries = by_entry(statements_in(INDEX, decode_saved(data)))
            said += (each for each in entries if each.about and cleaner.names_it(each.about))
        present = self.history.snapshots.present(self.draft.store).items()
        staying = {
            each.key for name, version in present for each in statements_in(name, decode_saved(self._read(version)))
        }
        return [each for each in said if each.key not in staying]

    def _distinctive_lines(self, note: Span) -> set[str]:
        bodies = (parse_note("", self._read(version)).body for version in set(note.versions))
        return {line for line in lines_of(*bodies) if len(line) >= _SHORTEST_DISTINCTIVE}

    def _last_lines(self, note: Span) -> set[str]:
        return lines_of(decode_saved(self._read(note.versions[-1])))

    def _holders(self) -> Iterator[Span]:
        """Other notes that have or had a version of it in any store, or that have a line of it in its own."""
        lines = {line for note in self.notes for line in self._distinctive_lines(note)}
        hashes = {version.hash for note in self.notes for version in note.versions} - {EMPTY}
        for store in (known.store for known in self.history.stores.all()):
            for note in (note for note in self._lineages.of(store).spans if note not in self.notes):
                still_has_a_line = store in self.stores and not note.ended and lines & self._last_lines(note)
                if still_has_a_line or (note.hashes & hashes and (store not in self.stores or not note.ended)):
                    yield note

    def not_reached(self) -> Iterator[str]:
        holders = _paths(self._holders())
        yield from (f"{path}, which holds or held some of the same text" for path in sorted(holders))
        earlier = [other for note in self.notes for other in self._lineages.of(note.store).may_have_been(note)]
        renamed = _paths(note.renamed_from for note in self.notes if note.renamed_from and not note.is_sure)
        yield from (f"an earlier {path}, from which it may have been renamed" for path in sorted(renamed))
        doubtful = _paths(note for note in earlier if note not in self.notes) - holders - renamed
        yield from (f"an earlier {path}, which seems to have been another note" for path in sorted(doubtful))
        later = _paths(self._lineages.of(self.notes[0].store).may_have_become(self.notes[0]))
        yield from (f"{path}, to which it may have been renamed" for path in sorted(later - holders - doubtful))
        yield from self._left_in_the_store()

    def _left_in_the_store(self) -> Iterator[str]:
        cleaner, present = self._present_cleaner(), self.history.snapshots.present(self.draft.store)
        lines = {line for note in self.notes for line in self._distinctive_lines(note)}
        for name, text in other_files(self.draft.store, present):
            if lines & lines_of(text):
                yield f"{name}, which is not a note but holds some of the same text"
        for name in (name for name in present if name in self.graph.notes and not is_list(name) and name != self.name):
            if any(link.kind != "mention" and target == self.name for link, target in self.graph.links(name)):
                yield f"the link to it in {name}"
        for name, is_editable in self._editable_lists().items():
            if is_editable and (beside := lines_beside(self.draft.read(name), cleaner.means_it)):
                yield f"words next to its entry that may be another's: {name}, line {', '.join(map(str, beside))}"
            own = subjects_of(self.draft.read(name))
            citing = {link.line for link, _ in self.graph.links(name) if cleaner.means_it(link) and link not in own}
            if not is_editable:
                yield f"{name}, which is a symlink"
            elif citing:
                numbers = ", ".join(map(str, sorted(citing)))
                yield f"the other words of an entry that only cites it: {name}, line {numbers}"
