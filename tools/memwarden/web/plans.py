"""The pages about plans: a preview, a conflict, a proposal, and the result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from memwarden.base.words import count, numbered, some
from memwarden.client.limits import Limits
from memwarden.history.plans import Plan, Step
from memwarden.history.records import Event
from memwarden.plans.summary import index_sizes, summary_of
from memwarden.proposals.proposals import Proposal, Proposals, ProposedPlan
from memwarden.report import phrases
from memwarden.web.html import (
    Link,
    Markup,
    acknowledge,
    badge,
    card,
    carried,
    change_badge,
    diff,
    empty,
    form,
    h,
    heading,
    link,
    message,
    notice,
    page,
    store_link,
    when,
)
from memwarden.web.requests import Receipt, Request

_OPEN_UP_TO = 40  # lines of diff; more start folded
_CHANGED = "The store changed after you saw this, so nothing was done. This is how it stands now."


def _remarks(remarks: Sequence[str], conflicts: Sequence[str]) -> list[Markup]:
    return [h("p", message(each)) for each in remarks] + [h("p.warning", message(each)) for each in conflicts]


def _summary(plan: Plan, limits: Limits) -> Markup:
    whole_files = {step.name for step in plan.steps if not step.new}
    drops = [drop for drop in plan.drops if not drop.reworded and drop.file not in whole_files]
    dropped = h("ul", (h("li", h("span.name", f"{drop.file}:{drop.line} "), drop.text.strip()) for drop in drops))
    sizes = index_sizes(plan, limits)
    return card(
        "What it does",
        h(
            "div.inset",
            sizes and h("p.lead", f"The index: {sizes}"),
            _remarks(plan.remarks, plan.conflicts),
            bool(plan.steps) and h("ul", (h("li", row) for row in summary_of(plan))),
            plan.unlinks and h("p.warning", f"Nothing will lead to {some(plan.unlinks, 50)}."),
            drops and [h("p.warning", f"{count(len(drops), 'line')} will be in no file:"), dropped],
        ),
    )


def _diffs(steps: Sequence[Step]) -> list[Markup]:
    patches = [step.patch for step in steps]
    is_short = sum(patch.count("\n") for patch in patches) <= _OPEN_UP_TO
    return [
        h(
            "details.card",
            h("summary", h("span.name", step.name), " ", change_badge(step.action)),
            diff(patch),
            open=is_short,
        )
        for step, patch in zip(steps, patches)
    ]


def _apply_button(plans: Sequence[Plan], enabled: bool = True) -> Markup:
    files, deleted = sum(len(plan.steps) for plan in plans), sum(len(plan.deleted) for plan in plans)
    text = f"Apply to {count(files, 'file')}" + (f", deleting {deleted:,}" if deleted else "")
    label = text if files else "Apply, changing no file"
    return h("button.danger" if deleted else "button.primary", label, disabled=not enabled, accesskey="p")


def _one_plan(plan: Plan, limits: Limits, is_one_of_several: bool) -> list[object]:
    deleted = plan.deleted
    return [
        is_one_of_several and h("h2.part", store_link(plan.store)),
        deleted and notice("alert", f"This deletes {count(len(deleted), 'file')} from the store: {some(deleted, 10)}."),
        _summary(plan, limits),
        _diffs(plan.steps),
    ]


def preview_page(plans: Sequence[Plan], action: str, back: Link, request: Request) -> Markup:
    """Its form posts to `action`."""
    first, acting = plans[0], [plan for plan in plans if plan.writes or plan.lets_go]
    title = f"review in {count(len(plans), 'store')}" if plans[1:] else first.title
    head = heading(f"Preview: {title}", not plans[1:] and [store_link(first.store), " · "], "nothing has changed yet")
    if not acting:
        said = [_remarks(plan.remarks, plan.conflicts) for plan in plans]
        already = h("p", "This would change no file." if any(said) else "That is already as you want it.")
        return page("Preview", head, h("section.card", h("div.inset", already, said, h("p", link(back)))), section="")
    hidden = {**request.chosen, "apply": ["true"], "plan": [plan.fingerprint for plan in plans]}
    apply = form(action, request.visit.csrf, _apply_button(acting), hidden=hidden)
    return page(
        "Preview",
        head,
        request.flag("changed") and notice("warn", _CHANGED),
        h(
            "div.review",
            h("div.actions", apply, link(back)),
            [_one_plan(plan, request.run.limits, len(plans) > 1) for plan in plans],
        ),
        section="",
    )


def conflict_page(event: Event, patches: Mapping[str, str], back: Link, request: Request) -> Markup:
    def question(name: str, patch: str) -> Markup:
        undoing = "Delete the file, and this edit with it" if name in event.added else "Restore it, and lose this edit"
        answers = (
            h("label", h("input", type="radio", name=carried(f"/{name}"), value=value, checked=value == "keep"), text)
            for value, text in (("keep", "Keep it as it is now"), ("overwrite", undoing))
        )
        head = h("header", h("span.name", name), badge("warn", "changed since"))
        return h("section.card", head, diff(patch), h("div.inset.answers", answers))

    advice = "Each diff shows the later edit. To lose none of it, go back and bring back just the lost statements."
    actions = h("div.actions", h("button.primary", "Preview…"), link(back))
    return page(
        "Conflict",
        heading(f"{count(len(patches), 'file')} changed after event {event.id}", "Nothing has changed yet."),
        notice("warn", advice),
        form(
            f"/events/{event.id}/restore",
            request.visit.csrf,
            map(question, patches, patches.values()),
            actions,
            hidden=request.chosen,
        ),
        section="/events",
    )


def result_page(receipt: Receipt, request: Request, *, again: bool) -> Markup:
    once, back = (
        " That was done already, and has not been done twice." if again else "",
        h("p", link(Link(*receipt.back))),
    )
    if receipt.is_a_rejection:
        rejected = notice("ok", f"The proposal is rejected, and no file was changed.{once}")
        return page("Rejected", heading("Rejected"), rejected, back, section="/proposals")
    events = list(map(request.run.history.events.get, receipt.events))
    written = [
        h(
            "p",
            bool(events[1:]) and [store_link(event.store), ": "],
            message(phrases.files(event) or "no file changed"),
            " ",
            h(
                "a",
                f"See event {event.id}, or undo {'all of this' if events[1:] else 'it'}",
                href=f"/events/{event.id}",
            ),
        )
        for event in events
    ]
    standing = None
    if receipt.reviewed and (reviewed := request.run.history.events.get(receipt.reviewed)).unreviewed:
        waits = f"Event {reviewed.id} still waits. If nothing else should come back, acknowledge it."
        standing = notice("warn", waits, acknowledge(reviewed.id, receipt.seen, request.visit.csrf))
    elif receipt.reviewed and reviewed.alerts:
        waiting = request.run.history.pending.unreviewed()
        others = [number for number in waiting if f"revision:{number}" in (receipt.seen or {})]
        onwards = others and h(
            "a", f"Of the same cause, {numbered('event', others, 4)} still to review", href=f"/events/{others[0]}"
        )
        standing = notice("ok", f"Event {reviewed.id} is closed.", onwards)
    only = events[0] if len(events) == 1 else None
    return page(
        "Done",
        heading(phrases.event_title(only), store_link(only.store), " · ", when(only.time)) if only else heading("Done"),
        notice("ok", f"Done: it worked.{once}"),
        card("What it did", h("div.inset", _remarks(receipt.remarks, receipt.conflicts), written)),
        standing,
        back,
        section="",
    )


def proposals_page(listed: Proposals) -> Markup:
    def row(proposal: Proposal) -> Markup:
        title = ": ".join(filter(None, [phrases.sentence(proposal.title), some(proposal.files)]))
        facts = h("p.muted", store_link(proposal.store), f" · from {proposal.origin} · ", when(proposal.time))
        head = h(
            "div.spread",
            h("a", title, href=f"/proposals/{proposal.id}"),
            bool(proposal.stale_files) and badge("warn", "Stale"),
        )
        return h("li", head, h("p", phrases.sentence(proposal.reason)), facts)

    nothing = empty(message("no proposal is waiting. They come from the weekly timer, from Claude, or by `--propose`"))
    listing = card("Waiting", h("ul.rows", map(row, listed.proposals)) if listed.proposals else nothing)
    return page(
        "Proposals", heading("Proposals", "Nothing changes until you apply one."), listing, section="/proposals"
    )


def _way_to_ask_again(plan: Plan) -> Markup:
    if event := plan.undoes or next((decision.event for decision in plan.decisions), None):
        return h("a", f"Decide on event {event} as memory is now", href=f"/events/{event}")
    return h("p", "Reject it, and have it proposed again.")


def proposal_page(proposed: ProposedPlan, limits: Limits, request: Request) -> Markup:
    (proposal, plan, let_go), csrf = proposed, request.visit.csrf
    leaving = (h("li", h("span.name", f"{file}:{line} " if line else f"{file} "), text) for file, line, text in let_go)
    here, stale = f"/proposals/{proposal.id}", proposal.stale_files
    apply = _apply_button([plan], enabled=not stale)
    buttons, shown = {"apply": apply, "reject": h("button", "Reject")}, {"plan": [plan.fingerprint]}
    about = [store_link(proposal.store), f" · {proposal.reason} · from {proposal.origin} · ", when(proposal.time)]
    return page(
        f"Proposal {proposal.id}",
        heading(f"Proposal {proposal.id}: {proposal.title}", about),
        request.flag("changed") and notice("warn", _CHANGED),
        stale and notice("warn", f"Stale: {some(stale, 10)} changed after it was made.", _way_to_ask_again(plan)),
        _summary(plan, limits),
        bool(let_go) and card("Let go, and not asked about again", h("div.inset", h("ul", leaving))),
        _diffs(plan.steps),
        h("div.actions", [form(f"{here}/{action}", csrf, button, hidden=shown) for action, button in buttons.items()]),
        section="/proposals",
    )
