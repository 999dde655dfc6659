"""The client's own memory tools, and its recall of single notes in place of the index."""

import json

import pytest

from rig import client, modes
from rig.facts import FACTS, entries
from rig.home import REPOSITORY, note, rules, write

SEEN = json.loads((REPOSITORY / "evidence/modes.json").read_text())["scenarios"]


@pytest.mark.needs("root", "clients")
@pytest.mark.parametrize("scenario", modes.SCENARIOS)
def test_the_real_client_does_what_the_evidence_says(home, scenario):
    assert modes.SCENARIOS[scenario](home) == SEEN[scenario]


def test_the_evidence_shows_that_we_follow_it():
    assert all(
        all(SEEN[name].values()) for name in ("own_tools_with_hooks", "own_tools_in_a_transcript", "file_history")
    )
    assert [list(each.values()) for each in SEEN["recall_by_file"].values()] == [[False, False], [True, True]]
    assert not SEEN["cut_read"]["is taken for the note"]


@pytest.mark.parametrize(("outcome", "author"), [("ok", "session-1"), ("conflict", None)])
def test_a_write_by_the_clients_own_tool_has_its_author_unless_it_was_refused(guarded, outcome, author):
    write(guarded.store / "note-1.md", note("note-1", "Changed."))
    given = {"store": "personal", "path": "/note-1.md"}
    guarded.hook("PostToolUse", tool_name="memory_write", tool_input=given, tool_response={"outcome": outcome})
    assert guarded.events()[0]["session"] == author


def test_without_an_index_in_use_a_long_one_is_not_cut_or_fitted_but_too_many_notes_are_named(guarded):
    client.cache_flag(guarded, modes.RECALL)
    guarded.fill(215)
    assert (
        rules(guarded.check()) == ["beyond-recall"]
        and "215 notes, which the client recalls" in guarded.run("check").out
    )
    assert guarded.hook("SessionStart", "--protect") is None and not guarded.json("admin", "weekly")["proposals"]
    assert "recalls single notes" in guarded.run("status", status=1).out
    assert rules(guarded.check(env={"DO_NOT_TRACK": "1"}, status=1)) == ["index-cut"]


def test_nor_is_an_unlisted_note_lost(learned):
    client.cache_flag(learned, modes.RECALL)
    write(learned.store / "MEMORY.md", entries(list(FACTS)[5:]))
    assert learned.hook("UserPromptSubmit") is None
    assert not learned.check()["unreviewed"] and not rules(learned.json("lint"))
