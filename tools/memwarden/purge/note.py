"""Plan to remove a note for good: from its store, from the index, and from all of history."""

from collections.abc import Iterator
from contextlib import suppress

from memwarden.base.errors import NotFound, Refused
from memwarden.base.files import decode_saved
from memwarden.base.paths import tilde
from memwarden.history.access import History
from memwarden.history.erasure import Erasure
from memwarden.history.plans import Draft, Plan
from memwarden.history.recording import take_snapshot
from memwarden.history.records import Version
from memwarden.memory.differences import lines_of, with_files
from memwarden.memory.graph import Graph
from memwarden.memory.listing import OVERFLOW, TooLarge, is_list
from memwarden.memory.notes import parse_note
from memwarden.memory.pointers import lines_beside, subjects_of
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.upkeep.filing import keep_reachable
from memwarden.upkeep.leftovers import other_files
from memwarden.upkeep.lineage import EMPTY, Life, Lineage
from memwarden.upkeep.lists import renew_signposts
from memwarden.upkeep.unlisting import Unlisting

_TELLING = 16  # a shorter line that two notes share proves nothing


def _snapshot_holders(run: Run, store: Store, name: str) -> None:
    """The note may have been moved here from another store, so history must be up to date on those too."""
    take_snapshot(run.history, store, run.limits)
    for other in run.history.snapshots.holders_of(name):
        if other.path != store.path:
            with suppress(TooLarge, PermissionError):
                take_snapshot(run.history, other, run.limits)


class NotePurge:
    """`holding` is the hash of any version of the note; by default it is the last note of that name."""

    def __init__(self, run: Run, store: Store, name: str, holding: bytes | None = None) -> None:
        self.draft, self.name = Draft(store), name
        self.draft.file(name)  # this refuses a symlink
        _snapshot_holders(run, store, name)
        self.history: History = run.history
        self.lineage = Lineage(self.history)
        named = [life for life in self.lineage.lives_in(self.history.stores.get(store).store) if life.name == name]
        if not (found := [life for life in named if holding in (None, *life.hashes)]):
            raise NotFound(
                f"neither {store.label} nor its history holds {name}", hint="try `memwarden search --history`"
            )
        self.lives = self.lineage.whole(found[-1])
        self.hash = found[-1].versions[-1].hash
        self.names = sorted({life.name for life in self.lives})
        self.stores = list(dict.fromkeys(life.store for life in self.lives))
        self.others = [life for each in self.stores for life in self.lineage.lives_in(each) if life not in self.lives]
        last_texts = {life.name: self._read(life.versions[-1]) for life in reversed(self.lives)}
        self.graph = Graph(with_files(self.draft.graph().notes, last_texts))
        self.titles = {
            title for _, data, unlisting in self._lists() for title in unlisting.titles_in(decode_saved(data))
        }

    def _read(self, version: Version) -> bytes:
        return self.history.copies.read(version) or b""

    @property
    def versions(self) -> int:
        return len({version.hash for life in self.lives for version in life.versions})

    def _lists(self) -> Iterator[tuple[tuple[Store, bytes], bytes, Unlisting]]:
        """Each version of a list. A name in it is the note's unless another note had that name at the time."""
        namesakes = [life for life in self.others if life.name in self.names]
        for store in self.stores:
            for snapshot, (name, _, new) in self.history.snapshots.all_changes(store):
                if new and not new.is_link and is_list(name) and name not in self.names:
                    taken = {life.name for life in namesakes if life.store == store and life.spans(snapshot)}
                    yield (store, new.hash), self._read(new), Unlisting(self.graph, set(self.names) - taken)

    def _living_unlisting(self) -> Unlisting:
        taken = {life.name for life in self.others if not life.ended and life.store == self.lives[0].store}
        return Unlisting(self.graph, set(self.names) - taken)

    def _editable_lists(self) -> dict[str, bool]:
        present = self.history.snapshots.present(self.draft.store).items()
        return {name: not version.is_link for name, version in present if is_list(name) and name != self.name}

    def plan(self, title: str) -> Plan:
        draft, unlisting = self.draft.copy(), self._living_unlisting()
        if not self.lives[0].ended:
            draft.let_go(draft.read(self.name))
            draft.put(self.name, None)
        for name in (name for name, is_editable in self._editable_lists().items() if is_editable):
            if file := draft.file(name):
                draft.let_go(draft.read(name))
                draft.put(name, file._replace(data=unlisting.cleaned(file.data, self.titles)))
        if any(name.startswith(OVERFLOW) for name in draft.edits()):
            with suppress(Refused):  # the index is a symlink, or UTF-16
                renew_signposts(draft)
        keep_reachable(draft)
        return draft.plan(title)

    def erasure(self) -> Erasure:
        rewritten = {}
        for key, data, unlisting in self._lists():
            if (cleaned := unlisting.cleaned(data, self.titles)) != data:
                rewritten[key] = cleaned
        for name in self._editable_lists():  # what the plan has left in the store is as it should be
            rewritten.pop((self.lives[0].store, self.history.snapshots.present(self.draft.store)[name].hash), None)
        versions: dict[tuple[Store, str], set[bytes]] = {}
        for life in self.lives:
            versions.setdefault((life.store, life.name), set()).update(life.hashes)
        return Erasure(versions, rewritten)

    def _telling_lines(self, life: Life) -> set[str]:
        bodies = (parse_note("", self._read(version)).body for version in set(life.versions))
        return {line for line in lines_of(*bodies) if len(line) >= _TELLING}

    def _holders(self) -> Iterator[Life]:
        """Other notes that hold its text, or held it: a version of it in any store, or a line of it in its own."""
        lines = {line for life in self.lives for line in self._telling_lines(life)}
        hashes = {version.hash for life in self.lives for version in life.versions} - {EMPTY}
        for store in (known.store for known in self.history.stores.all()):
            for life in (life for life in self.lineage.lives_in(store) if life not in self.lives):
                if life.hashes & hashes or (store in self.stores and lines & self._telling_lines(life)):
                    yield life

    def not_reached(self) -> Iterator[str]:
        holders = {f"{tilde(life.store.path)}/{life.name}" for life in self._holders()}
        yield from (f"{path}, which holds or held some of the same text" for path in sorted(holders))
        doubtful = {f"{tilde(life.store.path)}/{life.name}" for life in self.lineage.doubtful(self.lives)} - holders
        yield from (f"an earlier {path}, which seems to have been another note" for path in sorted(doubtful))
        heirs = {f"{tilde(life.store.path)}/{life.name}" for life in self.lineage.heirs(self.lives[0])}
        yield from (f"{path}, to which it may have been renamed" for path in sorted(heirs - holders - doubtful))
        yield from self._left_in_the_store()

    def _left_in_the_store(self) -> Iterator[str]:
        unlisting, present = self._living_unlisting(), self.history.snapshots.present(self.draft.store)
        lines = {line for life in self.lives for line in self._telling_lines(life)}
        for name, text in other_files(self.draft.store, present):
            if lines & lines_of(text):
                yield f"{name}, which is not a note but holds some of the same text"
        for name in (name for name in present if name in self.graph.notes and not is_list(name) and name != self.name):
            if any(link.kind != "mention" and target == self.name for link, target in self.graph.links(name)):
                yield f"the link to it in {name}"
        for name, is_editable in self._editable_lists().items():
            if is_editable and (beside := lines_beside(self.draft.read(name), unlisting.means_it)):
                yield f"words next to its entry that may be another's: {name}, line {', '.join(map(str, beside))}"
            own = subjects_of(self.draft.read(name))
            citing = {link.line for link, _ in self.graph.links(name) if unlisting.means_it(link) and link not in own}
            if not is_editable:
                yield f"{name}, which is a symlink"
            elif citing:
                numbers = ", ".join(map(str, sorted(citing)))
                yield f"the other words of an entry that only cites it: {name}, line {numbers}"
