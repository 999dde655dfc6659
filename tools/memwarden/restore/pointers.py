"""What every restore ends with: see that the index leads to what came back, and say what else the plan does."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

from memwarden.base.files import decode
from memwarden.base.words import some
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.repository import History
from memwarden.history.versions import earlier_files
from memwarden.index.entries import give_entries, keep_reachable, last_entries
from memwarden.memory.differences import lines_of
from memwarden.memory.listing import INDEX, is_markdown
from memwarden.memory.measure import load_index
from memwarden.memory.pointers import entries_by_note, leads_to, take_entries, unlinked, with_entries
from memwarden.memory.stores import Store

INEXACT = "the earlier {} is known only in part, so it is left as it is; --lost adds its statements"
LINK = "{} is a symlink, which no plan writes; it is left as it is"


def has_linked_index(draft: Draft) -> bool:
    return os.path.islink(f"{draft.store.path}/{INDEX}")


def _index_at(history: History, store: Store, snapshot: int) -> str:
    return next((decode(file.data) for file in earlier_files(history, store, INDEX, snapshot)), "")


def restore_pointers(
    history: History, store: Store, draft: Draft, names: Sequence[str], until: int, event_end: int | None = None
) -> None:
    """Give single notes the index lines they had at snapshot `until`, and keep everyone else's."""
    if INDEX in names or not names:
        return
    if has_linked_index(draft):
        draft.remarks.append(LINK.format(INDEX))
        return
    earlier = _index_at(history, store, until)
    then, now = entries_by_note(earlier), entries_by_note(draft.text(INDEX))
    gone = {name for name in names if not draft.file(name)}
    left_by_the_event = entries_by_note(_index_at(history, store, event_end)) if event_end else now

    def goes_back(name: str) -> bool:
        was_reworded_since = name in now and now[name] != left_by_the_event.get(name)
        return name not in gone and then[name] != now.get(name) and not was_reworded_since

    returning = {name: lines for name, lines in then.items() if name in names and goes_back(name)}
    unlist(draft, gone)
    draft.follow(earlier)
    rest, replaced = take_entries(draft.text(INDEX), leads_to(returning))
    draft.let_go(*(line for lines in replaced for line in lines), *lines_of(draft.text(INDEX)) - lines_of(rest))
    draft.write(INDEX, with_entries(rest, returning.values(), earlier))


def unlist(draft: Draft, names: Collection[str]) -> None:
    """The entries of notes that a restore deletes go with them. What only cites one keeps its words."""
    rest = take_entries(draft.text(INDEX), leads_to(names)).rest
    draft.let_go(*lines_of(draft.text(INDEX)) - lines_of(rest))
    draft.write(INDEX, rest)
    draft.reword(INDEX, unlinked(rest, leads_to(names)))


def out_of_reach(draft: Draft, names: Collection[str]) -> list[str]:
    return [name for name in draft.graph().unreachable() if name in names] if names else []


def give_back_pointers(history: History, store: Store, draft: Draft, names: Collection[str], until: int | None) -> None:
    """Each of the notes that nothing leads to gets the entry that it last had, as of snapshot `until`."""
    if not has_linked_index(draft) and (unreachable := out_of_reach(draft, names)):
        earlier = last_entries(earlier_files(history, store, INDEX, until), unreachable)
        give_entries(draft, earlier, earlier)


def add_pointers(draft: Draft, names: Collection[str]) -> None:
    """Each of the notes that nothing leads to gets a new entry."""
    if names and not has_linked_index(draft):
        give_entries(draft, names, {})


def put_back(draft: Draft, name: str, file: File | None) -> None:
    """To go back to a version is to let go of all that was written since."""
    draft.put_version(name, file)


def written_notes(draft: Draft) -> set[str]:
    return {name for name, file in draft.edits().items() if file and name != INDEX and is_markdown(name)}


def finished(
    draft: Draft, limits: Limits, title: str, undoes: int | None = None, unlinkable: Collection[str] = ()
) -> Plan:
    keep_reachable(draft, but=unlinkable)
    plan, store = draft.plan(title, undoes=undoes)._replace(keeps_dates=True), draft.store
    if deleted := plan.deleted:
        plan.remarks.append(f"This deletes {some(deleted, 20)}. History keeps a copy.")
    if orphans := out_of_reach(draft, written_notes(draft)):
        plan.remarks.append(f"Nothing leads to {some(orphans)}: `{store.command('repair')}` adds the pointers.")
    index = next((step.new for step in plan.steps if step.name == INDEX), None)
    if index and (loaded := load_index(index.data, store.kind, limits)).cut:
        size = f"{loaded.lines:,} lines and {loaded.units:,} units"
        plan.remarks.append(
            f"At {size} the index is over the limit, so its end will not load: run `{store.command('fit')}` next."
        )
    return plan._replace(remarks=list(dict.fromkeys(plan.remarks)))
