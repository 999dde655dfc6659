"""A review as a form: by note and by passage, and what its answers come to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memwarden.base.words import count, shortened
from memwarden.events.event import LostStatement, Shown
from memwarden.history.forgotten import forgotten_in, forgotten_repeats
from memwarden.history.records import Event, digest
from memwarden.memory.tree import statements_in
from memwarden.review.decisions import Answers
from memwarden.review.passages import Passage
from memwarden.review.review import Cause, Note
from memwarden.review.summary import name_of
from memwarden.web.html import Markup, badge, card, carried, h, note_link, note_url, why_link
from memwarden.web.requests import Request

BACK, GO, OUTDATED, REST = "back", "go", "outdated", "rest"  # two answers, and two fields that answer for many
_NEAREST, _MOST_DECIDED = 4, 200
_OPEN_UP_TO = 12  # passages; a note with more starts folded


class Part(NamedTuple):
    """Some of a page's form."""

    content: object
    fields: set[str]  # the names of those that it shows


def _field_of(passage: Passage) -> str:
    """It has no number in it, since statements are numbered anew when their event does more."""
    return f"passage:{passage.event}.{digest(ascii([passage.file, *sorted(passage.keys)]).encode()).hex()[:10]}"


def _field_of_pieces(passage: Passage) -> str:
    return f"{_field_of(passage)}:pieces"


def _fields_of(passage: Passage) -> list[str]:
    return [_field_of(passage), _field_of_pieces(passage)]


def _field_of_note(note: Note) -> str:
    return f"note:{note.event.id}:{note.file}"


def _answer(request: Request, note: Note, passage: Passage) -> str:
    """The narrowest answer counts. An old value comes back only if it is asked for by itself."""
    wider = [OUTDATED] * passage.outdated + [_field_of_note(note), REST]
    for_many = next(filter(None, (request.text(field, "") for field in wider)), "")
    return request.text(_field_of(passage), "") or (GO if for_many and passage.superseded else for_many)


def answers_in(request: Request, cause: Cause) -> list[Answers]:
    answers = {event.id: Answers(event, [], []) for event in cause.events}
    for note in cause.notes:
        by_answer = {BACK: answers[note.event.id].bring_back, GO: answers[note.event.id].let_go}
        for passage in note.passages:
            answer, ticked = _answer(request, note, passage), request.texts(_field_of_pieces(passage))
            for piece in passage.pieces if ticked else [passage]:
                by_answer.get(BACK if _field_of(piece) in ticked else answer, []).append(piece)
    return [each for each in answers.values() if each.bring_back or each.let_go]


def _choice(request: Request, field: str, about: str, labels: Sequence[object]) -> Markup:
    """Radio buttons, so that Tab goes from one question to the next, and the arrow keys answer."""

    def option(value: str, label: object) -> Markup:
        is_chosen = request.text(field, "") == value
        button = h("input", type="radio", name=carried(field), value=value, checked=is_chosen)
        return h(f"label.{value or 'later'}", button, label)

    return h("div.choice", map(option, (BACK, "", GO), labels), role="radiogroup", aria_label=about)


def _pieces(request: Request, passage: Passage) -> Markup | None:
    field = _field_of_pieces(passage)
    ticked = request.texts(field)
    boxes = (
        h(
            "label",
            h(
                "input",
                type="checkbox",
                name=carried(field),
                value=carried(_field_of(each)),
                checked=_field_of(each) in ticked,
            ),
            each.lead,
        )
        for each in passage.pieces
    )
    return (
        h("details.pieces", h("summary", "Bring back only some of it"), boxes, open=bool(ticked))
        if passage.pieces
        else None
    )


def _passage(request: Request, note: Note, passage: Passage, is_alone: bool) -> Markup:
    store, lost = note.event.store.path, set(passage.keys)
    later = [h("span.alone", "Later"), h("span.follows", "As its note")]
    choice = _choice(request, _field_of(passage), shortened(passage.lead, 80), ["Bring back", later, "Let go"])
    if not passage.statements:
        return h(
            "li.passage",
            h("div.spread", h("p", "It is still there, but nothing leads Claude to it."), not is_alone and choice),
        )
    statements = [each for each in statements_in(passage.file, passage.text) if each.key in lost]
    lost_lines = {number for each in statements for number in range(each.lines[0], each.lines[1] + 1)}
    lines = enumerate(passage.text.replace("\r\n", "\n").removesuffix("\n").split("\n"), 1)
    text = (h("div.minus" if n in lost_lines or not lost_lines else "div", h("code", line)) for n, line in lines)
    now = (
        h("p.now", "Now, in ", note_link(store, each.file, each.line), ": ", each.text)
        for each in passage.nearest[:_NEAREST]
    )
    facts = [
        f"Line {passage.line} · {count(len(passage.statements), 'statement')} · ",
        why_link(
            store, [each.prose for each in statements] or [passage.lead], target="_blank"
        ),  # the answers stay here
        " ",
        passage.outdated and badge("warn", "has a newer value" if passage.superseded else "probably outdated"),
    ]
    head = h("div.spread", h("p.muted", facts), not is_alone and choice)
    return h("li.passage", head, h("div.lines.plain", text), now, _pieces(request, passage))


def _note(request: Request, cause: Cause, note: Note, number: int) -> Markup:
    """One that has a single passage has a single question."""
    name, first = name_of(note, cause), note.passages[0]
    is_single = not note.passages[1:]
    if is_single:
        choice = _choice(request, _field_of(first), name, ["Bring back", "Later", "Let go"])
    else:
        choice = _choice(
            request, _field_of_note(note), f"All of {name}", ["Bring all back", "One by one", "Let all go"]
        )
    amount = count(note.statements, "statement") if note.statements else "cut off"
    title = h(
        "h3",
        h("a.name", name, href=note_url(note.event.store.path, note.file), tabindex=-1, target="_blank"),
        h("span.muted", f" {amount}"),
    )
    passages = h("ul.rows", (_passage(request, note, each, is_single) for each in note.passages))
    is_answered = any(field in request.values for each in note.passages for field in _fields_of(each))
    is_open = is_answered or (len(note.passages) <= _OPEN_UP_TO and not note.outdated)
    summary = [
        count(len(note.passages), "passage"),
        ", probably outdated" * note.outdated,
        f": “{shortened(first.lead, 90)}”",
    ]
    body = passages if is_single and not note.outdated else h("details", h("summary", summary), passages, open=is_open)
    onwards = not is_single and h("a.skip-on", "Next note", href=f"#note-{number + 1}")
    return h("section.card.note", h("header", title, choice, onwards), body, id=f"note-{number}")


def _all_that_is_outdated(request: Request, cause: Cause) -> Markup | None:
    outdated = [passage for passage in cause.passages if passage.outdated]
    if len(outdated) < 2:
        return None
    amount = count(sum(len(each.statements) for each in outdated), "statement")
    choice = _choice(request, OUTDATED, "All that is outdated", ["Bring all back", "With their notes", "Let all go"])
    about = h("p", h("strong", "Probably outdated: "), f"{amount}, which report progress or have newer values.")
    return h("section.card.note", h("header", about, choice))


def questions(request: Request, cause: Cause, notes: Sequence[Note]) -> Part:
    """For those of the cause's `notes` that are on this page."""
    fields = {
        OUTDATED,
        *map(_field_of_note, notes),
        *(field for note in notes for each in note.passages for field in _fields_of(each)),
    }
    cards = [_note(request, cause, note, number) for number, note in enumerate(notes)]
    return Part([_all_that_is_outdated(request, cause), cards, h("span", id=f"note-{len(cards)}")], fields)


def _decided_rows(
    request: Request, event: Event, statements: Sequence[LostStatement], is_back: bool
) -> Iterator[Markup]:
    forgotten = forgotten_in(request.run.history, event.store)
    for each in statements[:_MOST_DECIDED]:
        is_forgotten = not is_back and bool(forgotten_repeats(forgotten, "", each.text))
        is_ticked = str(each.number) in request.texts("statements")
        box = (
            not is_back
            and not is_forgotten
            and h("input", type="checkbox", name="statements", value=each.number, checked=is_ticked)
        )
        mark = badge("ok", "restored") if is_back else badge("unknown", "forgotten" if is_forgotten else "let go")
        undoing = ". It comes back only if you undo the event that forgot it." * is_forgotten
        where = h("p.muted", f"It stood in {each.file}, line {each.line}{undoing}")
        yield h("li", h("div.spread", h("label", box, h("span", each.text)), mark), where)
    if statements[_MOST_DECIDED:]:
        more = f"And {len(statements) - _MOST_DECIDED:,} more, which "
        yield h("li.muted", more, h("code", f"memwarden show {event.id} --lost --json"), " lists.")


def decided(request: Request, shown: Shown) -> Markup | None:
    """What was let go can still be ticked, and brought back."""
    if not shown.back and not shown.let_go:
        return None
    summary = f"{len(shown.back):,} back, {len(shown.let_go):,} let go. What has a box can still be brought back."
    rows = [
        _decided_rows(request, shown.event, shown.let_go, False),
        _decided_rows(request, shown.event, shown.back, True),
    ]
    is_open = len(shown.back) + len(shown.let_go) <= _OPEN_UP_TO or "statements" in request.values
    return card("Decided", h("details", h("summary", summary), h("ul.rows", rows), open=is_open))
