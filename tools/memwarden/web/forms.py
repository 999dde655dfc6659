"""From a form to a change in a store.

No form changes a store at once. It leads to a preview, whose own form carries a key and each plan's fingerprint: the
key makes a second click harmless, and the fingerprint makes sure that what is applied is what was shown.
"""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Union

from memwarden.base.errors import NotFound, Refused
from memwarden.events.timeline import edits_of, name_to_restore
from memwarden.forget.forget import forget
from memwarden.history.gate import stale_files
from memwarden.history.plans import Plan
from memwarden.memory.file_names import name_in
from memwarden.memory.stores import Store
from memwarden.plans.apply import Outcome, as_one_review, preview_or_apply
from memwarden.proposals import proposals
from memwarden.restore.event import EditedSince, destination
from memwarden.restore.lost import what_waits
from memwarden.restore.moment import restore_version
from memwarden.restore.whole_review import last_in_each_store, plans_of_its_review, undoing
from memwarden.review.ack import ack
from memwarden.review.decisions import Answers, plan_of, what_is_let_go
from memwarden.review.news import keeping, taking_back
from memwarden.review.review import review_of, waiting_news
from memwarden.web import api, news, plans
from memwarden.web.html import Link, Markup, message_page, note_url, url
from memwarden.web.requests import Fields, Receipt, Request, chosen_in
from memwarden.web.review import BACK, GO, OUTDATED, REPLACED, REST, answers_in, passed_over

Answer = Union[Markup, str]  # a page, or the path to go to
TO_THE_STORES, TO_THE_PROPOSALS = Link("Back to the stores", "/"), Link("Back to the proposals", "/proposals")
_NOT_CHOICES = ("key", "scope", REST)


class Form(NamedTuple):
    """One that leads to plans, a plan for each store."""

    action: str
    preview: str
    back: Link
    planners: Callable[[], Sequence[Callable[[], Plan]]]


def _plans(request: Request, form: Form) -> list[Plan]:
    return [preview_or_apply(request.run, planner, "preview").plan for planner in form.planners()]


def _done_already(request: Request, key: str) -> Markup | None:
    receipt = request.visit.receipts.get(key)
    return plans.result_page(receipt, request, again=True) if receipt else None


def result(request: Request) -> Answer:
    receipt = request.visit.receipts.get(request.text("key"))
    return plans.result_page(receipt, request, again=request.flag("again")) if receipt else "/events"


def _receipt(outcomes: Sequence[Outcome], back: Link) -> Receipt:
    where = {each.plan.store: f"In {each.plan.store.label}: " if outcomes[1:] else "" for each in outcomes}
    remarks = [where[outcome.plan.store] + each for outcome in outcomes for each in outcome.plan.remarks]
    conflicts = [each for outcome in outcomes for each in outcome.plan.conflicts]
    return Receipt([each.event for each in outcomes if each.event], remarks, conflicts, back)


def preview(request: Request, form: Form) -> Markup:
    if done := _done_already(request, request.text("key", "")):
        return done
    try:
        shown = _plans(request, form)
    except NotFound as error:  # it has been done since, in some other way
        return message_page("Nothing to do", error.message, back=form.back)
    if not shown:
        return message_page(
            "Nothing to do",
            "all that you chose has been decided since, or was replaced and needs an answer of its own",
            back=form.back,
        )
    return plans.preview_page(shown, form.action, form.back, request)


def post(request: Request, form: Form, reviewed: int | None = None) -> str:
    if (key := request.text("key", "") or secrets.token_urlsafe(12)) in request.visit.receipts:
        return url("/result", key=key, again=1)
    to_the_preview = url(form.preview, **request.chosen | {"key": [key]})
    if not request.flag("apply"):
        return to_the_preview
    outcomes = []
    with suppress(Refused, NotFound):  # the preview shows what is in the way now
        shown = _plans(request, form)
        for plan in shown if [plan.fingerprint for plan in shown] == request.texts("plan") else ():
            outcomes.append(preview_or_apply(request.run, partial(Plan._make, plan), "apply", origin="page"))
    as_one_review(request.run, outcomes)
    if not outcomes:
        return f"{to_the_preview}&changed=1"
    receipt = _receipt(outcomes, Link(form.back.text, f"/events/{reviewed}") if reviewed else form.back)
    receipt.conflicts.extend(
        f"{plan.store.label} changed meanwhile, and is left as it is" for plan in shown[len(outcomes) :]
    )
    seen = {name: values for name, values in request.values.items() if name.startswith("revision")}
    request.visit.receipts[key] = receipt._replace(reviewed=reviewed, seen=seen)
    return url("/result", key=key)


# A note's version, a wrong statement, and news.


def restoring_a_version(request: Request) -> Form:
    run, store = request.run, request.store
    name, number = name_in(store, request.text("note")), request.number("version", 0)

    def planner() -> Plan:
        edits = (each for each in edits_of(run.history, store, name) if each.snapshot.id == number)
        if not (edit := next(edits, None)):
            raise NotFound(f"{name} has no such version", hint="its page lists those that it has")
        return restore_version(run, store, name_to_restore(run.history, store, name), edit)

    return Form(
        "/note/restore", "/note/restore", Link(f"Back to {name}", note_url(store.path, name)), lambda: [planner]
    )


def forgetting(request: Request) -> Form:
    store = request.store
    back = Link("Back to the store", url("/store", store=store.path))
    planner = partial(forget, store, request.text("statement"), is_whole=True)
    return Form("/forget", "/forget", back, lambda: [planner])


def answering_news(request: Request) -> Form:
    """Only what the person was shown is answered. `news` has the keys of that."""
    run, shown = request.run, set(request.texts("news"))

    def planners() -> list[Callable[[], Plan]]:
        chosen = [each for each in waiting_news(run, None) if news.field_of(each) in shown]
        if request.text("answer", "") == news.TAKE_BACK:
            return [partial(taking_back, run, each) for each in chosen[:1]]
        return list(keeping(chosen).values())

    return Form("/news", "/news", TO_THE_STORES, planners)


def answer_news(request: Request) -> str:
    """To keep news changes no file, so it needs no preview."""
    form = answering_news(request)
    if request.text("answer", "") == news.TAKE_BACK:
        return post(request, form)
    as_one_review(
        request.run, [preview_or_apply(request.run, each, "apply", origin="page") for each in form.planners()]
    )
    return "/#news"


# An event.


def _with_choices(number: int, values: Fields, **more: object) -> str:
    """The event's page as the person left it."""
    kept = {key: its for key, its in chosen_in(values).items() if key not in _NOT_CHOICES and key[:1] != "/"}
    return url(f"/events/{number}", **{key: its for key, its in kept.items() if not key.startswith("revision")} | more)


def _revisions_seen(request: Request) -> dict[int, int]:
    """By event: the page's own, and those with the same cause."""
    others = {int(key[9:]): request.number(key, 0) for key in request.values if re.fullmatch(r"revision:\d{1,18}", key)}
    return {request.id: request.number("revision", 0)} | others


def _has_grown(request: Request) -> bool:
    seen = _revisions_seen(request).items()
    return any(revision not in (0, api.event_by_now(request._replace(id=each)).revision) for each, revision in seen)


def _to_look_again(request: Request) -> str:
    """With what was chosen, but for the numbers of statements, which have changed."""
    return _with_choices(request.id, request.values | {"statements": []}, grown=1)


def _reviewing(request: Request) -> list[Callable[[], Plan]]:
    """Ticked files and answers about passages come to one plan for each store."""
    run, event = request.run, request.run.history.events.get(request.id)
    if request.text("scope", "") != "chosen":
        plans = plans_of_its_review(run, event) if request.text("scope", "") == "all" else []
        elsewhere = (each for each in last_in_each_store(plans) if each.store.path != event.store.path)
        return [partial(api.restore_plan, request), *(undoing(run, each) for each in elsewhere)]
    cause = review_of(run, list(map(run.history.events.get, _revisions_seen(request))))
    by_store: dict[Store, list[Answers]] = {}
    for answers in answers_in(request, cause):
        by_store.setdefault(destination(run, answers.event), []).append(answers)
    waiting = passed_over(request, cause)

    def planner(store: Store, first: Plan | None = None) -> Plan:
        plan = plan_of(run, store, by_store[store], first)
        events = {answers.event.id for answers in by_store[store]}
        undecided = [each for passage in waiting if passage.event in events for _, each in passage.lost]
        said = [*what_is_let_go(by_store[store]), *what_waits(undecided, "answer for each on the event's page")]
        return plan._replace(remarks=[*plan.remarks, *said])

    planners = {store: partial(planner, store) for store in by_store}
    if request.texts("files") or request.texts("statements"):
        ticked, store = api.restore_plan(request), destination(run, event)
        planners[store] = partial(planners[store], ticked) if store in planners else partial(Plan._make, ticked)
    return list(planners.values())


def _deciding(request: Request) -> Form:
    here = f"/events/{request.id}"
    back = Link(f"Back to event {request.id}", _with_choices(request.id, request.values))
    return Form(f"{here}/restore", f"{here}/preview", back, partial(_reviewing, request))


def preview_of_an_event(request: Request) -> Answer:
    form = _deciding(request)
    if request.text("key", "") not in request.visit.receipts and _has_grown(request):
        return _to_look_again(request)
    try:
        return preview(request, form)
    except EditedSince as conflict:
        return plans.conflict_page(request.run.history.events.get(request.id), conflict.patches, form.back, request)


def _has_answers(values: Fields) -> bool:
    for_many = ("files", "statements", OUTDATED, REPLACED, REST)
    return any(any(its) and (key in for_many or key.startswith(("note:", "passage:"))) for key, its in values.items())


def decide_an_event(request: Request) -> Answer:
    values, scope = request.values, request.text("scope", "")
    is_a_second_click = request.text("key", "") in request.visit.receipts
    if turn := re.fullmatch(r"(lost|diffs|decided)\.(\d{1,9})", request.text("turn", "")):
        return _with_choices(request.id, values, **{turn[1]: turn[2]}) + f"#{turn[1]}"
    if scope == "chosen" and not _has_answers(values):
        return url(f"/events/{request.id}", unanswered=1)
    if scope in ("rest", "rest-go"):
        values.update({"scope": ["chosen"], REST: [BACK if scope == "rest" else GO]})
    if request.flag("apply") and not is_a_second_click and _has_grown(request):
        return _to_look_again(request)
    return post(request, _deciding(request), reviewed=request.id)


def acknowledge(request: Request) -> str:
    api.event_by_now(request)
    if _has_answers(request.values):
        return _with_choices(request.id, request.values, answered=1)
    if _has_grown(request) and len(_revisions_seen(request)) > 1:
        return url(f"/events/{request.id}", grown=1)
    results = [ack(request.run, [each], revision=seen or None) for each, seen in _revisions_seen(request).items()]
    has_unseen = any(result.unseen for result in results)
    return url(f"/events/{request.id}", grown=1) if has_unseen else url("/", acknowledged=request.id)


# Proposals.


def propose(request: Request) -> Answer:
    plan, _, proposal, *_ = api.propose(request)
    if proposal:
        request.visit.receipts.pop(f"proposal-{proposal}", None)  # it may have been rejected before
        return f"/proposals/{proposal}"
    back = Link("Back to the store", url("/store", store=plan.store.path))
    said = (*plan.remarks, *plan.conflicts, "the files are left as they are")
    return message_page("Nothing to propose", *said, back=back)


def _waits(request: Request) -> bool:
    """One that has nothing left to do is withdrawn by this."""
    run = request.run
    store = next((each.store for each in run.history.plans.proposals() if each.id == request.id), None)
    return bool(store) and any(each.id == request.id for each in proposals.list_proposals(run, store).proposals)


def proposal(request: Request) -> Markup:
    if done := _done_already(request, f"proposal-{request.id}"):
        return done
    if _waits(request) or not request.run.history.plans.was_made(request.id):
        return plans.proposal_page(proposals.show_proposal(request.run, request.id), request.run.limits, request)
    said = (
        f"proposal {request.id} no longer waits: it has been applied, rejected or replaced, or has nothing left to do"
    )
    return message_page("Already dealt with", said, back=TO_THE_PROPOSALS)


def apply_proposal(request: Request) -> Answer:
    if (key := f"proposal-{request.id}") in request.visit.receipts:
        return url("/result", key=key, again=1)
    plan = proposals.show_proposal(request.run, request.id).plan if _waits(request) else None
    if not plan or request.text("plan", "") != plan.fingerprint or stale_files(plan):
        return url(f"/proposals/{request.id}", changed=1)
    request.visit.receipts[key] = _receipt([proposals.apply_proposal(request.run, request.id)], TO_THE_PROPOSALS)
    return url("/result", key=key)


def reject_proposal(request: Request) -> str:
    if (key := f"proposal-{request.id}") in request.visit.receipts:
        return url("/result", key=key, again=1)
    if not _waits(request):
        return f"/proposals/{request.id}"
    proposals.reject_proposal(request.run, request.id)
    request.visit.receipts[key] = Receipt([], [], [], TO_THE_PROPOSALS, is_a_rejection=True)
    return url("/result", key=key)


def way_back(path: str, values: Fields) -> Link:
    """From a request that failed, to where it came from. A form's choices are still there."""
    chosen = chosen_in(values)
    if step := re.match("/events/([0-9]{1,18})/", path):
        return Link(f"Back to event {step[1]}", _with_choices(int(step[1]), values))
    if step := re.match("/proposals/([0-9]{1,18})/", path):
        return Link(f"Back to proposal {step[1]}", f"/proposals/{step[1]}")
    if "csrf" in values and path in ("/forget", "/note/restore"):
        return Link("Back to the preview", url(path, **chosen))
    if "csrf" in values and "store" in values:
        return Link("Back to the store", url("/store", store=values["store"]))
    return TO_THE_PROPOSALS if path.startswith("/proposals") else TO_THE_STORES
