"""A save that lands just before a plan's own rename. strace holds that rename back, to make the moment certain."""

import subprocess
import time

import pytest

from rig.home import MEMWARDEN, contents, killed_at, note, text_of, write

pytestmark = pytest.mark.needs("strace")

SAVED = "Releases are signed with the hardware key in the safe."
RENAMES = "?rename,?renameat,renameat2"


def saving_at_the_last_moment(home, name, arguments):
    """Run a command, and rename a save to `name` just as it renames that file. Returns its exit status."""
    path, trace = home.store / name, home.root / "trace"
    strace = ["/usr/bin/strace", "-o", trace, "-P", path, "-e", f"trace={RENAMES}"]
    slowly = [*strace, "-e", f"inject={RENAMES}:delay_enter=700ms:when=1"]
    with subprocess.Popen([*slowly, *MEMWARDEN, *arguments], env=home.env, cwd=home.project) as command:
        while not (trace.exists() and f'{path}"' in trace.read_text()):
            assert command.poll() is None
            time.sleep(0.01)
        write(home.store / ".save", (path.read_text() if path.exists() else "") + f"\n{SAVED}\n").rename(path)
    return command.returncode


@pytest.mark.parametrize("body", ["Deploys go out on Friday.\n\nLogs are kept a week.", "Deploys go out on Friday."])
def test_a_save_just_before_a_file_is_replaced_or_removed_alerts_and_comes_back(guarded, body):
    write(guarded.store / "note-1.md", note("note-1", body))
    assert saving_at_the_last_moment(guarded, "note-1.md", ["forget", "Deploys go out", "--apply"]) == 0
    (loss,) = guarded.check(status=1)["unreviewed"]
    assert loss["title"] == "written into note-1.md as it was replaced"
    guarded.run("restore", loss["id"], "--lost", "--apply")
    assert SAVED in text_of(guarded.store) and "Deploys" not in text_of(guarded.store)
    assert not list(guarded.store.glob(".memwarden-*"))


def test_a_new_file_that_appears_just_before_ours_stays_and_the_plan_is_undone(guarded):
    before = contents(guarded.store)
    assert saving_at_the_last_moment(guarded, "keys.md", ["remember", "Keys rotate.", "--name", "keys"]) == 1
    assert (guarded.store / "keys.md").read_text().strip() == SAVED
    (guarded.store / "keys.md").unlink()
    assert contents(guarded.store) == before


def test_a_save_that_was_swapped_out_outlives_a_kill(guarded):
    """The first chmod after the exchange is that of the file that is about to be kept."""
    write(guarded.store / "note-1.md", note("note-1", "Deploys go out on Friday.\n\nLogs are kept a week."))
    guarded.run("check")
    guarded.run("forget", "Deploys go out", "--apply", launcher=killed_at("chmod", ".tmp"), status=-9)
    (swapped_out,) = guarded.store.glob(".memwarden-*")
    write(swapped_out, f"{swapped_out.read_text()}\n{SAVED}\n")
    guarded.run("admin", "recover")
    (loss,) = guarded.check(status=1)["unreviewed"]
    assert SAVED in guarded.run("show", loss["id"], "--lost").out


def test_on_a_disk_that_cannot_exchange_a_plan_still_keeps_the_file_that_it_replaces(guarded):
    unable = ["/usr/bin/strace", "-o", "/dev/null", "-e", "inject=renameat2:error=EINVAL", *MEMWARDEN]
    with open(guarded.store / "MEMORY.md", "a") as redirected:
        guarded.run("remember", "Keys rotate.", "--name", "keys", launcher=unable)
        redirected.write(f"- {SAVED}\n")
    (loss,) = guarded.check(status=1)["unreviewed"]
    assert loss["lost_statements"] == 1 and "keys.md" in (guarded.store / "MEMORY.md").read_text()
    assert not list(guarded.store.glob(".memwarden-*"))
