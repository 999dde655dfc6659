"""The paths that a browser visits. Each gives a page, or the path to go to.

No form changes a store at once. It leads to a preview, whose own form carries a key and the plan's fingerprint: the key
makes a second click harmless, and the fingerprint makes sure that what is applied is what was shown. A script
that posts without a fingerprint has seen no preview: it gets a refusal as its status, and is sent on to the new event.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable
from typing import Union

from memwarden.base.errors import NotFound, Refused, Usage
from memwarden.check.check import check
from memwarden.events.event import show
from memwarden.history.executor import stale_files
from memwarden.history.plans import Plan
from memwarden.history.records import ALERTING, EventFilter
from memwarden.plans.apply import Outcome, preview_or_apply
from memwarden.proposals import proposals
from memwarden.recall.search import Query, search
from memwarden.restore.event import EditedSince
from memwarden.web import api, events, notes, plans, stores
from memwarden.web.html import Markup, message_page, url
from memwarden.web.notes import search_page
from memwarden.web.requests import Receipt, Request
from memwarden.web.views import lint_errors, note_view

Answer = Union[Markup, str]


def _overview(request: Request) -> Markup:
    overview = api.all_stores(request)
    errors = lint_errors(request.run, overview.report, request.visit.lint_errors)
    counts = {kind: request.run.history.events.count(EventFilter(kind=kind)) for kind in (*ALERTING, "plan")}
    has_reviewed_nothing = sum(counts.values()) <= len(overview.report.unreviewed)
    return stores.overview_page(overview, errors, has_reviewed_nothing, request)


def _search(request: Request) -> Markup:
    query = Query(request.text("q", ""), 20, page=request.number("page", 1))
    return search_page(query, search(request.run, query, request.only), request.only)


def _events(request: Request) -> Markup:
    check(request.run, request.only)
    return events.events_page(api.events(request), request)


def _event(request: Request) -> Answer:
    store = request.run.history.events.get(request.id).store
    try:
        api.event_by_now(request)
    except Refused:  # the store's page has the loss that it has become part of
        return url("/store", store=store.path)
    shown = show(request.run, request.id, with_patch=True, with_lost=True)
    return events.event_page(shown, request)


def _ack(request: Request) -> str:
    return (
        url(f"/events/{request.id}", grown=1) if api.acknowledge(request).unseen else url("/", acknowledged=request.id)
    )


def _done(request: Request, key: str, *, again: bool) -> Markup:
    receipt, history = request.visit.receipts[key], request.run.history
    event, reviewed = (history.events.get(number) if number else None for number in (receipt.event, receipt.reviewed))
    return plans.result_page(receipt, event, reviewed, request.visit.csrf, again=again)


def _result(request: Request) -> Answer:
    key = request.text("key")
    return _done(request, key, again=request.flag("again")) if key in request.visit.receipts else "/events"


def _keep_receipt(request: Request, key: str, outcome: Outcome, reviewed: int | None = None) -> str:
    plan = outcome.plan
    request.visit.receipts[key] = Receipt(
        outcome.event, plan.remarks, plan.conflicts, reviewed, request.number("revision", 0)
    )
    return url("/result", key=key)


def _chosen(request: Request) -> dict[str, list[str]]:
    """What the person has chosen so far, to be carried to the next step."""
    return {key: values for key, values in request.values.items() if key not in ("csrf", "apply", "plan", "changed")}


def _has_grown(request: Request) -> bool:
    revision = api.event_by_now(request).revision
    return request.number("revision", revision) != revision


def _preview(request: Request) -> Answer:
    if (key := request.text("key", "")) in request.visit.receipts:
        return _done(request, key, again=True)
    if _has_grown(request):
        return url(f"/events/{request.id}", grown=1)
    run, event = request.run, request.run.history.events.get(request.id)
    try:
        plan = preview_or_apply(run, lambda: api.restore_plan(request), "preview").plan
    except EditedSince as conflict:
        return plans.conflict_page(event, conflict.patches, _chosen(request), request.visit.csrf)
    except NotFound as error:  # what was ticked has come back since
        back = (f"Back to event {event.id}", f"/events/{event.id}")
        return message_page("Nothing to bring back", error.message, back=back)
    return plans.preview_page(event, plan, run.limits, _chosen(request), request)


def _is_from_a_script(request: Request) -> bool:
    return "plan" not in request.values


def _onwards(outcome: Outcome) -> Answer:
    if outcome.event:
        return f"/events/{outcome.event}"
    said = (*outcome.plan.remarks, *outcome.plan.conflicts, "the files are left as they are")
    return message_page("Nothing to change", *said, back=("Back to the stores", "/"))


def _restore(request: Request) -> Answer:
    if (key := request.text("key", "")) in request.visit.receipts:
        return url("/result", key=key, again=1)
    if request.text("scope", "") == "statements":  # the button for those that are ticked
        if not request.texts("statements"):
            raise Usage("no statement is ticked", hint="go back and tick those to bring back")
        request.values["scope"] = ["lost"]
    elif request.text("scope", "") == "all lost":
        request.values.update(scope=["lost"], statements=[])
    if request.flag("apply") and _is_from_a_script(request):
        return _onwards(api.restore(request))
    key = key or secrets.token_urlsafe(12)
    preview = url(f"/events/{request.id}/preview", **_chosen(request) | {"key": [key]})
    if not request.flag("apply") or _has_grown(request):
        return preview

    def as_previewed() -> Plan:
        plan = api.restore_plan(request)
        if request.text("plan") != plan.fingerprint:
            raise Refused("the store has changed since the preview", hint="look at it again")
        return plan

    try:
        outcome = preview_or_apply(request.run, as_previewed, "apply", origin="page")
    except (Refused, NotFound):  # the preview shows what is in the way now
        return f"{preview}&changed=1"
    return _keep_receipt(request, key, outcome, request.id) if outcome.event else preview


def _propose(request: Request) -> Answer:
    plan, _, proposal, _ = api.propose(request)
    if proposal:
        return f"/proposals/{proposal}"
    back = ("Back to the store", url("/store", store=plan.store.path))
    return message_page(
        "Nothing to propose", *plan.remarks, *plan.conflicts, "the files are left as they are", back=back
    )


def _proposal(request: Request) -> Markup:
    if (key := f"proposal-{request.id}") in request.visit.receipts:
        return _done(request, key, again=True)
    try:
        return plans.proposal_page(proposals.show_proposal(request.run, request.id), request.run.limits, request)
    except NotFound:
        if not request.run.history.plans.was_made(request.id):
            raise
    said = (
        f"proposal {request.id} no longer waits: it has been applied, rejected or replaced. Events shows what was done"
    )
    return message_page("Already dealt with", said, back=("Back to the proposals", "/proposals"))


def _waits(request: Request) -> bool:
    return request.id in request.run.history.pending.proposals(None)


def _apply_proposal(request: Request) -> Answer:
    if _is_from_a_script(request):
        return _onwards(proposals.apply_proposal(request.run, request.id))
    if (key := f"proposal-{request.id}") in request.visit.receipts:
        return url("/result", key=key, again=1)
    plan = proposals.show_proposal(request.run, request.id).plan if _waits(request) else None
    if not plan or request.text("plan") != plan.fingerprint or stale_files(plan) or not plan.steps:
        return url(f"/proposals/{request.id}", changed=1)
    return _keep_receipt(request, key, proposals.apply_proposal(request.run, request.id))


def _reject_proposal(request: Request) -> str:
    if _is_from_a_script(request):
        proposals.reject_proposal(request.run, request.id)
        return "/proposals"
    if (key := f"proposal-{request.id}") in request.visit.receipts:
        return url("/result", key=key, again=1)
    if not _waits(request):
        return f"/proposals/{request.id}"
    proposals.reject_proposal(request.run, request.id)
    request.visit.receipts[key] = Receipt(None, [], [])
    return url("/result", key=key)


PAGES: dict[str, Callable[[Request], Answer]] = {
    "GET /": _overview,
    "GET /search": _search,
    "GET /store": lambda r: stores.store_page(api.one_store(r), r),
    "GET /note": lambda r: notes.note_page(note_view(r.run, r.store, r.text("note"))),
    "GET /events": _events,
    "GET /events/ID": _event,
    "POST /events/ID/ack": _ack,
    "POST /events/ID/restore": _restore,
    "GET /events/ID/preview": _preview,
    "GET /result": _result,
    "GET /proposals": lambda r: plans.proposals_page(proposals.list_proposals(r.run, r.only)),
    "POST /proposals": _propose,
    "GET /proposals/ID": _proposal,
    "POST /proposals/ID/apply": _apply_proposal,
    "POST /proposals/ID/reject": _reject_proposal,
}
