import random
import re

import pytest

from rig import client, releases
from rig.home import contents, note, pointers, write
from rig.stores import SHAPES, generate, lines_of, reached

DAY = 86400


@pytest.fixture(autouse=True)
def known_limits(home):
    home.set_limits()


def fit_and_hold_to_its_promises(home, store, *arguments, percent=70):
    before, old = contents(store), reached(store)
    event = home.json("fit", "--store", store, "--apply", *arguments)["event"]
    new = reached(store)
    (measured,) = home.check(store)["stores"]
    assert 100 * measured["index"]["fill"] < percent and measured["findings"] == []
    assert lines_of(old["MEMORY.md"]) <= lines_of(*new.values()) and old.keys() <= new.keys()
    for whole in re.findall(
        r"(?s)```sh.*?```|- fact \w+\n.*?more of \w+|1\. step.*?fenced \w+\n   ~~~", old["MEMORY.md"]
    ):
        assert any(whole in text for text in new.values())
    for text in new.values():
        assert all("| note | about |\n|---|:--|\n" in table for table in re.findall(r"(?m)(?:^\|.*\n)+", text))
        assert all(f"\n[{label}]: " in text for label in re.findall(r"\]\[(\w+)\]", text))
    assert home.json("fit", "--store", store, *arguments)["steps"] == []
    return before, event


@pytest.mark.parametrize("shape", SHAPES)
def test_fit_loses_nothing_twice_over_and_restore_undoes_it(home, shape):
    seeded = random.Random(shape)
    before, first = fit_and_hold_to_its_promises(home, generate(home.store, shape, seeded))
    fitted = contents(home.store)
    _, second = fit_and_hold_to_its_promises(home, home.store, "--target", "10", percent=10)
    for event, expected in ((second, fitted), (first, before)):
        if event:
            home.run("restore", event, "--apply")
        assert contents(home.store) == expected


@pytest.mark.parametrize("seed", range(16))
def test_fit_holds_on_random_stores(home, seed):
    seeded = random.Random(seed)
    store = generate(home.store, seeded.choice(["inline", "mixed", "mixed"]), seeded, seeded.randint(90, 300))
    percent = seeded.randint(10, 79)
    fit_and_hold_to_its_promises(home, store, "--target", percent, percent=percent)


def test_an_index_ten_times_over_and_a_subagents_fit_too(home):
    fit_and_hold_to_its_promises(home, generate(home.store, "sections", random.Random(1), 2000))
    fit_and_hold_to_its_promises(home, generate(home.claude / "agent-memory/a", "inline", random.Random(2), 60))


def test_among_plain_pointers_pins_then_type_then_age_decide_and_no_more_moves_than_must(home):
    for n in range(1, 221):
        write(home.store / f"note-{n}.md", note(n, type="feedback" if n % 20 == 1 else "project"), age=(240 - n) * DAY)
    write(home.store / "note-30.md", note(30, extra="pinned: true\n"), age=999 * DAY)
    write(home.store / "MEMORY.md", pointers(220).replace("[Note 31]", "📌 [Note 31]"))
    home.run("fit", "--apply")
    *entries, overflow_line = (home.store / "MEMORY.md").read_text().splitlines()
    kept = [int(n) for n in re.findall(r"note-(\d+)", "".join(entries))]
    assert kept == [*range(1, 13), 21, 30, 31, 41, 61, 81, *range(101, 221)]
    assert overflow_line.startswith("- [More of this index](MEMORY-overflow.md) — 82 notes on: Note 13; Note 14; ")


def test_one_giant_entry_moves_and_the_rest_stay(home):
    write(home.store / "MEMORY.md", pointers(50) + "- " + "word " * 6000 + "\n")
    home.run("fit", "--apply")
    assert (
        (home.store / "MEMORY.md").read_text().startswith(pointers(50) + "- [More of this index](MEMORY-overflow.md)")
    )


def test_later_runs_reuse_the_overflow_note_and_its_pointer_says_what_is_there(home):
    index = write(home.store / "MEMORY.md", "")
    for topic in ("Billing", "Search", "Login"):
        write(index, index.read_text() + f"\n## {topic}\n\n" + "".join(f"- {topic} fact {n}\n" for n in range(150)))
        fit_and_hold_to_its_promises(home, home.store)
    assert sorted(contents(home.store)) == ["MEMORY-overflow.md", "MEMORY.md"]
    assert re.findall(r"overflow.md\) — sections: (.*)", index.read_text())[0].count(";") == 2
    assert (home.store / "MEMORY-overflow.md").read_text().count("## Billing") == 1


def test_a_target_that_cannot_be_met_and_a_linked_index_are_refused(home):
    index = write(home.store / "MEMORY.md", pointers(300))
    home.configure("[limits]\nlines = 200\nunits = 50\n")
    assert "no room" in home.run("fit", status=1).err
    index.symlink_to(index.rename(home.root / "index.md"))
    assert "symlink" in home.run("fit", "--apply", status=1).err


@pytest.mark.needs("root", "clients")
@pytest.mark.parametrize("shape", SHAPES)
def test_the_real_client_loads_a_fitted_index_whole(home, shape):
    generate(home.store, shape, random.Random(shape))
    home.run("fit", "--apply")
    sent, warned = client.loaded_index(releases.executable(releases.NEWEST), home)
    assert "MEMORY-overflow.md" in sent and not warned


def test_archive_moves_old_project_notes_only_and_is_reversible(guarded):
    for n, kind in enumerate(("project", "reference", "user", "feedback"), 1):
        write(guarded.store / f"note-{n}.md", note(n, type=kind), age=400 * DAY)
    write(guarded.store / "note-5.md", note(5, extra="modified: 2020-01-01T00:00:00.000Z\n"))
    before = contents(guarded.store)
    event = guarded.json("archive", "note-8", "--older-than", "90d", "--apply")["event"]
    assert re.findall(r"note-(\d)", (guarded.store / "MEMORY-archive.md").read_text()) == ["1", "2", "5", "8"]
    assert guarded.json("lint")["findings"] == []
    back = guarded.json("archive", "--undo", "note-2", "--apply")["event"]
    assert pointers(1, 2) in (guarded.store / "MEMORY.md").read_text()
    for undone in (back, event):
        guarded.run("restore", undone, "--apply")
    assert contents(guarded.store) == before


def fitted(home, notes, index):
    """`notes` are by name a text, a type and an age in days. Returns the index after a fit."""
    for name, (text, kind, days) in notes.items():
        write(home.store / f"{name}.md", note(name, text, kind), age=days * 86400)
    write(home.store / "MEMORY.md", "".join(f"- [{title}]({name}.md)\n" for title, name in index))
    home.run("fit", "--store", home.store, "--apply", "--client-version", "latest")
    return (home.store / "MEMORY.md").read_text()


def test_repeated_pointers_move_before_any_notes_only_one(home):
    notes = {f"n{n}": ("Text.", "project", 300 - n) for n in range(130)}
    index = fitted(
        home, notes, [*((n, n) for n in notes), *((state, f"n{n}") for state in "ab" for n in range(90, 130))]
    )
    assert all(f"({name}.md)" in index for name in notes) and "[b](n99.md)" in index


def test_how_the_project_works_stays_before_incidents_whatever_their_ages(home):
    notes = {f"n{n}": ("See [[queue]]." if n < 2 else "It broke.", "project", 100 if n < 60 else 1) for n in range(200)}
    index = [(f"Incident {name}", name) for name in notes]
    index[50:50] = [("How to run the tests", "checks"), ("The queue", "queue")]
    index = fitted(home, notes | dict.fromkeys(("checks", "queue"), ("Text.", "project", 400)), index)
    assert "(checks.md)" in index and "(queue.md)" in index and "(n40.md)" not in index


def test_feedback_leaves_room_for_the_project(home):
    notes = {f"{kind}{n}": ("Text.", kind, 30 + n) for kind in ("feedback", "project") for n in range(150)}
    index = fitted(home, notes, [(name, name) for name in notes])
    assert index.count("](feedback") > index.count("](project") > 30


def test_a_preview_shortens_a_long_diff_and_its_proposal_has_all_of_it(guarded):
    guarded.fill(400)
    shown = guarded.run("fit").out
    assert "The diff is shortened" in shown and shown.count("\n") < 60
    guarded.run("fit", "--propose")
    assert guarded.run("proposals", "show", 1).out.count("\n") > 500
