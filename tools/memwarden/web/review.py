"""A review as a form: by note and by passage, and what its answers come to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memwarden.base.words import count, shortened
from memwarden.events.event import LostStatement, Shown
from memwarden.history.forgotten import forgotten_in, forgotten_repeats
from memwarden.history.records import Event, digest
from memwarden.memory.listing import is_markdown
from memwarden.memory.patches import Span, marked
from memwarden.memory.tree import statements_in
from memwarden.review.decisions import Answers
from memwarden.review.passages import Passage
from memwarden.review.review import Cause, Note
from memwarden.review.summary import name_of
from memwarden.web.html import (
    Markup,
    badge,
    card,
    carried,
    h,
    note_link,
    note_url,
    page_asked,
    pager_in_a_form,
    why_link,
)
from memwarden.web.requests import Request

BACK, BOTH, GO = "back", "both", "go"
OUTDATED, REPLACED, REST = "outdated", "replaced", "rest"  # the fields that answer for many
_NEAREST, _DECIDED = 4, 200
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
    """The narrowest answer counts. One for a note, or for the rest, says nothing about what was replaced."""
    if own := request.text(_field_of(passage), ""):
        return own
    if passage.replacement:
        return GO if not passage.is_a_rule and request.text(REPLACED, "") == GO else ""
    wider = [OUTDATED] * passage.outdated + [_field_of_note(note), REST]
    for_many = next(filter(None, (request.text(field, "") for field in wider)), "")
    return for_many if for_many == GO or passage.comes_back_with_many else ""


def _smallest_pieces(passage: Passage) -> list[Passage]:
    return [each for piece in passage.pieces for each in piece.pieces or [piece]]


def answers_in(request: Request, cause: Cause) -> list[Answers]:
    """Where pieces are ticked, only those come back."""
    answers = {event.id: Answers.none_yet(event) for event in cause.events}
    for note in cause.notes:
        its = answers[note.event.id]
        by_answer = {BACK: its.bring_back, BOTH: its.keep_both, GO: its.let_go}
        for passage in note.passages:
            answer, ticked = _answer(request, note, passage), request.texts(_field_of_pieces(passage))
            if not ticked:
                by_answer.get(answer, []).append(passage)
            for piece in _smallest_pieces(passage) if ticked else ():
                if _field_of(piece) in ticked:
                    its.keep_both.append(piece)
                elif answer == GO:
                    its.let_go.append(piece)
    return [each for each in answers.values() if each.passages]


def passed_over(request: Request, cause: Cause) -> list[Passage]:
    """Return the passages that an answer for many has left undecided."""
    meant = (note for note in cause.notes if request.text(_field_of_note(note), "") or request.text(REST, ""))
    return [each for note in meant for each in note.passages if not _answer(request, note, each)]


def _choice(request: Request, field: str, about: str, labels: Mapping[str, object]) -> Markup:
    """Radio buttons, so that Tab goes from one question to the next, and the arrow keys answer."""

    def option(value: str, label: object) -> Markup:
        is_chosen = request.text(field, "") == value
        button = h("input", type="radio", name=carried(field), value=value, checked=is_chosen)
        return h(f"label.{value or 'later'}", button, label)

    return h("div.choice", map(option, labels, labels.values()), role="radiogroup", aria_label=about)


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
        for each in _smallest_pieces(passage)
    )
    return (
        h("details.pieces", h("summary", "Bring back only some of it"), boxes, open=bool(ticked))
        if passage.pieces
        else None
    )


def _labels(passage: Passage, later: object) -> dict[str, object]:
    if passage.replacement:
        return {BACK: "Old text", BOTH: "Both", "": "Later", GO: "New text"}
    return {BACK: "Bring back", "": later, GO: "Let go"}


def _spans(spans: Sequence[Span]) -> list[object]:
    return [h("mark", span.text) if span.differs else span.text for span in spans]


def old_and_new(old: str | None, new: str | None) -> Markup:
    """Either may be missing. The words that differ are marked."""
    old, new = (old or "").rstrip("\n"), (new or "").rstrip("\n")
    spans = marked(old, new)
    return h(
        "div.lines.diff",
        bool(old) and h("div.minus", h("span", "−"), h("code", _spans(spans.old))),
        bool(new) and h("div.plus", h("span", "+"), h("code", _spans(spans.new))),
    )


def _removed_text(store: str, passage: Passage) -> list[object]:
    """Only the lost statements are shaded, and not what they stood under."""
    keys = set(passage.keys)
    lost = [each for each in statements_in(passage.file, passage.text) if each.key in keys]
    shaded = {number for each in lost for number in range(each.lines[0], each.lines[1] + 1)}
    lines = enumerate(passage.text.removesuffix("\n").split("\n"), 1)
    text = (h("div.minus" if n in shaded or not shaded else "div", h("code", line)) for n, line in lines)
    now = (
        h("p.now", "Much like it, in ", note_link(store, each.file, each.line), ": ", each.text)
        for each in passage.nearest[:_NEAREST]
    )
    return [h("div.lines.plain", text), now]


def _passage(request: Request, note: Note, passage: Passage, is_alone: bool) -> Markup:
    store = note.event.store.path
    later = [h("span.alone", "Later"), h("span.follows", "As its note")]
    choice = _choice(request, _field_of(passage), shortened(passage.lead, 80), _labels(passage, later))
    if not passage.lost:
        fate = "It is still there, but nothing leads Claude to it." if is_markdown(passage.file) else "It is gone."
        return h("li.passage", h("div.spread", h("p", fate), not is_alone and choice))
    facts = [
        f"Line {passage.line} · {count(len(passage.lost), 'statement')} · ",
        why_link(store, [each.statement.prose for _, each in passage.lost], target="_blank"),  # the answers stay here
        " ",
        passage.was_brought_back and badge("alert", "dropped again, after you brought it back"),
        badge("warn", "replaced") if passage.replacement else passage.outdated and badge("warn", "probably outdated"),
    ]
    head = h("div.spread", h("p.muted", facts), not is_alone and choice)
    follows = bool(passage.follows) and h("p.muted", f"After “{shortened(passage.follows, 120)}”")
    text: object = _removed_text(store, passage)
    if passage.replacement:
        new = passage.replacing[0]
        where = h("p.muted", "The new text is in ", note_link(store, new.file, new.line), ".")
        text = [old_and_new(passage.text, passage.replacement), new.file != passage.file and where]
    return h("li.passage", head, follows, text, _pieces(request, passage))


def _note(request: Request, cause: Cause, note: Note, number: int) -> Markup:
    """One that has a single passage has a single question."""
    name, first = name_of(note, cause), note.passages[0]
    is_single = not note.passages[1:]
    choice: object
    if is_single:
        choice = _choice(request, _field_of(first), name, _labels(first, "Later"))
    else:
        labels = {BACK: "Bring all back", "": "One by one", GO: "Let all go"}
        has_removed = any(not each.replacement for each in note.passages)
        choice = has_removed and _choice(request, _field_of_note(note), f"All of {name}", labels)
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
    outdated = [passage for passage in cause.passages if passage.outdated and not passage.replacement]
    if len(outdated) < 2:
        return None
    amount = count(sum(len(each.lost) for each in outdated), "statement")
    choice = _choice(
        request, OUTDATED, "All that is outdated", {BACK: "Bring all back", "": "With their notes", GO: "Let all go"}
    )
    about = h("p", h("strong", "Probably outdated: "), f"{amount}, which report progress.")
    return h("section.card.note", h("header", about, choice))


def _all_that_was_replaced(request: Request, cause: Cause) -> Markup | None:
    replaced = [passage for passage in cause.passages if passage.replacement and not passage.is_a_rule]
    if len(replaced) < 2:
        return None
    choice = _choice(request, REPLACED, "All that was replaced", {"": "One by one", GO: "Keep all new text"})
    about = h("p", h("strong", "Replaced by other text: "), f"{len(replaced):,} passages, none of them a rule.")
    return h("section.card.note", h("header", about, choice))


def questions(request: Request, cause: Cause, notes: Sequence[Note]) -> Part:
    """For those of the cause's `notes` that are on this page."""
    fields = {
        OUTDATED,
        REPLACED,
        *map(_field_of_note, notes),
        *(field for note in notes for each in note.passages for field in _fields_of(each)),
    }
    cards = [_note(request, cause, note, number) for number, note in enumerate(notes)]
    for_many = [_all_that_is_outdated(request, cause), _all_that_was_replaced(request, cause)]
    return Part([for_many, cards, h("span", id=f"note-{len(cards)}")], fields)


def _decided_rows(
    request: Request, event: Event, statements: Sequence[LostStatement], is_back: bool
) -> Iterator[Markup]:
    forgotten = forgotten_in(request.run.history, event.store)
    for each in statements:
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


def decided(request: Request, shown: Shown) -> Markup | None:
    """What was let go can still be ticked, and brought back."""
    if not shown.back and not shown.let_go:
        return None
    summary = f"{len(shown.back):,} back, {len(shown.let_go):,} let go. What has a box can still be brought back."
    here = page_asked(request, "decided", len(shown.let_go) + len(shown.back), _DECIDED)
    numbers = {each.number for each in here.of([*shown.let_go, *shown.back])}
    rows = [
        _decided_rows(request, shown.event, [each for each in its if each.number in numbers], its is shown.back)
        for its in (shown.let_go, shown.back)
    ]
    elsewhere = (each for each in request.texts("statements") if each.isdecimal() and int(each) not in numbers)
    ticked = [h("input", type="hidden", name="statements", value=each) for each in elsewhere]
    is_open = len(numbers) <= _OPEN_UP_TO or "statements" in request.values or "decided" in request.values
    listing = h("details", h("summary", summary), h("ul.rows", rows), ticked, pager_in_a_form(here), open=is_open)
    return card("Decided", listing, anchor="decided")
