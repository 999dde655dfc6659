"""The lock is held only in `with run.locked()`, and never while a pager, a person or the client is waited for."""

import fcntl
import os
import pty
import subprocess
import sys

import pytest

from memwarden.base.config import load_config
from memwarden.run import Run
from rig.home import MEMWARDEN, note, write


def is_locked(home):
    with open(home.state / "lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_history_is_open_only_inside_the_block(guarded):
    run = Run(load_config())
    with pytest.raises(RuntimeError, match="outside"):
        run.stores()
    assert not is_locked(guarded)
    with run.locked() as history:
        assert run.history is history
        assert is_locked(guarded)
    assert not is_locked(guarded)
    with pytest.raises(RuntimeError, match="outside"):
        run.history.commit()


def test_a_block_that_raises_records_nothing_and_lets_go(guarded):
    run = Run(load_config())
    with run.locked() as history:
        history.meta.note_archive(1000.0)
    with pytest.raises(KeyError), run.locked() as history:
        history.meta.note_archive(2000.0)
        raise KeyError
    with run.locked() as history:
        assert history.meta.last_archive() == 1000.0


def test_a_second_block_inside_the_first_fails_at_once(guarded):
    run = Run(load_config())
    with run.locked(), pytest.raises(RuntimeError, match="already"), run.locked():
        pass


@pytest.mark.parametrize("command", ["get long", "show last --patch", "restore last --json"])
def test_output_that_nobody_reads_holds_no_lock(guarded, command):
    lines = (f"Line {number} is one of more than a pipe can hold." for number in range(4000))
    write(guarded.store / "long.md", note("long", "\n".join(lines)))
    guarded.run("check")
    with subprocess.Popen(
        [*MEMWARDEN, *command.split()], cwd=guarded.project, env=guarded.env, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.read(1)
        assert not is_locked(guarded)
        assert process.poll() is None
        assert b"Line 3999" in process.stdout.read()


def test_a_question_that_waits_for_its_answer_holds_no_lock(learned):
    learned.lock()
    max(set(learned.store.glob("*.md")) - {learned.store / "MEMORY.md"}).unlink()
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([*MEMWARDEN, "review"], cwd=learned.project, env=learned.env, **streams) as process:
        os.close(terminal)
        shown = b""
        while not shown.endswith(b",?] "):
            shown += os.read(screen, 65536)
        was_locked = is_locked(learned)
        process.terminate()
    os.close(screen)
    assert not was_locked


@pytest.mark.parametrize(
    "command",
    [
        "check",
        "check --timer",
        "status",
        "metrics",
        "review",
        "lint",
        "wake",
        "why body",
        "fit",
        "remember Deploys need two approvals",
        "forget body of note-1",
        "purge note-1.md",
        "backfill",
        "export --archive memory.zip",
        "sync shared --apply",
        "admin weekly",
    ],
)
def test_the_client_is_asked_for_its_limits_with_no_lock_held(guarded, command):
    seen = guarded.root / "seen"
    node = f"""#!{sys.executable}
import fcntl
fcntl.flock(open({str(guarded.state / "lock")!r}), fcntl.LOCK_EX | fcntl.LOCK_NB)
open({str(seen)!r}, "w").write("the lock was free")
"""
    (guarded.bin / "node").unlink(missing_ok=True)
    write(guarded.bin / "node", node).chmod(0o755)
    client = write(guarded.root / "cli.js", "// Its limits cannot be read, so it is run.\n")
    guarded.configure("")
    guarded.run(*command.split(), "--client", client, status=None)
    assert seen.read_text() == "the lock was free"


@pytest.mark.parametrize("command", ["limits", "check .", "lint .", "completion bash", "uninstall --hooks --dry-run"])
def test_a_command_that_needs_no_state_does_not_wait_for_it(guarded, command):
    with Run(load_config()).locked():
        assert guarded.run(*command.split(), timeout=30).out
