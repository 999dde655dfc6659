"""The page of a search, which looks in history too."""

from __future__ import annotations

import re

from memwarden.base.words import count
from memwarden.check.check import check
from memwarden.recall.search import Query, Result, search
from memwarden.web.html import (
    Markup,
    badge,
    card,
    empty,
    h,
    heading,
    note_link,
    notice,
    page,
    page_asked,
    pager,
    search_box,
    store_link,
    url,
    when,
)
from memwarden.web.requests import Request

_HOW = {"similar": "a similar word", "date": "by its date", "name": "by its name or tags"}
_RESULTS = 20  # on a page


def _marked(result: Result) -> list[object]:
    words = "|".join(map(re.escape, sorted(result.words, key=len, reverse=True)))
    pieces = re.split(rf"((?<![a-zA-Z])(?:{words})(?![a-zA-Z]))", result.snippet) if words else [result.snippet]
    return [h("mark", piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def _row(result: Result) -> Markup:
    store, is_gone = result.store.path, result.removed and not result.now_in
    marks = [
        result.matched in _HOW and badge("unknown", _HOW[result.matched]),
        not result.exact and badge("warn", "partial or uncertain"),
        result.removed and (badge("alert", "gone") if is_gone else badge("unknown", "moved")),
    ]
    facts = [store_link(result.store), f" · {result.type}" if result.type else None, " · ", when(result.modified)]
    if result.removed:
        title = [h("a.name", result.file, href=url("/note", store=store, note=result.file, gone=result.snippet))]
        title += [h("span", ", and now in ", note_link(store, result.now_in))] if result.now_in else []
    else:
        title = [note_link(store, result.file, None if result.entry else result.line)]
        title += [h("span", ", by its entry in ", note_link(store, *result.entry))] if result.entry else []
    head = h("div.spread", h("span", title), h("span.marks", marks))
    return h("li.gone" if is_gone else "li", head, h("p", _marked(result)), h("p.muted", facts))


def result_list(results: list[Result]) -> Markup:
    return h("ul.rows", map(_row, results)) if results else empty("No note has those words. Try fewer, or others.")


def search_page(request: Request) -> Markup:
    run, only, text, is_present_only = request.run, request.only, request.text("q", ""), request.flag("present")
    box = search_box(f"Search {only.name}" if only else "Search every store", text, only, is_present_only)
    if not text.strip():
        hint = card("Results", empty("Type some words that the note would hold in the box above."))
        return page("Search", heading("Search"), hint, section="", search=box)
    check(run, only)  # what was deleted a moment ago must be in history by now
    query = Query(text, _RESULTS, history=not is_present_only, page=request.number("page", 1))
    found = search(run, query, only)
    if (here := page_asked(request, "page", found.total, _RESULTS)).number != query.page:
        found = search(run, query._replace(page=here.number), only)
    scope = {"q": text} | ({"store": only.path} if only else {})
    where = ["in ", store_link(only)] if only else ["in every store"]
    where += [", as it is now · " if is_present_only else " and its history · "]
    if is_present_only:
        where.append(h("a", "include what is gone", href=url("/search", **scope)))
    else:
        where.append(h("a", "leave out what is gone", href=url("/search", **scope, present=1)))
    where += [" · ", h("a", "search every store", href=url("/search", q=text))] if only else []
    return page(
        "Search",
        heading(f"{count(found.total, 'result')} for “{text}”", where),
        [notice("warn", f"{path} cannot be searched.") for path in found.skipped],
        card("The best first", result_list(found.results), pager("/search", request, here), anchor="page"),
        section="",
        search=box,
    )
