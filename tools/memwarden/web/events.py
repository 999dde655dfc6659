"""The list of events, and one event: first what it lost, then its files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from memwarden.base.words import count
from memwarden.events.event import ChangedFile, LostStatement, Shown
from memwarden.events.log import Log
from memwarden.history.records import Event
from memwarden.report import phrases
from memwarden.web.html import (
    Markup,
    acknowledge,
    badge,
    card,
    carried,
    change_badge,
    diff,
    empty,
    event_list,
    form,
    h,
    heading,
    note_link,
    notice,
    page,
    paged,
    pager,
    store_link,
    when,
)
from memwarden.web.requests import Request

_LONG = 10  # rows; a longer list has its buttons above it too
_THIS_PAGE = h("p.muted.aside", "Ticks count for this page only, so use them before you turn it.")
_SINCE = {"restored": ("ok", "restored"), "edited": ("warn", "edited since")}


class _Item(NamedTuple):
    """A changed file, or the two names of a renamed one."""

    change: str
    files: list[ChangedFile]
    patch: str | None


def events_page(log: Log, request: Request) -> Markup:
    nothing = empty("Nothing has changed since the first check. Each check, and each hook, records what it finds here.")
    steps = pager("/events", request.values, log.page, log.pages)
    where = [store_link(store)] if (store := request.only) else ["all stores"]
    where += [", for ", h("span.name", file)] if (file := request.text("file", "")) else []
    listing = card("Newest first", event_list(log.events, True) if log.total else nothing, steps)
    return page("Events", heading("Events", f"{log.total:,} recorded, in ", where), listing, section="/events")


def _tick(name: str, value: str, *label: object, enabled: bool = True) -> Markup:
    return h("label", h("input", type="checkbox", name=name, value=carried(value), disabled=not enabled), label)


def _statement(each: LostStatement, event: Event, is_back: bool) -> Markup:
    mark = badge("ok", "restored") if is_back else each.changed and badge("warn", "changed")
    now = (
        each.nearest
        and not is_back
        and h(
            "p.muted",
            "Now, in ",
            note_link(event.store.path, each.nearest.file, each.nearest.line),
            ": ",
            each.nearest.text,
        )
    )
    tick = _tick("statements", str(each.number), h("span", each.text), enabled=not is_back)
    return h(
        "li.statement", h("div.spread", tick, mark), h("p.muted", f"It stood in {each.file}, line {each.line}"), now
    )


def _lost(shown: Shown, request: Request) -> Markup | None:
    event, lost = shown.event, shown.lost or []
    if not lost and not shown.back and not shown.unreachable:
        nothing = empty("No statement seems lost, and Claude can still reach every note.")
        return card("What was lost", nothing) if event.alerts else None
    rows = [
        *(
            h("li.statement", _tick("statements", name, f"Nothing leads to {name} any more"))
            for name in shown.unreachable
        ),
        *(_statement(each, event, is_back=False) for each in lost),
        *(_statement(each, event, is_back=True) for each in shown.back),
    ]
    rows_here, steps = paged(rows, 100, request, f"/events/{event.id}", "lost")
    actions = h(
        "div.actions",
        h("button.primary", "Bring back the ticked ones…", name="scope", value="statements"),
        h("button", "Bring back all that is lost…", name="scope", value=carried("all lost")),
        h("span.muted", "This compares words, so it can list what was only reworded."),
    )
    amounts = f"{count(len(lost), 'statement')} possibly lost" + (
        f", {len(shown.back):,} restored" if shown.back else ""
    )
    listing = card("What was lost", h("ul.rows", rows_here), steps, aside=h("span.muted", amounts), anchor="lost")
    buttons = bool(lost or shown.unreachable) and actions
    return _restoring(event, request, len(rows) > _LONG and buttons, listing, steps and _THIS_PAGE, buttons)


def _items(shown: Shown) -> Iterator[_Item]:
    files = {file.name: file for file in shown.files}
    patches = {each.old: each.patch for each in shown.edited_renames}
    for old, new in (shown.event.renamed | {each.old: each.new for each in shown.edited_renames}).items():
        yield _Item("renamed", [files.pop(old), files.pop(new)], patches.get(old, ""))
    yield from (_Item(file.change, [file], file.patch) for file in files.values())


def _item(item: _Item) -> Markup:
    names, since = [file.name for file in item.files], {file.since for file in item.files}
    is_restorable = all(file.kept and not file.link for file in item.files) and since != {"restored"}
    tick = _tick("files", "//".join(names), h("span.name", " → ".join(names)), enabled=is_restorable)
    marks = [
        item.files[0].stamps_only and badge("unknown", "only the client's dates"),
        not all(file.exact for file in item.files) and badge("warn", "partial or uncertain"),
        any(since) and badge(*_SINCE["restored" if since == {"restored"} else "edited"]),
        change_badge(item.change),
    ]
    text = empty("This version is no longer kept.") if item.patch is None else diff(item.patch)
    warning = item.change == "added" and is_restorable and h("p.muted.aside", "To undo this is to delete the file.")
    return h("section.card", h("header", tick, h("span.marks", marks)), warning, text)


def _files(shown: Shown, request: Request) -> Markup:
    if not shown.files:
        return card("Files", empty("No file changed."))
    items = sorted(_items(shown), key=lambda item: ("removed", "changed", "renamed", "added").index(item.change))
    items_here, steps = paged(items, 50, request, f"/events/{shown.event.id}", "diffs")
    actions = h(
        "div.actions",
        h("button", "Restore the ticked files…", name="scope", value="ticked"),
        h("button", "Undo it all…", name="scope", value="all"),
        h("span.muted", "You see a preview first."),
    )
    return _restoring(
        shown.event,
        request,
        h("h2.part", "Its files", id="diffs"),
        len(items) > _LONG and actions,
        map(_item, items_here),
        steps,
        steps and _THIS_PAGE,
        actions,
    )


def _restoring(event: Event, request: Request, *content: object) -> Markup:
    return form(f"/events/{event.id}/restore", request.visit.csrf, content, hidden={"revision": [str(event.revision)]})


def event_page(shown: Shown, request: Request) -> Markup:
    event = shown.event
    names = {"session": event.session, "agent": event.agent, "commit": (event.commit or "")[:12]}
    who = [[f" · {key} ", h("span.name", name)] for key, name in names.items() if name]
    waiting = "Unreviewed. Bring back what should have stayed, then acknowledge it."
    grown = "This event has done more since you opened it. Look again before you go on."
    sides = [
        h("a", text, href=f"/events/{beside.id}") if beside else h("span")
        for beside, text in ((shown.previous, "← Earlier event"), (shown.next, "Later event →"))
    ]
    about = [store_link(event.store), f" · {phrases.counts(event)} · ", when(event.time), who]
    return page(
        f"Event {event.id}",
        heading(phrases.event_title(event), about),
        request.flag("grown") and notice("warn", grown),
        event.unreviewed and notice("alert", waiting, acknowledge(event.id, event.revision, request.visit.csrf)),
        _lost(shown, request),
        _files(shown, request),
        h("p.spread", sides),
        section="/events",
    )
