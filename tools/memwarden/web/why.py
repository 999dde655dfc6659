"""The page that says where statements came from, and offers to forget them."""

from __future__ import annotations

from memwarden.base.words import shortened
from memwarden.web.html import (
    Markup,
    badge,
    card,
    dated,
    empty,
    form,
    h,
    heading,
    message,
    note_link,
    page,
    store_link,
)
from memwarden.web.requests import Request
from memwarden.why.why import Happening, Origin, why_these


def _step(step: Happening, origin: Origin) -> Markup:
    event = (
        step.event
        and step.what != "already there"
        and [" · ", h("a", f"event {step.event}", href=f"/events/{step.event}")]
    )
    wording = (
        step.text != origin.text
        and step.what in ("written", "already there", "changed")
        and h("p.muted", f"As: {step.text}")
    )
    its_origin = step is origin.steps[0] and [
        origin.prompt and [h("p.muted", "Your prompt:"), h("blockquote", shortened(origin.prompt, 2000))],
        origin.resume and h("p.muted", "To reopen that session: ", h("code", origin.resume)),
        origin.commit and h("p.muted", f"Commit {origin.commit.hash[:12]}, by {origin.commit.author}"),
        origin.had_read and h("p.warning", f"Its turn had read {origin.had_read}."),
        origin.unknown and h("p.muted", message(origin.unknown)),
    ]
    return h("li", h("p", h("strong", dated(step.time)), f" {step.in_words}", event or None), wording, its_origin)


def _origin(origin: Origin, csrf: str) -> Markup:
    hidden = {"store": [origin.store], "statement": [origin.text]}
    action = (
        form("/forget", csrf, h("button", "Forget it…"), hidden=hidden) if origin.present else badge("alert", "gone")
    )
    place = note_link(origin.store, origin.file, origin.line if origin.present else None)
    steps = h("ul.rows", (_step(step, origin) for step in origin.steps))
    unloaded = origin.unloaded and h(
        "p.warning", message(f"Claude does not load this: {origin.unloaded.reason}. Fix: `{origin.unloaded.remedy}`")
    )
    text = h("div.inset", h("p", h("strong", origin.text)), unloaded)
    return h("section.card", h("header", place, action), text, steps)


def why_page(request: Request) -> Markup:
    run = request.run
    run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        store = request.store
    origins = why_these(run, store, request.texts("statement")).statements
    nothing = card(
        "Not found", empty("Neither memory nor its history has such a statement, or it is too short to follow.")
    )
    hint = " · If a statement is wrong, forgetting it takes it out and keeps it out."
    return page(
        "Where it came from",
        heading("Where it came from", store_link(store), any(each.present for each in origins) and hint),
        [_origin(each, request.visit.csrf) for each in origins] or nothing,
        section="",
    )
