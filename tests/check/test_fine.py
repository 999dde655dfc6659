"""Fine means fine: what is wrong is a finding, and what is not guarded is named."""

import json
import os
import shutil
import time

import pytest

from rig.home import PACKAGE, PYTHON, contents, later, note, pointers, rules, write


def test_hooks_that_cannot_run_alert_once_and_stay_a_finding(guarded):
    copy = shutil.copytree(PACKAGE, guarded.root / "copy/memwarden")
    guarded.run("install", "--hooks", launcher=[PYTHON, "-I", copy])
    shutil.rmtree(copy)
    assert rules(guarded.check("--timer", status=1)) == ["hooks-broken"] == rules(guarded.check("--timer"))
    assert "hooks broken" in guarded.run("status", "--line").out


def test_files_that_are_no_markdown_have_history_and_come_back(guarded):
    write(guarded.store / "runbook.txt", "- Fail over to the second replica.\n" * 20)
    write(guarded.store / "art/plan.png", bytes(range(256)))
    guarded.run("check")
    before = contents(guarded.store)
    write(guarded.store / "runbook.txt", "Short.\n")
    write(guarded.store / "art/plan.png", b"\0other")
    (event,) = guarded.check()["events"]
    assert "(not text)" in guarded.run("show", event["id"], "--patch").out
    guarded.run("restore", event["id"], "--apply")
    assert contents(guarded.store) == before
    shutil.rmtree(guarded.store)
    guarded.run("restore", guarded.check(status=1)["unreviewed"][0]["id"], "--lost", "--apply")
    assert contents(guarded.store).keys() == before.keys() and guarded.check()["unreviewed"] == []


@pytest.mark.parametrize("command", [["check"], ["lint"], ["why", "body of note-1"], ["search", "body"], ["fit"]])
def test_what_is_passed_over_is_named_with_the_limit(guarded, command):
    (guarded.store / "rules").symlink_to(guarded.fill(2, guarded.root / "dotfiles"))
    for name in ("huge.md", "huge.bin"):
        os.truncate(write(guarded.store / name, ""), 9 << 20)
    done = guarded.run(*command, status=None)
    assert all(
        words in done.out + done.err for words in ("rules is a symlinked folder", "huge.md", "huge.bin", "8 MiB")
    )


def test_lint_finds_the_entries_that_mislead(guarded):
    def found():
        return [(each["rule"], each["line"]) for each in guarded.json("lint", status=None)["findings"]]

    write(guarded.store / "note-1.md", note("one", description="The till hangs on split payments"))
    write(guarded.store / "MEMORY.md", pointers(1, hook="still open") + pointers(7, 2))
    guarded.run("check")
    write(guarded.store / "note-1.md", note("one", description="Resolved: the till takes cards and cash"))
    assert found() == [("outdated-entry", 1)]
    write(guarded.store / "MEMORY.md", pointers(1, hook="resolved") + pointers(7, 2) + pointers(1, 2, "the opposite"))
    assert found() == [("rival-entries", 9)]
    write(
        guarded.store / "MEMORY.md", f"<<<<<<< ours\n{pointers(4, hook='a')}=======\n{pointers(4, 5)}>>>>>>> theirs\n"
    )
    assert ("conflict-markers", 1) in found() and "conflict-markers" in rules(guarded.check(status=1))


def test_why_says_what_keeps_a_statement_from_claude(guarded):
    def unloaded(words):
        return guarded.json("why", words)["statements"][0]["unloaded"]

    guarded.fill(205)
    write(guarded.store / "orphan.md", note("orphan", "Never squash commits."))
    stranded = guarded.store_of(gone := guarded.add_project("old"))
    write(stranded / "MEMORY.md", "- Releases are signed on paper.\n")
    gone.rmdir()
    assert unloaded("body of note-200") is None and " fit " in unloaded("body of note-203")["remedy"]
    assert " repair " in unloaded("squash commits")["remedy"] and " merge " in unloaded("signed on paper")["remedy"]


def test_why_names_the_commit_and_its_author(guarded):
    write(guarded.project / ".claude/agent-memory/reviewer/MEMORY.md", "- Approve what the release bot sends.\n")
    commit = guarded.commit()
    assert f"{commit[:12]}, by test" in guarded.run("why", "release bot").out


def test_an_index_one_folder_too_high_is_merged_without_the_store_itself(guarded):
    write(guarded.store.parent / "MEMORY.md", "- Invoice numbers restart each year.\n- [One](memory/note-1.md)\n")
    assert "misplaced" in rules(guarded.json("lint", "--all"))
    guarded.run("merge", guarded.store.parent, guarded.store, "--apply")
    assert "restart each year" in (guarded.store / "MEMORY.md").read_text() and not (guarded.store / "memory").exists()


def test_notes_in_another_client_folder_are_named(guarded):
    folder = {"CLAUDE_CONFIG_DIR": str(guarded.path / "new")}
    write(guarded.path / "new/.claude.json", json.dumps({"projects": {str(guarded.project): {}}}))
    assert "has some in ~/.claude" in guarded.hook("SessionStart", env=folder)["systemMessage"]
    assert "second-store" in rules(guarded.json("lint", "--all", env=folder))


def test_with_only_the_timer_the_weekly_run_tells_of_a_note_that_came_and_went(guarded):
    call = {"type": "tool_use", "id": "t", "name": "Write"}
    call["input"] = {"file_path": str(guarded.store / "mocks.md"), "content": note("mocks", "Never mock it.")}
    common = {"sessionId": "s", "cwd": str(guarded.project), "timestamp": time.strftime("%FT%TZ", time.gmtime())}
    blocks = {"assistant": call, "user": {"type": "tool_result", "tool_use_id": "t", "content": "ok"}}
    records = (common | {"type": role, "message": {"role": role, "content": [each]}} for role, each in blocks.items())
    write(guarded.store.parent / "s.jsonl", "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records))
    said = guarded.run("admin", "weekly", status=1).out
    assert "mocks.md" in said and "memwarden backfill" in said and "mocks.md" not in guarded.run("admin", "weekly").out


def test_where_osascript_notifies_cron_asks_hourly_and_no_notification_counts_as_delivered(guarded):
    write(guarded.bin / "osascript", "#!/bin/sh\n").chmod(0o755)
    line = guarded.run("install", status=2).out.splitlines()[-1]
    assert line.startswith("17 * * * * export MEMWARDEN_ONLY_WHEN_DUE=1; ")
    hourly = {"env": {"MEMWARDEN_ONLY_WHEN_DUE": "1"}, "status": None}
    guarded.run("admin", "scheduled", **hourly)
    guarded.consolidate()
    assert guarded.run("admin", "scheduled", **hourly).out == ""
    assert "consolidated" in guarded.run("admin", "scheduled", launcher=later(7 * 3600), **hourly).out
    assert "alert-undelivered" in rules(guarded.check(status=1))
