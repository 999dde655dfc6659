"""What a turn has done to the rules, in a line as it ends. And what its writes had been exposed to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from memwarden.base.times import HOUR
from memwarden.base.words import count, quoted, shortened
from memwarden.client.turns import readings_of_a_turn, sources_by
from memwarden.history.news import net_changes, with_origin
from memwarden.history.note_changes import NoteChange
from memwarden.history.records import Change, DatedChange, net
from memwarden.history.repository import History
from memwarden.history.rules.likeness import terms_of
from memwarden.history.texts import text_of
from memwarden.memory import diff
from memwarden.memory.notes import is_a_rule_note
from memwarden.memory.secrets import likely_secrets, masked, values_in
from memwarden.memory.signs import sign_in
from memwarden.memory.stores import Store
from memwarden.report.news import quotation, remarks_on, what_happened
from memwarden.session.payloads import Payload

_TRANSCRIPT = 4 << 20  # the bytes at its end that a hook looks at
_JUST_NOW = 6 * HOUR  # a session may have read the index as it started, that long before it writes
_NOTES, _ROOM = 3, 160  # that a notice names, and characters that it quotes of each


def changes_of_the_turn(history: History, store: Store, after: int, payload: Payload) -> list[DatedChange]:
    since = history.snapshots.changes_since(store, after)
    return [each for each in since if each.snapshot.author[:2] == (payload.session, payload.agent)]


def note_sources(history: History, changes: Sequence[DatedChange], payload: Payload) -> None:
    if changes and (readings := readings_of_a_turn(payload.transcript, changes[0].snapshot.time, _TRANSCRIPT)):
        for snapshot in {each.snapshot for each in changes}:
            if sources := sources_by(readings, snapshot.time):
                history.snapshots.note_what_was_read(snapshot, masked(sources))


def _texts(history: History, change: Change) -> list[str]:
    return [text_of(history, version) for version in (change.old, change.new)]


def _lines(history: History, change: Change) -> tuple[list[str], list[str]]:
    """Return those that went, and those that came."""
    old, new = (dict.fromkeys(map(str.strip, text.split("\n"))) for text in _texts(history, change))
    return [line for line in old if line and line not in new], [line for line in new if line and line not in old]


def _is_dropped(change: diff.Change) -> bool:
    _, old, new = change
    return old is not None and (new is None or terms_of(old).isdisjoint(terms_of(new)))


def dropped_from_others(history: History, store: Store, dated: DatedChange) -> list[str]:
    """Return the lines that another session had just added, and that a write dropped with nothing like them left."""
    snapshot, change = dated
    if not change.new or not history.taken.anything(change):
        return []
    theirs: set[str] = set()
    for earlier, its in history.snapshots.trail(store, change.name, snapshot.id - 1):
        if snapshot.time - earlier.time > _JUST_NOW or not earlier.event or earlier.session == snapshot.session:
            break
        theirs.update(_lines(history, its)[1] if earlier.session and its.old else ())
    if not (lines := [line for line in _lines(history, change)[0] if line in theirs]):
        return []
    removed = [each.old for note in net_changes(history, store, [change]) for each in note.changes if _is_dropped(each)]
    still_there = text_of(history, history.snapshots.present(store).get(change.name))
    return [line for line in lines if line not in still_there and any(old and old.text in line for old in removed)]


def _undoing(note: NoteChange) -> str:
    if note.set_apart:  # to undo one of the two notes would lose what has moved, or double it
        return "memwarden review"
    if note.whole == "added":
        return f"memwarden forget {quoted(note.file)} --apply"
    events = {snapshot.event for snapshot, _ in note.dated}
    return f"memwarden restore {events.pop()} {quoted(note.file)} --apply" if len(events) == 1 else "memwarden review"


def _about_rules(history: History, store: Store, changes: Sequence[DatedChange], is_own: bool) -> Iterator[str]:
    whole = net(each.change for each in changes)
    signs = {c.name: next(filter(None, map(sign_in, _lines(history, c)[1])), None) for c in whole}
    of_rules = (c for c in whole if signs[c.name] or any(is_a_rule_note(c.name, text) for text in _texts(history, c)))
    notes = [
        with_origin(history, note._replace(sign=signs[note.file]), [c for c in changes if c.change.name == note.file])
        for note in net_changes(history, store, of_rules)
    ]
    notes.sort(key=lambda note: (not note.sign, note.kind == "added"))
    secrets = {value for change in whole for text in _texts(history, change) for value in values_in(text)}
    for note in notes[:_NOTES]:
        shown = note.masking(secrets)
        facts = "".join(f"; {each}" for each in remarks_on(note, quoted=2))
        undo = _undoing(note) if is_own else "memwarden review"
        yield f"{what_happened(note)} in {note.file}: {quotation(shown, _ROOM, most=2)}{facts} (undo: {undo})"
    if notes[_NOTES:]:
        yield f"rules changed in {count(len(notes) - _NOTES, 'more note')} (memwarden review)"


def _about_secrets(history: History, store: Store, changes: Sequence[DatedChange]) -> Iterator[str]:
    whole = net(each.change for each in changes)
    had = {value for change in whole for value in values_in(text_of(history, change.old))}
    for name, _, new in whole:
        text = text_of(history, new)
        if values_in(text) - had:
            first = next(iter(likely_secrets(text)))
            yield f"{name}, line {first.line}, now holds what looks like {first.kind} ({store.command('lint')})"


def notices_of(history: History, store: Store, changes: Sequence[DatedChange], is_own: bool) -> Iterator[str]:
    """`is_own` says that a command finds the store from the session's folder."""
    yield from _about_secrets(history, store, changes)
    yield from _about_rules(history, store, changes, is_own)
    for dated in changes:
        if lines := dropped_from_others(history, store, dated):
            what = f'"{shortened(masked(lines[0]), _ROOM)}"' + (
                f" and {count(len(lines) - 1, 'more line')}" if lines[1:] else ""
            )
            how = f"memwarden review {dated.snapshot.event}"
            yield f"a write to {dated.change.name} dropped {what}, which another session had just added ({how})"
