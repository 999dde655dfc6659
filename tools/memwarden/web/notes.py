"""The pages of a note and of a search."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from memwarden.base.words import count
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store
from memwarden.recall.search import Found, Query, Result
from memwarden.web.html import (
    Markup,
    badge,
    card,
    empty,
    event_list,
    h,
    heading,
    note_link,
    note_url,
    notice,
    page,
    pager,
    store_link,
    url,
    when,
)
from memwarden.web.views import Line, NoteView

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


# The page of a search.


_HOW = {"similar": "a similar word", "date": "by its date", "name": "by its name or tags"}


def _marked(result: Result) -> list[object]:
    words = "|".join(map(re.escape, sorted(result.words, key=len, reverse=True)))
    pieces = re.split(rf"((?<![a-zA-Z])(?:{words})(?![a-zA-Z]))", result.snippet) if words else [result.snippet]
    return [h("mark", piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def result_list(results: list[Result]) -> Markup:
    def row(result: Result) -> Markup:
        how = result.matched in _HOW and badge("unknown", _HOW[result.matched])
        facts = [store_link(result.store), f" · {result.type}" if result.type else None, " · ", when(result.modified)]
        link = note_link(result.store.path, result.file, None if result.entry else result.line)
        entry = result.entry and [", by its entry in ", note_link(result.store.path, *result.entry)]
        head = h("div.spread", h("span", link, entry), how)
        return h("li", head, h("p", _marked(result)), h("p.muted", facts))

    return h("ul.rows", map(row, results)) if results else empty("No note has those words. Try fewer, or others.")


def search_page(query: Query, found: Found, only: Store | None) -> Markup:
    everywhere = h("a", "search every store", href=url("/search", q=query.text))
    where = ["in ", store_link(only), " · ", everywhere] if only else ["in every store"]
    if not query.text.strip():
        hint = card("Results", empty("Type some words that the note would hold in the box above."))
        return page("Search", heading("Search"), hint, section="")
    values = {"q": query.text} | ({"store": only.path} if only else {})
    steps = pager("/search", values, query.page, -(-found.total // query.limit))
    return page(
        "Search",
        heading(f"{count(found.total, 'result')} for “{query.text}”", where),
        [notice("warn", f"{path} cannot be searched.") for path in found.skipped],
        card("The best first", (found.results or not found.total) and result_list(found.results), steps),
        section="",
        query=query.text,
    )
