"""Notes that the sessions which need them will not load: each is found, told once, and mended."""

import json
import shlex
import shutil

import pytest

from rig.facts import FACTS, entries, listed, said
from rig.home import note, write

RULE = "Never fire the kiln overnight."


def found(home, rule):
    return [each for each in home.json("lint", "--all", status=None)["findings"] if each["rule"] == rule]


def mend(home, finding):
    command = finding["remedy"].rpartition("memwarden ")[2].replace("PROJECT", str(home.project))
    home.run(*shlex.split(command.replace("~", str(home.path))), "--apply")


def told(home, **fields):
    return (home.hook("UserPromptSubmit", **fields) or {}).get("systemMessage", "")


def place(folder):
    write(folder / "MEMORY.md", entries(["kiln"]))
    write(folder / "kiln.md", note("kiln", RULE))


@pytest.mark.parametrize(
    ("where", "rule"),
    [
        ("{claude}/memory", "misplaced"),
        ("{store}/..", "misplaced"),
        ("{store}/../memories", "misplaced"),
        ("{project}/.claude", "in-project"),
        ("{project}/.claude/memory", "in-project"),
    ],
)
def test_a_place_that_looks_right_is_found_and_merged(learned, where, rule):
    place((learned.root / where.format(**vars(learned))).resolve())
    (finding,) = found(learned, rule)
    mend(learned, finding)
    assert said(learned.store).count(RULE) == 1 and "kiln.md" in (learned.store / "MEMORY.md").read_text()
    assert not found(learned, rule) and len(list(learned.store.rglob("*.md"))) == 10


def test_a_folder_that_claude_md_imports_is_there_on_purpose(learned):
    place(learned.claude / "memory")
    write(learned.claude / "CLAUDE.md", "@~/.claude/memory/MEMORY.md\n")
    assert not found(learned, "misplaced")


def test_someone_with_only_the_timer_is_alerted_once(learned):
    place(learned.claude / "memory")
    assert "~/.claude/memory looks like memory" in learned.run("admin", "weekly", status=1).out
    assert "~/.claude/memory" in learned.run("alert", "memwarden-weekly", status=None).out
    learned.run("admin", "weekly")
    assert "damaged" not in learned.run("status", "--line").out and not told(learned)


def test_someone_with_hooks_is_told_once_in_a_session(learned):
    place(learned.claude / "memory")
    learned.hook("SessionStart")
    learned.run("admin", "weekly")
    assert "~/.claude/memory" in told(learned) and not told(learned)
    learned.run("admin", "weekly")


def test_a_store_that_a_check_finds_unloaded_is_told_in_its_project_alone(learned):
    learned.commit()
    learned.git("worktree", "add", "-q", tree := learned.add_project("feature"))
    place(learned.store_of(tree))
    learned.run("check", "--timer")
    assert not told(learned, cwd=str(learned.add_project("blog")))
    assert "left over from a worktree" in told(learned, cwd=str(tree)) and not told(learned)


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("src/shop/.claude/settings.local.json", {"autoMemoryDirectory": ".claude/memory"}),
        (".claude/settings.json", {"autoMemoryDir": "/somewhere"}),
        (".claude.json", {"autoMemoryDirectory": "/somewhere"}),
    ],
)
def test_a_setting_that_the_client_ignores_is_named(learned, file, settings):
    write(learned.path / file, json.dumps(settings))
    (finding,) = found(learned, "setting-ignored")
    assert file in finding["message"] and "autoMemoryDir" in finding["message"]


@pytest.mark.parametrize("other", ["checkout", "client folder", "kept apart"])
def test_a_second_store_of_one_project_is_found_and_merged(learned, other):
    if other == "client folder":
        place(learned.path / ".claude-work/projects" / learned.store.parent.name / "memory")
        learned.run("check", env={"CLAUDE_CONFIG_DIR": str(learned.path / ".claude-work")})
    else:
        old = learned.add_project("legacy")
        for project, url in (
            (learned.project, "git@example.invalid:me/shop.git"),
            (old, "https://example.invalid/me/Shop/"),
        ):
            learned.commit(project)
            learned.git("remote", "add", "origin", url, cwd=project)
        place(learned.store_of(old))
    if other == "kept apart":
        write(old / ".claude/settings.local.json", json.dumps({"autoMemoryDirectory": str(learned.store_of(old))}))
    else:
        (finding,) = found(learned, "second-store")
        mend(learned, finding)
    assert (RULE in said(learned.store)) == (other != "kept apart") and not found(learned, "second-store")


def test_a_note_that_a_session_saves_in_another_projects_store_is_told_and_copied(learned):
    theirs = learned.fill(2, learned.store_of(learned.add_project("books")))
    learned.run("check")
    learned.hook("SessionStart")
    for name in ("note-1.md", "kiln.md"):  # to edit a note there is deliberate
        call = {"tool_name": "Write", "tool_input": {"file_path": str(write(theirs / name, note(name[:-3], RULE)))}}
        reply = learned.hook("PostToolUse", **call)
    assert str(learned.store) in reply["hookSpecificOutput"]["additionalContext"]
    assert "saved kiln.md in the memory of ~/src/books" in told(learned) and not told(learned)
    (finding,) = found(learned, "wrong-store")
    mend(learned, finding)
    assert (
        said(learned.store).count(RULE) == 1 and not found(learned, "wrong-store") + found(learned, "unreachable")[1:]
    )


@pytest.mark.parametrize(
    "copy", ["paging.md.conflict.20260801-101010", "paging.md..path2", "paging (conflicted copy 2026-08-01).md"]
)
def test_what_only_a_conflict_copy_says_goes_into_its_original(learned, copy):
    whole = note("paging", listed([FACTS["paging"][0], RULE, *FACTS["paging"][1:]]).rstrip())
    write(learned.store / copy, whole)
    (finding,) = found(learned, "sync-conflict")
    mend(learned, finding)
    assert (learned.store / "paging.md").read_text() == whole and not found(learned, "sync-conflict")


@pytest.mark.parametrize("tree", [".claude/worktrees/agent-a1", "../feature"])
@pytest.mark.parametrize("is_committed", [False, True])
def test_a_subagents_note_that_goes_with_a_worktree_is_a_loss_unless_git_has_it(learned, tree, is_committed):
    agent, tree = ".claude/agent-memory/architect", (learned.project / tree).resolve()
    learned.fill(2, learned.project / agent)
    learned.commit()
    learned.git("worktree", "add", "-q", tree)
    write(tree / agent / "kiln.md", note("kiln", RULE))
    write(tree / agent / "MEMORY.md", (tree / agent / "MEMORY.md").read_text() + entries(["kiln"]))
    learned.hook("SubagentStop", cwd=str(tree), agent_id="a1", agent_type="architect")
    if is_committed:
        learned.commit(tree)
    learned.git("worktree", "remove", "--force", tree)
    if ".claude" in str(tree):
        assert ("gone with a worktree" in told(learned)) == (not is_committed)
    report = learned.check(status=int(not is_committed))
    assert [event["lost_statements"] for event in report["unreviewed"]] == [1] * (not is_committed) and not report[
        "findings"
    ]
    if not is_committed:
        learned.in_terminal("review", typed="y")
        assert (
            RULE in said(learned.project / agent) and not found(learned, "unreachable") + learned.check()["unreviewed"]
        )


def test_after_a_rebuild_that_spared_only_the_transcripts_backfill_is_named(guarded):
    path, text = str(guarded.store / "kiln.md"), note("kiln", RULE)
    record = {"type": "user", "sessionId": "s", "cwd": str(guarded.project), "timestamp": "2026-01-05T10:00:00.000Z"}
    result = {"toolUseResult": {"type": "create", "filePath": path, "content": text}}
    write(guarded.store.parent / "s.jsonl", json.dumps(record | result) + "\n")
    for folder in (guarded.store, guarded.state):
        shutil.rmtree(folder)
    (finding,) = found(guarded, "only-in-transcripts")
    assert "XDG_STATE_HOME=~/.claude/state" in finding["message"]
    mend(guarded, finding)
    guarded.run("restore", "last", "--lost", "--apply")
    assert RULE in said(guarded.store) and not found(guarded, "only-in-transcripts")
