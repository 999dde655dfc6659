import os
import sqlite3
from contextlib import closing

import pytest

from rig.home import NOBODY, contents, unprivileged


def from_the_future(database):
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 99")


SPOILED = {
    "garbage": (lambda database: database.write_bytes(b"garbage" * 999), "damaged"),
    "emptied": (lambda database: os.truncate(database, 0), "damaged"),
    "cut short": (lambda database: os.truncate(database, 9000), "damaged"),
    "removed": (os.unlink, "missing"),
    "newer": (from_the_future, "newer"),
    "read-only": (lambda database: database.chmod(0o400), "not ours to write"),
    "closed": (lambda database: database.parent.chmod(0o500), "not writable"),
}


@pytest.mark.parametrize("how", SPOILED)
def test_unusable_state_exits_2_and_is_left_as_it_is(guarded, how):
    spoil, cause = SPOILED[how]
    spoil(guarded.state / "state.db")
    before = contents(guarded.state)
    done = guarded.run("check", status=2, preexec_fn=unprivileged)
    assert cause in done.err and "hint: " in done.err
    assert contents(guarded.state) == before


@pytest.mark.needs("root")
def test_another_users_state_is_refused(guarded):
    os.chown(guarded.state, NOBODY, NOBODY)
    assert "another user" in guarded.run("check", status=2).err


def test_the_state_directory_is_made_private_and_can_be_named(home):
    for directory, options in (
        (home.root / "a", {}),
        (home.root / "b/memwarden", {"XDG_STATE_HOME": f"{home.root}/b"}),
    ):
        directory.mkdir(mode=0o755, parents=True)
        home.run("check", *(() if options else ("--state-dir", directory)), env=options)
        assert (directory / "state.db").exists() and directory.stat().st_mode & 0o777 == 0o700


def test_a_shared_directory_is_not_taken_over(home):
    home.bin.chmod(0o755)
    assert "holds other files" in home.run("check", "--state-dir", home.bin, status=2).err
    assert home.bin.stat().st_mode & 0o777 == 0o755
