"""The pages about changes: events and proposals."""

from urllib.parse import quote

from memwarden.base.words import count, some
from memwarden.guard import phrases
from memwarden.guard.timeline import ChangedFile, Log, Shown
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
from memwarden.upkeep.proposals import Proposal, Proposals, ProposedPlan

_COLOURS = {"added": "ok", "add": "ok", "removed": "alert", "remove": "alert"}


def events_page(log: Log, csrf: str) -> Markup:
    nothing = empty(
        "Nothing has changed since the first snapshot. Each check, and each hook, records what it finds here."
    )
    listing = card("Newest first", event_list(log.events, True) if log.events else nothing, pager(log, "/events"))
    return page("Events", heading("Events", f"{log.total:,} recorded, in all stores"), listing, section="/events")


def _file(file: ChangedFile) -> Markup:
    restorable = file.kept and not file.link
    box = h(
        "input",
        type="checkbox",
        name="files",
        value=quote(file.name, errors="surrogateescape"),
        disabled=not restorable,
    )
    marks = [
        badge("unknown", "stamps only") if file.stamps_only else None,
        badge(_COLOURS.get(file.change, "warn"), file.change),
    ]
    text = diff(file.patch) if file.patch else empty("This version is no longer kept.")
    return h("section.card", h("header", h("label", box, h("span.name", file.name)), h("span.marks", marks)), text)


def event_page(shown: Shown, csrf: str) -> Markup:
    event = shown.event
    here = f"/events/{event.id}"
    names = {
        "session": (event.session or "")[:40],
        "agent": (event.agent or "")[:40],
        "commit": (event.commit or "")[:12],
    }
    who = [[f" · {key} ", h("span.name", name)] for key, name in names.items() if name]
    acknowledge = form(f"{here}/ack", csrf, h("button", "Acknowledge"), revision=str(event.revision))
    notice = h(
        "div.notice.alert", h("p", "Unreviewed. Take back what should have stayed, then acknowledge it."), acknowledge
    )
    actions = h(
        "div.actions",
        h("button.primary", "Restore the ticked files", name="scope", value="ticked"),
        h("button", "Bring back only what is lost", name="scope", value="lost") if event.harm else None,
        h("button", "Undo it all", name="scope", value="all"),
        h("label", h("input", type="checkbox", name="force", value="true"), "Overwrite later edits"),
    )
    files = sorted(shown.files, key=lambda file: ("removed", "changed", "added").index(file.change))
    sides = [
        h("a", text, href=f"/events/{beside.id}") if beside else h("span")
        for beside, text in ((shown.previous, "← Earlier event"), (shown.next, "Later event →"))
    ]
    return page(
        f"Event {event.id}",
        heading(
            phrases.event_title(event), store_link(event.store), f" · {phrases.counts(event)} · ", when(event.time), who
        ),
        notice if event.unreviewed else None,
        form(f"{here}/restore", csrf, map(_file, files), actions, apply="true")
        if files
        else card("Files", empty("No file changed.")),
        h("p.spread", sides),
        section="/events",
    )


def proposals_page(listed: Proposals, csrf: str) -> Markup:
    def row(proposal: Proposal) -> Markup:
        link = h(
            "a",
            f"{phrases.sentence(proposal.title)}: {some(proposal.files)}",
            href=f"/proposals/{proposal.id}",
        )
        facts = h("p.muted", store_link(proposal.store), f" · from {proposal.origin} · ", when(proposal.time))
        return h(
            "li",
            h("div.spread", link, bool(proposal.stale_files) and badge("warn", "Stale")),
            h("p", phrases.sentence(proposal.reason)),
            facts,
        )

    nothing = empty(
        "No proposal is waiting. They come from the weekly timer, the model, or any plan run with ",
        h("code", "--propose"),
        ".",
    )
    listing = card("Waiting", h("ul.rows", map(row, listed.proposals)) if listed.proposals else nothing)
    return page(
        "Proposals", heading("Proposals", "Nothing changes until you apply one."), listing, section="/proposals"
    )


def proposal_page(proposed: ProposedPlan, csrf: str) -> Markup:
    proposal, plan = proposed
    here = f"/proposals/{proposal.id}"
    stale = h(
        "div.notice.warn",
        h("p", f"Stale: {some(proposal.stale_files, 10)} changed after it was made. Reject it, and propose again."),
    )
    steps = (
        h(
            "section.card",
            h("header", h("span.name", step.name), badge(_COLOURS.get(step.action, "warn"), step.action)),
            diff(step.patch),
        )
        for step in plan.steps
    )
    apply = h("button.primary", f"Apply to {count(len(plan.steps), 'file')}", disabled=bool(proposal.stale_files))
    return page(
        f"Proposal {proposal.id}",
        heading(
            f"Proposal {proposal.id}: {proposal.title}",
            store_link(proposal.store),
            f" · {proposal.reason} · from {proposal.origin} · ",
            when(proposal.time),
        ),
        stale if proposal.stale_files else None,
        [h("div.notice.warn", h("p", phrases.sentence(conflict))) for conflict in plan.conflicts],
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
