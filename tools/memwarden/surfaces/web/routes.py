"""Each path, the function that it calls, and how a browser is shown the result. Under /v1 it comes as JSON."""

from collections.abc import Callable
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.errors import Usage
from memwarden.base.jsonfile import Json
from memwarden.client.limits import find_limits
from memwarden.client.settings import is_path
from memwarden.guard.check import check
from memwarden.guard.overview import overview
from memwarden.history import timeline
from memwarden.history.access import ack, listed_store
from memwarden.history.executor import Mode, perform
from memwarden.history.restore import restore_event
from memwarden.memory.stores import Store
from memwarden.recall.review import review_note, review_store
from memwarden.recall.search import Query, search
from memwarden.surfaces.web import changes, stores
from memwarden.surfaces.web.markup import Markup
from memwarden.upkeep import proposals
from memwarden.upkeep.fit import fit
from memwarden.upkeep.lint import lint
from memwarden.upkeep.repair import repair


class Request(NamedTuple):
    config: Config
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
        return listed_store(self.config, self.text("store"))

    @property
    def scope(self) -> str | None:
        return self.store.path if "store" in self.values else None


class Route(NamedTuple):
    run: Callable[[Request], Json]
    show: Callable[[Json, str], Markup | str] | None = None  # a page, or the path to go on to


def _restore(request: Request) -> Json:
    files = [] if request.text("scope", "") == "all" else request.texts("files")
    if not files and request.text("scope", "ticked" if "files" in request.values else "all") != "all":
        raise Usage("no file is ticked", hint="go back and tick the files to restore")
    mode: Mode = "apply" if request.flag("apply") else "preview"
    return perform(request.config, lambda state: restore_event(state, request.id, files, request.flag("force")), mode)


def _propose(request: Request) -> Json:
    config, store, limits = request.config, request.store, find_limits(request.config)
    if (action := request.text("action")) not in ("fit", "repair"):
        raise Usage(f"{action} cannot be proposed here", hint="use fit or repair")
    return perform(
        config,
        lambda state: fit(store, limits) if action == "fit" else repair(state, config, store, limits),
        "propose",
        request.text("reason", ""),
        "page",
    )


def _after_plan(result: Json, csrf: str) -> Markup | str:
    if result["event"] or result["proposal"]:
        return f"/events/{result['event']}" if result["event"] else f"/proposals/{result['proposal']}"
    return changes.message_page(
        "Nothing to change", *result["remarks"], *result["conflicts"], "The files are left as they are."
    )


ROUTES = {
    "GET /": Route(lambda r: overview(r.config), stores.overview_page),
    "GET /check": Route(lambda r: check(r.config, r.scope)),
    "GET /lint": Route(lambda r: lint(r.config, r.scope)),
    "GET /search": Route(
        lambda r: search(r.config, Query(r.text("q"), r.number("limit", 10)), r.scope, "store" not in r.values)
    ),
    "GET /store": Route(
        lambda r: review_store(r.config, r.store, r.text("q", ""), r.number("page", 1)), stores.store_page
    ),
    "GET /note": Route(lambda r: review_note(r.config, r.store, r.text("note")), stores.note_page),
    "GET /events": Route(
        lambda r: timeline.log(r.config, timeline.Filter(r.scope), r.number("limit", 30), r.number("page", 1)),
        changes.events_page,
    ),
    "GET /events/ID": Route(lambda r: timeline.show(r.config, r.id, with_patch=True), changes.event_page),
    "POST /events/ID/restore": Route(_restore, _after_plan),
    "POST /events/ID/ack": Route(lambda r: ack(r.config, [r.id]), lambda *_: "/"),
    "GET /proposals": Route(lambda r: proposals.list_proposals(r.config, r.scope), changes.proposals_page),
    "POST /proposals": Route(_propose, _after_plan),
    "GET /proposals/ID": Route(lambda r: proposals.show_proposal(r.config, r.id), changes.proposal_page),
    "POST /proposals/ID/apply": Route(lambda r: proposals.apply_proposal(r.config, r.id), _after_plan),
    "POST /proposals/ID/reject": Route(lambda r: proposals.reject_proposal(r.config, r.id), lambda *_: "/proposals"),
}
