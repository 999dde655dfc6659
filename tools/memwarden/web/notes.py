"""A file's text, with its links and what the client makes of each line; and the page of one note."""

import re
from collections.abc import Iterator, Sequence

from memwarden.base.words import count
from memwarden.memory.listing import INDEX
from memwarden.surfaces.web.markup import Markup, h, url
from memwarden.surfaces.web.parts import (
    card,
    empty,
    event_list,
    heading,
    note_link,
    note_url,
    notice,
    page,
    store_link,
    when,
)
from memwarden.surfaces.web.views import Line, NoteView

_ADDRESS = r"(https?://[^\s<>\"'`)\]]{1,2000}[\w/])"
_STANDINGS = {
    "below the cut": ("alert", "Below the cut: only the part of the index that is not loaded leads here."),
    "unreachable": ("warn", "Nothing leads here from the index, so Claude will not come across this note."),
}


def _with_addresses(text: str) -> Iterator[object]:
    pieces = enumerate(re.split(_ADDRESS, text))
    return (h("a", piece, href=piece, rel="noreferrer") if at % 2 else piece for at, piece in pieces)


def _linked(line: Line, store: str) -> Iterator[object]:
    at = 0
    for start, end, target in sorted(line.links):
        if start >= at:
            yield from (
                _with_addresses(line.text[at:start]),
                h("a", line.text[start:end], href=note_url(store, target)),
            )
            at = end
    yield _with_addresses(line.text[at:])


def rows_of(lines: Sequence[Line], store: str) -> list[Markup]:
    def row(line: Line) -> Markup:
        label = line.fate == "dropped" and line.text.strip() and h("em.fate", "dropped by the client")
        return h(f"div.{line.fate}", h("span", line.line), h("code", _linked(line, store), label), id=f"L{line.line}")

    return list(map(row, lines))


def at_the_cut(lines: list[Line]) -> tuple[list[Line], list[Line]]:
    cut = next((at for at, line in enumerate(lines) if line.fate == "cut"), len(lines))
    return lines[:cut], lines[cut:]


def _amount(below: list[Line]) -> str:
    return count(sum(line.fate == "cut" for line in below), "line")


def the_cut(below: list[Line]) -> Markup | None:
    return h("p.the-cut", f"Claude loads nothing below this line · {_amount(below)}", id="cut") if below else None


def note_page(view: NoteView) -> Markup:
    note = view.note

    def linked(names: dict[str, bool], nothing: str) -> Markup:
        def row(name: str, exists: bool) -> Markup:
            return h(
                "li",
                note_link(note.store, name) if exists else [h("span.name", name), h("span.muted", " · no such note")],
            )

        return h("ul.rows", map(row, names, names.values())) if names else empty(nothing)

    above, below = at_the_cut(view.lines)
    text = h("div.lines", rows_of(above, note.store), the_cut(below), rows_of(below, note.store))
    sources = {edge.source: edge.resolved for edge in view.links.incoming}
    targets = {edge.target: edge.resolved for edge in view.links.outgoing}
    every_event = h(
        "p.pager", h("a", f"All {view.log.total:,} events", href=url("/events", store=note.store, file=note.file))
    )
    history = event_list(view.log.events) if view.log.events else empty("Unchanged since the first check.")
    side = [
        note.file != INDEX and card("Linked from", linked(sources, "Nothing links here.")),
        card("Links to", linked(targets, "It links to no other note.")),
        card("History", history, view.log.pages > 1 and every_event),
    ]
    kind = "the index, which each session loads" if note.file == INDEX else note.type
    about = [store_link(view.store), f" · {kind}" if kind else None, " · changed ", when(note.modified)]
    is_cut = below and notice("alert", f"{_amount(below)} of it not loaded.", h("a", "Go to the cut", href="#cut"))
    return page(
        note.file,
        heading(note.file, about),
        view.standing in _STANDINGS and notice(*_STANDINGS[view.standing]),
        is_cut,
        h("div.columns", h("div", card("Text", text)), h("div", side)),
    )
