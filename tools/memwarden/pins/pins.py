"""A pin keeps a note in being, and its entry in the index. It is held in history, out of the model's reach."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from memwarden.base.errors import NotFound, Refused
from memwarden.base.files import decode_saved
from memwarden.base.statefiles import LAST_SEEN
from memwarden.base.words import some
from memwarden.fit.archive import bring_into_index
from memwarden.history.plans import Draft, Plan, before_and_after
from memwarden.history.versions import earlier_files
from memwarden.index import lists
from memwarden.index.entries import filed, keep_reachable, last_entries
from memwarden.index.fit import fit_if_cut, loaded_index
from memwarden.index.priorities import is_pinned
from memwarden.memory.entries import blocks_of
from memwarden.memory.file_names import name_in
from memwarden.memory.graph import Graph
from memwarden.memory.index_text import loose_blocks
from memwarden.memory.lines import says_something
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.notes import read_notes
from memwarden.memory.pointers import with_entries
from memwarden.memory.stores import Store
from memwarden.notes.get import note_named
from memwarden.plans.apply import finish_interrupted, preview_or_apply
from memwarden.run import Run

StandingPins = dict[str, bool]  # by name, whether the index has an entry for the pinned note


class PinReturn(NamedTuple):
    plan: Plan
    names: list[str]


def _listed(graph: Graph) -> set[str]:
    """An entry in a comment is not loaded."""
    return set(
        graph.named_in(re.sub(r"(?s)<!--.{0,2000}?-->", "", graph.notes[INDEX].text if INDEX in graph.notes else ""))
    )


def marked_notes(graph: Graph) -> set[str]:
    blocks = blocks_of(graph.notes[INDEX].text if INDEX in graph.notes else "")
    in_entries = (n for n in loose_blocks(blocks) if is_pinned(blocks, n, graph))
    names = {name for number in in_entries for name in lists.subjects_of_block(blocks, number, graph)}
    return {name for name, note in graph.notes.items() if (note.pinned or name in names) and not is_list(name)}


def standing_pins(run: Run, store: Store) -> StandingPins:
    """The pinned notes that are there and say something."""
    graph = Graph(read_notes(store.path))
    listed = _listed(graph)
    names = marked_notes(graph).union(run.history.pins.of(store)).intersection(graph.notes)
    return {name: name in listed for name in sorted(names) if says_something(graph.notes[name].text)}


def keep_pinned(run: Run, store: Store, pinned: Mapping[str, bool]) -> list[str]:
    """Pin for good those whose mark a call has edited away, and return their names."""
    graph = Graph(read_notes(store.path))
    listed, still_pinned = _listed(graph), marked_notes(graph).union(run.history.pins.of(store))
    whole = (name for name in pinned if name in graph.notes and says_something(graph.notes[name].text))
    unmarked = [name for name in whole if name not in still_pinned and (name in listed or not pinned[name])]
    for name in unmarked:
        run.history.pins.add(store, name)
    return unmarked


def unlists_a_pin(run: Run, plan: Plan) -> bool:
    listed = _listed(Graph(before_and_after(read_notes(plan.store.path), plan.steps).after))
    return any(is_listed and name not in listed for name, is_listed in standing_pins(run, plan.store).items())


def _is_a_plans_doing(run: Run, store: Store, name: str) -> bool:
    last = next(run.history.snapshots.trail(store, name), None)
    return bool(last and last.snapshot.event and run.history.events.get(last.snapshot.event).kind == "plan")


def put_back(run: Run, store: Store, pinned: Mapping[str, bool]) -> PinReturn:
    """Of what was `pinned`, bring back each note that is gone or empty, and each entry."""
    draft, history = Draft(store), run.history
    ended = [
        name for name in pinned if not says_something(draft.read(name)) and not _is_a_plans_doing(run, store, name)
    ]
    for name in filter(draft.can_edit, ended):
        versions = (file for file in earlier_files(history, store, name) if says_something(decode_saved(file.data)))
        if file := next(versions, None):
            draft.put_version(name, file)
    graph = draft.graph() if any(pinned.values()) else Graph({})
    listed = _listed(graph)
    unlisted = [
        name for name, was_listed in pinned.items() if was_listed and name in graph.notes and name not in listed
    ]
    if unlisted and not _is_a_plans_doing(run, store, INDEX) and draft.can_edit(INDEX):
        earlier = last_entries(earlier_files(history, store, INDEX), unlisted)
        for lines, index in earlier.values():
            draft.write(INDEX, with_entries(draft.text(INDEX), [lines], index))
        if unknown := [graph.notes[name] for name in unlisted if name not in earlier]:
            draft.write(INDEX, filed(draft.text(INDEX), graph, unknown))
    names = sorted({*(name for name in ended if name in draft.edits()), *(unlisted if INDEX in draft.edits() else ())})
    keep_reachable(draft)
    return PinReturn(draft.plan(f"return of pinned {some(names)}"), names)


# Set a pin, take one away, or list them.


class Pins(NamedTuple):
    store: str
    pins: list[str]
    marked: list[str]  # pinned by a mark in the index or in the note
    gone: list[str]  # pinned, but no longer in the store
    event: int | None = None  # the plan that gave a newly pinned note its entry


def pins_of(run: Run, store: Store, event: int | None = None) -> Pins:
    pins, graph = run.history.pins.of(store), Graph(read_notes(store.path))
    return Pins(
        store.path, pins, sorted(marked_notes(graph)), [name for name in pins if name not in graph.notes], event
    )


def _give_it_a_loaded_entry(run: Run, store: Store, name: str) -> int | None:
    draft = Draft(store)
    if name not in draft.graph().named_in(draft.read(INDEX)):
        bring_into_index(draft, run.limits, {name})
    if name not in (graph := draft.graph()).named_in(draft.read(INDEX)):
        draft.write(INDEX, filed(draft.text(INDEX), graph, [graph.notes[name]]))
    is_loaded = name in draft.graph().named_in(loaded_index(draft, run.limits).kept)
    if draft.edits() or not is_loaded:
        fit_if_cut(run, draft)
    return preview_or_apply(run, lambda: draft.plan(f"pin of {name}"), "apply").event


def pin(run: Run, store: Store, written: str) -> Pins:
    if is_list(name := note_named(Graph(read_notes(store.path)), store, written)):
        raise Refused(f"{name} is a list, not a note", hint="pin the notes that it lists")
    finish_interrupted(run)
    run.history.pins.add(store, name)
    event = _give_it_a_loaded_entry(run, store, name)
    LAST_SEEN.remove(run.config.state_dir)
    return pins_of(run, store, event)


def unpin(run: Run, store: Store, written: str) -> Pins:
    name = Graph(read_notes(store.path)).find(written) or name_in(store, written)
    if name not in (before := pins_of(run, store)).pins:
        hint = (
            "take the mark out of its entry or its frontmatter"
            if name in before.marked
            else "`memwarden pin` lists them"
        )
        raise NotFound(f"{name} has no pin", hint)
    run.history.pins.remove(store, name)
    LAST_SEEN.remove(run.config.state_dir)
    return pins_of(run, store)
