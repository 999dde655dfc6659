"""The executor refuses a plan that drops what it does not name, whoever made the plan."""

import pytest

from memwarden.base.config import load_config
from memwarden.base.errors import Refused
from memwarden.history.executor import apply_plan
from memwarden.history.plans import Draft
from memwarden.run import Run
from rig.home import contents, note, pointers, write


def apply(home, edit):
    run = Run(load_config())
    with run.locked() as history:
        edit(draft := Draft(run.find_and_snapshot(str(home.store))))
        apply_plan(history, run.limits, plan := draft.plan("trial"), "cli")
    return plan


def let_go_of_the_last_pointer(draft):
    draft.let_go(pointers(1, 8))
    draft.write("MEMORY.md", pointers(7))


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda draft: draft.put("note-1.md", None), "3 lines in no file: note-1.md:2"),
        (lambda draft: draft.reword("note-1.md", note("note-1", "The body.")), "1 line in no file: note-1.md:7"),
        (lambda draft: draft.write("MEMORY.md", "```\n" + pointers(8)), "nothing would lead to note-1.md"),
        (let_go_of_the_last_pointer, "nothing would lead to note-8.md"),
    ],
)
def test_a_plan_that_does_more_than_it_says_writes_nothing(guarded, edit, said):
    before = contents(guarded.store)
    with pytest.raises(Refused, match=said):
        apply(guarded, edit)
    assert contents(guarded.store) == before and guarded.events() == []


def test_a_plan_names_just_what_goes_of_all_that_it_lets_go(guarded):
    def edit(draft):
        draft.let_go(pointers(8))
        draft.let_unlink(["note-1.md", "note-8.md"])
        draft.write("MEMORY.md", pointers(7))

    plan = apply(guarded, edit)
    assert [drop[:2] for drop in plan.drops] == [("MEMORY.md", 8)] and plan.unlinks == ["note-8.md"]


def test_a_proposal_is_refused_once_the_file_that_made_it_harmless_has_changed(guarded):
    write(guarded.store / "note-1 copy.md", note("note-1"))
    number = guarded.json("repair", "--propose")["proposal"]
    write(guarded.store / "note-1.md", "Rewritten.")
    assert "in no file: note-1 copy.md:2" in guarded.run("proposals", "apply", number, status=1).err
    assert (guarded.store / "note-1 copy.md").exists()
