import json

import pytest

from rig.home import Home, everything_in_the_state, later, markdown, note, pointers, write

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


@pytest.mark.parametrize("last_to_export", ["a", "b"])
def test_two_machines_merge_carrying_removals_and_naming_conflicts(pair, last_to_export):
    ours, theirs = pair
    (ours.store / "note-8.md").unlink()
    for home, name, lines in ((ours, "a", 7), (theirs, "b", 8)):
        write(home.store / f"{name}.md", note(name))
        write(home.store / "note-1.md", f"by {name}")
        write(home.store / "MEMORY.md", pointers(lines) + f"- [{name}]({name}.md)\n")
        home.run("export", launcher=later(5 * (name == last_to_export)))
    carry(ours, theirs)
    assert "conflict: note-1.md" in theirs.run("import", "--apply", status=1).out
    assert (theirs.store / "note-1.md").read_text() == "by b" and not (theirs.store / "note-8.md").exists()
    assert (theirs.store / "MEMORY.md").read_text() == pointers(7) + "- [b](b.md)\n- [a](a.md)\n"
    theirs.run("import", "--apply", "--force")
    theirs.run("export")
    carry(theirs, ours)
    ours.run("import", "--apply")
    assert markdown(ours.store) == markdown(theirs.store)


@pytest.mark.parametrize(
    "name", ["../escaped.md", "/escaped.md", "a/../../escaped.md", ".git/escaped.md", "escaped.sh", "escaped.md/a.md"]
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


def exchange(ours, theirs, *arguments, status=0):
    """The second machine takes in what the first has."""
    ours.run("export")
    carry(ours, theirs)
    return theirs.run("import", "--apply", *arguments, status=status).out


def test_edits_to_different_parts_of_a_note_are_merged_whatever_the_clients_stamps(pair):
    def version(first, last, day):
        return note("note-1", f"{first}\n\nSame.\n\n{last}", extra=f"modified: 2026-01-0{day}T00:00:00Z\n")

    ours, theirs = pair
    write(ours.store / "note-1.md", version("One.", "Two.", 1))
    exchange(ours, theirs)
    write(ours.store / "note-1.md", version("One, said better.", "Two.", 2))
    ours.run("export")
    write(ours.store / "note-1.md", version("One, said best.", "Two.", 4))
    write(theirs.store / "note-1.md", version("One.", "Two, said better.", 3))
    exchange(ours, theirs)
    assert (theirs.store / "note-1.md").read_text() == version("One, said best.", "Two, said better.", 4)


def test_an_entry_that_both_sides_changed_is_a_conflict_and_the_rest_is_merged(pair):
    ours, theirs = pair
    write(ours.store / "MEMORY.md", pointers(7) + pointers(1, 8, "one way") + "- a new fact\n")
    index = write(theirs.store / "MEMORY.md", pointers(7) + pointers(1, 8, "another way"))
    for _ in range(2):
        assert "conflict: MEMORY.md has 1 entry" in exchange(ours, theirs, status=1)
        assert index.read_text() == pointers(7) + pointers(1, 8, "another way") + "- a new fact\n"
    exchange(ours, theirs, "--force")
    assert markdown(theirs.store) == markdown(ours.store)


def test_a_file_waits_if_its_lines_went_into_one_that_is_in_conflict(pair):
    ours, theirs = pair
    write(ours.store / "note-1.md", note("note-1", "The body of note-2."))
    (ours.store / "note-2.md").unlink()
    write(theirs.store / "note-1.md", note("note-1", "Rewritten."))
    assert "conflict: note-2.md would lose lines" in exchange(ours, theirs, status=1)
    assert (theirs.store / "note-2.md").exists()


@pytest.mark.parametrize("has_a_common_start", [False, True])
def test_two_fitted_stores_merge_into_one_that_fits_and_has_each_entry_once(pair, has_a_common_start):
    def facts(word, count):
        return "".join(f"- {word}{n} holds\n" for n in range(count))

    ours, theirs = pair
    start = pointers(8) + facts("shared", 130 * has_a_common_start)
    write(ours.store / "MEMORY.md", start)
    exchange(ours, theirs)
    for home, word in ((ours, "alpha"), (theirs, "beta")):
        write(home.store / "MEMORY.md", start + facts(word, 200))
        home.run("fit", "--apply")
    exchange(ours, theirs)
    index, overflow = ((theirs.store / name).read_text() for name in ("MEMORY.md", "MEMORY-overflow.md"))
    lines = (index + overflow.rpartition("---\n")[2]).splitlines()
    entries = sorted(line for line in lines if line and "More of this index" not in line)
    assert entries == sorted((start + facts("alpha", 200) + facts("beta", 200)).splitlines())
    assert index.count("MEMORY-overflow.md") == 1 and not theirs.check(status=None)["stores"][0]["index"]["cut"]


def sync(source, target, **options):
    source.run("export")
    carry(source, target)
    return target.run("import", "--apply", **options)


def test_what_was_purged_here_does_not_come_back_from_a_machine_that_still_has_it(pair):
    ours, theirs = pair
    write(theirs.store / "note-1.md", note("one", "The gate code is 4471-tulip."))
    sync(theirs, ours)
    ours.run("purge", "--text", "--reason", "r", "--apply", stdin="4471-tulip")
    ours.run("purge", "note-2", "--reason", "r", "--expected-hash", ours.json("purge", "note-2")["hash"], "--apply")
    write(theirs.store / "MEMORY.md", pointers(8) + "- Gate: 4471-tulip\n")
    write(theirs.store / "note-2.md", (theirs.store / "note-2.md").read_text() + "\n## Edited over there\n")
    assert "left out: note-2.md" in sync(theirs, ours).out
    assert (ours.store / "MEMORY.md").read_text() == pointers(1) + pointers(6, 3) + "- Gate: [purged]\n"
    assert not [word for word in (b"tulip", b"over there") if word in everything_in_the_state(ours)]


def test_a_conflict_that_is_merged_by_hand_clears_on_both_machines(pair):
    ours, theirs = pair
    write(ours.store / "note-1.md", note("note-1", "From here."))
    write(theirs.store / "note-1.md", note("note-1", "From there."))
    sync(theirs, ours, status=1)
    merged = write(ours.store / "note-1.md", note("note-1", "From here.\nFrom there.")).read_text()
    sync(ours, theirs)
    sync(theirs, ours)
    assert [(each.store / "note-1.md").read_text() for each in pair] == [merged, merged]


@pytest.mark.parametrize("importer", ["the one that fitted", "the one that edited"])
def test_an_entry_that_one_side_moved_out_and_the_other_corrected_or_removed_does_not_stay_as_it_was(pair, importer):
    fitter, editor = pair
    index = pointers(8) + "".join(f"- Fact {n}.\n" for n in range(5)) + "\n## Kiln\n- Cone 5.\n- Mondays.\n- Gas.\n"
    write(fitter.store / "MEMORY.md", index)
    sync(fitter, editor)
    fitter.run("fit", "--move", "Kiln", "--apply")
    write(editor.store / "MEMORY.md", index.replace("Cone 5.", "Cone 5, or 6.").replace("- Mondays.\n", ""))
    source, target = (editor, fitter) if importer == "the one that fitted" else (fitter, editor)
    sync(source, target)
    lines = "".join(path.read_text() for path in target.store.glob("MEMORY*.md")).splitlines()
    assert [lines.count(line) for line in ("- Cone 5.", "- Mondays.", "- Cone 5, or 6.", "- Gas.")] == [0, 0, 1, 1]


def test_each_side_may_edit_another_entry_of_a_shared_line(pair):
    ours, theirs = pair
    index = "- [A](note-1.md) — kiln · [B](note-2.md) — glaze\n" + pointers(1) + pointers(6, 3)
    write(theirs.store / "MEMORY.md", index)
    sync(theirs, ours)
    write(ours.store / "MEMORY.md", index.replace("kiln", "gas kiln"))
    write(theirs.store / "MEMORY.md", index.replace("glaze", "ash glaze"))
    sync(theirs, ours)
    assert (ours.store / "MEMORY.md").read_text() == index.replace("kiln", "gas kiln").replace("glaze", "ash glaze")
