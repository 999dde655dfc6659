"""What `fit` keeps is what the index's owner would, and the index says what has moved."""

import re
import time

import pytest

from memwarden.index import marks
from rig.home import contents, note, pointers, write

DAY = 86400


@pytest.fixture(autouse=True)
def known_limits(home):
    home.set_limits()


def sections(title, count):
    return "".join(
        f"## {title} {n}\n" + "".join(f"- {title} {n}{part}\n" for part in "abcd") + "\n" for n in range(count)
    )


def items(text, count):
    return "".join(f"- {text} {n}.\n" for n in range(count))


def fitted(home, text, *arguments):
    write(home.store / "MEMORY.md", text)
    home.run("fit", "--apply", *arguments)
    return (home.store / "MEMORY.md").read_text()


def test_the_opening_stays_and_each_section_that_moves_is_named_whole_beside_a_link(home):
    title = "Temperature calibration for the big kiln, step"
    index = fitted(home, "# Shop\n\n## Overview\n- One pottery.\n\n" + sections(title, 40))
    assert index.startswith("# Shop\n\n## Overview\n- One pottery.\n\n" + sections(title, 20).rstrip())
    overflow_lines = "".join(line for line in index.splitlines(True) if "(MEMORY-overflow.md)" in line)
    moved = re.findall(r"(?m)^## (.*)", (home.store / "MEMORY-overflow.md").read_text())
    assert len(moved) > 15 and all(re.search(rf"{heading}(;|\n)", overflow_lines) for heading in moved)


def test_finished_work_goes_first_and_active_work_stays_even_below_the_cut(home):
    text = sections("Topic", 3) + "## Done\n" + items("Fired batch", 70) + sections("Glaze", 22)
    index = fitted(home, text + "## In progress\n" + items("Throw mug", 20) + "## Misc\n- ⚠ The kiln door sticks.\n")
    assert "Fired batch" not in index and "Glaze 21a" not in index and "Glaze 0a" in index
    assert items("Throw mug", 20) in index and "The kiln door sticks" in index


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("form", ["- {}: fired the kiln\n", "### {}\nFired the kiln.\n"])
def test_the_oldest_of_a_dated_log_goes_before_anything_undated(home, form, newest_first):
    days = [time.strftime("%Y-%m-%d", time.gmtime(1.7e9 + n * DAY)) for n in range(150)]
    log = "".join(map(form.format, sorted(days, reverse=newest_first)))
    index = fitted(home, f"{sections('Topic', 3)}## Log\n{log}\n{sections('Glaze', 5)}")
    kept = [day for day in days if form.format(day) in index]
    assert 10 < len(kept) < 100 and kept == days[-len(kept) :] and "Glaze 4d" in index


@pytest.mark.parametrize("is_recorded", [False, True])
def test_what_was_written_this_week_stays(home, is_recorded):
    index = write(home.store / "MEMORY.md", items("Old fact", 220))
    home.run("check", status=1)
    write(index, items("Old fact", 220) + "- Fact 3 was wrong: fire at cone 6.\n")
    if is_recorded:
        home.run("check", status=1)
    home.run("fit", "--apply")
    assert "cone 6" in index.read_text() and "Old fact 219" not in index.read_text()


def test_keep_and_move_name_sections(home):
    text = sections("Topic", 36) + "## Glaze recipes\n- Celadon.\n"
    index = fitted(home, text, "--keep", "glaze", "--move", "Topic 0")
    assert "Celadon" in index and "Topic 0a" not in index
    assert "is in " in home.run("fit", "--keep", "topic", status=2).err
    assert "did you mean Glaze recipes" in home.run("fit", "--move", "Glase recipes", status=2).err
    write(home.store / "MEMORY.md", "## All\n" + items("fact", 200))
    assert "--keep" in home.run("fit", "--keep", "All", status=1).err


def test_all_fits_each_store_that_needs_it_and_one_bad_store_stops_nothing(home):
    stores = [home.store_of(home.add_project(name)) for name in ("full", "linked", "fine")]
    for store, lines in zip(stores, (170, 250, 150), strict=True):
        write(store / "MEMORY.md", items("fact", lines))
    (index := stores[1] / "MEMORY.md").symlink_to(index.rename(home.root / "index.md"))
    result = home.json("fit", "--all", "--apply", status=1)
    assert [plan["store"] for plan in result["plans"]] == [str(stores[0])] and len(contents(stores[0])) == 2
    assert "symlink" in result["refused"][0]["error"]["message"] and len(contents(stores[2])) == 1


def test_a_preview_starts_with_its_summary_by_section(home):
    write(home.store / "MEMORY.md", sections("Topic", 36))
    summary, _, diff = home.run("fit").out.partition("\n--- ")
    assert summary.startswith("215 → 138 lines") and "+## Topic" in diff
    assert "  MEMORY.md › Topic 35: 4 lines moved to MEMORY-overflow.md\n" in summary and "Topic 0" not in summary


def test_words_that_someone_wrote_in_a_overflow_line_are_not_lost(home):
    line = "- [More of this index](MEMORY-overflow.md) — older entries; ask before any firing\n"
    write(home.store / "MEMORY-overflow.md", note("memory-overflow", "- An old fact."))
    assert fitted(home, items("fact", 200) + line).count("MEMORY-overflow.md") == 1
    assert line in (home.store / "MEMORY-overflow.md").read_text()


@pytest.mark.parametrize("lines", [60, 170])
def test_a_merge_that_overflows_keeps_the_living_stores_entries_and_one_title(home, lines):
    index = write(home.store / "MEMORY.md", "# Today\n\n" + items("Current rule", lines))
    write(home.root / "old/MEMORY.md", "# Abandoned\n\n" + sections("Old habit", 30))
    home.run("merge", home.root / "old", home.store, "--apply")
    assert items("Current rule", lines) in index.read_text() and re.findall("(?m)^# .*", index.read_text()) == [
        "# Today"
    ]
    assert home.json("merge", home.root / "old", home.store)["steps"] == []


def test_undoing_part_of_a_fit_strands_nothing(home):
    home.fill(230)
    event, index = home.json("fit", "--apply")["event"], home.store / "MEMORY.md"
    write(index, index.read_text() + "- a new fact\n")
    assert "by name" in home.run("restore", event, status=1).err
    home.run("restore", event, "MEMORY-overflow.md", "--apply")
    assert sorted(index.read_text().splitlines()) == sorted([*pointers(230).splitlines(), "- a new fact"])
    assert not (home.store / "MEMORY-overflow.md").exists()


@pytest.mark.parametrize(
    ("heading", "is_finished", "is_urgent"),
    [
        ("Finished (reference only)", True, False),
        ("Billing — done", True, False),
        ("✅ Search", True, False),
        ("Inactive projects", True, False),
        ("Billing (phases 2-8 complete)", False, False),
        ("Next.js routing", False, False),
        ("Current sprint", False, True),
        ("★ Old kiln", False, True),
    ],
)
def test_what_a_heading_says(heading, is_finished, is_urgent):
    assert (marks.is_finished_heading(heading), marks.is_urgent_heading(heading)) == (is_finished, is_urgent)


@pytest.mark.parametrize("text", ["on 2026-03-04", "2026/03/04 and 2025-12-31", "4 March 2026", "Mar 4, 2026"])
def test_the_latest_date_in_an_entry(text):
    assert time.gmtime(marks.latest_date(text))[:3] == (2026, 3, 4)


def crowded(section):
    return "# Shop\n\n" + sections("Topic", 25) + section + "\n" + sections("Glaze", 15)


@pytest.mark.parametrize("heading", ["Current: archive migration", "Active work ✅ approved", "Completed"])
def test_a_starred_entry_stays_whatever_its_heading_says(home, heading):
    assert "★ ship the fix" in fitted(home, crowded(f"## {heading}\n- ★ ship the fix\n"))


def test_what_was_added_to_a_finished_section_this_week_stays_and_the_rest_of_it_goes(home):
    done = "## Done\n" + items("Migrated table", 5)
    write(home.store / "MEMORY.md", crowded(done))
    home.run("check", status=1)
    index = fitted(home, crowded(done + "- The migration was reverted.\n"))
    assert "reverted" in index and "Migrated table" not in index


def test_a_bold_line_above_a_list_is_named_like_a_heading(home):
    index = fitted(home, sections("Topic", 22) + "## Notes\n\n**Postage and customs**\n" + items("Item", 80))
    assert "Postage and customs" in index.partition("(MEMORY-overflow.md)")[2]


def test_a_fence_that_opens_a_list_item_is_one_entry_and_one_that_never_closes_is_named(home):
    start = "# Shop\n- ```sh\n  make deploy\n  ```\n\n"
    assert fitted(home, start + sections("Topic", 40)).startswith(start + sections("Topic", 15))
    write(home.store / "MEMORY.md", "# Shop\n```sh\nmake\n" + sections("Topic", 40))
    before = contents(home.store)
    assert "fence on line 2 is never closed" in home.run("fit", "--apply", status=1).err
    assert contents(home.store) == before


def test_a_fit_after_one_whose_index_was_undone_moves_nothing_twice(home):
    fitted(home, sections("Topic", 40))
    home.run("restore", "last", "MEMORY.md", "--apply")
    home.run("fit", "--apply")
    assert (home.store / "MEMORY-overflow.md").read_text().count("- Topic 39a") == 1
