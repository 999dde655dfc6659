"""A plan: every write to a store, spelled out before any of it happens."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from memwarden.base.errors import Refused, cause
from memwarden.base.files import MAX_FILE, decode, decode_saved, encode, is_utf16, read_file
from memwarden.base.records import Json, to_json
from memwarden.history.records import Change, Decision, NewsKey, Version, digest
from memwarden.memory.differences import Line, Notes, cut_off_notes, lines_of, vanished_lines, with_files
from memwarden.memory.file_names import is_file_name
from memwarden.memory.graph import Graph
from memwarden.memory.listing import INDEX, is_list, is_markdown, list_store
from memwarden.memory.notes import read_notes
from memwarden.memory.patches import patch
from memwarden.memory.rearrangements import Rearrangement, Source, not_from, rearrangements
from memwarden.memory.stores import Store


class File(NamedTuple):
    data: bytes
    mode: int

    @property
    def version(self) -> Version:
        return Version(digest(self.data), self.mode)


class Step(NamedTuple):
    name: str
    old: File | None  # what must be there
    new: File | None  # what takes its place

    @property
    def change(self) -> Change:
        return Change(self.name, self.old and self.old.version, self.new and self.new.version)

    @property
    def old_text(self) -> str:
        return decode_saved(self.old.data) if self.old else ""

    @property
    def new_text(self) -> str:
        return decode_saved(self.new.data) if self.new else ""

    @property
    def action(self) -> str:
        if self.old and self.new:
            return "change"
        return "add" if self.new else "remove"

    @property
    def patch(self) -> str:
        return patch(self.name, self.old and self.old.data, self.new and self.new.data)

    def to_json(self) -> Json:
        expected = self.old and digest(self.old.data).hex()
        return {"file": self.name, "action": self.action, "expected_hash": expected, "patch": self.patch}


class Drop(NamedTuple):
    """A line that will be in no file of the store."""

    file: str
    line: int
    text: str
    reworded: bool  # its words stay, in another line


class Plan(NamedTuple):
    store: Store
    title: str
    steps: list[Step]
    remarks: list[str]
    conflicts: list[str]  # files that it leaves alone, and a person must look at
    merged: str | None = None  # the path of the store that a merge takes its notes from
    undoes: int | None = None
    exchanged: list[str] | None = None  # for an import, the records that the store knows once it is applied
    drops: Sequence[Drop] = ()
    unlinks: Sequence[str] = ()  # the notes that stay, but that nothing will lead to any more
    asked: Json | None = None  # for a fit, what is needed to plan it again
    keeps_dates: bool = False  # what it adds to a note is old, so the note gets no younger
    decisions: Sequence[Decision] = ()
    rearranges: Sequence[str] = ()  # the files in which it means to give statements another context, or repeat them
    revives: Sequence[str] = ()  # the hashes of the forgotten statements that it means to bring back
    written_since_purge: Sequence[str] = ()  # the files whose text was written after any purge that it matches
    named: Sequence[str] = ()  # the hashes of the statements that it forgets, or remembers again
    is_as_asked: bool = False  # a person has named its very text, so it revives whatever is forgotten as it is made
    answers_news: Sequence[NewsKey] = ()
    asks_again: bool = False  # it undoes a plan that answered questions

    @property
    def writes(self) -> bool:
        return bool(self.steps or self.merged)

    @property
    def lets_go(self) -> bool:
        """Whether it settles a question or opens one again, even if it writes nothing."""
        return self.asks_again or bool(self.answers_news) or any(decision.let_go for decision in self.decisions)

    @property
    def deleted(self) -> list[str]:
        """A file that only gets another name is not among them."""
        arriving = {new.data for _, old, new in self.steps if new and not old}
        return [name for name, old, new in self.steps if old and not new and old.data not in arriving]

    @property
    def only_adds(self) -> bool:
        """Whether it leaves all existing text where it is."""
        return all(new and (not old or new.data.startswith(old.data)) for _, old, new in self.steps)

    @property
    def fingerprint(self) -> str:
        """The same for two plans only if they write the same, and let go of the same."""
        let_go = sorted(hashed for decision in self.decisions for hashed in decision.let_go)
        done = [self.store.path, *(step.change for step in self.steps), *let_go, *self.answers_news]
        return digest(ascii(done).encode()).hex()[:32]

    def to_json(self) -> Json:
        steps = [step.to_json() for step in self.steps]
        said = {"remarks": self.remarks, "conflicts": self.conflicts}
        said |= {"drops": to_json(self.drops), "unlinks": list(self.unlinks)}
        return {"store": self.store.path, "title": self.title, "steps": steps, **said}


class BeforeAndAfter(NamedTuple):
    before: Notes
    after: Notes


def read_target(store: Store, name: str) -> File | None:
    """A file that a plan may replace. No plan goes through a symlink, or replaces one."""
    path = f"{store.path}/{name}"
    if not is_file_name(name):
        raise Refused(f"{name} is not a name inside the store", hint="use a relative name that ends in .md")
    if os.path.islink(path) or os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
        raise Refused(
            f"{name} is a symlink, or lies behind one, and no plan replaces that", hint="edit it where it really is"
        )
    try:
        return File(read_file(path, follow=False), os.lstat(path).st_mode)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Refused(
            f"{name} cannot be read: {cause(error)}", hint="make it a regular file that you can read"
        ) from error


def holds(store: Store, name: str, file: File | None) -> bool:
    """Whether the store has those bytes under that name; for None, whether it has nothing there."""
    try:
        found = read_target(store, name)
    except Refused:
        return False
    return (found and found.data) == (file and file.data)


class Draft:
    """A store as a plan will leave it. Each file is read once, so a step expects what its author saw.

    Its author says what may go with `let_go`, `reword` and `let_unlink`. The plan names just those of them that do go.
    Statements get another context, or are repeated, only with `put_version`, `let_rearrange` or `follow`.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.remarks: list[str] = []
        self.conflicts: list[str] = []
        self._old: dict[str, File | None] = {}
        self._new: dict[str, File | None] = {}
        self._notes = cache(lambda: read_notes(store.path))
        self._may_go: dict[str, bool] = {}  # by line, whether its words must stay
        self._may_unlink: set[str] = set()
        self._may_rearrange: set[str] = set()
        self._sources: list[Source] = []

    @staticmethod
    def after(plan: Plan) -> Draft:
        """Return a draft with `plan` already applied."""
        draft = Draft(plan.store)
        draft.remarks, draft.conflicts = list(plan.remarks), list(plan.conflicts)
        for name, old, new in plan.steps:
            draft._old[name], draft._new[name] = old, new
        draft.let_go(*(drop.text for drop in plan.drops))
        draft.let_unlink(plan.unlinks)
        draft.let_rearrange(plan.rearranges)
        return draft

    def file(self, name: str) -> File | None:
        if name not in self._old:
            self._old[name] = read_target(self.store, name)
        return self._new.get(name, self._old[name])

    def can_edit(self, name: str) -> bool:
        """If not, that is a conflict of the plan, and the other files go ahead."""
        try:
            self.file(name)
        except Refused as error:
            self.conflicts.append(error.message)
            return False
        return True

    def text(self, name: str) -> str:
        """A file's text for editing; empty if there is no such file."""
        file = self.file(name)
        if file and is_utf16(file.data):
            raise Refused(f"{name} is saved as UTF-16", hint="convert it first, with `memwarden repair`")
        return decode(file.data) if file else ""

    def put(self, name: str, file: File | None) -> None:
        self.file(name)
        if file and len(file.data) > MAX_FILE:
            raise Refused(f"{name} would be larger than the limit of {MAX_FILE >> 20} MiB", hint="split it up")
        self._new[name] = file

    def put_version(self, name: str, file: File | None) -> None:
        """Write a whole version that someone else has made. All that the file says may go, move or be repeated."""
        self.let_go(self.read(name))
        self.let_rearrange([name])
        self.put(name, file)

    def write(self, name: str, text: str) -> None:
        """A new file is as private as the index."""
        mode = stat.S_IFREG | 0o644
        with suppress(OSError):
            mode = stat.S_IFREG | os.stat(f"{self.store.path}/{INDEX}").st_mode & 0o666
        if (file := self.file(name)) or text:
            self.put(name, File(encode(text), file.mode if file else mode))

    def reword(self, name: str, text: str) -> None:
        """Write a file in which lines have changed, but have lost no word."""
        self._may_go = dict.fromkeys(lines_of(self.text(name)) - lines_of(text), True) | self._may_go
        self.write(name, text)

    def let_go(self, *texts: str) -> None:
        """The lines of these texts may end up in no file."""
        self._may_go |= dict.fromkeys(lines_of(*(decode_saved(encode(text)) for text in texts)), False)

    def let_unlink(self, names: Iterable[str]) -> None:
        self._may_unlink.update(names)

    def let_rearrange(self, names: Iterable[str]) -> None:
        self._may_rearrange.update(names)

    def follow(self, text: str, base: str | None = None) -> None:
        """Statements may stand as they do in `text`: an earlier version, or theirs in a merge from `base`."""
        self._sources.append(Source(text, base))

    def leave(self, name: str) -> None:
        """Take back all edits of a file."""
        del self._new[name]

    def copy(self) -> Draft:
        """A draft to try edits on. It shares what has been read."""
        trial = Draft(self.store)
        trial._old, trial._notes, trial._sources = self._old, self._notes, self._sources
        trial.adopt(self)
        return trial

    def adopt(self, trial: Draft) -> None:
        self._new = dict(trial._new)
        self._may_go = dict(trial._may_go)
        self._may_unlink = set(trial._may_unlink)
        self._may_rearrange = set(trial._may_rearrange)

    def names(self) -> set[str]:
        return {name for name in (*self._notes(), *self._new) if self._new.get(name, True) and is_markdown(name)}

    def read(self, name: str) -> str:
        """A file's text for reading only, which is never refused."""
        if name in self._new:
            return decode_saved(file.data) if (file := self._new[name]) else ""
        return self._notes()[name].text if name in self._notes() else ""

    def _before_and_after(self) -> BeforeAndAfter:
        edits = self.edits()
        return before_and_after(self._notes(), [Step(name, self._old[name], new) for name, new in edits.items()])

    def graph(self) -> Graph:
        return Graph(self._before_and_after().after)

    def cut_off(self) -> list[str]:
        """The notes that something leads to now, and nothing will."""
        return cut_off_notes(*self._before_and_after()) if self.edits() else []

    def vanishing(self) -> list[Line]:
        return vanished_lines(*self._before_and_after()) if self.edits() else []

    def unnamed_drops(self) -> list[Line]:
        return [line for line in self.vanishing() if not lines_of(line.text) <= self._may_go.keys()]

    def edits(self) -> dict[str, File | None]:
        return {name: new for name, new in self._new.items() if new != self._old[name]}

    def _other_spellings(self) -> set[str]:
        """On a disk that ignores case, the names to remove that are the very file of a name that stays."""
        staying = {name.casefold(): name for name, new in self._new.items() if new and self._old[name]}
        twins = {name: staying.get(name.casefold()) for name, new in self.edits().items() if not new}
        return {name for name, twin in twins.items() if twin and _is_one_file(self.store, name, twin)}

    def _rearranged_on_purpose(self) -> list[str]:
        """Return the files in which the author has allowed all that is rearranged."""
        names = set(filter(is_markdown, self.edits()))
        if not names - self._may_rearrange or not (self._may_go or self._sources):
            return sorted(names & self._may_rearrange)
        before, after = self._before_and_after()
        found = rearrangements(before, after, sorted(names - self._may_rearrange))
        lines = {name: before[name].text.split("\n") for name in {each.statement.file for each in found}}

        def is_let_go(each: Rearrangement) -> bool:
            statement = each.statement
            return each.kind == "taken" and lines_of(lines[statement.file][statement.line - 1]) <= self._may_go.keys()

        unmeant = {each.statement.file for each in not_from(self._sources, found) if not is_let_go(each)}
        return sorted((names & self._may_rearrange) | (lines.keys() - unmeant))

    def plan(self, title: str, merged: str | None = None, undoes: int | None = None) -> Plan:
        spellings = self._other_spellings()
        self.remarks += [f"This disk ignores case, so {name} keeps its name." for name in sorted(spellings)]
        steps = [Step(name, self._old[name], new) for name, new in self.edits().items() if name not in spellings]
        said = ((line, self._may_go.get(min(lines_of(line.text)))) for line in self.vanishing())
        return Plan(
            *(self.store, title, sorted(steps, key=_safe_order), self.remarks, self.conflicts, merged, undoes),
            drops=[Drop(*line, reworded) for line, reworded in said if reworded is not None],
            unlinks=[name for name in self.cut_off() if name in self._may_unlink] if self._may_unlink else [],
            rearranges=self._rearranged_on_purpose(),
        )


def before_and_after(notes: Notes, steps: Sequence[Step]) -> BeforeAndAfter:
    steps = [step for step in steps if is_markdown(step.name)]
    before = with_files(notes, {name: old and old.data for name, old, _ in steps})
    return BeforeAndAfter(before, with_files(before, {name: new and new.data for name, _, new in steps}))


def _is_one_file(store: Store, name: str, other: str) -> bool:
    """Some file systems give each spelling an inode number of its own, but none lists both."""
    is_same_inode = os.path.samefile(f"{store.path}/{name}", f"{store.path}/{other}")
    return is_same_inode or not {name, other} <= list_store(store.path).keys()


def _safe_order(step: Step) -> tuple[bool, bool, bool, str]:
    """Notes, then lists, then the index, then removals: at no moment does a line or a note exist nowhere."""
    return not step.new, step.name == INDEX, is_list(step.name), step.name
