import random

import pytest

from rig.home import contents, note, pointers, rules, write
from rig.stores import SHAPES, generate, lines_of, reached


def move(home, name):
    new = home.project.rename(home.project.with_name(name))
    return home.add_project(new.name)


@pytest.mark.parametrize(("name", "why"), [("webstore", "same git history"), ("shop-v2", "similar name")])
def test_a_moved_project_is_found_told_of_and_merged(home, name, why):
    home.set_limits()
    home.fill()
    home.add_project("unrelated")
    if "git" in why:
        home.commit()
    home.run("check")
    new = move(home, name)
    (finding,) = home.check()["stores"][0]["findings"]
    assert (finding["rule"], finding["target"]) == ("stranded", str(new)) and why in finding["message"]
    assert rules(home.json("lint")) == ["stranded"]
    assert "memwarden merge" in home.hook("SessionStart", cwd=str(new))["systemMessage"]
    assert home.hook("SessionStart", cwd=str(home.path / "src/unrelated")) is None
    before = contents(home.store)
    event = home.json("merge", home.project, new, "--apply")["event"]
    assert contents(home.store_of(new)) == contents(home.store) == before and rules(home.check()) == []
    home.run("restore", event, "--apply")
    assert rules(home.check()) == ["stranded"]


def test_a_left_over_worktree_store_and_a_shared_slug_are_warnings(guarded):
    guarded.commit()
    guarded.git("worktree", "add", "-q", tree := guarded.add_project("tree"))
    guarded.fill(1, guarded.store_of(tree))
    guarded.fill(1, guarded.store_of(guarded.add_project("漢字")))
    guarded.add_project("かな")
    assert rules(guarded.check()) == rules(guarded.json("lint")) == ["shared-slug", "worktree-store"]


def test_a_clash_keeps_both_and_mends_the_links(guarded):
    old = guarded.fill(2, guarded.store_of(guarded.add_project("old")))
    write(old / "note-1.md", note("note-1", "Their own text."))
    write(old / "sub/more.md", "[one](../note-1.md#top 'title'), [[note-1|one]], `note-1.md`, [two](../note-2.md)")
    guarded.run("merge", old, guarded.project, "--apply")
    assert (guarded.store / "MEMORY.md").read_text() == pointers(8) + pointers(1).replace("note-1", "note-1-old")
    mended = "[one](../note-1-old.md#top 'title'), [[note-1-old|one]], `../note-1-old.md`, [two](../note-2.md)"
    assert (guarded.store / "sub/more.md").read_text() == mended
    assert guarded.json("merge", old, guarded.project)["steps"] == []
    assert "both name" in guarded.run("merge", guarded.store, guarded.project, status=2).err


@pytest.mark.parametrize("shape", SHAPES)
def test_merge_is_a_union_on_generated_stores(home, shape):
    home.set_limits()
    seeded = random.Random(shape)
    ours = generate(home.store, seeded.choice(sorted(SHAPES)), seeded, 70)
    theirs = generate(home.root / "theirs", shape, seeded, 130)
    before, old = (contents(ours), contents(theirs)), [*reached(ours).values(), *reached(theirs).values()]
    event = home.json("merge", theirs, ours, "--apply")["event"]
    their_head = {"\ufeff---", "name: index", "# Memory", "# Notes", "# Title"}
    unmended = [text.replace("-merged", "") for text in reached(ours).values()]
    old, unmended = ([text.replace("\r\n", "\n") for text in texts] for texts in (old, unmended))
    assert lines_of(*old) - their_head <= lines_of(*unmended) and contents(theirs) == before[1]
    assert not home.check(ours, status=None)["stores"][0]["index"]["cut"]
    assert "dangling-link" not in rules(home.json("lint", ours))
    home.run("restore", event, "--apply")
    assert contents(ours) == before[0]


def test_the_text_behind_a_symlinked_index_is_neither_shown_nor_copied(guarded):
    old = guarded.store_of(guarded.add_project("old"))
    write(old / "theirs.md", note("theirs"))
    (old / "MEMORY.md").symlink_to(write(guarded.root / "outside", "- [Theirs](theirs.md) — PRIVATE\n"))
    preview = guarded.run("merge", old, guarded.store).out
    assert "PRIVATE" not in preview
    assert "+- [theirs](theirs.md)" in preview
    assert "Not copied, being symlinks, too large, or files whose names are taken: MEMORY.md" in preview
