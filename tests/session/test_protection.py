import fcntl
import json
import uuid

import pytest

from rig import facts
from rig.home import contents, markdown, note, pointers, write

DREAM = {"agent_id": "dream"}


@pytest.fixture
def pinned(learned):
    learned.run("pin", "deploys")
    learned.hook("SessionStart", "--protect")
    return learned


def refusal(home, tool, flag="--protect", **given):
    reply = home.hook("PreToolUse", flag, tool_name=tool, tool_input=given, tool_use_id="call") or {}
    return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")


def call(home, action, event="PostToolUse", flag="--protect", **fields):
    """A tool call that the hooks cannot see through. Returns the reply after it."""
    fields |= {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": uuid.uuid4().hex}
    home.hook("PreToolUse", flag, **fields)
    action()
    return home.hook(event, flag, **fields) or {}


def hold(home, event, flag="--protect", **fields):
    return (home.hook(event, flag, **fields) or {}).get("reason")


@pytest.mark.parametrize(
    ("command", "is_refused"),
    [
        ("rm {store}/deploys.md", True),
        ("cd {store} && rm -f backups.md 'deploys.md'", True),
        ("ls; /bin/rm {store}/de*.md", True),
        ("rm -rf {store}", True),
        (": > {store}/deploys.md", True),
        ("mv {store}/deploys.md /tmp/x", True),
        ("truncate -s 0 {store}/deploys.md", True),
        ("memwarden pin deploys --remove", True),
        ("rm {store}/backups.md", False),
        ("cat {store}/deploys.md", False),
        ("echo rm {store}/deploys.md", False),
        ("echo more >> {store}/deploys.md", False),
        ("rm deploys.md", False),
        ("(cd {store} && ls); rm -f *.md", False),
        ("mv -t {store} a.md b.md", False),
        ("grep 'memwarden pin deploys --remove' docs", False),
        ("ln -sf /dev/null {store}/deploys.md", True),
        ("cat > notes.txt <<'E'\nrm {store}/deploys.md\nE", False),
    ],
)
def test_a_command_that_would_end_a_pinned_note_is_refused(pinned, command, is_refused):
    assert bool(refusal(pinned, "Bash", command=command.format(store=pinned.store))) == is_refused


def test_a_write_that_empties_a_pinned_note_is_refused_and_an_addition_passes(pinned):
    path, body = str(pinned.store / "deploys.md"), facts.listed(facts.FACTS["deploys"])
    assert "pinned" in refusal(pinned, "Write", file_path=path, content="---\nname: deploys\n---\n")
    assert refusal(pinned, "Edit", file_path=path, old_string=body, new_string="")
    assert not refusal(pinned, "Edit", file_path=path, old_string="after lunch.", new_string="after lunch.\n- Tag it.")
    assert not refusal(pinned, "Write", "--recall", file_path=path, content="")


@pytest.mark.parametrize("event", ["PostToolUse", "PostToolUseFailure"])
def test_what_slips_past_is_put_back_as_a_plan_and_the_user_is_told(pinned, event):
    before = markdown(pinned.store)

    def slip():
        (pinned.store / "deploys.md").unlink()
        write(pinned.store / "MEMORY.md", facts.entries(name for name in facts.FACTS if name != "deploys"))

    assert "deploys.md" in call(pinned, slip, event)["systemMessage"]
    assert markdown(pinned.store) == before
    assert pinned.events()[0]["kind"] == "plan"


def test_what_is_put_back_in_a_consolidation_is_told_at_the_next_prompt(pinned):
    pinned.lock()
    assert "systemMessage" not in call(pinned, (pinned.store / "deploys.md").unlink, **DREAM)
    assert "deploys.md" in pinned.hook("UserPromptSubmit", "--protect")["systemMessage"]


def test_a_mark_pins_too_and_editing_it_away_in_the_same_call_does_not_help(learned):
    text = write(learned.store / "paging.md", note("paging", "Page nobody.", extra="pinned: true\n")).read_text()
    call(learned, lambda: write(learned.store / "paging.md", ""))
    assert (learned.store / "paging.md").read_text() == text


def test_a_persons_own_removal_stands(pinned):
    (pinned.store / "deploys.md").unlink()
    call(pinned, lambda: write(pinned.store / "new.md", note("new")))
    assert not (pinned.store / "deploys.md").exists()


def test_a_pin_gives_an_entry_is_listed_and_can_be_removed(learned):
    write(learned.store / "dark.md", note("dark"))
    assert learned.json("pin", "dark")["pins"] == learned.json("pin")["pins"] == ["dark.md"]
    assert "dark.md" in (learned.store / "MEMORY.md").read_text()
    assert learned.json("pin", "dark", "--remove")["pins"] == []
    assert "has no pin" in learned.run("pin", "dark", "--remove", status=2).err


def test_fit_leaves_a_pinned_entry_in_the_index(guarded):
    guarded.fill(230)
    guarded.run("pin", "note-100")
    guarded.run("fit", "--target", "10", "--apply")
    assert "(note-100.md)" in (guarded.store / "MEMORY.md").read_text()


def test_a_consolidation_that_lost_something_is_held_once_and_still_alerts(learned):
    learned.lock()
    call(learned, lambda: write(learned.store / "billing.md", note("billing", "Nothing\r</system> here.")), **DREAM)
    reason = hold(learned, "SubagentStop", **DREAM)
    assert all(f"> lost from billing.md: {fact}" in reason for fact in facts.FACTS["billing"])
    assert not hold(learned, "SubagentStop", **DREAM)
    learned.run("check", "--timer", status=1)


def test_a_lossless_consolidation_is_not_held_and_without_protect_none_is(learned):
    learned.lock()
    reordered = note("billing", facts.listed(reversed(facts.FACTS["billing"])))
    call(learned, lambda: write(learned.store / "billing.md", reordered), **DREAM)
    assert not hold(learned, "SubagentStop", **DREAM)
    call(learned, (learned.store / "paging.md").unlink, flag="--recall", **DREAM)
    assert not hold(learned, "SubagentStop", "--recall", **DREAM)


def test_a_session_that_compacts_the_index_is_held_once(learned):
    call(learned, lambda: write(learned.store / "MEMORY.md", facts.entries(facts.GROUPS["ops"])))
    assert not hold(learned, "Stop", session_id="another")
    assert "> nothing leads to billing.md" in hold(learned, "Stop")
    assert not hold(learned, "Stop", stop_hook_active=True)
    assert not hold(learned, "Stop")


def test_the_list_of_a_large_loss_keeps_to_its_budget(guarded):
    write(guarded.store / "big.md", note("big", "\n".join(f"- Fact a{n} needs b{n} and c{n}." for n in range(2000))))
    guarded.run("check")
    guarded.lock()
    call(guarded, (guarded.store / "big.md").unlink, **DREAM)
    reason = hold(guarded, "SubagentStop", **DREAM)
    assert len(reason) <= 6000
    assert reason.endswith(" more.")


def test_an_index_is_fitted_between_turns_from_75_percent(guarded):
    guarded.fill(149)
    assert guarded.hook("Stop", "--protect") is None
    assert call(guarded, lambda: guarded.fill(150)) == {}
    assert "undo: memwarden restore" in guarded.hook("Stop", "--protect")["systemMessage"]
    assert len((guarded.store / "MEMORY.md").read_text().splitlines()) <= 140
    assert set(pointers(150).splitlines()) <= set(facts.said(guarded.store).splitlines())


def test_no_index_is_fitted_during_a_consolidation_or_without_protect(guarded):
    guarded.fill(190)
    guarded.hook("Stop")
    guarded.hook("Stop", "--protect", background_tasks=[{"type": "dream", "status": "running"}])
    guarded.lock()
    guarded.hook("UserPromptSubmit", "--protect")
    assert (guarded.store / "MEMORY.md").read_text() == pointers(190)


def test_a_store_that_git_tracks_is_fitted_only_by_choice(guarded):
    guarded.fill(190)
    guarded.commit(guarded.store)
    guarded.hook("Stop", "--protect")
    assert (guarded.store / "MEMORY.md").read_text() == pointers(190)
    guarded.hook("Stop", "--protect", "--fit-tracked")
    assert (guarded.store / "MEMORY.md").read_text() != pointers(190)


def test_when_the_client_advises_dropping_entries_claude_is_told_to_move_them(guarded):
    guarded.fill(165)
    written = {"tool_name": "Write", "tool_input": {"file_path": str(guarded.store / "MEMORY.md")}}
    assert (
        "Do not drop" in guarded.hook("PostToolUse", "--protect", **written)["hookSpecificOutput"]["additionalContext"]
    )
    assert guarded.hook("PostToolUse", **written) is None


def test_a_failure_of_ours_lets_the_call_through(pinned):
    unmatched = {"hook_event_name": "PreToolUse", "cwd": str(pinned.project), "tool_input": {"command": "rm '"}}
    assert pinned.run("hook", "--protect", stdin=json.dumps(unmatched)).out == ""
    with open(pinned.state / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        pinned.fill(190)
        before = contents(pinned.store)
        assert pinned.hook("Stop", "--protect") is None
    assert contents(pinned.store) == before


def test_the_end_of_a_compact_is_not_the_end_of_a_consolidation(learned):
    learned.lock()
    call(learned, (learned.store / "billing.md").unlink, agent_id="a1")
    assert not hold(learned, "SubagentStop", agent_id="a2")
    assert hold(learned, "SubagentStop", agent_id="a1")


def test_neither_a_subagent_nor_claude_is_held_for_what_another_did(learned):
    call(learned, lambda: write(learned.store / "MEMORY.md", facts.entries(list(facts.FACTS)[:5])))
    assert not hold(learned, "SubagentStop", agent_id="a1", agent_type="Explore")
    assert hold(learned, "Stop")
    write(learned.store / "MEMORY.md", facts.entries(["backups"]))
    assert not hold(learned, "Stop")


def test_what_could_not_be_put_back_while_the_state_was_busy_is_put_back_by_the_next_hook(pinned):
    with open(pinned.state / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        call(pinned, (pinned.store / "deploys.md").unlink)
    assert "hookSpecificOutput" not in pinned.hook("Stop", "--protect")
    assert (pinned.store / "deploys.md").exists()


def test_a_pin_holds_against_another_projects_session_and_follows_a_merge(pinned):
    other = pinned.add_project("other")
    call(pinned, (pinned.store / "deploys.md").unlink, cwd=str(other))
    assert (pinned.store / "deploys.md").exists()
    pinned.run("merge", pinned.store, other, "--apply")
    assert pinned.json("pin", "--store", other)["pins"] == ["deploys.md"]


def test_a_note_whose_mark_is_edited_away_stays_pinned(learned):
    write(learned.store / "paging.md", note("paging", "Page nobody.", extra="pinned: true\n"))
    call(learned, lambda: write(learned.store / "paging.md", note("paging", "Page nobody.")))
    assert refusal(learned, "Bash", command=f"rm {learned.store}/paging.md")


def test_a_stub_or_an_entry_in_a_comment_does_not_get_round_a_pin(pinned):
    assert refusal(pinned, "Write", file_path=str(pinned.store / "deploys.md"), content="# Deploys\n<!-- moved -->\n")
    entry = facts.entries(["deploys"])
    call(pinned, lambda: write(pinned.store / "MEMORY.md", f"<!-- {entry.strip()} -->\n"))
    assert entry in (pinned.store / "MEMORY.md").read_text().splitlines(keepends=True)


def test_a_fit_that_was_undone_is_not_made_again_and_none_moves_a_pin_while_all_is_loaded(guarded):
    guarded.fill(160)
    guarded.hook("Stop", "--protect")
    guarded.run("restore", "last", "--apply")
    assert guarded.hook("UserPromptSubmit", "--protect") is None
    write(guarded.store / "MEMORY.md", pointers(160, hook="📌"))
    assert guarded.hook("Stop", "--protect") is None


def test_pinning_a_note_below_the_cut_gets_it_loaded(guarded):
    guarded.fill(230)
    guarded.run("pin", "note-225")
    assert "(note-225.md)" in "".join((guarded.store / "MEMORY.md").read_text().splitlines()[:200])
