"""The pages about changes: events and proposals."""

from urllib.parse import quote

from memwarden.base.jsonfile import Json
from memwarden.base.words import count, some
from memwarden.guard import phrases
from memwarden.surfaces.web.markup import Markup, h
from memwarden.surfaces.web.parts import (
    badge,
    card,
    diff,
    empty,
    event_list,
    form,
    heading,
    page,
    pager,
    store_link,
    when,
)

_COLOURS = {"added": "ok", "add": "ok", "removed": "alert", "remove": "alert"}


def events_page(log: Json, csrf: str) -> Markup:
    nothing = empty(
        "Nothing has changed since the first snapshot. Each check, and each hook, records what it finds here."
    )
    listing = card("Newest first", event_list(log["events"], True) if log["events"] else nothing, pager(log, "/events"))
    return page("Events", heading("Events", f"{log['total']:,} recorded, in all stores"), listing, section="/events")


def _file(file: Json) -> Markup:
    restorable = file["kept"] and not file["link"]
    box = h(
        "input",
        type="checkbox",
        name="files",
        value=quote(file["name"], errors="surrogateescape"),
        disabled=not restorable,
    )
    marks = [
        badge("unknown", "stamps only") if file["stamps_only"] else None,
        badge(_COLOURS.get(file["change"], "warn"), file["change"]),
    ]
    text = diff(file["patch"]) if file["kept"] else empty("This version is no longer kept.")
    return h("section.card", h("header", h("label", box, h("span.name", file["name"])), h("span.marks", marks)), text)


def event_page(event: Json, csrf: str) -> Markup:
    here = f"/events/{event['id']}"
    who = [
        [f" · {key} ", h("span.name", event[key][: 12 if key == "commit" else 40])]
        for key in ("session", "agent", "commit")
        if event[key]
    ]
    acknowledge = form(f"{here}/ack", csrf, h("button", "Acknowledge"))
    notice = h(
        "div.notice.alert", h("p", "Unreviewed. Take back what should have stayed, then acknowledge it."), acknowledge
    )
    actions = h(
        "div.actions",
        h("button.primary", "Restore the ticked files", name="scope", value="ticked"),
        h("button", "Undo it all", name="scope", value="all"),
        h("label", h("input", type="checkbox", name="force", value="true"), "Overwrite later edits"),
    )
    files = sorted(event["files"], key=lambda file: ("removed", "changed", "added").index(file["change"]))
    sides = [
        h("a", text, href=f"/events/{event[side]['id']}") if event[side] else h("span")
        for side, text in (("previous", "← Earlier event"), ("next", "Later event →"))
    ]
    return page(
        f"Event {event['id']}",
        heading(
            phrases.event_title(event), store_link(event), f" · {phrases.counts(event)} · ", when(event["time"]), who
        ),
        notice if event["unreviewed"] else None,
        form(f"{here}/restore", csrf, map(_file, files), actions, apply="true")
        if files
        else card("Files", empty("No file changed.")),
        h("p.spread", sides),
        section="/events",
    )


def proposals_page(listed: Json, csrf: str) -> Markup:
    def row(proposal: Json) -> Markup:
        link = h(
            "a",
            f"{phrases.sentence(proposal['title'])}: {some(proposal['files'])}",
            href=f"/proposals/{proposal['id']}",
        )
        facts = h("p.muted", store_link(proposal), f" · from {proposal['origin']} · ", when(proposal["time"]))
        return h(
            "li",
            h("div.spread", link, proposal["stale"] and badge("warn", "Stale")),
            h("p", phrases.sentence(proposal["reason"])),
            facts,
        )

    nothing = empty(
        "No proposal is waiting. They come from the weekly timer, the model, or any plan run with ",
        h("code", "--propose"),
        ".",
    )
    listing = card("Waiting", h("ul.rows", map(row, listed["proposals"])) if listed["proposals"] else nothing)
    return page(
        "Proposals", heading("Proposals", "Nothing changes until you apply one."), listing, section="/proposals"
    )


def proposal_page(proposal: Json, csrf: str) -> Markup:
    here = f"/proposals/{proposal['id']}"
    stale = h(
        "div.notice.warn",
        h("p", f"Stale: {some(proposal['stale_files'], 10)} changed after it was made. Reject it, and propose again."),
    )
    steps = (
        h(
            "section.card",
            h("header", h("span.name", step["file"]), badge(_COLOURS.get(step["action"], "warn"), step["action"])),
            diff(step["patch"]),
        )
        for step in proposal["steps"]
    )
    apply = h("button.primary", f"Apply to {count(len(proposal['steps']), 'file')}", disabled=proposal["stale"])
    return page(
        f"Proposal {proposal['id']}",
        heading(
            f"Proposal {proposal['id']}: {proposal['title']}",
            store_link(proposal),
            f" · {proposal['reason']} · from {proposal['origin']} · ",
            when(proposal["time"]),
        ),
        stale if proposal["stale"] else None,
        steps,
        h("div.actions", form(f"{here}/apply", csrf, apply), form(f"{here}/reject", csrf, h("button", "Reject"))),
        section="/proposals",
    )


def message_page(title: str, *texts: str) -> Markup:
    """For an error, and for a plan that had nothing to do."""
    pieces = (enumerate(phrases.sentence(text).rstrip(".").split("`")) for text in texts)
    paragraphs = (h("p", (h("code", piece) if at % 2 else piece for at, piece in text), ".") for text in pieces)
    return page(
        title,
        h("div.heading", h("h1", title)),
        h("section.card", h("div.inset", paragraphs, h("p", h("a", "Back to the stores", href="/")))),
        section="",
    )
