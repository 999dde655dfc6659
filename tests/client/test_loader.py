import hashlib
import json
import random

import pytest

from memwarden.base.text import utf16_length
from memwarden.client.loader import WHITESPACE, dialect_of, load
from memwarden.client.slugs import slug
from rig import client, indexes, releases
from rig.home import REPOSITORY, pointers, rules, write

EVIDENCE = json.loads((REPOSITORY / "evidence/loader.json").read_text())["cases"]
LATEST = ("--client-version", "latest")


@pytest.mark.parametrize("version", EVIDENCE["empty"]["releases"])
def test_check_cuts_what_the_real_client_cut(home, version):
    assert len(indexes.CASES) == len(EVIDENCE) == 101
    for case in indexes.CASES:
        assert hashlib.sha256(indexes.build(case)).hexdigest() == EVIDENCE[case["name"]]["sha256"]
        indexes.place(case, home.root / case["name"] / "store")
    files = [home.root / name / "store/MEMORY.md" for name in EVIDENCE]
    report = home.check(*files, "--client-version", version, status=1)
    measured = {store["path"].split("/")[-2]: store["index"] for store in report["stores"]}
    for name, case in EVIDENCE.items():
        seen = case["releases"][version]
        too_large = name == "size_4MiB_plus_1" and not seen["sent"]
        assert measured[name]["cut"] == (seen["truncated"] or too_large), name


@pytest.mark.parametrize("version", ["2.1.83", "2.1.200"])
def test_what_is_kept_has_the_size_of_what_was_sent(version):
    """Later releases clean the text after the cut, so only these send it as it was measured."""
    for case in indexes.CASES:
        seen = EVIDENCE[case["name"]]["releases"][version]
        kept = load(indexes.build(case), 200, 25000, dialect_of(version)).kept
        if case["name"] != "astral_split_at_cut":  # each release treats the half pair differently
            assert utf16_length(kept) == seen["units"], case["name"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (pointers(201), 201),
        ("---\nname: x\n---\n\n" + pointers(201), 205),
        ("\n\n<!-- a\nb -->\n\n" + pointers(201), 206),
        ((pointers(100) + "<!-- c -->\n" + pointers(101)).replace("\n", "\r\n"), 202),
        ("# Title\n" + "a" * 30000, 2),
        ("a" * 25001, 1),
    ],
    ids=range(6),
)
def test_the_first_cut_line_is_numbered_as_an_editor_numbers_it(home, text, line):
    (store,) = home.check(write(home.root / "MEMORY.md", text), *LATEST, status=1)["stores"]
    assert store["index"]["first_cut_line"] == line


def test_only_notes_linked_nowhere_above_the_cut_are_named(home):
    text = pointers(200) + "- [again](note-1.md), [a](a.md) and [b](sub/b%20c.md#top)\n- `[c](c.md)` [d](../d.md)\n"
    (store,) = home.check(write(home.root / "MEMORY.md", text), *LATEST, status=1)["stores"]
    assert store["index"]["cut_links"] == ["a.md", "sub/b c.md"]


def test_size_is_in_utf16_units_with_bytes_beside_them(home):
    (store,) = home.check(write(home.root / "MEMORY.md", "漢🦉a\n"), *LATEST)["stores"]
    assert (store["index"]["units"], store["index"]["bytes"]) == (4, 9)


def test_a_subagents_frontmatter_and_comments_count(home):
    text = "---\nname: x\n---\n<!-- c -->\n" + pointers(197)
    write(home.store / "MEMORY.md", text)
    write(home.claude / "agent-memory/reviewer/MEMORY.md", text)
    measured = {store["kind"]: store["index"] for store in home.check(*LATEST, status=1)["stores"]}
    assert (measured["project"]["lines"], measured["agent"]["lines"], measured["agent"]["cut"]) == (197, 201, True)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("---\n" + pointers(3) + "---\n" + pointers(2), ["index-swallowed"]),
        ("---\nname: x\ntags:\n- a\nmetadata:\n  type: user\n---\n" + pointers(2), []),
        (pointers(3).encode("utf-16"), ["index-utf16"]),
    ],
    ids=range(3),
)
def test_an_index_that_the_client_misreads_is_reported(home, data, expected):
    assert rules(home.check(write(home.root / "MEMORY.md", data), *LATEST, status=None)) == expected


@pytest.mark.needs("root", "clients")
@pytest.mark.parametrize("seed", range(12))
def test_the_real_client_loads_a_random_index_as_we_say(home, seed):
    version = releases.NEWEST if seed % 4 else "2.1.300"
    data = write(home.store / "MEMORY.md", indexes.random_index(random.Random(seed))).read_bytes()
    sent, warned = client.loaded_index(releases.executable(version), home)
    ours = load(data, 200, 25000, dialect_of(version))
    assert (sent.strip(), warned) == (ours.kept.replace("\r", "").strip(WHITESPACE), ours.cut)


@pytest.mark.needs("root", "clients")
@pytest.mark.parametrize("name", ["café 🦉.d", "long/" * 50])
def test_the_real_client_uses_the_slug_that_we_predict(home, name):
    project = home.add_project(name)
    write(home.claude / "projects" / slug(str(project)) / "memory/MEMORY.md", "- found-by-its-slug\n")
    assert "found-by-its-slug" in client.ask(releases.executable(releases.NEWEST), home, cwd=project)
