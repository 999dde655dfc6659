"""The answers to news, as plans: keep it, or take it back. And what memory has learned since some moment."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from memwarden.base.errors import NotFound, Refused, Usage
from memwarden.forget.forget import forget, forget_each
from memwarden.history.news import most_important_first, net_changes, with_origin, written_along
from memwarden.history.note_changes import NoteChange
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.records import DatedChange
from memwarden.history.texts import text_of
from memwarden.index.removal import take_out
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.merge import merge
from memwarden.memory.stores import Store
from memwarden.restore.excerpts import as_written, excerpts_of
from memwarden.restore.placement import with_excerpts
from memwarden.restore.pointers import add_pointers, finished, give_back_pointers, restore_pointers, unlist
from memwarden.run import Run

TITLE = "review of news"


def _keeping_in(store: Store, news: Sequence[NoteChange]) -> Plan:
    return Draft(store).plan(TITLE)._replace(answers_news=[key for each in news for key in each.keys])


def keeping(news: Sequence[NoteChange]) -> dict[Store, Callable[[], Plan]]:
    """Return a planner for each store that has some of it."""
    stores = dict.fromkeys(each.store for each in news)
    return {store: partial(_keeping_in, store, [each for each in news if each.store == store]) for store in stores}


def _keep_what_is_set_apart(draft: Draft, news: NoteChange, latest: File | None) -> None:
    """In a note that has its old text again, leave as it is now what the person was not asked about."""
    name = news.file
    if left := {(each.old.key, each.old.context) for each in news.set_apart if each.old}:
        take_out(draft, [name], lambda each: (each.key, each.context) in left)
    if latest and (came := [each.new for each in news.set_apart if each.new]):
        draft.follow(as_written(latest))
        draft.reword(name, with_excerpts(name, draft.text(name), excerpts_of(name, [latest], came)))


def _revert_entry(run: Run, draft: Draft, news: NoteChange) -> None:
    """An entry that was reworded along with its note would go on saying what the note no longer does."""
    along = [each.snapshot for each in written_along(run.history, news.store, news.dated) if each.change.name == INDEX]
    if along:
        before = run.history.snapshots.number_before(news.store, along[0])
        restore_pointers(run.history, news.store, draft, [news.file], before, along[-1].id)


def _reverting(run: Run, news: NoteChange) -> Plan:
    """Each change is taken back by a merge, so what a person has done to the note since then stays."""
    history, draft, name = run.history, Draft(news.store), news.file
    latest = draft.file(name)
    for _, (_, old, new) in reversed(news.dated):
        file = draft.file(name)
        if (file and file.version.hash) == (new and new.hash):
            data = history.copies.read(old)
            draft.put_version(name, File(data, old.mode) if old and data is not None else None)
        else:
            base, theirs = ({name: text_of(history, version)} if version else {} for version in (new, old))
            merged = merge(base, {name: draft.text(name)} if file else {}, theirs, "ours").files
            draft.let_go(draft.text(name))
            draft.let_rearrange([name])
            draft.write(name, merged.get(name, ""))
    if draft.file(name):
        _keep_what_is_set_apart(draft, news, latest)
        _revert_entry(run, draft, news)
        give_back_pointers(history, news.store, draft, [name], None)
        add_pointers(draft, [] if is_list(name) else [name])
    else:
        unlist(draft, [name])
    draft.remarks.append(f"This gives {name} the text that it had before.")
    return finished(draft, run.limits, TITLE, unlinkable=draft.cut_off() if is_list(name) else ())


def _forgetting(news: NoteChange) -> Plan | None:
    """Return None if that cannot be done, or would reach into another note, which the person has not been shown."""
    with suppress(Usage, NotFound, Refused):  # it says too little to be known again, or its twin stays
        if news.whole and news.is_a_rule and not news.set_apart:
            return forget(news.store, f"{news.store.path}/{news.file}")
        plan = forget_each(news.store, [change.new for change in news.changes if change.new])
        if plan.steps and all(step.name == news.file or is_list(step.name) for step in plan.steps):
            return plan
    return None


def _taking_out(run: Run, news: NoteChange) -> Plan:
    draft = Draft(news.store)
    added = {(each.new.key, each.new.context) for each in news.changes if each.new}
    take_out(draft, [news.file], lambda each: (each.key, each.context) in added)
    return finished(draft, run.limits, TITLE)


def taking_back(run: Run, news: NoteChange) -> Plan:
    """What was only added is forgotten, so that it stays out. Anything else is reverted."""
    is_only_added = news.kind == "added" and news.whole != "retyped"
    plan = _forgetting(news) if is_only_added and (news.is_a_rule or not news.sign) else None
    if not plan and news.whole == "added" and news.set_apart:  # it has no earlier text, and holds older rules
        plan = _taking_out(run, news)
    return (plan or _reverting(run, news))._replace(answers_news=news.keys)


def learned_since(run: Run, stores: Sequence[Store], moment: float) -> list[NoteChange]:
    """Return the net change of each file, whoever made it."""
    history, notes = run.history, []
    for store in stores:
        start = history.snapshots.at(store, moment)
        changes = history.snapshots.changes_since(store, start.id if start else 0)
        by_name: dict[str, list[DatedChange]] = {}
        for dated in changes:
            by_name.setdefault(dated.change.name, []).append(dated)
        for note in net_changes(history, store, (dated.change for dated in changes)):
            said = [each for each in note.changes if not any(side and side.about for side in (each.old, each.new))]
            if said:  # an entry only repeats its note
                note = note._replace(changes=said)
                its = by_name[note.file]  # text that is gone went with the last of them
                notes.append(with_origin(history, note, its[-1:] if note.kind == "removed" else its))
    return most_important_first(notes)
