"""Carry out a purge. It is noted first, so that one that is interrupted is reported, and can be finished later."""

from __future__ import annotations

from typing import NamedTuple

from memwarden.base.errors import NotFound, Refused, Unusable, Usage
from memwarden.base.statefiles import SET_ASIDE
from memwarden.base.words import printable
from memwarden.history.executor import apply_plan, recover
from memwarden.history.plans import Plan
from memwarden.history.purge import abandon_purge, begin_purge, purge_history
from memwarden.history.records import PurgeOrder
from memwarden.memory.file_names import name_in
from memwarden.memory.stores import Store
from memwarden.purge.note import NotePurge
from memwarden.purge.text import OtherSpelling, TextPurge
from memwarden.run import Run

_EXPORTS = "exports in git notes, the client's transcripts, and your own backups"


class Line(NamedTuple):
    file: str
    line: int


class Purged(NamedTuple):
    store: str
    file: str | None  # None for a text, like the hash
    hash: str | None
    names: list[str]  # the note's name, and those that it had before
    versions: int
    changes: list[str]
    lines: list[Line]  # those of other files that go, or lose some words
    earlier_lines: list[Line]  # where a text stands only in history
    other_spellings: list[OtherSpelling]  # of a text, which go too
    set_aside: list[str]  # the damaged databases that `admin rebuild` kept, which go too
    not_reached: list[str]
    applied: bool
    patch: str | None  # only if it was asked for: it holds the text


class Request(NamedTuple):
    reason: str | None
    apply: bool
    with_patch: bool


def _title(order: PurgeOrder) -> str:
    return f"purge of {order.file or 'a text'} ({printable(order.reason)})"


def _plan(order: PurgeOrder, purge: NotePurge | TextPurge) -> Plan:
    """A purge goes ahead even if a heading loses its meaning by it, or two lines come to read alike."""
    plan = purge.plan(_title(order))
    return plan._replace(rearranges=[step.name for step in plan.steps])


def _carry_out(run: Run, order: PurgeOrder, purge: NotePurge | TextPurge, plan: Plan) -> None:
    history = run.history
    begin_purge(history, order)
    try:
        apply_plan(history, run.limits, plan, "cli")
    except Refused:  # nothing was written, and the user hears why
        abandon_purge(history)
        raise
    purge_history(history, order.store, purge.in_history())


def finish_purge(run: Run) -> list[str]:
    """Returns what there is to say of it."""
    if not (order := run.history.meta.unfinished_purge()):
        return []
    what = f"an interrupted {_title(order)}"
    purge: NotePurge | TextPurge
    try:
        if order.file and order.hash:
            purge = NotePurge(run, order.store, order.file, bytes.fromhex(order.hash))
        else:
            purge = TextPurge(run, order.store, order.text or "")
        if (plan := _plan(order, purge)).steps:
            apply_plan(run.history, run.limits, plan, "cli")
        purge_history(run.history, order.store, purge.in_history())
    except NotFound:  # a rebuild has lost it already
        abandon_purge(run.history)
    except Refused as error:
        return [f"Cannot finish {what}: {error.message}."]
    return [f"Finished {what}."]


def _finish_earlier_work(run: Run) -> None:
    said = [*recover(run.history, run.limits), *finish_purge(run)]
    if run.history.meta.unfinished_purge():
        raise Unusable(said[-1].rstrip("."), hint="mend that, then run `memwarden admin recover`")


def _result(run: Run, order: PurgeOrder, purge: NotePurge | TextPurge, request: Request) -> Purged:
    plan, shown = _plan(order, purge), purge.without_text if isinstance(purge, TextPurge) else str
    result = Purged(
        store=order.store.path,
        file=order.file,
        hash=order.hash,
        names=purge.names if isinstance(purge, NotePurge) else [],
        versions=purge.versions,
        changes=list(dict.fromkeys(shown(step.name) for step in plan.steps)),
        lines=[Line(shown(drop.file), drop.line) for drop in plan.drops if drop.file != order.file],
        earlier_lines=[Line(*each) for each in purge.earlier_lines()] if isinstance(purge, TextPurge) else [],
        other_spellings=purge.other_spellings(request.with_patch) if isinstance(purge, TextPurge) else [],
        set_aside=sorted(SET_ASIDE.files(run.config.state_dir)),
        not_reached=[*purge.not_reached(), _EXPORTS],
        applied=request.apply,
        patch="".join(step.patch for step in plan.steps) if request.with_patch else None,
    )
    if request.apply:
        _carry_out(run, order, purge, plan)
    return result


def purge_note(run: Run, store: Store, file: str, expected: str | None, request: Request) -> Purged:
    if request.apply and not (expected and request.reason):
        hint = "run it without --apply to see the hash"
        raise Usage("a purge is final, so it needs --expected-hash and --reason", hint)
    if request.apply:
        _finish_earlier_work(run)
    purge = NotePurge(run, store, name := name_in(store, file, run.history.snapshots.names_in_log(store)))
    if expected and expected.strip().lower() != purge.hash.hex():
        raise Refused(f"{name} does not have that hash", hint="run it without --expected-hash to see the hash it has")
    return _result(run, PurgeOrder(store, request.reason or "", name, purge.hash.hex()), purge, request)


def purge_text(run: Run, store: Store, text: str, request: Request) -> Purged:
    if request.apply and not request.reason:
        raise Usage("a purge is final, so it needs --reason", hint="say why, without quoting the text")
    if request.apply:
        _finish_earlier_work(run)
    purge = TextPurge(run, store, text)
    if not purge.is_found() and not any(purge.not_reached()):
        raise NotFound(
            f"neither {store.label} nor any history holds that text", hint="give it exactly as it is written"
        )
    return _result(run, PurgeOrder(store, purge.without_text(request.reason or ""), text=text), purge, request)
