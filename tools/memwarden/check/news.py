"""The check's watch on rules and on suspicious additions: it notes the changes that are news."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from memwarden.base.times import HOUR
from memwarden.history.news import news_of
from memwarden.history.records import Change, DatedChange, NewsKey
from memwarden.history.repository import History
from memwarden.history.texts import text_of
from memwarden.memory.links import targets_in
from memwarden.memory.listing import is_markdown
from memwarden.memory.notes import body_start, is_a_rule_note
from memwarden.memory.signs import SPREAD, sign_in
from memwarden.memory.stores import Store
from memwarden.memory.terms import is_cjk

_SEVERAL = 3  # projects
_AT_ONCE = 6 * HOUR  # a hook may have read one store at once, and the timer the others only now
_TELLING = 5  # words


def new_lines(history: History, change: Change) -> list[str]:
    old = set(text_of(history, change.old).splitlines())
    return [line for line in text_of(history, change.new).split("\n") if line.rstrip("\r") not in old]


def _is_by_nobody(history: History, store: Store, dated: DatedChange) -> bool:
    """A store that we have never seen before is no news."""
    snapshot = dated.snapshot
    is_known = history.snapshots.before(store, snapshot) is not None
    return not snapshot.session and is_known and history.events.kind_of(snapshot.event) in ("change", "loss")


def _telling_lines(history: History, change: Change) -> set[str]:
    text = text_of(history, change.new)
    head = set(text[: body_start(text)].split("\n"))
    lines = (line for line in new_lines(history, change) if line not in head and not targets_in(line))
    return {line.strip() for line in lines if len(line.split()) >= _TELLING or (len(line) > 10 and is_cjk(line[-2]))}


def _spread(history: History, store: Store, own: list[DatedChange]) -> Iterator[NewsKey]:
    """Yield the changes, here and elsewhere, by which no session has brought one line to several projects."""
    own = [dated for dated in own if _is_by_nobody(history, store, dated)]
    others = history.snapshots.by_no_session(own[0].snapshot.time - _AT_ONCE) if own else {}
    if len(others) < _SEVERAL:
        return
    lines = set[str]().union(*(_telling_lines(history, change) for _, change in own))
    reached: dict[str, dict[object, list[NewsKey]]] = {}
    for other, changes in others.items():
        for dated in (each for each in changes if lines and _is_by_nobody(history, other, each)):
            # git brings the same lines to all checkouts of one repository.
            project = history.meta.of_store(other, "worktree of") or dated.snapshot.commit or other.path
            for line in lines & _telling_lines(history, dated.change):
                keys = reached.setdefault(line, {}).setdefault(project, [])
                keys.append(NewsKey(dated.snapshot.id, dated.change.name))
    for projects in (each for each in reached.values() if len(each) >= _SEVERAL):
        yield from (key for keys in projects.values() for key in keys)


def watch_news(history: History, store: Store) -> None:
    """Note what has become news since the last look. What a plan wrote, a person has chosen."""
    snapshots, kind_of = history.snapshots, cache(history.events.kind_of)
    start = max(snapshots.mark_of(store, "checked"), history.meta.of_store(store, "news watched") or 0)
    since = snapshots.changes_since(store, start)
    if not since:
        return
    is_seen = cache(lambda snapshot: bool(snapshot.session or snapshots.before(store, snapshot)))
    changes = [each for each in since if kind_of(each.snapshot.event) != "plan" and is_seen(each.snapshot)]
    changes = [each for each in changes if is_markdown(each.change.name)]
    for snapshot, change in changes:
        sign = next(filter(None, map(sign_in, new_lines(history, change))), None)
        texts = (text_of(history, version) for version in (change.old, change.new))
        if sign or any(is_a_rule_note(change.name, text) for text in texts):
            history.news.add(NewsKey(snapshot.id, change.name), sign)
    for key in _spread(history, store, changes):
        history.news.add(key, SPREAD)
    history.meta.put_for_store(store, "news watched", since[-1].snapshot.id)


def settle_news(history: History, store: Store) -> None:
    """What has been taken back, or is asked about as a loss, is news no more."""
    news = {each.file: each for each in news_of(history, store)}
    waiting = history.news.waiting(store)
    suspicious = {name for name, each in news.items() if each.sign}
    history.news.clear_signs(each.key for each in waiting if each.sign and each.key.name not in suspicious)
    if not any(each.set_apart for each in news.values()):  # else an emptied note still explains where a rule came from
        history.news.answer(each.key for each in waiting if each.key.name not in news)
