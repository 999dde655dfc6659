"""The HTML that several pages share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from memwarden.base.commands import as_typed
from memwarden.base.times import ago, iso, local
from memwarden.base.words import printable
from memwarden.history.records import Event
from memwarden.memory.stores import Store
from memwarden.report import phrases
from memwarden.web.requests import FormValues, Request

# HTML that is safe by construction: any plain string, as a child or an attribute, is text.


_VOID = ("input", "link", "meta")


class Markup(str):
    """Only `h` makes these."""


def _flatten(child: object) -> str:
    if isinstance(child, Markup):
        return child
    if isinstance(child, str):
        return escape(printable(child, keep="\n\t"))
    if isinstance(child, Iterable):
        return "".join(map(_flatten, child))
    return "" if child is None or child is False else escape(str(child))


def h(selector: str, *children: object, **attributes: object) -> Markup:
    """An element, from `tag.class.class`. None and False are left out, and `_` in an attribute's name is `-`."""
    tag, _, classes = selector.partition(".")
    opening = f'<{tag} class="{classes.replace(".", " ")}"' if classes else f"<{tag}"
    for name, value in attributes.items():
        if value is not None and value is not False:
            opening += f' {name.replace("_", "-")}="{"" if value is True else escape(printable(str(value)))}"'
    return Markup(f"{opening}>" if tag in _VOID else f"{opening}>{''.join(map(_flatten, children))}</{tag}>")


def url(path: str, /, **query: object) -> str:
    return f"{path}?{urlencode(query, doseq=True, errors='surrogateescape')}"


# The pieces that several pages share.


Item = TypeVar("Item")
TONES = {"error": "alert", "warning": "warn", "info": "unknown"}
_WORDS = {"alert": "Needs attention", "warn": "Warning", "ok": "Fine", "unknown": "Limits unknown"}
_MOST_ASKED = 40  # statements in one address
_SAID_ONCE = ("acknowledged", "gone")  # what a query says about one visit to a page
_SECTIONS = {"/": "Stores", "/week": "This week", "/events": "Events", "/proposals": "Proposals", "/sync": "Machines"}


class Link(NamedTuple):
    text: str
    href: str


def link(to: Link) -> Markup:
    return h("a", to.text, href=to.href)


def search_box(label: str, query: str = "", store: Store | None = None, is_present_only: bool = False) -> Markup:
    within = [
        store and h("input", type="hidden", name="store", value=store.path),
        is_present_only and h("input", type="hidden", name="present", value=1),
    ]
    field = h("input", type="search", name="q", value=query, placeholder=label, aria_label=label)
    return h("form.search", within, field, h("button", "Search"), action="/search", role="search")


def page(title: str, *content: object, section: str | None = "/", search: Markup | None = None) -> Markup:
    """With no `section` it has no way onwards, since the visitor has not signed in."""
    links = (h("a", name, href=to, aria_current=to == section and "page") for to, name in _SECTIONS.items())
    head = h(
        "head",
        h("meta", charset="utf-8"),
        h("meta", name="viewport", content="width=device-width, initial-scale=1"),
        h("title", f"{title} · memwarden"),
        h("link", rel="stylesheet", href="/style.css"),
        h("script", src="/page.js", defer=True),
        h("link", rel="icon", href="data:,"),
    )
    onwards = section is not None and [h("nav", links, aria_label="Main"), search or search_box("Search every store")]
    bar = h("header.bar", h("div", h("a.brand", "memwarden", href="/"), onwards))
    body = h("body", h("a.skip", "Skip to the content", href="#main"), bar, h("main", content, id="main"))
    return h("html", head, body, lang="en")


def heading(title: object, *below: object) -> Markup:
    return h("div.heading", h("h1", title), h("p.muted", below))


def card(title: str, *content: object, aside: object = None, anchor: str | None = None) -> Markup:
    return h("section.card", h("header", h("h2", title), aside), content, id=anchor)


def empty(*text: object) -> Markup:
    return h("p.empty", text)


def badge(status: str, text: str | None = None) -> Markup:
    return h(f"span.badge.{status}", text or _WORDS[status])


def notice(tone: str, text: object, *beside: object) -> Markup:
    return h(f"div.notice.{tone}", h("p", text), beside, role="status")


def message(text: str) -> list[object]:
    """One of our messages as a sentence, with its commands set as code."""
    pieces = enumerate(phrases.sentence(as_typed(text)).rstrip(".").split("`"))
    return [*(h("code", piece) if at % 2 else piece for at, piece in pieces), "."]


def message_page(title: str, *texts: str, back: Link | None, is_signed_in: bool = True) -> Markup:
    inset = h("div.inset", (h("p", message(text)) for text in texts), back and h("p", link(back)))
    return page(title, h("div.heading", h("h1", title)), h("section.card", inset), section="" if is_signed_in else None)


def when(moment: float) -> Markup:
    return h("time", ago(moment), datetime=iso(moment), title=local(moment))


def dated(moment: float) -> Markup:
    return h("time", local(moment), datetime=iso(moment), title=ago(moment))


def carried(text: str) -> str:
    """A form's names and values are percent-encoded once more, since HTML cannot carry every file name."""
    return quote(text, errors="surrogateescape")


def form(path: str, csrf: str, *content: object, hidden: FormValues | None = None) -> Markup:
    values = {"csrf": [csrf], **(hidden or {})}.items()
    fields = (h("input", type="hidden", name=carried(key), value=carried(each)) for key, its in values for each in its)
    return h("form", fields, content, method="post", action=path)


def acknowledge(event: int, seen: FormValues | None, csrf: str) -> Markup:
    return form(f"/events/{event}/ack", csrf, h("button", "Acknowledge"), hidden=seen)


def store_link(store: Store) -> Markup:
    return h("a", store.label, href=url("/store", store=store.path))


def note_url(store: str, name: str, line: int | None = None) -> str:
    return url("/note", store=store, note=name) + (f"#L{line}" if line else "")


def note_link(store: str, name: str, line: int | None = None) -> Markup:
    return h("a.name", name, f":{line}" if line else "", href=note_url(store, name, line))


def why_link(store: str, statements: Sequence[str], target: str | None = None) -> Markup:
    href = url("/why", store=store, statement=statements[:_MOST_ASKED])
    return h("a.why", "why?", href=href, title="Where this came from", target=target)


def event_badge(event: Event) -> Markup | None:
    if event.unreviewed:
        return badge("alert", "Unreviewed")
    if not event.has_lost:
        return badge("ok", "Nothing lost") if event.alerts else None
    lost = event.lost
    is_all_back = lost and lost.back == lost.statements > 0 and not lost.still_unreachable
    return badge("ok", "All back" if is_all_back else "Accepted") if event.alerts else None


def event_list(events: Iterable[Event], with_store: bool = False) -> Markup:
    def row(event: Event) -> Markup:
        title = h("a", phrases.event_title(event), href=f"/events/{event.id}")
        facts = [with_store and [store_link(event.store), " · "], phrases.counts(event), " · ", when(event.time)]
        head = h("div.spread", title, event_badge(event))
        return h("li", head, h("p.muted", facts), h("p.muted", phrases.files(event)))

    return h("ul.rows", map(row, events))


class Page(NamedTuple):
    """Of one list. `key` names that in the query, and as an anchor."""

    key: str
    number: int
    pages: int
    size: int

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[(self.number - 1) * self.size : self.number * self.size]


def page_asked(request: Request, key: str, total: int, size: int) -> Page:
    """A page past the end is the last."""
    pages = max(1, -(-total // size))
    return Page(key, min(request.number(key, 1), pages), pages, size)


def _steps(here: Page, step: Callable[[str, int], Markup]) -> Markup | None:
    previous, following = (
        step(text, to) if 1 <= to <= here.pages else h("span")
        for text, to in (("← Previous", here.number - 1), ("Next →", here.number + 1))
    )
    middle = h("span.muted", f"Page {here.number:,} of {here.pages:,}")
    return h("p.spread.pager", previous, middle, following) if here.pages > 1 else None


def pager(path: str, request: Request, here: Page) -> Markup | None:
    """It leads to the same list, and the page's other lists stay where they are."""
    query = {key: values for key, values in request.values.items() if key not in _SAID_ONCE}
    return _steps(here, lambda text, to: h("a", text, href=f"{url(path, **query | {here.key: to})}#{here.key}"))


def pager_in_a_form(here: Page) -> Markup | None:
    """Its buttons send the form, so that what has been chosen comes along."""
    return _steps(here, lambda text, to: h("button", text, name="turn", value=f"{here.key}.{to}"))


def _diff_line(line: str) -> Markup | None:
    if line.startswith("@@"):
        start = int(line.split()[1][1:].partition(",")[0])
        return h("div.hunk", h("span", "⋯"), h("code", f"from line {start}")) if start > 1 else None
    return h({"+": "div.plus", "-": "div.minus"}.get(line[:1], "div"), h("span", line[:1]), h("code", line[1:]))


def diff(patch: str) -> Markup:
    lines = patch.replace("\r\n", "\n").split("\n")[2:-1]
    return h("div.lines.diff", map(_diff_line, lines)) if lines else empty("The text is the same.")


def change_badge(change: str) -> Markup:
    return badge({"added": "ok", "add": "ok", "removed": "alert", "remove": "alert"}.get(change, "warn"), change)
