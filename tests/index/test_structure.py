"""Entries stay whole, and under the words that give them their meaning."""

import pytest

from rig.home import note, pointers, rules, write

FENCED = "- [A](a.md) — steps:\n  ```\n  one\n\n  two\n  ```\n"


@pytest.fixture
def index(home):
    home.set_limits()
    for name in "ab":
        write(home.store / f"{name}.md", note(name))
    return home.store / "MEMORY.md"


@pytest.mark.parametrize(
    "text",
    [
        f"- [B](b.md)\n{FENCED}",
        "| note |\n|---|\n| [B](b.md) |\n| [A](a.md) |\n",
        "# Memory\n\n## Prod\n- a fact\n- [A](a.md)\n\n## Staging\n- [B](b.md)\n",
        "Never:\n- this\n- [[a]]\n\nAlways:\n- [B](b.md)\n",
    ],
    ids=range(4),
)
def test_an_archived_entry_comes_back_whole_and_in_its_place(home, index, text):
    write(index, text)
    home.run("archive", "a", "--apply")
    assert "a.md" not in index.read_text() and "[[a]]" not in index.read_text()
    home.run("archive", "--undo", "a", "--apply")
    assert "".join(line for line in index.read_text().splitlines(True) if "Archive" not in line).strip() == text.strip()


def test_archiving_a_parent_leaves_its_children_a_parent(home, index):
    write(index, "- other\n- [Payments](a.md)\n  - [B](b.md)\n")
    home.run("archive", "a", "--apply")
    assert index.read_text().startswith("- other\n- Payments\n  - [B](b.md)\n") and rules(home.json("lint")) == []


def test_archive_reaches_what_fit_has_moved(home):
    home.fill(210)
    home.run("fit", "--apply")
    home.run("archive", "note-1", "--apply")
    assert [file.name for file in home.store.iterdir() if "(note-1.md)" in file.read_text()] == ["MEMORY-archive.md"]


def test_a_lost_pointer_comes_back_with_its_fence(home, index):
    write(index, f"{FENCED}- [B](b.md)\n")
    home.run("check")
    write(index, "- [B](b.md)\n")
    home.run("repair", "--apply")
    assert index.read_text() == f"{FENCED}- [B](b.md)\n"


def test_a_dead_pointer_that_holds_more_keeps_its_words(home, index):
    write(index, "- [Deploy](gone.md) — never on Fridays, see `a.md`\n- [B](old/B.md) — moved\n")
    home.run("repair", "--apply")
    assert index.read_text() == "- Deploy — never on Fridays, see `a.md`\n- [B](b.md) — moved\n"


@pytest.mark.parametrize(("lead", "indent"), [("Never run these:\n", ""), ("**Forbidden**\n", ""), ("- Notes\n", "  ")])
def test_fit_keeps_a_long_list_with_what_leads_it(home, index, lead, indent):
    write(index, lead + "".join(f"{indent}- item {n}\n" for n in range(250)))
    home.run("fit", "--apply")
    assert index.read_text().startswith(f"{lead}{indent}- item 0\n")
    assert f"{lead}{indent}- item 13" in (home.store / "MEMORY-overflow.md").read_text()


def test_merge_files_each_entry_under_its_own_heading(home, index):
    write(index, "# Memory\n\n## Staging\n- no migrations [1]\n\n## Obsolete\n- old\n\n[1]: a.md\n")
    theirs = "# Memory\n- use pnpm\n\n## Staging\n- seed first\n\n## Production\n- no migrations [1]\n\n[1]: b.md\n"
    write(home.root / "old/schema.sql", "")
    assert (
        "schema.sql" in home.run("merge", write(home.root / "old/MEMORY.md", theirs).parent, home.store, "--apply").out
    )
    assert index.read_text() == (
        "# Memory\n- use pnpm\n\n## Staging\n- no migrations [1]\n- seed first\n\n## Obsolete\n- old\n\n[1]: a.md\n"
        "\n## Production\n- no migrations [1-merged]\n\n[1-merged]: b.md\n"
    )


@pytest.mark.parametrize("theirs", ["deploy.md", "a-deploy.md"])
def test_merge_leaves_each_wiki_link_meaning_what_it_did(home, theirs):
    for store, name, text in ((home.store, "deploy.md", "ours"), (home.root / "old", theirs, "theirs")):
        write(store / "MEMORY.md", f"- [x]({text}.md)\n")
        write(store / f"{text}.md", "See [[deploy]].")
        write(store / name, note("deploy", text), age=60)
    home.run("merge", home.root / "old", home.store, "--apply")
    for text in ("ours", "theirs"):
        assert home.json("get", home.json("links", text)["out"][0]["to"])["text"].endswith(f"\n{text}\n")


def test_words_about_secrets_and_conflicts_are_neither(guarded):
    words = "The password is SHA-256 hashed. Password: argon2id. The secret: prod-db-credentials-v2"
    write(guarded.store / "git.conflicts.md", words)
    write(guarded.store / "MEMORY.md", pointers(8) + "- [Git](git.conflicts.md)\n")
    assert rules(guarded.json("lint")) == []


SHARED = "- [A](a.md): hand over plain text · [B](b.md): prove it with a zebra\n"


def test_entries_that_share_a_line_are_found_archived_and_repaired_one_by_one(home, index):
    write(index, SHARED)
    assert home.json("search", "zebra")["results"][0]["file"] == "b.md"
    home.run("archive", "b", "--apply")
    assert index.read_text().startswith("- [A](a.md): hand over plain text\n- [Archive]")
    assert (home.store / "MEMORY-archive.md").read_text().endswith("\n- [B](b.md): prove it with a zebra\n")
    (home.store / "MEMORY-archive.md").unlink()
    write(index, "- [A](a.md)\n")
    home.run("repair", "--apply")
    assert index.read_text() == "- [A](a.md)\n- [B](b.md): prove it with a zebra\n"


def test_archive_moves_a_pointer_whole_and_leaves_a_rule_that_cites_the_note(home, index):
    entry, rule = "- [A](a.md) — not on Fridays, see [[b]]\n  - rollback is slow\n", "- Pence only. See [A](a.md).\n"
    write(index, f"- [B](b.md)\n{entry}{rule}")
    assert "only cites a.md" in home.run("archive", "a", "--apply").out
    assert index.read_text().startswith(f"- [B](b.md)\n{rule}")
    assert (home.store / "MEMORY-archive.md").read_text().endswith(entry)


@pytest.mark.parametrize("line", ["- [Prod](gone.md) — replica is db-2\n", "| [Prod](gone.md) | replica is db-2 |\n"])
def test_repair_takes_a_dead_link_off_its_words_and_the_preview_says_so(home, index, line):
    write(index, f"- [A](a.md)\n- [B](b.md)\n{line}")
    assert "1 line will change, but lose no word:\n  MEMORY.md:3" in home.run("repair").out
    home.run("repair", "--apply")
    assert index.read_text().endswith(line.replace("[Prod](gone.md)", "Prod"))


def test_repair_files_a_new_pointer_under_a_fitting_heading(home, index):
    write(index, "# Memory\n\n## Feedback\n- [A](a.md)\n\n## Kilns\n- [B](b.md)\n\n## Finished\n- old work\n")
    write(home.store / "tone.md", note("tone", type="feedback", description="be brief"))
    write(home.store / "firing.md", note("firing", description="the kiln takes a day"))
    write(home.store / "vat.md", note("vat", type="reference", description="tax rates"))
    home.run("repair", "--apply")
    assert index.read_text() == (
        "# Memory\n\n## Feedback\n- [A](a.md)\n- [tone](tone.md) — be brief\n\n"
        "## Kilns\n- [B](b.md)\n- [firing](firing.md) — the kiln takes a day\n\n## Finished\n- old work\n\n"
        "## Other notes\n- [vat](vat.md) — tax rates\n"
    )


def test_a_lost_overflow_line_comes_back_as_one_line(home):
    home.fill(205)
    home.run("fit", "--apply")
    index = home.store / "MEMORY.md"
    fitted = index.read_text()
    write(index, fitted[: fitted.index("- [More of")])
    home.run("repair", "--apply")
    assert index.read_text() == fitted
