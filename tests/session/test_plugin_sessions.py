"""What the plugin's hook does for someone who has nothing else: commands, notices, the sandbox and updates."""

import json
import os
import re
import shutil
import signal
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from memwarden.session.slash import words_of
from rig import facts, released
from rig.home import PACKAGE, PYTHON, contents, note, pointers, unprivileged, write

EDITOR = {"CLAUDE_CODE_ENTRYPOINT": "claude-vscode", "CLAUDE_CODE_SESSION_ATTENDED": "1"}
HEADLESS = {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli", "CLAUDE_CODE_SESSION_ATTENDED": "0"}


def typed(home, prompt, **env):
    return home.hook("UserPromptSubmit", "--plugin", prompt=prompt, env=env)


def context(reply):
    return reply["hookSpecificOutput"]["additionalContext"]


def soon(condition):
    """What runs in the background has no other end to wait for."""
    for _ in range(300):
        if found := condition():
            return found
        time.sleep(0.1)
    raise AssertionError("it did not happen")


@pytest.fixture
def wiped(learned):
    for name in ("paging", "style"):
        (learned.store / f"{name}.md").unlink()
    return learned


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("search what's the user's rule", ["search", "what's", "the", "user's", "rule"]),
        ("remember \"the users' kiln\" --tag 'a b'", ["remember", "the users' kiln", "--tag", "a b"]),
        ('search the users\' "big kiln"', ["search", "the", "users'", "big kiln"]),
        ('search 5" $(x) `y` a\\b #1;\n*', ["search", '5"', "$(x)", "`y`", "a\\b", "#1;", "*"]),
        ("""fit --store '/it'"'"'s here'""", ["fit", "--store", "/it's here"]),
    ],
)
def test_typed_text_becomes_words_without_a_shell(text, words):
    assert words_of(text) == words


def test_a_command_is_answered_with_its_output_and_its_remedies_can_be_typed(wiped):
    reply = typed(wiped, "/memwarden:run check")
    assert (
        reply["decision"] == "block"
        and "review: /memwarden:review 1    undo: /memwarden:run restore 1" in reply["reason"]
    )
    assert typed(wiped, "/memwarden:run show 1")["reason"] == wiped.run("show", 1).out.rstrip()
    assert "/memwarden:run log" in typed(wiped, "/memwarden:run show 99")["reason"]
    assert "/memwarden:review 1" in typed(wiped, "/memwarden:status")["reason"]


def test_a_notes_own_text_is_not_respelt(guarded):
    write(guarded.store / "note-1.md", note("note-1", "Run memwarden check daily."))
    for command in ("get note-1", "search daily", "show last --patch"):
        assert "Run memwarden check daily." in typed(guarded, f"/memwarden:run {command}")["reason"]


@pytest.mark.parametrize("env", [EDITOR, HEADLESS | {"AI_AGENT": "claude-code_2-1-150_harness"}])
def test_where_the_answer_would_not_be_shown_claude_is_given_it(guarded, env):
    reply = typed(guarded, "/memwarden:run get note-1", **env)
    assert "decision" not in reply and "The body of note-1." in context(reply)


def test_serve_answers_with_its_address_and_goes_on(guarded):
    url = re.search(r"http://\S+", typed(guarded, "/memwarden:run serve")["reason"])[0]
    try:
        with pytest.raises(urllib.error.HTTPError, match=r"40[13]"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url.partition("?")[0])
    finally:
        for process in Path("/proc").glob("[0-9]*"):  # the one that runs in this throwaway home
            with suppress(OSError):
                if os.readlink(process / "cwd") == str(guarded.project):
                    os.kill(int(process.name), signal.SIGTERM)


def test_claude_hears_of_a_loss_but_the_notice_is_owed_until_a_person_could_see_it(wiped):
    headless = wiped.hook("SessionStart", env=HEADLESS)
    assert "6 statements lost, in paging.md and style.md" in context(headless) and "systemMessage" not in headless
    assert "begin by telling them" in context(wiped.hook("SessionStart", env=EDITOR))
    in_a_terminal = wiped.hook("SessionStart")
    assert "paging.md" in in_a_terminal["systemMessage"] and "paging.md" in context(in_a_terminal)
    assert facts.FACTS["paging"][0] not in json.dumps(in_a_terminal) and wiped.hook("SessionStart") is None


def test_in_an_editor_a_notice_is_given_with_the_next_prompt(wiped):
    assert "paging.md" in context(wiped.hook("UserPromptSubmit", env=EDITOR))
    assert wiped.hook("UserPromptSubmit", env=EDITOR) is None


def test_a_projects_review_takes_in_its_subagents(guarded):
    store = guarded.project / ".claude/agent-memory/packer"
    facts.fill(store)
    guarded.run("check")
    shutil.rmtree(store)
    assert "agent packer" in context(typed(guarded, "/memwarden:review"))


def test_the_first_session_says_what_is_guarded_and_a_later_one_offers_backfill(guarded):
    path, text = str(guarded.store / "kiln.md"), note("kiln", "The kiln cools for eleven hours.")
    call = {"type": "tool_use", "id": "t", "name": "Write", "input": {"file_path": path, "content": text}}
    common = {"sessionId": "s", "cwd": str(guarded.project), "timestamp": "2026-01-05T10:00:00.000Z"}
    result = {"type": "create", "filePath": path, "content": text, "structuredPatch": []}
    records = [
        {"type": "assistant", "message": {"content": [call]}},
        {
            "type": "user",
            "message": {"content": [{"type": "tool_result", "tool_use_id": "t"}]},
            "toolUseResult": result,
        },
    ]
    write(guarded.store.parent / "s.jsonl", "".join(json.dumps(common | each) + "\n" for each in records))
    assert "now guarding Claude's memory, 8 notes" in guarded.hook("SessionStart", "--plugin")["systemMessage"]
    offer = soon(lambda: typed(guarded, "hello"))["systemMessage"]
    assert offer.endswith("of 1 note and 1 statement; to see them: /memwarden:run backfill")
    assert guarded.hook("SessionStart", "--plugin") is None and not guarded.events()


def test_the_last_hook_leaves_its_work_to_a_process_that_outlives_it(guarded):
    guarded.hook("UserPromptSubmit")
    write(guarded.store / "note-1.md", "Changed at the very end.")
    guarded.hook("SessionEnd", "--plugin")
    assert soon(guarded.events)[0]["session"] == "session-1"


@pytest.mark.parametrize(
    ("version", "said"),
    [
        ("2-1-300", "the index is cut, 2 lines not loaded: note-201.md and note-202.md (memwarden fit"),
        ("2-1-358", "memwarden: not loaded: note-201.md and note-202.md (memwarden fit"),
        ("2-1-999", "memwarden: probably cut: note-201.md and note-202.md (memwarden fit"),
    ],
)
def test_a_cut_is_told_with_what_the_client_leaves_out(home, version, said):
    write(home.store / "MEMORY.md", pointers(202))
    write(home.state / "checked", "").parent.chmod(0o700)
    home.run("admin", "rebuild")
    assert said in home.hook("SessionStart", env={"AI_AGENT": f"claude-code_{version}_harness"})["systemMessage"]


def test_in_the_sandbox_reading_works_and_writing_names_the_way_round(wiped):
    wiped.run("check", status=1)
    wiped.state.chmod(0o500)
    before, inside = contents(wiped.path), {"env": {"SANDBOX_RUNTIME": "1"}, "preexec_fn": unprivileged}
    for command in ("check", "review", "show last --lost", "search --history pager", "restore last --lost"):
        assert "paging.md" in wiped.run(*command.split(), status=None, **inside).out
    for command in ("restore last --apply", "ack", "pin tests", "remember text", "admin compact", "install"):
        refusal = wiped.run(*command.split(), status=2, **inside).err
        assert "sandbox" in refusal and f"/memwarden:run {command.split()[0]}" in refusal
    assert contents(wiped.path) == before and not list((wiped.root / "tmp").iterdir())


def test_status_knows_the_plugin_from_any_marketplace(guarded):
    chosen = {"memwarden@acme": {"options": {"protect": True}}}
    write(guarded.settings, json.dumps({"enabledPlugins": {"memwarden@acme": True}, "pluginConfigs": chosen}))
    assert "from the plugin, with protect" in guarded.run("status", status=None).out


def test_what_the_plugin_installs_outlives_its_updates_and_follows_them(guarded):
    first, second = (guarded.claude / "plugins/cache/acme/memwarden" / name for name in ("aaa", "bbb"))
    released.copy_checkout(first)
    said = guarded.run("install", "--hooks", launcher=[PYTHON, "-I", first / "tools/memwarden"]).out
    assert "* * *" in said and "plugins/cache" not in said + guarded.settings.read_text()
    shutil.rmtree(first)
    line = re.search(r"\* \* \* (.*)", said)[1]
    assert guarded.execute(["sh", "-c", line]).returncode == 0 and (guarded.state / "timer.json").exists()
    released.copy_checkout(second)
    write(second / "tools/memwarden/a_fix.py", "")
    guarded.hook("SessionStart", "--plugin", launcher=[PYTHON, "-I", second / "tools/memwarden"])
    assert soon((guarded.path / ".local/share/memwarden/copies/current/memwarden/a_fix.py").exists)


def test_hooks_that_point_into_the_plugins_cache_are_reported(guarded):
    released.copy_checkout(cached := guarded.claude / "plugins/cache/acme/memwarden/aaa")
    guarded.run("install", "--hooks")
    write(guarded.settings, guarded.settings.read_text().replace(str(PACKAGE), f"{cached}/tools/memwarden"))
    assert "goes when the plugin is updated" in guarded.run("status", status=1).out
