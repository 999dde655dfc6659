"""The three-way merge, from tables of cases and on generated notes."""

import random
from collections import Counter

import pytest

from memwarden.memory.layout import text_of
from memwarden.memory.merge import merge
from memwarden.memory.pieces import is_divisible, lines_keeping
from memwarden.memory.tree import Tree, statements_in
from rig.notes import Writer

HEAD = "---\nname: a\ndescription: {}\nmetadata:\n  type: {}\n  modified: {}\n---\n"
TAGS = "---\nname: a\ntags:{}\n---\n"
A, B = "- [A](a.md) — a\n", "- [B](b.md) — b\n"
PRODUCTION, STAGING = "## Production\n\n- It has three replicas.\n", "## Staging\n\n- It is rebuilt nightly.\n"
DROP, PORT = "- Drop its tables at will.\n", "- The API is on port 80.\n"
LOGS, TAGGED = "- Keep logs.\n", "- Sign tags.\n"
TABLE = "| a |\n|---|\n"

CLEAN = {  # the base, ours, theirs, and the result
    "both append an item": ("- a\n", "- a\n- b\n", "- a\n- c\n", "- a\n- b\n- c\n"),
    "both append a line": ("a\n", "a\nb\n", "a\nc\n", "a\nb\nc\n"),
    "both append a sentence on a line": ("It is.\n", "It is.\nSo.\n", "It is.\nYes.\n", "It is.\nSo.\nYes.\n"),
    "without a last line end": ("- a", "- a\n- b", "- a\n- c", "- a\n- b\n- c\n"),
    "line ends": ("- a\r\n", "- a\r\n- b\r\n", "- a\n- c\n", "- a\r\n- b\r\n- c\r\n"),
    "the same line, once": ("- a\n- b\n", "- x\n- a\n- b\n", "- a\n- b\n- x\n", "- x\n- a\n- b\n"),
    "a removal beside an addition": ("- a\n- b\n", "- a\n", "- a\n- b\n- c\n", "- a\n- c\n"),
    "each edits its own neighbour": (
        A + B,
        f"{A[:-1]} 1\n{B}",
        f"{A}{B[:-1]} 2\n",
        f"{A[:-1]} 1\n{B[:-1]} 2\n",
    ),
    "each edits its own sentence": ("Wait 5. Use A.\n", "Wait 6. Use A.\n", "Wait 5. Use B.\n", "Wait 6. Use B.\n"),
    "stores that began apart": ("", "# M\n- a\n- b\n", "# M\n- b\n- c\n", "# M\n- a\n- b\n- c\n"),
    "a paragraph that has only grown": ("", "It is slow.\n", "It is slow. Wait.\n", "It is slow. Wait.\n"),
    "one section from both": ("a\n", "a\n## P\n- b\n", "a\n\nz\n## P\n- c\n", "a\n\nz\n## P\n- b\n- c\n"),
    "one line under two headings": (
        f"{PRODUCTION}\n{STAGING}",
        f"{PRODUCTION}{LOGS}\n{STAGING}",
        f"{PRODUCTION}\n{STAGING}{LOGS}",
        f"{PRODUCTION}{LOGS}\n{STAGING}{LOGS}",
    ),
    "one of two equal lines goes": (
        f"{PRODUCTION}{LOGS}\n{STAGING}{LOGS}",
        f"{PRODUCTION}\n{STAGING}{LOGS}",
        f"{STAGING}{LOGS}\n{PRODUCTION}{LOGS}",
        f"{STAGING}{LOGS}\n{PRODUCTION}",
    ),
    "its section is removed": (
        f"{PRODUCTION}\n{STAGING}",
        PRODUCTION,
        f"{PRODUCTION}\n{STAGING}{DROP}",
        f"{PRODUCTION}\n## Staging\n\n{DROP}",
    ),
    "its section is moved": (
        f"{PRODUCTION}\n{STAGING}",
        f"{STAGING}\n{PRODUCTION}",
        f"{PRODUCTION}\n{STAGING}{DROP}",
        f"{STAGING}{DROP}\n{PRODUCTION}",
    ),
    "its section gives way to another": (STAGING, PRODUCTION, STAGING + DROP, f"{PRODUCTION}\n## Staging\n\n{DROP}"),
    "its heading is reworded": (
        STAGING,
        STAGING.replace("Staging", "The staging cluster"),
        STAGING + DROP,
        STAGING.replace("Staging", "The staging cluster") + DROP,
    ),
    "an outer heading comes to name something else": (
        "## Staging\n### Data\n- Small.\n",
        "## Production\n### Data\n- Small.\n",
        f"## Staging\n### Data\n- Small.\n{DROP}",
        f"## Production\n### Data\n- Small.\n\n## Staging\n### Data\n{DROP}",
    ),
    "its parent item is removed": ("- P\n- S\n  - s\n", "- P\n", f"- P\n- S\n  - s\n  {DROP}", f"- P\n- S\n  {DROP}"),
    "its label is removed": (
        "**P**\n- p\n\n**S**\n- s\n",
        "**P**\n- p\n",
        f"**P**\n- p\n\n**S**\n- s\n{DROP}",
        f"**P**\n- p\n\n**S**\n{DROP}",
    ),
    "it does not slip under a new heading": (
        f"## Do\n{A}",
        f"## Do\n{A}## Never\n- shout\n",
        f"## Do\n{A}{B}",
        f"## Do\n{A}{B}## Never\n- shout\n",
    ),
    "a title is added": (LOGS, f"# Ops\n\n{LOGS}", LOGS + TAGGED, f"# Ops\n\n{LOGS}{TAGGED}"),
    "a title is removed": (f"# Ops\n\n{LOGS}", LOGS, f"# Ops\n\n{LOGS}{TAGGED}", LOGS + TAGGED),
    "reordering undoes nothing": (
        PORT + DROP + LOGS,
        PORT.replace("80", "443") + LOGS,
        LOGS + PORT + DROP,
        LOGS + PORT.replace("80", "443"),
    ),
    "nor does regrouping": (
        PORT + DROP + LOGS,
        PORT.replace("80", "443") + LOGS,
        f"## Net\n{PORT}## Data\n{DROP}{LOGS}",
        f"## Net\n{PORT.replace('80', '443')}## Data\n{LOGS}",
    ),
    "nor does making a list of a paragraph": (
        "Keep logs. The API is on port 80. Sign tags.\n",
        "Keep logs. The API is on port 443.\n",
        LOGS + PORT + TAGGED,
        LOGS + PORT.replace("80", "443"),
    ),
    "each removes another of two repeats": (LOGS + PORT + LOGS, f"{PORT}{LOGS}", LOGS + PORT, None),
    "more rows": (TABLE, f"{TABLE}| 1 |\n", f"{TABLE}| 2 |\n", f"{TABLE}| 1 |\n| 2 |\n"),
    "one table from both": ("", f"{TABLE}| 1 |\n", f"{TABLE}| 2 |\n", f"{TABLE}| 1 |\n| 2 |\n"),
    "two tables": ("", f"{TABLE}| 1 |\n", "| b |\n|---|\n| 1 |\n", f"{TABLE}| 1 |\n\n| b |\n|---|\n| 1 |\n"),
    "one child, two items": (
        "",
        "- web\n  - redis\n",
        "- job\n  - redis\n",
        "- web\n  - redis\n- job\n  - redis\n",
    ),
    "two new blocks of code": ("", "```\na\n```\n", "```\nb\n```\n", "```\na\n```\n\n```\nb\n```\n"),
    "each edits its own line of code": (
        "```\na 1\nb\nc 1\n```\n",
        "```\na 2\nb\nc 1\n```\n",
        "```\na 1\nb\nc 2\n```\n",
        "```\na 2\nb\nc 2\n```\n",
    ),
    "each changes other entries of one line": (
        "- [A](a.md) a · [B](b.md) b\n",
        "- [A](a.md) new · [B](b.md) b\n",
        "- [A](a.md) a · [B](b.md) newer · [C](c.md)\n",
        "- [A](a.md) new · [B](b.md) newer · [C](c.md)\n",
    ),
    "someone has merged by hand": ("- Cone 5.\n", "- Cone 6.\n- Cone 7.\n", "- Cone 7.\n", "- Cone 6.\n- Cone 7.\n"),
    "they add frontmatter": (A, f"{A}- ours\n", f"---\nx: y\n---\n{A}{B}", f"---\nx: y\n---\n{A}- ours\n{B}"),
    "each changes its own field": (
        HEAD.format("d", "project", 1),
        HEAD.format("e", "project", 2),
        HEAD.format("d", "user", 3),
        HEAD.format("e", "user", 3),
    ),
    "a field moves under another": (
        "---\ntype: user\nname: a\n---\n",
        "---\nname: a\nmetadata:\n  type: user\n  modified: 2\n---\n",
        "---\ntype: feedback\nname: a\n---\n",
        "---\nname: a\nmetadata:\n  type: feedback\n  modified: 2\n---\n",
    ),
    "a list of tags": (*(TAGS.format(f"\n  - a\n  - {tag}") for tag in "xbc"), None),
    "tags in brackets": (*(TAGS.format(f" [a, {tag}]") for tag in "xbc"), None),
}
CLASHES = {  # the base, ours, theirs, and the result with both
    "one item": ("- a\n- Cone 5.\n", "- a\n- Cone 6.\n", "- a\n- Cone 7.\n", "- a\n- Cone 6.\n- Cone 7.\n"),
    "one entry": (A, "- [A](a.md) — x\n", "- [A](a.md) — y\n", "- [A](a.md) — x\n- [A](a.md) — y\n"),
    "one sentence": ("So. Wait 5.\n", "So. Wait 6.\n", "So. Wait 7.\n", "So. Wait 6. Wait 7.\n"),
    "all of an item": ("- Use npm.\n", "- Try A. Or B.\n", "- Ban C. And D.\n", "- Try A. Or B.\n- Ban C. And D.\n"),
    "one row": (f"{TABLE}| 1 |\n", f"{TABLE}| 2 |\n", f"{TABLE}| 3 |\n", f"{TABLE}| 2 |\n| 3 |\n"),
    "one line of code": ("```\na 1\n```\n", "```\na 2\n```\n", "```\na 3\n```\n", "```\na 2\n```\n\n```\na 3\n```\n"),
    "the description": (
        HEAD.format("d", "user", 1),
        HEAD.format("e", "user", 3),
        HEAD.format("f", "user", 3),
        HEAD.format("f", "user", 3) + "\nAlso described as: e\n",
    ),
}


def merged(base, ours, theirs, on_clash="both", name="MEMORY.md"):
    result = merge({name: base}, {name: ours}, {name: theirs}, on_clash)
    return result.files[name], sum(result.clashes.values())


def said(text):
    return Counter((each.context, each.key) for each in statements_in("a.md", text) if each.kind != "heading")


@pytest.mark.parametrize("case", [case for case in CLEAN if CLEAN[case][3]])
def test_changes_that_do_not_clash_are_all_made(case):
    base, ours, theirs, expected = CLEAN[case]
    for on_clash in ("both", "ours", "theirs"):
        assert merged(base, ours, theirs, on_clash) == (expected, 0)
    turned, clashes = merged(base, theirs, ours)
    assert not clashes and sorted(turned.split()) == sorted(expected.split())


def test_what_both_sides_still_say_stays():
    assert said(merged(*CLEAN["each removes another of two repeats"][:3])[0]) == said(PORT + LOGS)


@pytest.mark.parametrize("case", ["a list of tags", "tags in brackets"])
def test_a_list_in_the_frontmatter_gets_what_each_added_and_loses_what_either_removed(case):
    text, clashes = merged(*CLEAN[case][:3], "ours")
    assert text in (TAGS.format("\n  - a\n  - b\n  - c"), TAGS.format(" [a, b, c]")) and not clashes


@pytest.mark.parametrize("case", CLASHES)
def test_a_clash_keeps_both_ours_or_theirs(case):
    base, ours, theirs, both = CLASHES[case]
    assert merged(base, ours, theirs, "both") == (both, 1)
    assert merged(base, ours, theirs, "ours") == (ours, 1)
    assert merged(base, ours, theirs, "theirs") == (theirs, 1)


def test_each_wording_of_a_lead_in_keeps_its_own_list():
    assert merged("Do:\n- a\n", "Try:\n- b\n", "Ban:\n- c\n") == ("Try:\n- b\n\nBan:\n- c\n", 1)


def test_an_edit_outlives_a_removal_unless_one_side_is_to_win():
    base, edited = A + B, f"{A}{B[:-1]} too\n"
    assert merged(base, A, edited) == merged(base, edited, A) == (edited, 0)
    assert merged(base, A, edited, "ours") == merged(base, edited, A, "theirs") == (A, 1)


def test_the_index_and_its_overflow_note_are_one_document():
    kiln = "## Kiln\n- Fire at cone 5.\n- Mondays only.\n"
    fitted = {"MEMORY.md": A, "MEMORY-overflow.md": kiln}
    edited = {"MEMORY.md": f"{A}{B}\n## Kiln\n- Fire at cone 6.\n- Gas.\n"}
    expected = {"MEMORY.md": A + B, "MEMORY-overflow.md": "## Kiln\n- Fire at cone 6.\n- Gas.\n"}
    for sides in ((fitted, edited), (edited, fitted)):
        assert merge({"MEMORY.md": f"{A}\n{kiln}"}, *sides, "both") == (expected, {})


def test_an_entry_that_another_list_has_is_not_added_again():
    entry = f"{A}  - Never on Fridays.\n  ```sh\n  make\n  ```\n"
    ours = {"MEMORY.md": B, "MEMORY-overflow.md": f"## Old\n{entry}"}
    assert merge({}, ours, {"MEMORY.md": entry}, "both").files == ours


def edited(writer, text):
    """Remove some parts and sentences, reorder some, and add a block and an item."""
    chance, tree = writer.chance, Tree("a.md", text)
    for part in [tree.root, *tree.parts]:
        staying = [child for child in part.children if chance.random() > 0.1]
        part.children = staying or (part.children if part.kind == "paragraph" else [])  # a lead-in keeps its list
        if part.kind == "paragraph" and is_divisible(part) and not part.children:
            staying = [each for each in part.statements if chance.random() > 0.1]
            part.rewrite(lines_keeping(part, staying.__contains__) or part.lines)
        is_one_run = len({(child.kind, child.level, child.margin) for child in part.children}) == 1
        if is_one_run and part.children[0].kind in ("item", "heading", "row") and chance.random() < 0.3:
            chance.shuffle(part.children)
    lines = text_of(tree).replace("\r\n", "\n").split("\n")
    if items := [at for at, line in enumerate(lines) if line.startswith("- ")]:
        lines.insert(chance.choice(items), f"- {writer.sentence()}")
    heading = [*writer.heading(), ""] if chance.random() < 0.3 else []
    return "\n".join([*lines, *heading, *writer.block(), ""])


@pytest.mark.parametrize("seed", range(3))
def test_a_merge_says_once_and_in_its_context_what_both_kept_or_either_added(seed):
    writer = Writer(random.Random(seed))
    for _ in range(100):
        base = writer.note("a")
        ours, theirs = edited(writer, base), edited(writer, base)
        was, one, other = said(base), said(ours), said(theirs)
        text, _ = merged(base, ours, theirs, name="a.md")
        needed = (one & other) + ((one | other) - was)
        parents = {key for context, _ in needed for key in context}
        assert not needed - said(text), (base, ours, theirs, text)
        extra = [each for each in statements_in("a.md", text) if each.key]  # a blank may stand for a removed rule
        extra = [each for each in extra if (each.context, each.key) in said(text) - needed and each.kind != "code"]
        assert all(any(each.key in parent for parent in parents) for each in extra), (base, ours, theirs, text)
