"""News on the overview, and the net diff of the week."""

from __future__ import annotations

from collections.abc import Sequence

from memwarden.base.words import count
from memwarden.history.note_changes import NoteChange
from memwarden.history.records import digest
from memwarden.report.news import remarks_on, what_happened
from memwarden.web.html import (
    Markup,
    badge,
    card,
    empty,
    form,
    h,
    heading,
    note_link,
    page,
    page_asked,
    pager,
    store_link,
    when,
)
from memwarden.web.requests import Request
from memwarden.web.review import old_and_new

TAKE_BACK = "take-back"
_ON_A_PAGE = 30


def field_of(news: NoteChange) -> str:
    """It changes when the news does, so that nothing is answered unseen."""
    return digest(ascii([news.store.path, news.keys, news.old, news.new]).encode()).hex()[:16]


def _row(note: NoteChange, answers: object = None) -> Markup:
    name = [badge("alert" if note.sign else "warn" if note.is_a_rule else "unknown", what_happened(note)), " "]
    head = h("div.spread", h("p", name, note_link(note.store.path, note.file)), answers)
    remarks = [f" · {each}" for each in remarks_on(note, quoted=None)]
    facts = h("p.muted", store_link(note.store), " · ", when(note.time), remarks)
    return h("li.passage", head, facts, old_and_new(note.old, note.new))


def _answers(news: NoteChange, csrf: str) -> Markup:
    keep = "Leave it out" if news.kind == "removed" else "Keep"
    take_back = {"added": "Forget…", "replaced": "Revert…", "removed": "Bring back…"}[news.kind]
    buttons = h("div.marks", h("button", keep), h("button", take_back, name="answer", value=TAKE_BACK))
    return form("/news", csrf, buttons, hidden={"news": [field_of(news)]})


def news_card(news: Sequence[NoteChange], request: Request) -> Markup | None:
    if not news:
        return None
    here, csrf = page_asked(request, "news", len(news), _ON_A_PAGE), request.visit.csrf
    harmless = [field_of(each) for each in here.of(news) if not each.sign]
    keep_all = bool(harmless[1:]) and form(
        "/news", csrf, h("button", f"Keep these {len(harmless)}"), hidden={"news": harmless}
    )
    rows = h("ul.rows", (_row(each, _answers(each, csrf)) for each in here.of(news)))
    return card("News", rows, pager("/", request, here), aside=keep_all, anchor="news")


def week_page(notes: Sequence[NoteChange], request: Request) -> Markup:
    here = page_asked(request, "page", len(notes), _ON_A_PAGE)
    listing = h("ul.rows", map(_row, here.of(notes))) if notes else empty("Memory says what it said a week ago.")
    return page(
        "This week",
        heading("This week", "What memory has gained, lost and changed in seven days, the most important first."),
        card(count(len(notes), "note"), listing, pager("/week", request, here), anchor="page"),
        section="/week",
    )
