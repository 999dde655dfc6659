"""The page of a search."""

import re

from memwarden.base.words import count
from memwarden.memory.stores import Store
from memwarden.recall.search import Found, Query, Result
from memwarden.surfaces.web.markup import Markup, h, url
from memwarden.surfaces.web.parts import badge, card, empty, heading, note_link, notice, page, pager, store_link, when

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
