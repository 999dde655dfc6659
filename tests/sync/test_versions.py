"""No move, rebuild, restored snapshot, purge or kill makes new text look old, or a removal come undone."""

import json
import shutil
import subprocess

import pytest

from memwarden.history.ancestry import Ancestry, child_of, descends, from_vector, joined
from rig.facts import FACTS, said
from rig.fleet import append, replace, sync, texts
from rig.home import MEMWARDEN, killed_at, later, note, write

NEW = "- Releases are signed with the key in the safe."
HASTY = "- Tests may be skipped in a hurry."
A, B = "a" * 16, "b" * 16


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ({A: 2}, {A: 1}, True),
        ({A: 1}, {A: 2}, False),
        ({A: 2, B: 1}, {A: 1, B: 1}, True),
        ({A: 2}, {A: 1, B: 1}, False),
        ({A: 1}, {}, True),
    ],
)
def test_counted_versions_descend_as_they_did(one, other, expected):
    assert descends(from_vector("a.md", one), from_vector("a.md", other)) == expected


def test_two_machines_that_make_the_same_merge_give_it_one_id():
    root = child_of([Ancestry()], "a.md", "0")
    left, right = (child_of([root], "a.md", text) for text in "12")
    merged = child_of([left, right], "a.md", "3")
    assert merged == child_of([right, left], "a.md", "3") and not descends(left, right)
    assert all(descends(merged, each) for each in (root, left, right, joined(left, right)))


def test_a_part_grows_by_eight_bytes_a_version():
    version = Ancestry()
    for number in range(1000):
        version = child_of([version], "a.md", str(number))
    assert len(version.ancestors) == 8 * 999


def test_a_project_that_has_moved_loses_nothing_of_its_old_store_or_its_new_one(fleet):
    a, b = fleet.machine("a"), fleet.machine("b")
    for machine in (a, b):
        machine.commit()
        machine.git("remote", "add", "origin", "https://example.invalid/team/shop")
    a.fill(3), fleet.join(a), fleet.join(b)
    append(b, "note-1.md", HASTY), sync(b, a)
    a.project = a.project.rename(a.project.with_name("moved"))
    a.store = a.store_of(a.add_project("moved"))
    write(a.store / "note-1.md", note("note-1", NEW))
    sync(a, b, a)
    assert texts(a) == texts(b) and NEW in said(b.store) and HASTY in said(a.store)


@pytest.mark.parametrize("has_a_backup", [False, True])
def test_a_rebuilt_state_keeps_new_text_and_undoes_no_removal(fleet, has_a_backup):
    a, b = fleet.pair()
    if has_a_backup:
        a.run("admin", "weekly")
    append(a, "style.md", HASTY), sync(a, b)
    replace(b, "style.md", HASTY, "- Logs are kept a week.")
    (a.state / "state.db").unlink()
    append(a, "style.md", NEW)
    a.run("admin", "rebuild", status=None)
    sync(b, a, b)
    assert texts(a) == texts(b) and NEW in said(a.store) and HASTY not in said(a.store)


def test_what_is_written_after_a_snapshot_was_restored_stays(fleet):
    a, b = fleet.pair()
    folders = {folder: fleet.root / f"kept-{at}" for at, folder in enumerate((a.store, a.state, fleet.part_of(a)))}
    for folder, kept in folders.items():
        shutil.copytree(folder, kept)
    append(a, "style.md", HASTY), sync(a, b)
    for folder, kept in folders.items():
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(kept, folder, dirs_exist_ok=True)
    append(a, "style.md", NEW)
    sync(a, b, a)
    assert texts(a) == texts(b) and NEW in said(b.store) and HASTY in said(a.store)


def test_a_machine_that_was_away_for_months_undoes_no_correction(fleet):
    a, b = fleet.pair()
    replace(a, "backups.md", "35 days", "60 days")
    for step in range(15):
        append(a, "backups.md", f"- Step {step} of the move is done."), sync(a)
    a.run("check"), a.run("admin", "weekly", launcher=later(400 * 86400))
    append(b, "backups.md", NEW)
    away = fleet.part_of(a).rename(fleet.root / "away")
    sync(b)
    away.rename(fleet.part_of(a))
    sync(a, b)
    assert texts(a) == texts(b) and "35 days" not in said(a.store) and NEW in said(a.store)


def test_a_machine_that_never_saw_the_base_leaves_the_merge_to_one_that_did(fleet):
    a, b = fleet.pair()
    c = fleet.join(fleet.machine("c"))
    append(b, "style.md", HASTY), append(c, "style.md", "- From c."), sync(b, c)
    unseen = fleet.part_of(b).rename(fleet.root / "unseen")
    append(a, "style.md", NEW), sync(a)
    late = [fleet.part_of(each).rename(fleet.root / f"late-{each.root.name}") for each in (a, c)]
    unseen.rename(fleet.part_of(b))
    replace(b, "style.md", HASTY, "- Logs are kept a week."), sync(b)
    late[0].rename(fleet.part_of(a)), late[1].rename(fleet.part_of(c))
    assert "to merge style.md" in str(sync(a)["held"])
    sync(b, a, c)
    assert texts(a) == texts(b) == texts(c) and HASTY not in said(a.store) and NEW in said(b.store)


@pytest.mark.parametrize("is_edited_meanwhile", [False, True])
def test_a_kill_just_after_a_write_undoes_no_removal(fleet, is_edited_meanwhile):
    a, b = fleet.pair()
    append(a, "deploys.md", HASTY), append(a, "style.md", "- Also."), sync(a)
    assert b.execute([*killed_at("replace", "style.md"), "sync", "--apply"]).returncode == -9
    replace(b if is_edited_meanwhile else a, "deploys.md", HASTY, NEW)
    sync(a, b, a, b)
    assert texts(a) == texts(b) and HASTY not in said(a.store) and NEW in said(b.store)


@pytest.mark.parametrize("kind", ["git"])
def test_a_note_that_is_saved_while_the_place_is_read_is_merged_and_the_state_is_free_meanwhile(fleet):
    a, b = fleet.pair()
    append(b, "style.md", HASTY), sync(b)
    real = (a.bin / "git").resolve()
    (a.bin / "git").unlink()
    hook = f"{subprocess.list2cmdline(MEMWARDEN)} check --json > {a.root}/checked"
    script = (
        f"#!/bin/sh\ncase $* in *cat-file*) {hook}; echo '- Saved.' >> {a.store}/style.md;; esac\nexec {real} \"$@\"\n"
    )
    write(a.bin / "git", script).chmod(0o755)
    sync(a, timeout=60)
    assert said(a.store).count("- Saved.") == 3 and HASTY in said(a.store)
    assert json.loads((a.root / "checked").read_text())["status"] == "ok"


def test_a_purge_undoes_no_removal(fleet):
    a, b = fleet.pair()
    replace(b, "backups.md", f"- {FACTS['backups'][0]}\n", "")
    append(a, "backups.md", NEW)
    a.run("purge", "--text", "--reason", "private", "--apply", stdin="the office safe")
    sync(b, a, b)
    assert texts(a) == texts(b) and FACTS["backups"][0] not in said(a.store) and "office safe" not in said(b.store)
