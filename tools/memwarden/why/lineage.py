"""Follow a statement through the edits of a store: where it first stood, and how it moved and changed. It is pure."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from memwarden.history.rules.likeness import is_altered, overlap, terms_of
from memwarden.memory.statements import Statement
from memwarden.memory.tree import statements_in

_REWORDED = 0.5  # the share of their terms that two wordings of one statement have in common
_MOST_WORDINGS = 20

What = Literal["already there", "written", "changed", "moved", "copied", "removed", "written again"]


class Source(NamedTuple):
    """Who made an edit, as far as that is known."""

    time: float
    event: int | None = None
    session: str | None = None
    agent: str | None = None
    prompt: str | None = None  # its id
    transcript: str | None = None
    is_first_sight: bool = False  # it is no edit, but what the store held when memwarden first looked


_parsed = lru_cache(maxsize=64)(statements_in)


class Side(NamedTuple):
    """A file before or after an edit. It is read when asked for, and parsed only if it may hold what is wanted."""

    file: str
    text: Callable[[], str]
    is_a_command: bool = False  # then a statement stands among the command's own words

    def statements(self) -> list[Statement]:
        return [] if self.is_a_command else _parsed(self.file, self.text())

    def holding(self, holds: Callable[[str], bool]) -> list[Statement]:
        return [each for each in self.statements() if holds(each.prose)] if holds(self.text()) else []

    def find(self, wanted: Statement) -> Statement | None:
        key, text = wanted.key, self.text()
        if max(key.split() or [""], key=len) not in text.casefold():
            return None
        if self.is_a_command:
            return wanted._replace(file=self.file) if wanted.text in " ".join(text.split()) else None
        return next((each for each in self.statements() if each.key == key), None)


class Edit(NamedTuple):
    source: Source
    file: str
    old: Side
    new: Side
    is_whole: bool  # `new` is all of the file


class Step(NamedTuple):
    what: What
    source: Source
    statement: Statement
    at: int  # the number of its edit


def _steps_of(statement: Statement, edits: Sequence[Edit]) -> list[Step]:
    """Those of one wording. A transcript and history may both show an edit, and the second then changes nothing."""
    steps, holders = list[Step](), dict[str, Statement]()
    for at, (source, file, old, new, is_whole) in enumerate(edits):
        before, after = old.find(statement), new.find(statement)
        if not steps and (there := before or (after if source.is_first_sight else None)):
            holders[file] = there
            steps.append(Step("already there", source, holders[file], at))
        last = steps[-1] if steps else None
        is_the_same_event = bool(last and source.event and last.source.event == source.event)
        if after and file not in holders:
            what: What = "copied" if holders else "written again" if steps else "written"
            if (
                last
                and last.what == "removed"
                and (is_the_same_event or last.source.session == source.session is not None)
            ):
                what = "moved"
                steps.pop()
            steps.append(Step(what, source, holders.setdefault(file, after), at))
        elif not after and file in holders and (before or is_whole):
            gone = holders.pop(file)
            if not holders:
                steps.append(Step("removed", source, gone, at))
            elif last and last.what == "copied" and last.statement.file != file:
                steps[-1] = last._replace(what="moved")
    return steps


def _likeness(one: Statement, other: Statement) -> float:
    return 1 if is_altered(one, other) else overlap(terms_of(one), terms_of(other))


def _other_wording(step: Step, edits: Sequence[Edit], is_earlier: bool) -> Statement | None:
    """What went as it came, or came as it went: in the same edit, or in another of the same event."""
    event = step.source.event
    together = [each for at, each in enumerate(edits) if at == step.at or (event and each.source.event == event)]
    old = [each for edit in together for each in edit.old.statements()]
    new = [each for edit in together for each in edit.new.statements()]
    ours, theirs = (old, new) if is_earlier else (new, old)
    known = {each.key for each in theirs}
    is_a_summary = bool(step.statement.about) or step.statement.kind == "description"
    candidates = [
        each
        for each in ours
        if each.key not in known and is_a_summary == (bool(each.about) or each.kind == "description")
    ]
    best = max(candidates, key=lambda each: _likeness(step.statement, each), default=None)
    return best if best and _likeness(step.statement, best) >= _REWORDED else None


def _wordings(steps: list[Step], edits: Sequence[Edit], is_earlier: bool, seen: set[str]) -> Iterator[list[Step]]:
    """The steps of each earlier wording in turn, or of each later one."""
    while steps and len(seen) < _MOST_WORDINGS:
        end = steps[0] if is_earlier else steps[-1]
        other = _other_wording(end, edits, is_earlier) if end.what == ("written" if is_earlier else "removed") else None
        if not other or other.key in seen:
            return
        seen.add(other.key)
        steps = _steps_of(other, edits)
        yield steps


def lineage(statement: Statement, edits: Sequence[Edit]) -> list[Step]:
    """Oldest first. Where one wording gave way to another, that is one step."""
    own, seen = _steps_of(statement, edits), {statement.key}
    earlier, later = (list(_wordings(own, edits, is_earlier, seen)) for is_earlier in (True, False))
    steps: list[Step] = []
    for its in filter(None, [*reversed(earlier), own, *later]):
        if steps:
            steps = steps[:-1] if steps[-1].what == "removed" else steps
            its = [its[0]._replace(what="changed"), *its[1:]]
        steps += its
    return steps
