"""The routes under /v1. Each calls one function, whose result is sent as JSON. The page uses the same answers."""

from collections.abc import Callable
from functools import partial

from memwarden.alerts.watchdog import not_running
from memwarden.base.errors import NotFound, Refused, Usage
from memwarden.check.check import check
from memwarden.events.event import show
from memwarden.events.log import Log, log
from memwarden.history.plans import Plan
from memwarden.history.records import Event, EventFilter
from memwarden.lint.lint import lint
from memwarden.plans.apply import Outcome, preview_or_apply
from memwarden.proposals import proposals
from memwarden.recall.search import Found, Query, search
from memwarden.report.records import Report
from memwarden.restore.event import destination, restore_event
from memwarden.restore.lost import restore_lost
from memwarden.review.ack import Acknowledged, ack
from memwarden.web.requests import Request
from memwarden.web.views import Overview, note_view, overview, store_view


def _checked(request: Request) -> Report:
    report = check(request.run, request.only)
    request.run.mark_shown(report.unreviewed)
    return report


def all_stores(request: Request) -> Overview:
    result = overview(request.run)
    return result._replace(report=result.report.with_findings(not_running(request.run.config)))


def _search(request: Request) -> Found:
    query = Query(request.text("q"), request.number("limit", 10), page=request.number("page", 1))
    return search(request.run, query._replace(history=request.flag("history")), request.only)


def events(request: Request) -> Log:
    chosen = EventFilter(request.only, request.text("file", "") or None)
    return log(request.run, chosen, request.number("limit", 30), request.number("page", 1))


def event_by_now(request: Request) -> Event:
    """With all that has happened since it was shown, whether or not a check has run."""
    check(request.run, request.run.history.events.get(request.id).store)
    try:
        return request.run.history.events.get(request.id)
    except NotFound:
        request.run.history.commit()  # or the refusal would roll back the larger loss
        raise Refused(f"event {request.id} has become part of a larger loss", hint="review that one") from None


def acknowledge(request: Request) -> Acknowledged:
    event_by_now(request)
    return ack(request.run, [request.id], revision=request.number("revision", 0) or None)


def restore_plan(request: Request, *, can_ask: bool = True) -> Plan:
    run, event = request.run, request.run.history.events.get(request.id)
    if request.number("revision", event.revision) != event.revision:
        raise Refused(f"event {event.id} has done more since you saw it", hint="look at it again")
    statements, store = request.texts("statements"), destination(run, event)
    scope = request.text("scope", "ticked" if "files" in request.values or statements else "all")
    # A tick on a rename has both of its names, with `//` between. The answer to a conflict is under `/NAME`.
    files = [] if scope == "all" else [name for each in request.texts("files") for name in each.split("//")]
    wants_statements = scope == "lost" or (scope != "all" and bool(statements))
    if not files and not wants_statements and scope != "all":
        raise Usage("no file is ticked", hint="go back and tick the files to restore")
    answers = {key[1:]: request.text(key) == "overwrite" for key in request.values if key.startswith("/")}
    of_files = partial(restore_event, run, event, store, files, request.flag("force"), answers if can_ask else None)
    return (
        restore_lost(run, event, store, statements, of_files() if files else None) if wants_statements else of_files()
    )


def restore(request: Request) -> Outcome:
    build = partial(restore_plan, request, can_ask=False)
    return preview_or_apply(request.run, build, "apply" if request.flag("apply") else "preview", origin="page")


def propose(request: Request) -> Outcome:
    run, store, action = request.run, request.store, request.text("action")
    if action not in proposals.UPKEEP:
        raise Usage(f"{action} cannot be proposed here", hint=f"use {' or '.join(proposals.UPKEEP)}")
    return preview_or_apply(
        run, lambda: proposals.UPKEEP[action](run, store), "propose", request.text("reason", ""), "page"
    )


API: dict[str, Callable[[Request], object]] = {
    "GET /": all_stores,
    "GET /check": _checked,
    "GET /lint": lambda r: lint(r.run, r.only),
    "GET /search": _search,
    "GET /store": lambda r: store_view(r.run, r.store, r.text("q", ""), r.number("page", 1)),
    "GET /note": lambda r: note_view(r.run, r.store, r.text("note")),
    "GET /events": events,
    "GET /events/ID": lambda r: show(r.run, r.id, with_patch=True, with_lost=r.flag("lost")),
    "POST /events/ID/restore": restore,
    "POST /events/ID/ack": acknowledge,
    "GET /proposals": lambda r: proposals.list_proposals(r.run, r.only),
    "POST /proposals": propose,
    "GET /proposals/ID": lambda r: proposals.show_proposal(r.run, r.id),
    "POST /proposals/ID/apply": lambda r: proposals.apply_proposal(r.run, r.id),
    "POST /proposals/ID/reject": lambda r: proposals.reject_proposal(r.run, r.id),
}
