import hashlib
import os

import pytest

from rig.home import note, pointers, write

DAY = 86400


def found(home, *arguments):
    return [result["file"] for result in home.json("search", *arguments)["results"]]


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("Call parseHTTPReply first", ["http reply", "parse_http_reply", "PARSEHTTPREPLY"]),
        ("Set MAX_RETRY_COUNT to 3", ["retries", "maxRetryCount"]),
        ("本番環境のデプロイは金曜日に禁止", ["デプロイ", "金曜", "禁", "止"]),
        ("배포는 금요일에 하지 않는다", ["금요일"]),
        ("The dark theme is in हिन्दी", ["themes", "हिन्दी"]),
        ("We broke the café's migrations", ["cafe", "migrating", "what's broken?"]),
    ],
    ids=["camel", "snake", "japanese", "korean", "no stop word", "endings"],
)
def test_a_note_is_found_by_its_parts(guarded, text, queries):
    write(guarded.store / "wanted.md", note("wanted", text))
    assert [found(guarded, query) for query in queries] == [["wanted.md"]] * len(queries)


def test_any_text_is_a_query(guarded):
    for query in ("", '"', "NEAR(x, y) OR *", "%' --", "\udcff\x1b", "x " * 20000, "\u0301"):
        assert found(guarded, query) == []


def test_results_are_ranked_and_inline_index_text_is_found(guarded):
    write(guarded.store / "both.md", note("both", "Filler.\nThe zebra crossing is closed."))
    write(guarded.store / "apart.md", note("apart", "A zebra.\nA crossing."))
    write(guarded.store / "MEMORY.md", pointers(8) + "- [One](note-1.md) — on giraffes\n\n## Zoo\n- an inline zebra\n")
    results = guarded.json("search", "zebra crossing")["results"]
    assert [(r["file"], r["line"]) for r in results] == [("both.md", 8), ("apart.md", 8), ("MEMORY.md", 12)]
    assert found(guarded, "zebra crossing", "-n", 1) == ["both.md"] and found(guarded, "giraffe") == ["note-1.md"]


def test_filters_other_stores_and_history(guarded):
    write(guarded.store / "a.md", note("a", "zebra", "feedback", extra="tags:\n  - Zoo\n  - big\n"))
    write(guarded.store / "b.md", note("b", "zebra"), age=30 * DAY)
    write(guarded.fill(1, guarded.store_of(guarded.add_project("other"))) / "c.md", "zebra")
    assert found(guarded, "zebra", "--type", "feedback") == found(guarded, "zebra", "--tag", "zoo") == ["a.md"]
    assert (found(guarded, "zebra", "--since", "7d"), found(guarded, "zebra", "--until", "7d")) == (["a.md"], ["b.md"])
    assert sorted(found(guarded, "zebra", "--all")) == ["a.md", "b.md", "c.md"]
    guarded.run("check")
    (guarded.store / "a.md").unlink()
    guarded.run("check")
    assert (found(guarded, "zebra"), sorted(found(guarded, "zebra", "--history"))) == (["b.md"], ["a.md", "b.md"])


@pytest.mark.parametrize(
    "spoil", [os.unlink, lambda file: file.write_bytes(b"x" * 9000), lambda file: os.truncate(file, 9000)]
)
def test_the_search_index_follows_edits_and_survives_damage(guarded, spoil):
    for word in ("zebra", "hyena"):
        write(guarded.store / "note-1.md", word)
        assert found(guarded, word) == ["note-1.md"]
    assert found(guarded, "zebra") == []
    spoil(guarded.state / "search.db")
    assert found(guarded, "hyena") == ["note-1.md"]


def test_get_gives_a_summary_the_text_or_lines_with_the_hash(guarded):
    data = (guarded.store / "note-1.md").read_bytes()
    whole = guarded.json("get", "note-1")
    assert (whole["text"], whole["hash"]) == (data.decode(), hashlib.sha256(data).hexdigest())
    assert guarded.json("get", "note-1.md", "--lines", "2:3")["text"] == "name: note-1\ndescription: about note-1\n"
    assert "body" not in guarded.run("get", "note-1", "--summary").out
    assert "7 lines" in guarded.run("get", "note-1", "--lines", "9:", status=2).err
    (guarded.store / "link.md").symlink_to(write(guarded.root / "outside.md", "PRIVATE"))
    assert "never shown" in guarded.run("get", "link", status=1).err and found(guarded, "private") == []


def test_get_says_which_named_files_have_changed_or_gone(guarded):
    for name in ("src/a.py", "src/b.py", "Makefile"):
        write(guarded.project / name, "one")
    commit = guarded.commit()
    write(guarded.store / "code.md", note("code", "See `src/a.py:12`, ./src/b.py and the Makefile. Not src/never.py."))
    guarded.run("check")
    write(guarded.project / "src/a.py", "two")
    (guarded.project / "src/b.py").unlink()
    guarded.commit()
    result = guarded.json("get", "code", "--files")
    assert result["commit"] == commit
    assert [tuple(file.values()) for file in result["files"]] == [
        ("src/a.py", "changed"),
        ("src/b.py", "gone"),
        ("Makefile", "unchanged"),
    ]


def test_wake_keeps_its_budget_and_starts_with_what_is_not_loaded(guarded):
    for name, kind, days in (("old", "project", 9), ("new", "project", 1), ("rule", "feedback", 50)):
        write(guarded.store / f"{name}.md", note(name, type=kind, description="🦉\x1b"), age=days * DAY)
    write(guarded.store / "MEMORY.md", pointers(8) + "- filler\n" * 192 + "- [new](new.md)\n- a cut fact\n")
    lines = guarded.run("wake", "--budget", 5000).out.splitlines()
    assert [line.split()[1] for line in lines[1:5]] == ["rule.md", "new.md", "old.md", "a"] and len(lines) == 14
    sizes = {budget: len(guarded.run("wake", "--budget", budget).out) for budget in (1, 60, 80, 150, 400)}
    assert all(budget - 90 < size <= budget for budget, size in sizes.items())
