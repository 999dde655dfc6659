"""Each path, the function that it calls, and how a browser is shown the result. Under /v1 it comes as JSON."""

from collections.abc import Callable
from typing import Any, NamedTuple

from memwarden.base.errors import Usage
from memwarden.client.settings import is_path
from memwarden.guard import timeline
from memwarden.guard.check import check
from memwarden.guard.overview import Overview, overview
from memwarden.guard.reports import Report
from memwarden.history.plans import Plan
from memwarden.history.records import EventFilter
from memwarden.memory.stores import Store
from memwarden.recall.search import Query, search
from memwarden.run import Run
from memwarden.surfaces.web import changes, stores
from memwarden.surfaces.web.markup import Markup
from memwarden.surfaces.web.views import note_view, store_view
from memwarden.upkeep import proposals
from memwarden.upkeep.lint import lint
from memwarden.upkeep.performing import Outcome, perform
from memwarden.upkeep.reinstating import restore_lost
from memwarden.upkeep.restore import destination, restore_event


class Request(NamedTuple):
    run: Run
    id: int  # the number in the path
    values: dict[str, list[str]]  # from the query, a form or a JSON body

    def texts(self, key: str) -> list[str]:
        if not all(is_path("/" + value) for value in self.values.get(key, ())):
            raise Usage(f"{key} is not valid text", hint="leave out NUL and lone surrogates")
        return self.values.get(key, [])

    def text(self, key: str, default: str | None = None) -> str:
        if not (found := self.texts(key)) and default is None:
            raise Usage(f"{key} is missing", hint=f"give {key} in the query or the body")
        return found[0] if found else str(default)

    def number(self, key: str, default: int) -> int:
        if not (text := self.text(key, str(default))).isdecimal() or len(text) > 6 or not int(text):
            raise Usage(f"{key} is not a whole number above 0", hint="leave it out for the default")
        return int(text)

    def flag(self, key: str) -> bool:
        return self.text(key, "") in ("true", "1")

    @property
    def store(self) -> Store:
        return self.run.listed_store(self.text("store"))

    @property
    def only(self) -> Store | None:
        return self.store if "store" in self.values else None


class Route(NamedTuple):
    answer: Callable[[Request], object]
    show: Callable[[Any, str], Markup | str] | None = None  # from that answer and the CSRF token: a page, or a path


def _checked(request: Request) -> Report:
    report = check(request.run, request.only)
    request.run.history.events.mark_shown(report.unreviewed)
    return report


def _overview(request: Request) -> Overview:
    result = overview(request.run)
    request.run.history.events.mark_shown(result.report.unreviewed)
    return result


def _events(request: Request) -> timeline.Log:
    log = timeline.log(request.run, EventFilter(request.only), request.number("limit", 30), request.number("page", 1))
    request.run.history.events.mark_shown(log.events)
    return log


def _event(request: Request) -> timeline.Shown:
    shown = timeline.show(request.run, request.id, with_patch=True, with_lost=request.flag("lost"))
    request.run.history.events.mark_shown([shown.event])
    return shown


def _ack(request: Request) -> timeline.Acknowledged:
    revision = request.number("revision", 1) if "revision" in request.values else None
    return timeline.ack(request.run, [request.id], revision=revision)


def _after_ack(result: timeline.Acknowledged, csrf: str) -> str:
    """An event that has done more than the page showed is shown again."""
    return f"/events/{result.unseen[0].id}" if result.unseen else "/"


def _restore(request: Request) -> Outcome:
    scope = request.text("scope", "ticked" if "files" in request.values else "all")
    files = [] if scope in ("all", "lost") else request.texts("files")
    if not files and scope not in ("all", "lost"):
        raise Usage("no file is ticked", hint="go back and tick the files to restore")
    run, event = request.run, request.run.history.events.get(request.id)
    store = destination(run, event)

    def build() -> Plan:
        if scope == "lost":
            return restore_lost(run, event, store)
        return restore_event(run, event, store, files, request.flag("force"))

    return perform(run, build, "apply" if request.flag("apply") else "preview", origin="page")


def _propose(request: Request) -> Outcome:
    run, store, action = request.run, request.store, request.text("action")
    if action not in proposals.UPKEEP:
        raise Usage(f"{action} cannot be proposed here", hint=f"use {' or '.join(proposals.UPKEEP)}")
    return perform(run, lambda: proposals.UPKEEP[action](run, store), "propose", request.text("reason", ""), "page")


def _after_plan(outcome: Outcome, csrf: str) -> Markup | str:
    plan, event, proposal = outcome
    if event or proposal:
        return f"/events/{event}" if event else f"/proposals/{proposal}"
    return changes.message_page("Nothing to change", *plan.remarks, *plan.conflicts, "The files are left as they are.")


ROUTES = {
    "GET /": Route(_overview, stores.overview_page),
    "GET /check": Route(_checked),
    "GET /lint": Route(lambda r: lint(r.run, r.only)),
    "GET /search": Route(lambda r: search(r.run, Query(r.text("q"), r.number("limit", 10)), r.only)),
    "GET /store": Route(lambda r: store_view(r.run, r.store, r.text("q", ""), r.number("page", 1)), stores.store_page),
    "GET /note": Route(lambda r: note_view(r.run, r.store, r.text("note")), stores.note_page),
    "GET /events": Route(_events, changes.events_page),
    "GET /events/ID": Route(_event, changes.event_page),
    "POST /events/ID/restore": Route(_restore, _after_plan),
    "POST /events/ID/ack": Route(_ack, _after_ack),
    "GET /proposals": Route(lambda r: proposals.list_proposals(r.run, r.only), changes.proposals_page),
    "POST /proposals": Route(_propose, _after_plan),
    "GET /proposals/ID": Route(lambda r: proposals.show_proposal(r.run, r.id), changes.proposal_page),
    "POST /proposals/ID/apply": Route(lambda r: proposals.apply_proposal(r.run, r.id), _after_plan),
    "POST /proposals/ID/reject": Route(lambda r: proposals.reject_proposal(r.run, r.id), lambda *_: "/proposals"),
}
