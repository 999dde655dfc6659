"""What every restore ends with: see that the index leads to what came back, and say what else the plan does."""

import os
from collections.abc import Collection, Sequence

from memwarden.base.files import decode
from memwarden.base.words import some
from memwarden.client.limits import Limits
from memwarden.history.access import History
from memwarden.history.plans import Draft, Plan, earlier_files
from memwarden.memory.graph import Graph
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.measure import load_index
from memwarden.memory.notes import parse_note, read_notes
from memwarden.memory.pointers import entries_by_note, with_entries, without_pointers
from memwarden.memory.stores import Store
from memwarden.upkeep.defects import last_entries
from memwarden.upkeep.repair import pointer_for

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
    text = without_pointers(draft.text(INDEX), {*gone, *returning})
    draft.write(INDEX, with_entries(text, returning.values(), earlier))


def graph_after(draft: Draft) -> Graph:
    notes = read_notes(draft.store.path)
    for name, file in draft.edits().items():
        notes.pop(name, None)
        notes |= {name: parse_note(name, file.data)} if file else {}
    return Graph(notes)


def out_of_reach(draft: Draft, names: Collection[str]) -> list[str]:
    return [name for name in graph_after(draft).unreachable() if name in names] if names else []


def give_back_pointers(history: History, store: Store, draft: Draft, names: Collection[str], until: int | None) -> None:
    """Each of the notes that nothing leads to gets the entry that it last had, as of snapshot `until`.

    The latest entries come first. An older one is not needed if they lead to its note, as an overflow note's does.
    """
    if not names or has_linked_index(draft):
        return
    graph, reached = graph_after(draft), set[str]()
    found = last_entries(earlier_files(history, store, INDEX, until), set(graph.unreachable()).intersection(names))
    for earlier in dict.fromkeys(index for _, index in found.values()):
        entries = {name: lines for name, (lines, index) in found.items() if index is earlier and name not in reached}
        reached |= graph.reach(entries)
        draft.write(INDEX, with_entries(draft.text(INDEX), entries.values(), earlier))


def add_pointers(draft: Draft, names: Collection[str]) -> None:
    """Each of the notes that nothing leads to gets a new entry."""
    if not names or has_linked_index(draft):
        return
    graph, reached, entries = graph_after(draft), set[str](), []
    for name in sorted(set(graph.unreachable()).intersection(names), key=lambda name: (not is_list(name), name)):
        if name not in reached:
            reached |= graph.reach([name])
            entries.append([pointer_for(graph.notes[name])])
    if entries:
        draft.write(INDEX, with_entries(draft.text(INDEX), entries))


def written_notes(draft: Draft) -> set[str]:
    return {name for name, file in draft.edits().items() if file and name != INDEX}


def finished(draft: Draft, limits: Limits, title: str, undoes: int | None = None) -> Plan:
    plan, store = draft.plan(title, undoes=undoes), draft.store
    if deleted := [step.name for step in plan.steps if not step.new]:
        plan.remarks.append(f"This deletes {some(deleted, 20)}. History keeps a copy.")
    if unlinked := out_of_reach(draft, written_notes(draft)):
        plan.remarks.append(f"Nothing leads to {some(unlinked)}: `{store.command('repair')}` adds the pointers.")
    index = next((step.new for step in plan.steps if step.name == INDEX), None)
    if index and (loaded := load_index(index.data, store.kind, limits)).cut:
        size = f"{loaded.lines:,} lines and {loaded.units:,} units"
        plan.remarks.append(
            f"At {size} the index is over the limit, so its end will not load: run `{store.command('fit')}` next."
        )
    return plan
