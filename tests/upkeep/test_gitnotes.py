import json

import pytest

from rig.home import Home, markdown, note, pointers, write

pytestmark = pytest.mark.slow

REF = "refs/notes/memwarden"


def carry(source, target):
    target.git("fetch", "-q", source.project, f"+{REF}:refs/notes/theirs")
    target.git("notes", f"--ref={REF}", "merge", "-q", "refs/notes/theirs")


@pytest.fixture
def pair(guarded):
    """Two machines with clones of one project; the second has imported the first's store."""
    guarded.commit()
    write(guarded.store / "sub/odd \udce9.md", b"\xff\r\n")
    guarded.run("export")
    other = Home(guarded.root / "other")
    other.git("clone", "-q", guarded.project, ".")
    carry(guarded, other)
    other.run("import", "--apply")
    return guarded, other


def test_an_export_arrives_byte_for_byte_and_touches_no_branch(pair):
    ours, theirs = pair
    assert markdown(theirs.store) == markdown(ours.store)
    assert ours.git("status", "--short") == "" and ours.git("rev-list", "--count", "--branches") == "1"
    assert "up to date" in ours.run("export").out and "up to date" in theirs.run("export").out


def test_a_note_sits_on_the_commit_it_was_written_at(pair):
    ours, _ = pair
    written_at = ours.commit()
    write(ours.store / "later.md", note("later"))
    ours.run("check")
    ours.commit()
    ours.run("export")
    assert json.loads(ours.git("notes", f"--ref={REF}", "show", written_at))["name"] == "later.md"


def test_two_machines_merge_carrying_removals_and_naming_conflicts(pair):
    ours, theirs = pair
    (ours.store / "note-8.md").unlink()
    for home, name, lines in ((ours, "a", 7), (theirs, "b", 8)):
        write(home.store / f"{name}.md", note(name))
        write(home.store / "note-1.md", f"by {name}")
        write(home.store / "MEMORY.md", pointers(lines) + f"- [{name}]({name}.md)\n")
        home.run("export")
    carry(ours, theirs)
    assert "conflict: note-1.md" in theirs.run("import", "--apply", status=1).out
    assert (theirs.store / "note-1.md").read_text() == "by b" and not (theirs.store / "note-8.md").exists()
    assert (theirs.store / "MEMORY.md").read_text() == pointers(7) + "- [a](a.md)\n- [b](b.md)\n"
    theirs.run("import", "--apply", "--force")
    theirs.run("export")
    carry(theirs, ours)
    ours.run("import", "--apply")
    assert markdown(ours.store) == markdown(theirs.store)


@pytest.mark.parametrize(
    "name", ["../escaped.md", "/escaped.md", "a/../../escaped.md", ".git/escaped.md", "escaped.sh"]
)
def test_an_imported_name_cannot_leave_the_store(home, name):
    home.commit()
    record = {"format": 1, "scope": "project", "name": name, "text": "x", "time": "", "replaces": []}
    home.git("notes", f"--ref={REF}", "add", "-m", json.dumps(record))
    assert "left out" in home.run("import", "--apply").out
    assert not list(home.root.rglob("escaped*"))


def test_a_purge_travels_as_a_removal(pair):
    ours, theirs = pair
    ours.run("purge", "note-1", "--expected-hash", ours.json("get", "note-1")["hash"], "--reason", "r", "--apply")
    assert ours.json("export")["removed"] == ["note-1.md"]
    carry(ours, theirs)
    theirs.run("import", "--apply")
    assert markdown(theirs.store) == markdown(ours.store)


def test_a_proposed_import_keeps_its_conflict_and_counts_as_taken_in_once_applied(pair):
    ours, theirs = pair
    for home in pair:
        write(home.store / "note-1.md", f"by {home.root.name}")
    write(ours.store / "MEMORY.md", pointers(8) + "- ours\n")
    write(theirs.store / "MEMORY.md", pointers(8) + "- theirs\n")
    ours.run("export")
    carry(ours, theirs)
    number = theirs.json("import", "--propose", status=1)["proposal"]
    assert "conflict: note-1.md" in theirs.run("proposals", "show", number).out
    theirs.run("proposals", "apply", number, status=1)
    write(theirs.store / "MEMORY.md", pointers(8) + "- theirs\n")
    assert theirs.json("import", status=1)["steps"] == []
