"""Follow a statement through the edits of a store: where it first stood, and how it moved and changed. It is pure.

A statement *moved* if it left one file and came to another in one act, as `history.lineage` says of a note.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from memwarden.history.lineage import is_one_act
from memwarden.history.rules.likeness import is_altered, overlap, terms_of
from memwarden.memory.diff import diff
from memwarden.memory.statements import Statement
from memwarden.memory.tree import Tree, statements_in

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

    def find(self, wanted: Statement) -> list[Statement]:
        """Return the statements with its words, one for each context in which they stand."""
        key, text = wanted.key, self.text()
        if max(key.split() or [""], key=len) not in text.casefold():
            return []
        if self.is_a_command:
            return [wanted._replace(file=self.file)] if wanted.text in " ".join(text.split()) else []
        return list({each.context: each for each in self.statements() if each.key == key}.values())


class Edit(NamedTuple):
    source: Source
    file: str
    old: Side
    new: Side
    is_whole: bool  # `new` is all of the file
    renamed_to: str | None = None  # if the file went because its note got that name


class Step(NamedTuple):
    what: What
    source: Source
    statement: Statement
    at: int  # the number of its edit


@dataclass(eq=False)
class _Stay:
    """A wording for as long as it stood in one place."""

    statement: Statement  # as it last stood
    steps: list[Step]  # its coming, and each change of its context
    went: Step | None = None


def _has_another_meaning(edit: Edit, statement: Statement) -> bool:
    """Whether the edit put the statement under another context, and did not merely reword its heading."""
    changes = diff(Tree(edit.file, edit.old.text()), Tree(edit.file, edit.new.text()))
    return any(change.kind == "moved" and change.new == statement for change in changes)


def _follow(edit: Edit, at: int, standing: list[_Stay], after: list[Statement]) -> list[Statement]:
    """Bring the stays of a file up to date with an edit that shows all of it. Return the statements that came."""
    come = {each.context: each for each in after}
    displaced = [stay for stay in standing if not come.pop(stay.statement.context, None)]
    for stay in displaced:
        if come:
            stay.statement = come.pop(next(iter(come)))
            if edit.old.find(stay.statement) and _has_another_meaning(edit, stay.statement):
                stay.steps.append(Step("changed", edit.source, stay.statement, at))
        else:
            stay.went = Step("removed", edit.source, stay.statement, at)
    return list(come.values())


def _stays_of(statement: Statement, edits: Sequence[Edit]) -> list[_Stay]:
    """A transcript and history may both show an edit, and the second then changes nothing."""
    by_file: dict[str, list[_Stay]] = {}
    for at, edit in enumerate(edits):
        source, before, after = edit.source, edit.old.find(statement), edit.new.find(statement)
        if edit.file not in by_file and (found := before or (after if source.is_first_sight else [])):
            by_file[edit.file] = [_Stay(each, [Step("already there", source, each, at)]) for each in found]
        standing = [stay for stay in by_file.get(edit.file, ()) if not stay.went]
        if edit.is_whole:
            come = _follow(edit, at, standing, after)
        else:  # a fragment does not show under which heading it stands
            come = [] if standing else after[:1]
            if before and not after and len(standing) == 1:
                _follow(edit, at, standing, [])
        for each in come:
            by_file.setdefault(edit.file, []).append(_Stay(each, [Step("written", source, each, at)]))
    return sorted((stay for stays in by_file.values() for stay in stays), key=lambda stay: stay.steps[0].at)


def _has_moved(old: _Stay, new: _Stay, edits: Sequence[Edit]) -> bool:
    """The same words under "Staging" and under "Production" are two statements, unless their whole note moved."""
    came, went = new.steps[0], old.went
    if not went or came.what != "written" or old.statement.file == came.statement.file:
        return False
    first = old.steps[0]
    is_older = first.what == "already there" or (first.at < came.at and first.source != came.source)
    is_outlasted = not new.went or (new.went.at > went.at and new.went.source != went.source)
    if not (is_older and is_outlasted and is_one_act(went.source, came.source)):
        return False
    if renamed_to := edits[went.at].renamed_to:
        return renamed_to == came.statement.file
    was, now = set(old.statement.context), set(came.statement.context)
    return was <= now or now <= was


def _steps_of(statement: Statement, edits: Sequence[Edit]) -> list[Step]:
    """Return the steps of one wording, the oldest first."""
    stays = _stays_of(statement, edits)
    gone = [stay for stay in stays if stay.went]
    gone.sort(key=lambda stay: not (stay.went and edits[stay.went.at].renamed_to))  # a rename is the surest move
    steps = []
    for number, stay in enumerate(stays):
        came = stay.steps[0]
        if origin := next((other for other in gone if _has_moved(other, stay, edits)), None):
            gone.remove(origin)
            came = came._replace(what="moved")
        elif number and came.what == "written":
            is_held = any(not other.went or other.went.at >= came.at for other in stays[:number])
            came = came._replace(what="copied" if is_held else "written again")
        steps += [came, *stay.steps[1:]]
    steps += [stay.went for stay in gone if stay.went]
    return sorted(steps, key=lambda step: (step.at, step.what == "removed"))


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
            # What became of the earlier wording after it gave way, such as a restore, is not this one's story.
            steps = [steps[0], *(step for step in steps[1:] if step.source.time <= its[0].source.time)]
            steps = steps[:-1] if steps[-1].what == "removed" else steps
            its = [its[0]._replace(what="changed"), *its[1:]]
        steps += its
    return steps
