"""The changes of a store that are up for judgement, and what became of each file. `judgement` gives the verdict."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.files import encode
from memwarden.base.times import DAY
from memwarden.history.elsewhere import elsewhere_than
from memwarden.history.forgotten import forgotten_in
from memwarden.history.lost_text import earlier_versions, hashes_of, statements_lost, stranded, taking_changes
from memwarden.history.records import Change, DatedChange, Snapshot, Version
from memwarden.history.replaced_text import with_replacements
from memwarden.history.repository import History
from memwarden.history.routine import is_routine
from memwarden.history.rules.importance import is_instruction
from memwarden.history.rules.likeness import terms_of
from memwarden.history.rules.loss import FileOutcome, Period, RecentChanges
from memwarden.history.rules.statements import Lost, count_statements
from memwarden.history.texts import text_of
from memwarden.memory.links import links_in
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.notes import body_start, is_a_rule_note
from memwarden.memory.statements import Statement
from memwarden.memory.stores import Store

_DRAIN = 30 * DAY
_BLANK = 2  # bytes: at most a line's end


class Starts(NamedTuple):
    """For each period, the snapshot after which it begins."""

    check: int
    timer: int
    month: int


def _starts(history: History, store: Store, is_timer: bool) -> Starts:
    """The timer judges all since its last run at once. What a check has seen drops out of that after a day."""
    snapshots, now = history.snapshots, time.time()
    timer = max(snapshots.mark_of(store, "judged"), snapshots.last_checked_before(store, now - DAY))
    month = max(history.events.end_of_last_review(store), snapshots.last_checked_before(store, now - _DRAIN))
    return Starts(timer if is_timer else snapshots.mark_of(store, "checked"), timer, min(month, timer))


def _switched(store: Store, since: float) -> set[str]:
    """The files of a committed store that checkouts have swapped, and no merge or commit has changed since."""
    if not (top := git.top_level(store.path)) or not (moves := git.checkouts(top, since)):
        return set()
    trees = {commit: git.tree(top, commit, store.path) for commit in {commit for move in moves for commit in move}}
    origin: dict[str, bytes | None] = {}
    outcome: dict[str, bytes | None] = {}
    for old, new in moves:
        for name in {*trees[old], *trees[new]}:
            if trees[old].get(name) != trees[new].get(name):
                # The reflog has whole seconds, so it may start with the checkout that brought the file.
                origin[name] = origin.get(name) or trees[old].get(name)
                outcome[name] = trees[new].get(name)
    head = git.tree(top, "HEAD", store.path)
    return {name for name in outcome if origin[name] and origin[name] != outcome[name] == head.get(name)}


def _is_unreplaced(lost: Lost) -> bool:
    return not lost.changed and (not lost.replacement or lost.replacement.kind in ("cut short", "overwritten"))


def _is_dropped(rule: Lost) -> bool:
    """A rule that gave way to text on another subject has not been edited."""
    if not rule.replacement:
        return not rule.changed
    is_alike = rule.replacement.kind in ("cut short", "rewritten")
    return not is_alike and all(terms_of(rule.statement).isdisjoint(terms_of(each)) for each in rule.replacement.new)


def _size(statements: Iterable[Statement]) -> int:
    return sum(len(encode(statement.text)) for statement in statements)


def _largest_section(statements: Iterable[Statement]) -> list[Statement]:
    sections: dict[str, list[Statement]] = {}
    for statement in statements:
        sections.setdefault(statement.under, []).append(statement)
    return max(sections.values(), key=len, default=[])


def _body_size(text: str) -> int:
    return len(encode(text[body_start(text) :].strip()))


class ChangesToJudge:
    """The quiet changes of one store that are up for judgement."""

    def __init__(self, history: History, store: Store, is_timer: bool) -> None:
        self.history, self.store, self._is_timer = history, store, is_timer
        self.starts = _starts(history, store, is_timer)
        self.now = history.snapshots.present(store)
        self.snapshots = history.snapshots.since(store, self.starts.check)
        self.recent = history.snapshots.quiet_changes(store, self.starts.check)

    def without_protection(self) -> ChangesToJudge | None:
        """The same changes, in a store that no hook has written in since. None if none has."""
        plans = self.history.events.plans_by("hook", self.store)
        if not (protecting := [each for each in self.snapshots[1:] if each.event in plans]):
            return None
        other = ChangesToJudge(self.history, self.store, self._is_timer)
        other.snapshots = [each for each in self.snapshots if each not in protecting]
        for name, old, new in (c for each in reversed(protecting) for c in self.history.snapshots.changes_of(each)):
            if other.now.get(name) == new:
                other.now.pop(name, None)
                other.now |= {name: old} if old else {}
        return other

    def _period(self, snapshot: Snapshot) -> Period:
        if snapshot.id > self.starts.check:
            return "check"
        return "timer" if snapshot.id > self.starts.timer else "month"

    def _unswitched(self, changes: list[DatedChange], start: int) -> list[DatedChange]:
        first = self.history.snapshots.first_from(self.store, start)
        switched = _switched(self.store, first.time) if first and any(change.old for _, change in changes) else set()
        return [dated for dated in changes if dated.change.name not in switched]

    def _takes_away(self, change: Change) -> bool:
        """Whether it removed or emptied a file that is still so. Where rm is refused, Claude forgets by emptying."""
        is_as_it_left_it = change.old is not None and change.new == self.now.get(change.name)
        return is_as_it_left_it and self.history.copies.size(change.new) <= _BLANK

    @cached_property
    def changes(self) -> list[DatedChange]:
        """The recent ones; and if a note has just gone, the earlier removals that it may add up with."""
        recent, earlier = self._unswitched(self.recent, self.starts.check), []
        if any(self._takes_away(change) for _, change in recent):
            quiet = self.history.snapshots.quiet_changes(self.store, self.starts.month, until=self.starts.check)
            # A name that has been used again since belongs to another note.
            last = {dated.change.name: dated for dated in (*quiet, *self.recent)}
            removals = [dated for dated in quiet if last[dated.change.name] == dated and self._takes_away(dated.change)]
            earlier = self._unswitched(removals, self.starts.month)
        return [*earlier, *recent]

    @cached_property
    def emptying(self) -> Snapshot | None:
        """The quiet snapshot since which an index that had lines has had none."""
        measured = [snapshot for snapshot in self.snapshots if snapshot.size.lines is not None]
        last_filled = max((at for at, each in enumerate(measured) if each.size.lines), default=len(measured))
        emptying = next(iter(measured[last_filled + 1 :]), None)
        is_behind_a_symlink = emptying and not emptying.event
        is_quiet = any(snapshot == emptying and change.name == INDEX for snapshot, change in self.changes)
        return emptying if is_behind_a_symlink or is_quiet else None

    @cached_property
    def _recent(self) -> set[DatedChange]:
        return set(self.recent)

    @cached_property
    def _may_be_consolidated(self) -> set[str]:
        """The files whose changes would count as a consolidation's, if that had not been mended."""
        last = self.history.events.last_consolidation(self.store)
        if not last or not last.is_mended or not last.ends:
            return set()
        later = ((snapshot, change) for snapshot, change in self.recent if (snapshot.event or 0) > last.event)
        return {change.name for snapshot, change in later if snapshot.time < last.ends and not snapshot.author.certain}

    @cached_property
    def _unwatched(self) -> set[str]:
        """The files from which something was taken that no person saw."""
        taking = (dated for dated in self.changes if self.history.taken.anything(dated.change))
        return {change.name for snapshot, change in taking if not self.history.snapshots.is_watched(snapshot.id)}

    @cached_property
    def _taken_alone(self) -> dict[str, bool]:
        """For each note that was removed or emptied, whether its event did that to no other."""
        events = {c.name: snapshot.event for snapshot, c in self.changes if c.name != INDEX and self._takes_away(c)}
        times = Counter(events.values())
        return {name: times[event] == 1 for name, event in events.items()}

    @cached_property
    def _brought_back(self) -> set[bytes]:
        return self.history.answers.brought_back(self.store)

    def _is_reverted(self, name: str) -> bool:
        """Whether the file is back at older bytes, and not because a session took back its own edit."""
        trail = self.history.snapshots.trail(self.store, name)
        last, undone = next(trail, None), next(trail, None)
        if not last or not undone or not last.change.old or not last.change.new or last not in self._recent:
            return False
        is_own_undo = last.snapshot.author.certain and last.snapshot.author == undone.snapshot.author
        if is_own_undo or (last.change.name in self._clashes and undone.change.old == last.change.new):
            return False
        return any(change.new == last.change.new for _, change in trail)

    @cached_property
    def _clashes(self) -> Collection[str]:
        """The files in which a merge has kept two wordings, and asked a person to delete one."""
        return self.history.meta.of_store(self.store, "both kept") or ()

    def _outcome(
        self, name: str, versions: list[Version], lost: Sequence[Lost], period: Period, listed: set[str]
    ) -> FileOutcome:
        text = text_of(self.history, max(versions, key=self.history.copies.size))
        gone = [each.statement for each in lost if not each.changed]
        unreplaced = [each.statement for each in lost if _is_unreplaced(each)]
        evicted = _largest_section(unreplaced)
        is_personal = is_a_rule_note(name, text)
        whole = Change(name, versions[0], self.now.get(name))
        may_be_routine = len(gone) > 1 and not is_personal and not is_list(name)
        return FileOutcome(
            name=name,
            period=period,
            removed=name not in self.now,
            size_before=_body_size(text),
            size_now=_body_size(text_of(self.history, self.now.get(name))),
            statements=max(len(gone), count_statements(name, text)),
            gone=len(gone),
            gone_size=_size(gone),
            unreplaced=len(unreplaced),
            instructions=sum(map(is_instruction, unreplaced)),
            evicted=len(evicted),
            evicted_size=_size(evicted),
            rules=sum(map(_is_dropped, lost)) if is_personal else 0,
            again=sum(bool(self._brought_back and self._brought_back & hashes_of(each)) for each in gone),
            watched=name not in self._unwatched,
            alone=self._taken_alone.get(name, False),
            routine=may_be_routine and is_routine(self.history, self.store, whole, self.starts.check),
            altered=len(lost) - len(gone),
            personal=is_personal,
            reverted=bool(lost) and self._is_reverted(name),
            linked=name in listed or name.removesuffix(".md") in listed,
            may_be_consolidated=name in self._may_be_consolidated,
        )

    def _outcomes(self) -> list[FileOutcome]:
        """Those of the files that lost a statement, or went with bytes that are nowhere now."""
        elsewhere = elsewhere_than(self.history, self.store, self.changes)
        standing = {version.hash for version in self.now.values()} | elsewhere.hashes
        lost, forgotten = dict[str, list[Lost]](), forgotten_in(self.history, self.store)
        found = statements_lost(self.history, self.store, self.changes, self.now, elsewhere)
        for each in with_replacements(self.history, found, self.changes, self.now, self.now):
            if each.statement not in forgotten:
                lost.setdefault(each.statement.file, []).append(each)
        periods = {change.name: self._period(snapshot) for snapshot, change in self.changes}
        listed = {link.target for link in links_in(text_of(self.history, self.now.get(INDEX)))}
        return [
            self._outcome(name, versions, lost.get(name, ()), periods[name], listed)
            for name, versions in earlier_versions(self.changes).items()
            if name in lost or (name not in self.now and versions[-1].hash not in standing)
        ]

    def summary(self, losing: bool) -> tuple[RecentChanges, set[str]] | None:
        """With it, the files that dropped a link. None if nothing was replaced or removed."""
        if not self.emptying and not taking_changes(self.history, self.changes):
            return None
        outcomes = self._outcomes() if self.changes else []
        cut_off = stranded(
            self.history,
            self.store,
            [dated for dated in self.changes if dated.snapshot.id > self.starts.check],
            self.now,
        )
        moved_with_its_store = not self.now and all(outcome.name != INDEX for outcome in outcomes)
        summary = RecentChanges(
            outcomes=outcomes,
            notes_now=len(self.now.keys() - {INDEX}),
            statements_now=lambda: sum(count_statements(n, text_of(self.history, v)) for n, v in self.now.items()),
            unreachable=cut_off.unreachable,
            unreachable_personal=cut_off.is_personal,
            dropped_pointers=cut_off.dropped_pointers,
            index_emptied=self.emptying is not None
            and not moved_with_its_store
            and not self.history.meta.of_store(self.store, "recalled by file"),
            vanished=not self.now,
            losing=losing,
        )
        return summary, cut_off.by
