"""News: rules that came, changed or went without a loss, and suspicious additions. It waits until a person answers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from memwarden.history.note_changes import NoteChange, note_change, without_moves
from memwarden.history.records import Change, DatedChange, NewsKey, Snapshot, net
from memwarden.history.repository import History
from memwarden.history.rules.importance import importance
from memwarden.history.rules.likeness import terms_of
from memwarden.history.texts import text_of
from memwarden.memory import diff
from memwarden.memory.signs import SPREAD, is_worth_a_look, sign_in
from memwarden.memory.stores import Store

NO_SESSION = "no session was seen to write it"
_TURN = 600  # seconds, within which the writes of one session are taken for one piece of work


def _of_change(history: History, store: Store, change: Change) -> NoteChange:
    old, new = (text_of(history, version) if version else None for version in (change.old, change.new))
    return note_change(store, change.name, old, new)


def net_changes(history: History, store: Store, changes: Iterable[Change]) -> list[NoteChange]:
    return without_moves([_of_change(history, store, change) for change in net(changes)])


def origin_of(history: History, snapshot: Snapshot) -> tuple[str | None, bool]:
    """Return what is notable about who made a change, and whether its text may come from outside."""
    if had_read := history.snapshots.what_was_read(snapshot):
        return f"its turn had read {had_read}", True
    kind = history.events.kind_of(snapshot.event)
    if kind == "plan":
        return None, False
    if kind == "consolidation":
        return "a consolidation wrote it", False
    if not snapshot.session:
        return NO_SESSION, True
    if history.snapshots.is_watched(snapshot.id):
        return None, False
    return "a subagent wrote it" if snapshot.author.agent else "no person saw the session write it", False


def with_origin(history: History, note: NoteChange, dated: Sequence[DatedChange]) -> NoteChange:
    origins = (origin_of(history, snapshot) for snapshot in reversed([each.snapshot for each in dated]))
    origin, is_from_outside = max(origins, key=lambda each: (each[1], bool(each[0])), default=(None, False))
    time = dated[-1].snapshot.time if dated else 0
    return note._replace(time=time, origin=origin, is_from_outside=is_from_outside, dated=dated)


def _unsettled(history: History, note: NoteChange, dated: Sequence[DatedChange], is_unbroken: bool) -> NoteChange:
    """Leave out what a loss asks about, and what a plan did in between or since."""
    from memwarden.history.lost_text import hashes_of  # a turn's notice does not need the rules of loss
    from memwarden.history.rules.statements import states_something

    listed = {hashed for event in {each.snapshot.event or 0 for each in dated} for hashed in history.listed.of(event)}
    of_a_loss = dict.fromkeys(each for each in note.changes if each.old and listed and listed & hashes_of(each.old))

    def went_with_the_loss(change: diff.Change) -> bool:
        """A lead-in or a cross-reference is never listed as lost, and is no news by itself."""
        _, old, new = change
        return bool(of_a_loss and old and not new and not states_something(old, terms_of(old)))

    changes = [each for each in note.changes if each not in of_a_loss and not went_with_the_loss(each)]
    if not is_unbroken:
        own = [each for _, change in dated for each in _of_change(history, note.store, change).changes]
        went, came = {each.old.key for each in own if each.old}, {each.new.key for each in own if each.new}
        changes = [c for c in changes if (c.new.key in came if c.new else c.old and c.old.key in went)]
    return note._replace(changes=changes, set_apart=list(of_a_loss))


def _suspicious(note: NoteChange, signs: Sequence[str]) -> NoteChange:
    """In a note of no rules only a suspicious addition is news. One that has gone again is suspicious no more."""
    standing = [sign for each in note.changes if each.new and (sign := sign_in(each.new.text))]
    has_spread = SPREAD in signs and any(each.new for each in note.changes)
    sign = standing[0] if signs and standing else SPREAD if has_spread else None
    if note.is_a_rule or has_spread:
        return note._replace(sign=sign)
    return note._replace(sign=sign, changes=[each for each in note.changes if each.new and sign_in(each.new.text)])


def written_along(history: History, store: Store, changes: Iterable[DatedChange]) -> list[DatedChange]:
    """Return the changes that belong with these, in their order: those of their events, and of their turns."""
    found: dict[tuple[int, str], DatedChange] = {}
    for snapshot in {each.snapshot for each in changes}:
        for each in history.snapshots.changes_around(store, snapshot, _TURN):
            is_of_its_turn = snapshot.session and each.snapshot.session == snapshot.session
            if is_of_its_turn or each.snapshot.event == snapshot.event:
                found[each.snapshot.id, each.change.name] = each
    return [found[key] for key in sorted(found)]


def news_of(history: History, store: Store) -> list[NoteChange]:
    """Return what waits, against today's memory."""
    by_name: defaultdict[str, list[DatedChange]] = defaultdict(list)
    signs: defaultdict[str, list[str]] = defaultdict(list)
    for dated, sign in history.news.waiting(store):
        by_name[dated.change.name].append(dated)
        signs[dated.change.name] += filter(None, [sign])
    present = history.snapshots.present(store) if by_name else {}
    notes = []
    for name, its in by_name.items():
        note = _of_change(history, store, Change(name, its[0].change.old, present.get(name)))
        is_unbroken = [each.change.new for each in its] == [*(each.change.old for each in its[1:]), present.get(name)]
        note = _suspicious(_unsettled(history, note, its, is_unbroken), signs[name])
        notes.append(with_origin(history, note, its))
    along = written_along(history, store, (dated for its in by_name.values() for dated in its))
    answered = (each for each in along if history.news.is_known(NewsKey(each.snapshot.id, each.change.name)))
    others = net(each.change for each in answered if each.change.name not in by_name)
    return without_moves(notes, [_of_change(history, store, change) for change in others])


def most_important_first(notes: Iterable[NoteChange]) -> list[NoteChange]:
    def rank(note: NoteChange) -> tuple[bool, bool, bool, bool, bool, int]:
        _, old, new = note.ranked[0]
        statement = new or old
        weight = importance(statement, note.is_a_rule) if statement else 0
        had_read = note.is_from_outside and note.origin != NO_SESSION
        stands_out = note.is_from_outside or is_worth_a_look(note.new or "")
        return bool(note.sign), note.is_a_rule, had_read, stands_out, note.kind != "added", weight

    return sorted(notes, key=rank, reverse=True)
