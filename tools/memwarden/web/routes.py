"""The paths that a browser visits. Each gives a page, or the path to go to."""

from __future__ import annotations

import time
from collections.abc import Callable

from memwarden.base.errors import Refused
from memwarden.base.sync_state import load_sync_state
from memwarden.base.times import DAY
from memwarden.check.check import check
from memwarden.events.event import show
from memwarden.events.log import listed
from memwarden.history.records import ALERTING, EventFilter
from memwarden.proposals.proposals import list_proposals
from memwarden.report.phrases import verdict
from memwarden.review.ack import with_one_cause
from memwarden.review.news import learned_since
from memwarden.review.review import review_of, stores_in, waiting_news
from memwarden.web import api, events, forms, news, notes, plans, search, stores, sync, why
from memwarden.web.forms import Answer
from memwarden.web.html import Markup, url
from memwarden.web.requests import Request
from memwarden.web.views import lint_errors, store_view


def _overview(request: Request) -> Markup:
    run = request.run
    list_proposals(run)  # which withdraws those that have nothing left to do
    overview = api.all_stores(request)
    counts = (run.history.events.count(EventFilter(kind=kind)) for kind in (*ALERTING, "plan"))
    summary = stores.Summary(
        verdict=verdict(overview.report),
        news=news.news_card(waiting_news(run, None), request),
        lint_errors=lint_errors(run, overview.report, request.visit.lint_errors),
        is_new=sum(counts) <= len(overview.report.unreviewed),
        sync=sync.sync_notice(run),
    )
    return stores.overview_page(overview, summary, request)


def _store(request: Request) -> Markup:
    view = store_view(request.run, request.store, request.text("q", ""), request.number("page", 1), with_history=True)
    if view.timeline.page > view.timeline.pages > 0:
        view = view._replace(timeline=listed(request.run, EventFilter(view.store), 8, view.timeline.pages))
    return stores.store_page(view, request)


def _events(request: Request) -> Markup:
    check(request.run, request.only)
    if (log := api.events(request)).page > log.pages > 0:
        log = api.events(request._replace(values=request.values | {"page": [str(log.pages)]}))
    return events.events_page(log, request)


def _event(request: Request) -> Answer:
    run = request.run
    store = run.history.events.get(request.id).store
    check(run)  # its cause may have reached other stores
    try:
        api.event_by_now(request)
    except Refused:  # the store's page has the loss that it has become part of
        return url("/store", store=store.path)
    shown = show(run, request.id, with_patch=True, with_lost=True)
    cause = review_of(run, with_one_cause(run, shown.event))
    run.mark_shown(cause.events)
    return events.event_page(shown, cause, request, load_sync_state(run.config.state_dir).warning)


def _week(request: Request) -> Markup:
    check(run := request.run)
    return news.week_page(learned_since(run, stores_in(run, request.only), time.time() - 7 * DAY), request)


PAGES: dict[str, Callable[[Request], Answer]] = {
    "GET /": _overview,
    "GET /search": search.search_page,
    "GET /store": _store,
    "GET /note": notes.note_page,
    "GET /note/restore": lambda r: forms.preview(r, forms.restoring_a_version(r)),
    "POST /note/restore": lambda r: forms.post(r, forms.restoring_a_version(r)),
    "GET /why": why.why_page,
    "GET /forget": lambda r: forms.preview(r, forms.forgetting(r)),
    "POST /forget": lambda r: forms.post(r, forms.forgetting(r)),
    "GET /week": _week,
    "GET /news": lambda r: forms.preview(r, forms.answering_news(r)),
    "POST /news": forms.answer_news,
    "GET /events": _events,
    "GET /events/ID": _event,
    "POST /events/ID/ack": forms.acknowledge,
    "POST /events/ID/restore": forms.decide_an_event,
    "GET /events/ID/preview": forms.preview_of_an_event,
    "GET /result": forms.result,
    "GET /proposals": lambda r: plans.proposals_page(list_proposals(r.run, r.only)),
    "POST /proposals": forms.propose,
    "GET /proposals/ID": forms.proposal,
    "POST /proposals/ID/apply": forms.apply_proposal,
    "POST /proposals/ID/reject": forms.reject_proposal,
    "GET /sync": lambda r: sync.sync_page(r.run),
}
# The server holds the lock around every route but this, which lets go of it to read transcripts.
CALLED_UNLOCKED = (PAGES["GET /why"],)
