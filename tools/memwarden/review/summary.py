"""A review on one screen. However large the loss, it names every note."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from memwarden.base.commands import is_for_the_plugin
from memwarden.base.times import ago
from memwarden.base.words import count, numbered, printable, shortened
from memwarden.history.note_changes import NoteChange
from memwarden.report import phrases
from memwarden.report.news import quotation, remarks_on, what_happened
from memwarden.review.review import Cause, Note, Review
from memwarden.terminal.output import Piece, say

_LINES = 47  # and three for what to do next, and for a word about sync
_ROWS = 12
_FEWEST = 5  # the lines that a cause needs for a table of its own
_WIDTH = 110

Line = Sequence[Piece]


def name_of(note: Note, cause: Cause) -> str:
    """With its subagent, if the cause has several events."""
    store = note.event.store
    return f"{store.name + '/' if store.kind == 'agent' else ''}{note.file}" if cause.events[1:] else note.file


def _heading(cause: Cause) -> str:
    first, losing = cause.events[0], [note for note in cause.notes if note.statements]
    cut_off = sum(not passage.lost for passage in cause.passages)
    statements = count(sum(note.statements for note in losing), "statement")
    parts = [f"lost {statements} from {count(len(losing), 'note')}"] if losing else []
    parts += [f"cut off {count(cut_off, 'note')}"] if cut_off else []
    nothing = "left nothing to decide" if cause.decisions else "seems to have lost nothing"
    who = f"a {first.title}" if first.kind == "plan" else phrases.cause(cause.events)
    events = numbered("event", [each.id for each in cause.events], 6)
    return f"{phrases.owner(cause.events)}: {who} {ago(first.time)} {' and '.join(parts) or nothing} ({events})"


def _gist(note: Note, room: int) -> Piece:
    first = note.passages[0]
    if not first.lost:
        return "warn", first.lead
    if first.was_brought_back:
        return "quoted", f'dropped again, after you brought it back: "{shortened(first.lead, max(30, room - 42))}"'
    if first.replacement and not note.outdated:
        old, new = (shortened(" ".join(text.split()), room // 2 - 3) for text in (first.lead, first.replacement))
        return "quoted", f'"{old}" → "{new}"'
    if note.outdated:
        return "dim", f'probably outdated: "{shortened(first.lead, room - 19)}"'
    return "quoted", f'"{shortened(first.lead, room)}"'


def _named(notes: Sequence[Note], cause: Cause) -> str:
    return ", ".join(f"{name_of(note, cause)}\0({note.statements or 'cut off'})".replace(" ", "\0") for note in notes)


def _wrapped(text: str, most: int) -> list[str]:
    """In at most so many lines, which grow longer if they must. A NUL is a space at which no line ends."""
    width = _WIDTH
    while len(lines := textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)) > most:
        width += width // 4
    return [line.replace("\0", " ") for line in lines]


def table(cause: Cause, most: int = _LINES) -> Iterator[Line]:
    """A cause in at most so many lines, the last of them blank."""
    yield [("bold", _heading(cause))]
    room = most - 3
    rows = cause.notes if len(cause.notes) <= min(_ROWS, room) else cause.notes[: min(_ROWS, room // 2)]
    width = min(44, max((len(printable(name_of(note, cause))) for note in rows), default=0))
    yield [""]
    for note in rows:
        name = printable(name_of(note, cause)).ljust(width)
        yield [f"  {name} {note.statements or '':>4}   ", _gist(note, _WIDTH - width - 12)]
    if rest := cause.notes[len(rows) :]:
        yield from ([f"  {line}"] for line in _wrapped(f"also: {_named(rest, cause)}", room - len(rows)))
    if not cause.notes:
        yield [f"  {phrases.files(cause.events[0]) or 'no file changed'}"]
    yield [""]


def _in_a_line(cause: Cause) -> str:
    return ": ".join(filter(None, [_heading(cause), _named(cause.notes, cause).replace("\0", " ")]))


def _next_steps(causes: Sequence[Cause]) -> Iterator[Line]:
    events = [event for cause in causes for event in cause.events]
    first = f" {events[0].id}" if len(causes) == 1 else ""
    accept = f"memwarden ack{first}" if any(event.unreviewed for event in events) else ""
    if any(cause.notes for cause in causes):
        yield [
            ("dim", "decide: "),
            f"memwarden review{first}",
            ("dim", "" if is_for_the_plugin() else ", in a terminal"),
        ]
        yield [
            ("dim", "or:     "),
            f"memwarden restore {'EVENT' if events[1:] else events[0].id} --lost [NOTE…]    {accept}".rstrip(),
        ]
    elif accept:
        yield [("dim", "accept: "), accept, ("dim", "    see what changed: "), f"memwarden show {events[0].id} --patch"]


def say_news(news: Sequence[NoteChange]) -> None:
    """A line for each note, under its store if there are several."""
    width = min(36, max(len(printable(each.file)) for each in news))
    has_several_stores, last = len({each.store.path for each in news}) > 1, None
    for each in news:
        if has_several_stores and each.store.path != last:
            say(("dim", f"In {each.store.label}:"))
        last, remarks = each.store.path, "; ".join(remarks_on(each))
        say(
            ("warn" if each.sign else "", f"  {what_happened(each):16}"),
            f"{printable(each.file).ljust(width)}  ",
            ("quoted", quotation(each, _WIDTH)),
            ("warn" if each.sign or each.is_from_outside else "dim", f"  ({remarks})" if remarks else ""),
        )


def say_summary(review: Review) -> None:
    if review.causes:
        _say_losses(review.causes)
    elif not review.news:
        say("No event waits for review")
    if review.news:
        if review.causes:
            say()
        say(("bold", f"News: {phrases.news(len(review.news))}"))
        say_news(review.news)
        where = "" if is_for_the_plugin() else ", in a terminal"
        say(("dim", "decide: "), "memwarden review", ("dim", f"{where}    keep it all: "), "memwarden ack")


def _say_losses(causes: Sequence[Cause]) -> None:
    if _LINES // len(causes) >= _FEWEST:
        lines = [line for cause in causes for line in table(cause, _LINES // len(causes))]
    else:
        each = list(map(_in_a_line, causes))
        lines = [[line] for line in (*each[: _LINES - 2], "; ".join(each[_LINES - 2 :]), "")]
    for line in (*lines, *_next_steps(causes)):
        say(*line)
