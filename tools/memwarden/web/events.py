"""The list of events, and one event: first the review of what it lost, then its files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from memwarden.base.words import count, numbered, some
from memwarden.events.event import ChangedFile, Shown
from memwarden.events.log import Log
from memwarden.history.records import Event
from memwarden.report import phrases
from memwarden.review.review import Cause
from memwarden.web.html import (
    Markup,
    Page,
    badge,
    card,
    carried,
    change_badge,
    diff,
    empty,
    event_badge,
    event_list,
    form,
    h,
    heading,
    notice,
    page,
    page_asked,
    pager,
    pager_in_a_form,
    store_link,
    when,
)
from memwarden.web.requests import FormValues, Request
from memwarden.web.review import decided, questions

_NOTES, _FILES = 50, 50  # on a page
_LONG_DIFF = 60  # lines; a longer one starts folded
_SINCE = {"restored": ("ok", "restored"), "edited": ("warn", "edited since")}
_KEYS = "Tab moves on, ← brings back, → lets go, and Enter previews. This compares words, so it can list a rewording."
_NOTICES = {
    "grown": "This event has done more since you opened it. Look again before you go on.",
    "unanswered": "Nothing is chosen yet. Answer for a note or a passage, or tick a file.",
    "answered": "Nothing was acknowledged, since that would drop your answers. Preview them, or clear them.",
}


class _Item(NamedTuple):
    """A changed file, or the two names of a renamed one."""

    change: str
    files: list[ChangedFile]
    patch: str | None

    @property
    def value(self) -> str:
        return "//".join(file.name for file in self.files)


def events_page(log: Log, request: Request) -> Markup:
    nothing = empty("Nothing has changed since the first check. Each check, and each hook, records what it finds here.")
    nothing = empty("No event has touched that file.") if request.text("file", "") else nothing
    steps = pager("/events", request, Page("page", log.page, log.pages, len(log.events)))
    where = [store_link(store)] if (store := request.only) else ["all stores"]
    where += [", for ", h("span.name", file)] if (file := request.text("file", "")) else []
    listing = card("Newest first", event_list(log.events, True) if log.total else nothing, steps, anchor="page")
    return page("Events", heading("Events", f"{log.total:,} recorded, in ", where), listing, section="/events")


def _items(shown: Shown) -> Iterator[_Item]:
    files = {file.name: file for file in shown.files}
    patches = {each.old: each.patch for each in shown.edited_renames}
    for old, new in (shown.event.renamed | {each.old: each.new for each in shown.edited_renames}).items():
        yield _Item("renamed", [files.pop(old), files.pop(new)], patches.get(old, ""))
    yield from (_Item(file.change, [file], file.patch) for file in files.values())


def _item(item: _Item, request: Request) -> Markup:
    names, since = [file.name for file in item.files], {file.since for file in item.files}
    is_restorable = all(file.kept and not file.link for file in item.files) and since != {"restored"}
    is_ticked = is_restorable and item.value in request.texts("files")
    box = h(
        "input", type="checkbox", name="files", value=carried(item.value), checked=is_ticked, disabled=not is_restorable
    )
    marks = [
        item.files[0].stamps_only and badge("unknown", "only the client's dates"),
        not all(file.exact for file in item.files) and badge("warn", "partial or uncertain"),
        any(since) and badge(*_SINCE["restored" if since == {"restored"} else "edited"]),
        change_badge(item.change),
    ]
    text = empty("This version is no longer kept.") if item.patch is None else diff(item.patch)
    is_long = (item.patch or "").count("\n") > _LONG_DIFF
    body = h("details", h("summary", "Show the diff"), text) if is_long else text
    warning = item.change == "added" and is_restorable and h("p.muted.aside", "To undo this is to delete the file.")
    head = h("header", h("label", box, h("span.name", " → ".join(names))), h("span.marks", marks))
    return h("section.card", head, warning, body)


def _what_was_lost(shown: Shown, cause: Cause, cards: object, here: Page) -> object:
    if not cause.notes:
        nothing = empty("No statement seems lost, and Claude can still reach every note.")
        return shown.event.alerts and not cause.decisions and card("What was lost", nothing)
    statements = sum(note.statements for note in cause.notes)
    amounts = f"{count(statements, 'statement')} undecided, in {count(len(cause.notes), 'note')}"
    others = [event.id for event in cause.events if event.id != shown.event.id]
    amounts += f", with {numbered('event', others, 4)} of the same cause" if others else ""
    title = h("div.part", h("h2", "What was lost"), h("p", f"{amounts}."), h("p.muted.keys", _KEYS), id="lost")
    return [title, cards, pager_in_a_form(here)]


def _choices(shown: Shown, cause: Cause, seen: FormValues, request: Request) -> Markup:
    """One form for passages and files. What was chosen on its other pages is carried in hidden fields."""
    items = sorted(_items(shown), key=lambda item: ("removed", "changed", "renamed", "added").index(item.change))
    notes, files = (
        page_asked(request, "lost", len(cause.notes), _NOTES),
        page_asked(request, "diffs", len(items), _FILES),
    )
    asked, files_here = questions(request, cause, notes.of(cause.notes)), {item.value for item in files.of(items)}
    answers = {key: values for key, values in request.values.items() if key.startswith(("note:", "passage:"))}
    hidden = {key: values for key, values in answers.items() if key not in asked.fields}
    hidden |= {"files": [name for name in request.texts("files") if name not in files_here]}
    hidden |= {here.key: [str(here.number)] for here in (notes, files) if here.number > 1}
    preview = h("div.actions", h("button.primary", "Preview my choices…", name="scope", value="chosen", accesskey="p"))
    has_removed = any(not passage.replacement for passage in cause.passages)
    for_all = [
        has_removed and h("button", "Bring back all that is lost…", name="scope", value="rest"),
        has_removed and h("button", "Let the rest go…", name="scope", value="rest-go"),
        (bool(items) or request.run.history.answers.has_any(shown.event.id))
        and h(
            "button",
            f"Undo event {shown.event.id} alone…" if cause.events[1:] else "Undo it all…",
            name="scope",
            value="all",
        ),
        shown.event.unreviewed and h("button", "Acknowledge", formaction=f"/events/{shown.event.id}/ack"),
    ]
    its_files = h(
        "div.part", h("h2", "Its files"), h("p.muted", "Tick a file to undo all that this did to it."), id="diffs"
    )
    content = [
        (cause.notes or items) and preview,  # first in the form, since Enter presses its first button
        h("p.marks.start", for_all),
        _what_was_lost(shown, cause, asked.content, notes),
        decided(request, shown),
        [its_files, (_item(item, request) for item in files.of(items)), pager_in_a_form(files)]
        if items
        else card("Files", empty("No file changed.")),
    ]
    return form(
        f"/events/{shown.event.id}/restore", request.visit.csrf, h("div.review", content), hidden={**hidden, **seen}
    )


def _standing(event: Event, cause: Cause) -> Markup | None:
    if event.unreviewed:
        others = [f"event {each.id} in {each.store.label}" for each in cause.events if each.id != event.id]
        along = f" That also accepts {some(others, 10)}, of the same cause." if others else ""
        waits = "Unreviewed. Decide below, which closes it; or acknowledge it, to accept it as it is."
        return notice("alert", waits + along)
    if event.alerts and not event.has_lost:
        return notice("ok", "This consolidation seems to have lost nothing, so it needs no review.")
    more = " What it lost can still be brought back." if cause.notes else ""
    return notice("ok", f"This event has been reviewed, and alerts no more.{more}") if event.alerts else None


def event_page(shown: Shown, cause: Cause, request: Request, sends_on: str) -> Markup:
    event = shown.event
    seen = {"revision": [str(event.revision)]}
    seen |= {f"revision:{each.id}": [str(each.revision)] for each in cause.events if each.id != event.id}
    names = {"session": event.session, "agent": event.agent, "commit": (event.commit or "")[:12]}
    who = [[f" · {key} ", h("span.name", name)] for key, name in names.items() if name]
    sides = [
        h("a", text, href=f"/events/{beside.id}") if beside else h("span")
        for beside, text in ((shown.previous, "← Earlier event"), (shown.next, "Later event →"))
    ]
    about = [store_link(event.store), f" · {phrases.counts(event)} · ", when(event.time), who]
    return page(
        f"Event {event.id}",
        heading([phrases.event_title(event), " ", event_badge(event)], about),
        [notice("warn", text) for key, text in _NOTICES.items() if request.flag(key)],
        _standing(event, cause),
        event.unreviewed and sends_on and notice("warn", sends_on),
        _choices(shown, cause, seen, request),
        h("p.spread", sides),
        section="/events",
    )
