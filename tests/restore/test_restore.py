import os
import shutil
import sys
import time

import pytest

from rig.home import MEMWARDEN, later, markdown, note, pointers, rules, write

DAY = 86400


@pytest.fixture
def consolidated(guarded):
    """A store whose event 2 is a consolidation that removed two notes, changed one and added one."""
    write(guarded.store / "note-2.md", b"caf\xe9\r\n\xff no newline").chmod(0o640)
    guarded.run("check")
    guarded.before = markdown(guarded.store)
    time.sleep(0.02)
    guarded.moment = time.time()
    guarded.lock()
    for name in ("note-2.md", "note-3.md"):
        (guarded.store / name).unlink()
    write(guarded.store / "note-1.md", note("note-1", "Reworded."))
    write(guarded.store / "sub/merged.md", note("merged"))
    write(guarded.store / "MEMORY.md", pointers(1) + pointers(5, 4) + "- [Merged](sub/merged.md)\n")
    guarded.run("check", status=1)
    return guarded


def test_a_restore_previews_then_puts_back_every_byte_and_can_be_undone(consolidated):
    home, after = consolidated, markdown(consolidated.store)
    assert "+The body of note-3." in home.run("restore", 2).out and markdown(home.store) == after
    event = home.json("restore", 2, "--apply")["event"]
    assert markdown(home.store) == home.before and not (home.store / "sub").exists()
    assert [e["kind"] for e in home.check()["events"]] == ["plan"]
    assert "Nothing to change" in home.run("restore", 2, "--apply").out
    home.run("restore", event, "--apply")
    assert markdown(home.store) == after
    assert [e["kind"] for e in home.check()["events"]] == ["plan"]


def test_single_notes_get_their_index_lines_back_and_later_lines_stay(consolidated):
    index = consolidated.store / "MEMORY.md"
    write(index, index.read_text() + "- a later line\n")
    consolidated.run("restore", 2, "note-3", "sub/merged.md", "--apply")
    assert index.read_text() == pointers(1) + pointers(6, 3) + "- a later line\n"
    assert not (consolidated.store / "note-2.md").exists()


def test_a_line_that_was_reworded_since_stays(consolidated):
    index = consolidated.store / "MEMORY.md"
    reworded = write(index, index.read_text().replace("Note 1", "First")).read_text()
    consolidated.run("restore", 2, "note-1", "--apply")
    assert index.read_text() == reworded


def test_a_store_that_has_moved_behind_a_link_can_be_restored(consolidated):
    consolidated.claude.symlink_to(consolidated.claude.rename(consolidated.root / "elsewhere"))
    consolidated.run("restore", 2, "--apply")
    assert markdown(consolidated.store) == consolidated.before


def test_a_file_edited_since_is_a_conflict_until_forced(consolidated):
    write(consolidated.store / "note-1.md", "Edited since.")
    edited = markdown(consolidated.store)
    assert "note-1.md" in consolidated.run("restore", 2, "--apply", status=1).err
    assert markdown(consolidated.store) == edited
    forced = consolidated.json("restore", 2, "--apply", "--force")["event"]
    assert markdown(consolidated.store) == consolidated.before
    consolidated.run("restore", forced, "--apply")
    assert markdown(consolidated.store) == edited


@pytest.mark.parametrize("what", ["store", "claude"])
def test_a_store_returns_to_a_moment_even_if_it_has_vanished(consolidated, what):
    shutil.rmtree(getattr(consolidated, what))
    consolidated.run("restore", "--at", consolidated.moment, "--apply")
    assert markdown(consolidated.store) == consolidated.before
    assert "does not reach back" in consolidated.run("restore", "--at", "2001-01-01", status=2).err


def test_no_plan_replaces_a_symlink(consolidated):
    link = consolidated.store / "note-3.md"
    link.symlink_to(write(consolidated.root / "outside.md", "theirs"))
    assert "symlink" in consolidated.run("restore", 2, "--apply", "--force", status=1).err
    assert link.is_symlink() and link.read_text() == "theirs"


def test_show_has_names_and_neighbours_and_text_only_on_request(consolidated):
    shown = consolidated.run("show", 2).out
    assert "removed  note-3.md" in shown and "previous" in shown and "body" not in shown
    assert "-The body of note-3." in consolidated.run("show", 2, "--patch").out


def test_a_rewrite_of_stamps_alone_is_marked(guarded):
    write(
        guarded.store / "note-1.md", note("note-1", extra="metadata: \n  originSessionId: x\n  modified: 2026-01-01\n")
    )
    write(guarded.store / "note-2.md", note("note-2", "modified: in the body"))
    guarded.run("check")
    assert [file["stamps_only"] for file in guarded.json("show", 1)["files"]] == [True, False]


def test_the_log_filters_pages_and_has_a_table_of_contents(consolidated):
    def ids(*arguments):
        return [event["id"] for event in consolidated.events(*arguments)]

    today = time.strftime("%Y-%m-%d", time.gmtime())
    assert ids() == ids("--since", "3d", "--until", today) == ids("--file", "note-2.md") == [2, 1]
    assert ids("--kind", "change") == ids("--limit", 1, "--page", 2) == [1]
    assert ids("--file", "note-3") == [2] and ids("--until", "1d") == ids("--store", consolidated.root) == []
    node = ""
    for _ in ("year", "month", "week", "day"):
        (child,) = consolidated.json("log", f"--toc={node}")["children"]
        node = child["node"]
    assert (node, child["events"], ids("--toc", node)) == (today, 2, [2, 1])
    assert "not a time" in consolidated.run("log", "--since", "whenever", status=2).err


def test_a_forecast_needs_steady_growth_on_several_days(home):
    home.set_limits()
    seen = []
    for day, lines in enumerate([100, 105, 110, 115, 60]):
        write(home.store / "MEMORY.md", pointers(lines))
        report = home.check(launcher=later(day * DAY))
        seen.append(report["stores"][0]["full_in_days"])
    assert (seen, rules(report)) == ([None, None, 18, 17, None], [])


@pytest.mark.needs("strace")
@pytest.mark.parametrize(("renames_done", "finished"), [(2, False), (4, True)])
def test_an_edit_after_a_crash_survives_recovery(consolidated, renames_done, finished):
    """The index is the plan's fourth write, and a removal comes after it."""
    home, index, after = consolidated, consolidated.store / "MEMORY.md", markdown(consolidated.store)
    call, nth = "?rename,?renameat,?renameat2", 1 if finished else renames_done + 1
    only = ["-P", home.store / "sub/merged.md"] if finished else []
    strace = [
        "/usr/bin/strace",
        *only,
        "-e",
        f"inject={call}:signal=KILL:when={nth}",
        sys.executable,
        "-B",
        *MEMWARDEN[1:],
    ]
    home.execute([*strace, "restore", 2, "--apply"])
    assert rules(home.check(status=1)) == ["plan-interrupted"]
    write(index, index.read_text() + "- Claude's own\n")
    edited = markdown(home.store)["MEMORY.md"]
    assert ("Finished" if finished else "Undid") in home.run("admin", "recover").out
    assert markdown(home.store) == (home.before if finished else after) | {"MEMORY.md": edited}


@pytest.mark.parametrize("how", [["last"], ["last", "--lost"], ["--at", "now"]])
def test_a_note_comes_back_with_its_date(learned, how):
    """The client tells the model how old a note is."""
    for name in ("deploys.md", "backups.md"):
        os.utime(learned.store / name, (1.6e9, 1.6e9))
    learned.run("check")
    how = [str(time.time()) if word == "now" else word for word in how]
    (learned.store / "deploys.md").unlink()
    write(learned.store / "backups.md", (learned.store / "backups.md").read_text().rpartition(". ")[0] + ".\n")
    os.utime(learned.store / "backups.md", (1.6e9, 1.6e9))
    learned.run("check", status=None)
    learned.run("restore", *how, "--apply")
    assert [(learned.store / name).stat().st_mtime for name in ("deploys.md", "backups.md")] == [1.6e9, 1.6e9]


def test_an_old_rename_is_no_part_of_a_loss_just_because_its_name_was_used_again(learned):
    (learned.store / "billing.md").rename(learned.store / "money.md")
    write(learned.store / "MEMORY.md", (learned.store / "MEMORY.md").read_text().replace("billing.md", "money.md"))
    learned.run("check")
    write(learned.store / "billing.md", note("zebras", "Zebras sleep standing up."))
    write(learned.store / "MEMORY.md", (learned.store / "MEMORY.md").read_text() + "- [Zebras](billing.md)\n")
    learned.run("check")
    before = markdown(learned.store)
    shutil.rmtree(learned.store)
    learned.run("restore", learned.check(status=1)["unreviewed"][0]["id"], "--apply")
    assert markdown(learned.store) == before
