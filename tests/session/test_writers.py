"""Beside other writers, and when it is killed, memwarden itself loses no text and swallows no notice."""

import fcntl
import json
import random
import shutil
import time
from contextlib import ExitStack

import pytest

from rig.home import MEMWARDEN, everything_in_the_state, killed_at, later, note, pointers, text_of, unprivileged, write

KILLED = -9
BEFORE_THE_INDEX = killed_at("replace", "/MEMORY.md")
KILN = "- The kiln fires at 1260 degrees.\n"


def bash(session, command="./summarise.sh", **more):
    return {
        "session_id": session,
        "tool_name": "Bash",
        "tool_use_id": session,
        "tool_input": {"command": command},
    } | more


def made_up_facts(count, seed=1):
    words = random.Random(seed)
    sentences = (" ".join("".join(words.choices("abdeiklmnoprstu", k=6)) for _ in range(8)) for _ in range(count))
    return [f"- {sentence.capitalize()}.\n" for sentence in sentences]


@pytest.fixture
def full(home):
    """Its index is due for a fit, and its first note is pinned."""
    home.set_limits()
    home.fill(160)
    home.run("check")
    home.run("pin", "note-1")
    return home


def index_lines(home):
    return len((home.store / "MEMORY.md").read_text().splitlines())


def test_a_fit_waits_for_another_sessions_call(full):
    full.hook("PreToolUse", "--protect", **bash("a"))
    with open(full.store / "MEMORY.md", "a") as redirected:
        assert full.hook("Stop", "--protect", session_id="b") is None
        redirected.write(KILN)
    full.hook("PostToolUse", "--protect", **bash("a"))
    assert "applied a fit" in full.hook("Stop", "--protect", session_id="b")["systemMessage"]
    assert KILN in text_of(full.store)


@pytest.mark.parametrize("end", ["its turn ends", "it is long ago", "it is in another project"])
def test_a_call_that_cannot_be_writing_there_holds_nothing_up(full, end):
    where = {"cwd": str(full.add_project("blog"))} if end == "it is in another project" else {}
    full.hook("PreToolUse", "--protect", **bash("a", **where))
    if end == "its turn ends":
        full.hook("StopFailure", "--protect", session_id="a")
    full.hook("Stop", "--protect", session_id="b", launcher=later(1000 if end == "it is long ago" else 0))
    assert index_lines(full) < 150


def test_a_pin_is_not_put_back_over_a_file_that_a_call_is_still_writing(guarded):
    guarded.run("pin", "note-1")
    for session in "ab":
        guarded.hook("PreToolUse", "--protect", **bash(session))
    with open(guarded.store / "note-1.md", "w") as redirected:
        guarded.hook("PostToolUse", "--protect", **bash("b"))
        redirected.write(KILN)
    guarded.hook("PostToolUse", "--protect", **bash("a"))
    assert (guarded.store / "note-1.md").read_text() == KILN


def test_a_pin_that_had_to_wait_is_put_back_once_the_other_call_has_ended(guarded):
    guarded.run("pin", "note-1")
    guarded.hook("PreToolUse", "--protect", **bash("a"))
    (guarded.store / "note-1.md").unlink()
    guarded.hook("PreToolUse", "--protect", **bash("b"))
    guarded.hook("PostToolUse", "--protect", **bash("a"))
    assert not (guarded.store / "note-1.md").exists()
    guarded.hook("PostToolUse", "--protect", **bash("b"))
    assert (guarded.store / "note-1.md").exists()


@pytest.mark.parametrize("plan", [["hook", "--protect"], ["fit", "--apply"]])
def test_what_a_command_in_the_background_writes_into_a_replaced_file_alerts_and_comes_back(full, plan):
    with open(full.store / "MEMORY.md", "a") as redirected:
        full.run(*plan, stdin=json.dumps({"hook_event_name": "Stop", "cwd": str(full.project)}))
        full.run("check")
        redirected.write(KILN)
    (loss,) = full.check(status=1)["unreviewed"]
    assert (loss["title"], loss["lost_statements"]) == ("written into MEMORY.md as it was replaced", 1)
    full.run("restore", loss["id"], "--lost", "--apply")
    assert KILN in text_of(full.store)
    full.run("check", launcher=later(2 * 86400))
    assert not list((full.state / "replaced").iterdir())


@pytest.mark.needs("root", "unshare")
def test_with_the_state_on_another_disk_a_replaced_file_is_kept_beside_the_note_until_a_purge(full):
    script = """mount --bind "$0" "$0"; exec 3>>"$1/MEMORY.md"; store=$1; shift
        "$@" fit --apply; echo "- The key is hunter2xk9." >&3; "$@" show last --lost; ls -A "$store" | grep -c '^[.]'
        echo hunter2xk9 | "$@" purge --text --reason leak --apply >/dev/null; ls -A "$store" | grep -c '^[.]'"""
    words = ["unshare", "--mount", "sh", "-c", script, full.state, full.store, *MEMWARDEN]
    said = full.execute(words, env={"PATH": "/usr/bin:/bin"}).out
    assert "The key is hunter2xk9." in said and said.split()[-2:] == ["1", "0"]


def test_the_next_hook_finishes_a_fit_that_was_killed_and_protection_goes_on(full):
    full.hook("Stop", "--protect", launcher=BEFORE_THE_INDEX, status=KILLED)
    assert "applied a fit" not in str(full.hook("SessionStart"))
    assert "applied a fit, from 160 to" in full.hook("SessionStart", "--protect")["systemMessage"]
    full.hook("PreToolUse", "--protect", **bash("a"))
    (full.store / "note-1.md").unlink()
    full.hook("PostToolUse", "--protect", **bash("a"))
    assert (full.store / "note-1.md").exists() and index_lines(full) < 150
    full.run("check")


@pytest.mark.parametrize("edited", ["MEMORY.md", "MEMORY-overflow.md"])
def test_recovering_a_half_done_fit_drops_no_last_copy(home, edited):
    """For a moment some facts are in both files, and Claude drops them from one."""
    home.set_limits()
    write(home.store / "MEMORY.md", "".join(facts := made_up_facts(165)))
    home.run("check")
    home.hook("Stop", "--protect", launcher=BEFORE_THE_INDEX, status=KILLED)
    write(home.store / edited, (home.store / edited).read_text().replace("".join(facts[-8:]), ""))
    assert "Undid" in home.run("admin", "recover").out
    assert [fact for fact in facts if fact not in text_of(home.store)] == []
    assert edited != "MEMORY.md" or "(MEMORY-overflow.md)" in (home.store / "MEMORY.md").read_text()


def test_a_store_that_cannot_be_written_silences_no_notice(full):
    for n in range(2, 10):
        (full.store / f"note-{n}.md").unlink()
    full.store.chmod(0o555)
    start = json.dumps({"hook_event_name": "SessionStart", "cwd": str(full.project)})
    first, second = (full.run("hook", "--protect", stdin=start, preexec_fn=unprivileged).out for _ in range(2))
    full.store.chmod(0o755)
    assert "8 removed" in first and "protection could not act, because it cannot write in" in first
    assert second == ""


def test_what_a_subagents_hook_could_not_put_back_is_put_back_by_any_other(guarded):
    store = guarded.fill(store=guarded.project / ".claude/agent-memory/tester")
    write(store / "note-1.md", note("note-1", extra="pinned: true\n"))
    call = bash("a", agent_id="a1", agent_type="tester")
    guarded.hook("PreToolUse", "--protect", **call)
    (store / "note-1.md").unlink()
    with open(guarded.state / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        guarded.hook("PostToolUse", "--protect", **call)
    guarded.hook("UserPromptSubmit", "--protect", session_id="b")
    assert (store / "note-1.md").exists()


@pytest.mark.parametrize(("damage", "alerts"), [("index", True), ("five notes", True), ("only the pin", False)])
def test_protection_makes_a_check_no_quieter_about_what_is_still_lost(home, damage, alerts):
    home.set_limits()
    write(home.fill(40) / "note-1.md", note("note-1", "".join(made_up_facts(9)), type="feedback"))
    if damage == "index":
        shutil.rmtree(home.store)
        write(home.store / "note-1.md", note("note-1", "".join(made_up_facts(9))))
        write(home.store / "MEMORY.md", pointers(1) + "".join(made_up_facts(3, seed=2)))
    home.run("check")
    home.run("pin", "note-1")
    home.hook("PreToolUse", "--protect", **bash("a"))
    if damage == "index":
        write(home.store / "MEMORY.md", "")
    for n in range(1, {"index": 1, "five notes": 6, "only the pin": 2}[damage]):
        (home.store / f"note-{n}.md").unlink()
    assert "applied a return" in home.hook("PostToolUse", "--protect", **bash("a"))["systemMessage"]
    assert len(home.check(status=int(alerts))["unreviewed"]) == alerts


def test_a_notice_that_was_never_written_is_given_again(guarded):
    write(guarded.store / "MEMORY.md", "")
    guarded.hook("SessionStart", launcher=killed_at("write", "1"), status=KILLED)
    assert "lost memory" in guarded.hook("UserPromptSubmit")["systemMessage"]
    assert guarded.hook("UserPromptSubmit") is None


def test_a_large_loss_is_judged_in_the_background_and_told_by_a_later_hook(guarded):
    for n in range(1, 9):
        write(guarded.store / f"note-{n}.md", note(f"note-{n}", "".join(made_up_facts(700, seed=n))))
    guarded.run("check")
    write(guarded.store / "note-1.md", note("note-1"))
    assert guarded.hook("UserPromptSubmit") is None
    for _ in range(300):
        if told := guarded.hook("UserPromptSubmit"):
            break
        time.sleep(0.2)
    assert "700 statements lost" in told["systemMessage"]


@pytest.mark.parametrize("cache", [None, b"damaged"])
def test_a_statement_that_came_and_went_between_other_edits_is_lost_too(guarded, cache):
    first, *others = made_up_facts(12)
    for kept in ([first, *others[:5]], [first, *others[5:9]], [first, *others[9:]], [first]):
        write(guarded.store / "note-1.md", note("note-1", "".join(kept)))
        guarded.hook("PostToolUse")
    guarded.run("metrics")
    if cache:
        write(guarded.state / "judgements", cache)
    listed = {f"- {each['text']}\n" for each in guarded.json("show", "last", "--lost")["lost"]}
    assert listed >= set(others)


@pytest.mark.parametrize("seed", range(3))
def test_every_line_that_was_ever_written_is_in_the_store_or_in_history(home, seed):
    """Three sessions begin and end calls and turns. A call holds a file open beyond its end, and hooks are killed."""
    chance, facts = random.Random(seed), iter(made_up_facts(999, seed))
    home.set_limits()
    written = [next(facts) for _ in range(146)]
    write(home.store / "MEMORY.md", pointers(1) + "".join(written))
    write(home.store / "note-1.md", note("note-1"))
    home.run("check")
    home.run("pin", "note-1")
    killers = [BEFORE_THE_INDEX, killed_at("replace", ".md"), killed_at("chmod", ""), killed_at("write", "1")]
    in_a_call, files = set(), []

    def hook(event, session):
        launcher = chance.choice(killers) if chance.random() < 0.3 else MEMWARDEN
        home.hook(event, "--protect", launcher=launcher, status=None, **bash(session))

    with ExitStack() as opened:
        for _ in range(36):
            if (session := chance.choice("abc")) in in_a_call:
                hook("PostToolUse", session)
                in_a_call.remove(session)
            elif chance.random() < 0.6:
                hook("Stop", session)
            else:
                home.hook("PreToolUse", "--protect", **bash(session))
                in_a_call.add(session)
                name = chance.choice(["MEMORY.md", "MEMORY.md", "note-1.md"])
                files.append(opened.enter_context(open(home.store / name, "a", buffering=1)))
                if name == "note-1.md" and chance.random() < 0.5:
                    files[-1].truncate(0)
                    continue
            for file in chance.sample(files, min(2, len(files))):
                written += (lines := [next(facts) for _ in range(2)])
                file.writelines(lines)
    home.run("admin", "recover")
    everything = text_of(home.store) + everything_in_history(home)
    assert [line for line in written if line not in everything] == []
    assert "plan" in {event["kind"] for event in home.events("-n", "999")}
    assert home.json("admin", "verify")["ok"]


def everything_in_history(home):
    shutil.rmtree(home.state / "replaced", ignore_errors=True)
    return everything_in_the_state(home).decode(errors="replace")
