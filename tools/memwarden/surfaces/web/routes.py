"""Each path, the function that it calls, and how a browser is shown the result. Under /v1 it comes as JSON."""

from collections.abc import Callable
from typing import Any, NamedTuple

from memwarden.base.errors import Usage
from memwarden.client.settings import is_path
from memwarden.guard import timeline
from memwarden.guard.check import check
from memwarden.guard.overview import overview
from memwarden.history.records import EventFilter
from memwarden.memory.stores import Store
from memwarden.recall.search import Query, search
from memwarden.run import Run
from memwarden.surfaces.web import changes, stores
from memwarden.surfaces.web.markup import Markup
from memwarden.surfaces.web.views import note_view, store_view
from memwarden.upkeep import proposals
from memwarden.upkeep.lint import lint
from memwarden.upkeep.performing import Mode, Outcome, perform
from memwarden.upkeep.restore import restore_event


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


def _restore(request: Request) -> Outcome:
    scope = request.text("scope", "ticked" if "files" in request.values else "all")
    files = [] if scope == "all" else request.texts("files")
    if not files and scope != "all":
        raise Usage("no file is ticked", hint="go back and tick the files to restore")
    run, force = request.run, request.flag("force")
    mode: Mode = "apply" if request.flag("apply") else "preview"
    return perform(run, lambda: restore_event(run.history, request.id, files, force), mode, origin="page")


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
    "GET /": Route(lambda r: overview(r.run), stores.overview_page),
    "GET /check": Route(lambda r: check(r.run, r.only)),
    "GET /lint": Route(lambda r: lint(r.run, r.run.scope(r.only))),
    "GET /search": Route(lambda r: search(r.run, Query(r.text("q"), r.number("limit", 10)), r.only)),
    "GET /store": Route(lambda r: store_view(r.run, r.store, r.text("q", ""), r.number("page", 1)), stores.store_page),
    "GET /note": Route(lambda r: note_view(r.run, r.store, r.text("note")), stores.note_page),
    "GET /events": Route(
        lambda r: timeline.log(r.run, EventFilter(r.only), r.number("limit", 30), r.number("page", 1)),
        changes.events_page,
    ),
    "GET /events/ID": Route(lambda r: timeline.show(r.run, r.id, with_patch=True), changes.event_page),
    "POST /events/ID/restore": Route(_restore, _after_plan),
    "POST /events/ID/ack": Route(lambda r: timeline.ack(r.run, [r.id]), lambda *_: "/"),
    "GET /proposals": Route(lambda r: proposals.list_proposals(r.run, r.only), changes.proposals_page),
    "POST /proposals": Route(_propose, _after_plan),
    "GET /proposals/ID": Route(lambda r: proposals.show_proposal(r.run, r.id), changes.proposal_page),
    "POST /proposals/ID/apply": Route(lambda r: proposals.apply_proposal(r.run, r.id), _after_plan),
    "POST /proposals/ID/reject": Route(lambda r: proposals.reject_proposal(r.run, r.id), lambda *_: "/proposals"),
}
