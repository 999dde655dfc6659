"""`why`: where a statement came from."""

import pytest

from rig import client, releases
from rig.facts import FACTS, entries, listed
from rig.home import everything_in_the_state, note, sql, write
from rig.written import turn

RULE, PROMPT = "The kiln cools for 11 hours before anyone opens it.", "note that the kiln needs a night to cool"


def writes(home, name, text, *original):
    return "Write", {"file_path": str(home.store / name), "content": text}, *original


def steps(origin):
    return [(step["what"], step["file"]) for step in origin["steps"]]


def test_from_transcripts_alone_it_gives_the_first_writer_its_prompt_and_the_way_back_to_it(home):
    home.set_limits()
    text = write(home.store / "kiln.md", note("kiln", RULE)).read_text()
    turn(home, "first", 2, "an earlier turn")
    turn(home, "first", 3, "try it", writes(home, "kiln.md", text, "refused"))
    turn(home, "first", 4, PROMPT, writes(home, "kiln.md", text))
    turn(home, "a-fork", 4, PROMPT, writes(home, "kiln.md", text), fork_of="first")
    turn(home, "later", 9, "tidy up", writes(home, "kiln.md", text + "More.\n", text))
    (origin,) = home.json("why", "KILN", "cools")["statements"]
    assert (origin["file"], origin["line"], origin["prompt"]) == ("kiln.md", 7, PROMPT)
    assert [(step["session"], step["time"][:10]) for step in origin["steps"]] == [("first", "2026-01-04")]
    assert "reopen: cd ~/src/shop && claude --resume first" in home.run("why", "kiln cools").out
    assert PROMPT.encode() not in everything_in_the_state(home)


def test_it_follows_a_change_a_merge_and_a_rename(learned):
    first = note("kiln", RULE)
    turn(learned, "first", 4, PROMPT, writes(learned, "kiln.md", first))
    edit = {"file_path": str(learned.store / "kiln.md"), "old_string": "11", "new_string": "14"}
    turn(learned, "second", 6, "it takes longer", ("Edit", edit, first))
    write(learned.store / "kiln.md", first.replace("11", "14"))
    learned.run("check")
    learned.lock()
    (learned.store / "kiln.md").unlink()
    write(learned.store / "tests.md", note("tests", listed([*FACTS["tests"], RULE.replace("11", "14")])))
    learned.run("check", status=1)
    (learned.store / "tests.md").rename(learned.store / "workshop.md")
    (origin,) = learned.json("why", "kiln cools")["statements"]
    assert steps(origin) == [
        ("written", "kiln.md"),
        ("changed", "kiln.md"),
        ("moved", "tests.md"),
        ("moved", "workshop.md"),
    ]
    assert (origin["file"], origin["prompt"], origin["steps"][2]["kind"]) == ("workshop.md", PROMPT, "consolidation")
    assert learned.json("why", "for 11 hours")["statements"] == [origin]


def test_a_hook_records_the_prompts_id_and_what_cannot_be_known_is_said(learned):
    path = write(learned.store / "kiln.md", note("kiln", RULE))
    learned.hook("PostToolUse", tool_name="Bash", tool_input={"command": "./save"}, prompt_id="session-1-4")
    assert sql(learned, "SELECT prompt FROM prompts") == [("session-1-4",)]
    assert "transcript is gone" in learned.run("why", "kiln cools").out
    turn(learned, "session-1", 4, PROMPT)
    turn(learned, "session-1", 5, "something else")
    path.unlink()
    (origin,) = learned.json("why", "kiln cools")["statements"]
    assert (steps(origin), origin["present"], origin["prompt"]) == (
        [("written", "kiln.md"), ("removed", "kiln.md")],
        False,
        PROMPT,
    )
    assert "older than memwarden's history" in learned.run("why", "pager rotation").out


@pytest.mark.parametrize(("text", "said"), [("quokkas", "no statement"), ("a", "too little"), ("the", "more than 10")])
def test_text_that_matches_nothing_or_too_much_says_so(learned, text, said):
    assert said in learned.run("why", text, status=2).err


def test_a_transcript_that_makes_no_sense_is_passed_over(learned):
    nonsense = [
        "[1]",
        '{"tool_use": 1',
        f'{{"message": {{"content": [{{"type": "tool_use"}}]}}, "x": "{learned.store}/"}}',
    ]
    write(learned.store.parent / "odd.jsonl", "\n".join(nonsense))
    write(learned.store.parent / "empty.jsonl", "")
    assert steps(learned.json("why", "pager rotation")["statements"][0]) == [("already there", "paging.md")]


@pytest.mark.needs("root", "clients")
@pytest.mark.parametrize("by_a_subagent", [False, True])
def test_with_a_real_client_and_a_fork_of_its_session(learned, by_a_subagent):
    executable, flags = releases.executable(releases.NEWEST), ["--permission-mode", "acceptEdits"]
    write(learned.store / "MEMORY.md", entries([*FACTS, "kiln"]))
    calls = [client.tool_call("Write", file_path=str(learned.store / "kiln.md"), content=note("kiln", RULE))]
    task = client.tool_call(
        "Agent", description="d", prompt="go", subagent_type="general-purpose", run_in_background=False
    )
    client.ask(executable, learned, PROMPT, [task] * by_a_subagent + calls, flags)
    (transcript,) = learned.store.parent.glob("*.jsonl")
    client.ask(executable, learned, "and now?", flags=["--resume", transcript.stem, "--fork-session"])
    (origin,) = learned.json("why", "kiln cools")["statements"]
    assert origin["prompt"] == PROMPT and origin["resume"].endswith(transcript.stem)
    assert str(origin["steps"][0]["agent"]).startswith("general-purpose") == by_a_subagent


def test_a_wording_that_was_taken_back_does_not_get_the_later_steps_of_the_one_before_it(guarded):
    for text in ("Deploy on Monday at 9.", "Deploy on Monday at 11.", "Deploy on Monday at 9."):
        write(guarded.store / "note-1.md", note("note-1", text))
        guarded.run("check", status=None)
    (origin,) = guarded.json("why", "Monday at 11")["statements"]
    assert [step["what"] for step in origin["steps"]] == ["written", "changed", "removed"]
