import json

import pytest

from rig.home import contents, note, pointers, rules, write


def test_a_note_and_its_index_line_are_one_plan(guarded):
    before = contents(guarded.store)
    event = guarded.json(
        "remember", 'Never "push" --- ever: [x](y.md)', "--name", "No pushing", "--type", "feedback", "--tag", "CI_CD"
    )["event"]
    got = guarded.json("get", "no-pushing")
    assert (got["type"], got["tags"], got["description"]) == ("feedback", ["ci_cd"], 'Never "push" — ever: [x](y.md)')
    assert (guarded.store / "MEMORY.md").read_text().startswith(pointers(8) + "- [No pushing](no-pushing.md) — Never")
    assert set(rules(guarded.json("lint"))) == {"dangling-reference"}
    assert "already a no-pushing.md" in guarded.run("remember", "x", "--name", "no pushing", status=1).err
    guarded.run("restore", event, "--apply")
    assert contents(guarded.store) == before


def test_the_first_note_makes_the_store_and_no_name_leaves_it(home):
    home.run("remember", "-", "--name", "../../up", stdin="From standard input")
    assert sorted(contents(home.store)) == ["MEMORY.md", "up.md"]


@pytest.mark.parametrize(
    ("last", "status"),
    [
        ('{"text": "Three"}', 0),
        ("{", 2),
        ('{"txt": "x"}', 2),
        ('{"text": "x", "type": "idea"}', 2),
        (json.dumps({"text": "AKIA" + "Q7" * 8}), 1),
    ],
)
def test_a_batch_is_written_whole_or_not_at_all(guarded, last, status):
    done = guarded.run(
        "remember",
        "--batch",
        "-",
        stdin='\ufeff{"text": "One", "tags": ["a"]}\r\n\n{"text": "One"}\n' + last,
        status=status,
    )
    assert len(contents(guarded.store)) == (9 if status else 12)
    assert "AKIA" not in done.out + done.err and ("line 4" in done.err if status else "duplicate" in done.out)


def test_a_near_duplicate_is_written_with_a_warning(guarded):
    text = "The deploy script must run from the release branch, after the migrations and before the cache is warmed up"
    write(guarded.store / "note-1.md", note("one", text))
    assert "near-duplicate of note-1.md" in guarded.run("remember", text + " again").out


def test_its_entry_is_never_left_below_the_cut(guarded):
    write(guarded.store / "MEMORY.md", "".join(f"- 📌 fact {n}\n" for n in range(200)))
    guarded.run("check", status=1)
    before = contents(guarded.store)
    assert "--apply" in guarded.run("remember", "The newest", status=1).out and contents(guarded.store) == before
    guarded.run("remember", "The newest", "--apply")
    assert "the-newest.md" in (guarded.store / "MEMORY.md").read_text() and guarded.check()["status"] == "ok"
