import subprocess
import time

import pytest

from rig.home import MEMWARDEN, contents, note, pointers, write


def waiting(home):
    return [(p["title"], p["origin"], p["stale"]) for p in home.json("proposals")["proposals"]]


def test_a_proposal_waits_with_its_reason_until_it_is_applied(guarded):
    write(guarded.store / "orphan.md", note("orphan"))
    before = contents(guarded.store)
    number = guarded.json("repair", "--propose", "--reason", "tidying")["proposal"]
    shown = guarded.run("proposals", "show", number).out
    assert "tidying" in shown and "+- [orphan](orphan.md)" in shown and contents(guarded.store) == before
    guarded.run("proposals", "apply", number)
    assert "orphan.md" in (guarded.store / "MEMORY.md").read_text() and waiting(guarded) == []
    guarded.run("proposals", "apply", number, status=2)


def test_a_stale_fit_is_planned_again_as_it_was_asked_for(guarded):
    sections = "## Kiln\n- Fire slowly.\n\n## Glaze\n- Stir well.\n"
    write(guarded.store / "MEMORY.md", pointers(20) + sections)
    number = guarded.json("fit", "--move", "kiln", "--propose")["proposal"]
    assert "1 proposal waits" in guarded.run("check").out and guarded.check()["proposals"] == [number]
    write(guarded.store / "MEMORY.md", pointers(21) + sections)
    assert waiting(guarded) == [("fit", "cli", False)]
    assert "planned again" in guarded.run("proposals", "apply", number).out
    index = (guarded.store / "MEMORY.md").read_text()
    assert index.startswith(pointers(21)) and "Fire slowly" not in index and waiting(guarded) == []


def test_a_repair_that_someone_else_has_made_is_withdrawn(guarded):
    write(guarded.store / "orphan.md", note("orphan"))
    guarded.run("repair", "--propose")
    write(guarded.store / "MEMORY.md", pointers(8) + "- [Orphan](orphan.md)\n")
    assert waiting(guarded) == [] and guarded.check()["proposals"] == []


def test_any_other_stale_proposal_is_refused(guarded):
    number = guarded.json("archive", "note-1", "--propose")["proposal"]
    write(guarded.store / "MEMORY.md", pointers(9))
    written = contents(guarded.store)
    assert "stale: MEMORY.md" in guarded.run("proposals", "apply", number, status=1).err
    assert contents(guarded.store) == written and waiting(guarded) == [("archive", "cli", True)]


def test_the_weekly_run_proposes_without_piling_up_and_takes_no_for_an_answer(guarded):
    guarded.fill(170)
    write(guarded.store / "orphan.md", note("orphan"))
    for lines in (165, 165, 170):
        write(guarded.store / "MEMORY.md", pointers(lines))
        before = contents(guarded.store)
        numbers = guarded.json("admin", "weekly")["proposals"]
        assert (
            waiting(guarded) == [("repair", "timer", False), ("fit", "timer", False)]
            and contents(guarded.store) == before
        )
    guarded.run("proposals", "reject", numbers[0])
    assert guarded.json("admin", "weekly")["proposals"] == numbers[1:]


@pytest.mark.needs("strace")
def test_what_claude_writes_while_a_plan_is_being_applied_is_left_as_it_wrote_it(guarded):
    write(guarded.store / "MEMORY.md", pointers(250))
    slowly = ["/usr/bin/strace", "-o", "/dev/null", "-e", "inject=fchmod:delay_exit=1500000", *MEMWARDEN]
    with subprocess.Popen(
        [*slowly, "fit", "--apply"], env=guarded.env, cwd=guarded.project, stderr=subprocess.PIPE
    ) as fit:
        # The overflow note is in place, and the new index is written but not yet renamed.
        while not ((guarded.store / "MEMORY-overflow.md").exists() and any(guarded.store.glob(".memwarden-*"))):
            assert fit.poll() is None
            time.sleep(0.01)
        write(guarded.store / "MEMORY.md", pointers(251))
        assert b"changed while the plan was applied" in fit.stderr.read() and fit.wait() == 1
    assert (guarded.store / "MEMORY.md").read_text() == pointers(251) and len(contents(guarded.store)) == 9


def test_a_fit_that_is_proposed_again_replaces_the_first_and_one_that_is_applied_withdraws_it(guarded):
    for lines in (170, 171):
        guarded.fill(lines)
        number = guarded.json("fit", "--propose")["proposal"]
    guarded.fill(172)
    guarded.run("admin", "weekly")
    assert guarded.check()["proposals"] == [number]
    guarded.run("fit", "--apply")
    assert guarded.check()["proposals"] == []
