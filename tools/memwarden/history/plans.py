"""A plan: every write to a store, spelled out before any of it happens."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from memwarden.base.errors import Refused, Usage, cause
from memwarden.base.files import MAX_FILE, decode, encode, is_utf16, read_file
from memwarden.base.records import Json
from memwarden.history.access import History
from memwarden.history.records import Change, Version, digest
from memwarden.memory.listing import INDEX, MAX_DEPTH, is_list, list_store
from memwarden.memory.patches import patch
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


class Plan(NamedTuple):
    store: Store
    title: str
    steps: list[Step]
    remarks: list[str]
    conflicts: list[str]  # files that it leaves alone, and a person must look at
    merged: str | None = None  # the path of the store that a merge takes its notes from
    undoes: int | None = None
    exchanged: list[str] | None = None  # for an import, the records that the store has taken in once it is applied

    @property
    def only_adds(self) -> bool:
        """Whether it leaves all existing text where it is."""
        return all(new and (not old or new.data.startswith(old.data)) for _, old, new in self.steps)

    def to_json(self) -> Json:
        steps = [step.to_json() for step in self.steps]
        said = {"remarks": self.remarks, "conflicts": self.conflicts}
        return {"store": self.store.path, "title": self.title, "steps": steps, **said}


def is_note_name(name: str) -> bool:
    """Whether a name stays inside a store, where a listing would find it."""
    try:
        parts = encode(name).split(b"/")
    except UnicodeEncodeError:
        return False
    plain = all(0 < len(part) < 256 and b"\0" not in part for part in parts) and len(parts) <= MAX_DEPTH + 1
    return plain and name.endswith((".md", ".MD", ".Md")) and not any(part.startswith(b".") for part in parts[:-1])


def name_in(store: Store, given: str) -> str:
    """The name in `store` of a file that a user gave by that name, by its stem, or by its path."""
    path = (
        os.path.join(os.path.realpath(os.path.dirname(given) or "."), os.path.basename(given))
        if "\0" not in given
        else ""
    )
    name = path.removeprefix(store.path + "/") if os.path.isabs(given) or given.startswith(".") else given
    name = name if name.lower().endswith(".md") else name + ".md"
    if not is_note_name(name):
        raise Usage(f"{given} is not a note in {store.label}", hint="give its name in the store, such as deploy.md")
    return name


def read_target(store: Store, name: str) -> File | None:
    """A file that a plan may replace. No plan goes through a symlink, or replaces one."""
    path = f"{store.path}/{name}"
    if not is_note_name(name):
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


class Draft:
    """A store as a plan will leave it. Each file is read once, so a step expects what its author saw."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.remarks: list[str] = []
        self.conflicts: list[str] = []
        self._old: dict[str, File | None] = {}
        self._new: dict[str, File | None] = {}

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

    def write(self, name: str, text: str) -> None:
        """A new file is as private as the index."""
        model = self.file(name) or self._old.get(INDEX)
        if text or self.file(name):
            self.put(name, File(encode(text), model.mode if model else stat.S_IFREG | 0o644))

    def copy(self) -> Draft:
        """A draft to try edits on. It shares what has been read."""
        trial = Draft(self.store)
        trial._old, trial._new = self._old, dict(self._new)
        return trial

    def adopt(self, trial: Draft) -> None:
        self._new = trial._new

    def edits(self) -> dict[str, File | None]:
        return {name: new for name, new in self._new.items() if new != self._old[name]}

    def _other_spellings(self) -> set[str]:
        """On a disk that ignores case, the names to remove that are the very file of a name that stays."""
        staying = {name.casefold(): name for name, new in self._new.items() if new and self._old[name]}
        twins = {name: staying.get(name.casefold()) for name, new in self.edits().items() if not new}
        return {name for name, twin in twins.items() if twin and _is_one_file(self.store, name, twin)}

    def plan(self, title: str, merged: str | None = None, undoes: int | None = None) -> Plan:
        spellings = self._other_spellings()
        self.remarks += [f"This disk ignores case, so {name} keeps its name." for name in sorted(spellings)]
        steps = [Step(name, self._old[name], new) for name, new in self.edits().items() if name not in spellings]
        return Plan(self.store, title, sorted(steps, key=_safe_order), self.remarks, self.conflicts, merged, undoes)


def _is_one_file(store: Store, name: str, other: str) -> bool:
    """Some file systems give each spelling an inode number of its own, but none lists both."""
    is_same_inode = os.path.samefile(f"{store.path}/{name}", f"{store.path}/{other}")
    return is_same_inode or not {name, other} <= list_store(store.path).keys()


def _safe_order(step: Step) -> tuple[bool, bool, bool, str]:
    """Notes, then lists, then the index, then removals: at no moment does a line or a note exist nowhere."""
    return not step.new, step.name == INDEX, is_list(step.name), step.name


def earlier_files(history: History, store: Store, name: str, until: int | None = None) -> Iterator[File]:
    """The versions of a file that are still kept, newest first, as of snapshot `until`."""
    for _, (_, _, new) in history.snapshots.trail(store, name, until):
        if new and not new.is_link and (data := history.copies.read(new)) is not None:
            yield File(data, new.mode)
