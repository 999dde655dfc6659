"""Set a pin, take one away, or list them."""

from typing import NamedTuple

from memwarden.base.errors import NotFound, Refused
from memwarden.base.statefiles import WATCHLISTS
from memwarden.history.executor import apply_plan
from memwarden.history.plans import Draft, name_in
from memwarden.memory.graph import Graph
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.notes import read_notes
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.upkeep.archive import bring_into_index
from memwarden.upkeep.filing import filed
from memwarden.upkeep.fit import fit_index, is_cut, loaded_index, usual_wishes
from memwarden.upkeep.links import note_named
from memwarden.upkeep.performing import finish_interrupted
from memwarden.upkeep.pins import marked_notes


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
    if (draft.edits() or not is_loaded) and is_cut(draft, run.limits):
        fit_index(draft, run.limits, usual_wishes(run, store))
    plan = draft.plan(f"pin of {name}")
    return apply_plan(run.history, run.limits, plan, "cli") if plan.steps else None


def pin(run: Run, store: Store, written: str) -> Pins:
    if is_list(name := note_named(Graph(read_notes(store.path)), store, written)):
        raise Refused(f"{name} is a list, not a note", hint="pin the notes that it lists")
    finish_interrupted(run)
    run.history.pins.add(store, name)
    event = _give_it_a_loaded_entry(run, store, name)
    WATCHLISTS.remove(run.config.state_dir)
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
    WATCHLISTS.remove(run.config.state_dir)
    return pins_of(run, store)
