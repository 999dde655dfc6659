"""What a hook has read is in history, with the session that wrote it."""

import fcntl
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import pytest

from rig.home import everything_in_the_state, note, settle, write


@contextmanager
def state_held(home):
    with open(home.state / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def overtaken(home):
    """What hooks spool in here arrives only with `finish_slow_hooks`."""
    with state_held(home):
        yield
    (home.state / "spool").rename(home.root / "slow")


def finish_slow_hooks(home):
    (home.root / "slow").rename(home.state / "spool")


def wrote(home, name, session, **fields):
    home.hook(
        "PostToolUse", session_id=session, tool_name="Write", tool_input={"file_path": str(home.store / name)}, **fields
    )


def authors(home):
    return {name: event["session"] for event in home.events() for name in event["added"]}


@pytest.mark.parametrize(("sessions", "rounds"), [(6, 2), (20, 10)])
def test_every_short_lived_note_of_many_sessions_is_in_an_event_under_its_author(home, sessions, rounds):
    home.fill(300)
    home.run("check")

    def session(number):
        for name in (f"s{number}-{n}.md" for n in range(rounds)):
            write(home.root / name, name).rename(home.store / name)
            wrote(home, name, f"s{number}")
            (home.store / name).unlink()

    with ThreadPoolExecutor(sessions) as pool:
        list(pool.map(session, range(sessions)))
    added = [(name, event["session"]) for event in home.events("--limit", 5000) for name in event["added"]]
    assert sorted(added) == sorted((f"s{s}-{n}.md", f"s{s}") for s in range(sessions) for n in range(rounds))
    home.run("check", status=None)
    assert home.json("admin", "verify") == {"schema": 1, "ok": True, "damage": [], "drift": []}


def test_a_note_that_only_an_overtaken_hook_saw_can_be_restored(guarded):
    with overtaken(guarded):
        write(guarded.store / "brief.md", "short-lived")
        wrote(guarded, "brief.md", "slow")
    (guarded.store / "brief.md").unlink()
    write(guarded.store / "other.md", note("other"))
    guarded.run("check")
    finish_slow_hooks(guarded)
    removal = guarded.check()["events"][-1]
    assert authors(guarded) == {"other.md": None, "brief.md": "slow"}
    guarded.run("restore", removal["id"], "--apply")
    assert (guarded.store / "brief.md").read_text() == "short-lived"


def test_a_version_that_only_an_overtaken_hook_saw_is_kept_and_never_becomes_the_present(guarded):
    with overtaken(guarded):
        write(guarded.store / "note-1.md", "between\n")
        guarded.hook("PostToolUse")
    write(guarded.store / "note-1.md", "last\n")
    guarded.run("check")
    finish_slow_hooks(guarded)
    assert guarded.json("admin", "verify")["drift"] == []
    assert "+between" in guarded.run("show", 2, "--patch").out
    assert "Nothing to change" in guarded.run("restore", "--at", "now").out


def test_an_overtaken_hook_cannot_bring_back_what_was_purged(guarded):
    with overtaken(guarded):
        write(guarded.store / "key.md", "LEAK")
        guarded.hook("PostToolUse")
    digest = guarded.json("purge", "key.md")["hash"]
    guarded.run("purge", "key.md", "--expected-hash", digest, "--reason", "r", "--apply")
    finish_slow_hooks(guarded)
    guarded.run("check")
    assert b"LEAK" not in everything_in_the_state(guarded)


def test_what_is_spooled_while_a_command_holds_the_state_goes_in_before_its_snapshot(guarded):
    """git runs in the middle of an export, so a wrapper around it can be the hook that comes just then."""
    guarded.commit()
    with overtaken(guarded):
        write(guarded.store / "brief.md", "short-lived")
        guarded.hook("PostToolUse")
    (guarded.store / "brief.md").unlink()
    real_git = (guarded.bin / "git").readlink()
    (guarded.bin / "git").unlink()
    arrive = f"/bin/mv {guarded.root}/slow {guarded.state}/spool 2>/dev/null"
    write(guarded.bin / "git", f'#!/bin/sh\n{arrive}\nexec {real_git} "$@"\n').chmod(0o755)
    guarded.run("export")
    assert [(event["added"], event["removed"]) for event in guarded.events()] == [
        ([], ["brief.md"]),
        (["brief.md"], []),
    ]


def test_the_spool_holds_what_changed_and_not_the_store(home):
    home.fill(300)
    settle()
    home.run("check")
    with state_held(home):
        for n in range(3):
            write(home.store / "note-1.md", f"edit {n}")
            home.hook("PostToolUse")
            home.hook("UserPromptSubmit")
    assert sum(path.stat().st_size for path in (home.state / "spool").iterdir()) < 6000
    assert len(home.events()) == 3


def test_a_large_store_is_spooled_and_absorbed_a_file_at_a_time(guarded):
    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (150 << 20,) * 2)

    with state_held(guarded):
        for n in range(60):
            write(guarded.store / f"large-{n}.md", f"{n} " * 400_000)
        guarded.hook("PostToolUse")
    assert len(guarded.json("log", preexec_fn=capped)["events"][0]["added"]) == 60


def test_a_torn_spool_entry_is_set_aside_and_costs_nothing_else(guarded):
    with state_held(guarded):
        write(guarded.store / "new.md", note("new"))
        guarded.hook("PostToolUse")
    (entry,) = (guarded.state / "spool").iterdir()
    entry.write_bytes(entry.read_bytes().partition(b"\n")[0])
    assert guarded.check()["events"][0]["added"] == ["new.md"]
    assert guarded.json("admin", "verify", status=1)["damage"] == ["1 spooled reading unreadable"]
    assert guarded.json("admin", "rebuild")["set_aside"] is None
    guarded.run("admin", "verify")


@pytest.mark.parametrize("broken", ["agent", "project"])
def test_a_store_that_cannot_be_listed_costs_the_other_nothing(guarded, broken):
    agents = guarded.fill(1, guarded.project / ".claude/agent-memory/reviewer")
    guarded.run("check")
    bad, good = (agents, guarded.store) if broken == "agent" else (guarded.store, agents)
    (bad / "/".join("a" * 12)).mkdir(parents=True)
    write(good / "fresh.md", note("fresh"))
    guarded.hook("PreToolUse", agent_type="reviewer", agent_id="1")
    assert guarded.events()[0]["added"] == ["fresh.md"]


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize(
    "first",
    [
        {"tool_name": "Read", "tool_input": {"file_path": "/etc/hostname"}},
        {"tool_name": "Bash"},
        {"tool_name": "Write", "tool_input": {"file_path": "/elsewhere.md"}},
    ],
    ids=lambda fields: fields["tool_name"],
)
def test_the_author_is_the_session_that_wrote_whichever_hook_comes_first(guarded, first, held):
    for name in "ab":
        write(guarded.store / f"{name}.md", note(name))
    settle()  # so that the first hook leaves the others nothing to find
    with state_held(guarded) if held else nullcontext():
        guarded.hook("PostToolUse", session_id="bystander", **first)
        wrote(guarded, "a.md", "A")
        wrote(guarded, "b.md", "B")
    assert authors(guarded) == {"a.md": "A", "b.md": "B"}


def test_writing_the_same_bytes_again_makes_nobody_the_author(guarded):
    write(guarded.store / "a.md", note("a"))
    guarded.run("check")
    settle()
    write(guarded.store / "a.md", note("a"))
    wrote(guarded, "a.md", "A")
    assert authors(guarded) == {"a.md": None}


@pytest.mark.parametrize(("sound", "flipped"), [(b'"new.md": {"hash', b'"nev.md": {"hash'), (b'"gone"', b'"gond"')])
def test_a_flipped_bit_in_a_spooled_reading_neither_sticks_nor_makes_false_history(guarded, sound, flipped):
    guarded.hook("SessionStart")
    write(guarded.store / "new.md", note("new"))
    with state_held(guarded):
        guarded.hook("PostToolUse", tool_name="Bash")
    (entry,) = (guarded.state / "spool").glob("*.jsonl")
    assert sound in entry.read_bytes()
    entry.write_bytes(entry.read_bytes().replace(sound, flipped))
    guarded.run("check")
    assert [(event["added"], event["removed"]) for event in guarded.events()] == [(["new.md"], [])]
    guarded.run("admin", "verify", status=1)
    guarded.run("admin", "rebuild")
    guarded.run("admin", "verify")


@pytest.mark.parametrize(
    ("command", "author"), [("ls -l | head", None), ("cat a > b", "session-1"), ("make", "session-1")]
)
def test_a_command_that_only_looks_is_not_taken_for_an_author(guarded, command, author):
    (guarded.store / "note-1.md").unlink()
    guarded.hook("PostToolUse", tool_name="Bash", tool_input={"command": command})
    assert [event["session"] for event in guarded.events()] == [author]
