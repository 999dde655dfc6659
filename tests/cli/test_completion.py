"""Completion, by pressing Tab in each real shell."""

import fcntl
import os
import pty
import re
import select
import shlex
import struct
import subprocess
import termios
from contextlib import contextmanager

import pytest

from rig.home import MEMWARDEN, contents, note, write

ODD_NAME = 'it\'s $(odd): a "name"!.md'
SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(memwarden completion bash)"'),
    "zsh": (["-f", "-i"], 'eval "$(memwarden completion zsh)"'),
    "fish": (["--no-config", "-i"], "memwarden completion fish | source"),
}


@pytest.fixture
def waiting(learned):
    """Event 1 removed billing.md, and waits. The project `blog` has a store too."""
    write(learned.store / ODD_NAME, note("odd"), age=7200)
    write(learned.fill(2, learned.store_of(learned.add_project("blog"))) / "tone.md", note("tone"))
    write(learned.store / "me@work.md", note("me"), age=7200)
    write(learned.project / "memory.zip", "")
    learned.run("check")
    learned.lock()
    (learned.store / "billing.md").unlink()
    learned.event = str(learned.check(status=1)["unreviewed"][0]["id"])
    return learned


def offered(home, line):
    printed = home.run("completion", "fish", env={"MEMWARDEN_COMPLETE": f"memwarden {line}"}).out
    return [row.partition("\t")[0] for row in printed.splitlines()]


def test_what_is_offered_follows_the_parser_and_the_words_so_far(waiting):
    expected = {
        "re": ["review", "restore", "repair", "remember"],
        "--json rev": ["review"],
        "help fo": ["forget"],
        "--store bl": ["blog"],
        "fit --ap": ["--apply"],
        "log --kind c": ["change", "consolidation"],
        "ack ": [waiting.event],
        "review --store blog ": [],
        f"restore {waiting.event} --lost ": ["billing.md"],
        "get --store=blog t": ["tone.md"],
        "lint --disable stale": ["stale-path"],
        "merge shop b": ["blog"],
        "nonsense ": [],
    }
    assert {line: offered(waiting, line) for line in expected} == expected


def test_completing_makes_no_state_and_waits_for_nobody(home):
    home.set_limits()
    home.fill(1)
    assert (offered(home, "get n"), offered(home, "ack "), home.state.exists()) == (["note-1.md"], [], False)
    home.run("check")
    before = contents(home.state)
    with open(home.state / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert offered(home, "log --store s") == ["shop"]
    assert contents(home.state) == before


@contextmanager
def terminal(home, shell):
    """Gives a function that types a line, and returns the words that `memwarden` was then run with."""
    completing = f'[ "$1" != completion ] || exec {shlex.join(MEMWARDEN)} "$@"'
    write(home.bin / "memwarden", f'#!/bin/sh\n{completing}\nprintf "<%s>" "$@"; echo " ran"\n').chmod(0o755)
    screen, keyboard = pty.openpty()
    fcntl.ioctl(keyboard, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
    flags, set_up = SHELLS[shell]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), keyboard)
    env = home.env | {"TERM": "xterm", "PATH": f"{home.bin}:/usr/bin:/bin"}  # zsh and fish start programs of their own

    def type_line(keys):
        os.write(screen, f"{keys}\r".encode())
        shown = ""
        while not (ran := re.search("<(.*)> ran\r\n", shown)):
            assert select.select([screen], [], [], 60)[0], shown
            shown += os.read(screen, 65536).decode(errors="replace")
        return ran[1].split("><")

    command = ["setsid", "--ctty", shell, *flags]
    with subprocess.Popen(command, cwd=home.project, env=env, **streams) as process:
        try:
            type_line(f"{set_up}; memwarden ready")
            yield type_line
        finally:
            process.kill()
            os.close(screen)
            os.close(keyboard)


@pytest.mark.parametrize("shell", [pytest.param(name, marks=pytest.mark.needs(name, "setsid")) for name in SHELLS])
def test_tab_completes_commands_flags_stores_notes_events_and_files(waiting, shell):
    expected = {
        "revi\t": ["review"],
        "fit --ap\t": ["fit", "--apply"],
        "review \t": ["review", waiting.event],
        "get --store bl\tto\t": ["get", "--store", "blog", "tone.md"],
        "log --store=bl\t": ["log", "--store=blog"],
        "pin it\t": ["pin", ODD_NAME],
        "pin 'it\t": ["pin", ODD_NAME],
        'pin "it\t': ["pin", ODD_NAME],
        "get me@\t": ["get", "me@work.md"],
        "purge bil\t": ["purge", "billing.md"],
        "import --archive=mem\t": ["import", "--archive=memory.zip"],
        "import --archive mem\t": ["import", "--archive", "memory.zip"],
    }
    with terminal(waiting, shell) as type_line:
        assert {keys: type_line(f"memwarden {keys}") for keys in expected} == expected
