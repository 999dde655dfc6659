"""The merge that sync makes of two versions, from a table of cases."""

import random

import pytest

from memwarden.sync.union import union

HEAD = "---\nname: a\ndescription: {}\nmetadata:\n  type: {}\n  modified: {}\n---\n"
CASES = {  # the base, the two sides, the result, and whether it has two rewrites of one line
    "both append": ("a\n", "a\nb\n", "a\nc\n", "a\nb\nc\n", False),
    "without a last line end": ("a", "a\nb", "a\nc", "a\nb\nc\n", False),
    "the same line, once": ("a\nb\n", "x\na\nb\n", "a\nb\nx\n", "x\na\nb\n", False),
    "a removal beside an addition": ("a\nb\n", "a\n", "a\nb\nc\n", "a\nc\n", False),
    "an edit outlives a removal": ("a\nb\n", "a\n", "a\nB\n", "a\nB\n", False),
    "two rewrites": ("a\nb\nc\n", "a\nx\nc\n", "a\ny\nc\n", "a\nx\ny\nc\n", True),
    "stores that began apart": ("", "# M\n- a\n- b\n", "# M\n- b\n- c\n", "# M\n- a\n- b\n- c\n", False),
    "two sections that share a line": (
        "a\n",
        "a\n\n## P\n\nNo.\n\nAsk.\n",
        "a\n\n## S\n\nYes.\n\nAsk.\n",
        "a\n\n## P\n\nNo.\n\nAsk.\n\n## S\n\nYes.\n\nAsk.\n",
        False,
    ),
    "one section from both": ("a\n", "a\n## P\n- b\n", "a\nz\n## P\n- c\n", "a\nz\n## P\n- b\n- c\n", False),
    "more rows": (
        "| a |\n|---|\n",
        "| a |\n|---|\n| 1 |\n",
        "| a |\n|---|\n| 2 |\n",
        "| a |\n|---|\n| 1 |\n| 2 |\n",
        False,
    ),
    "two tables": (
        "",
        "| a |\n|---|\n| 1 |\n",
        "\n| b |\n|---|\n| 1 |\n",
        "\n| b |\n|---|\n| 1 |\n\n| a |\n|---|\n| 1 |\n",
        False,
    ),
    "one table from both": (
        "",
        "| a |\n|---|\n| 1 |\n",
        "| a |\n|---|\n| 2 |\n",
        "| a |\n|---|\n| 1 |\n| 2 |\n",
        False,
    ),
    "items with the same child": (
        "",
        "- web\n  - redis\n",
        "- job\n  - redis\n",
        "- job\n  - redis\n- web\n  - redis\n",
        False,
    ),
    "an entry under two headings": (
        "",
        "## A\n- [x](x.md)\n",
        "## B\n- [x](x.md)\n",
        "## A\n- [x](x.md)\n## B\n",
        False,
    ),
    "fields that each side added": (
        HEAD.format("d", "user", 1),
        HEAD.format("d", "user", "2\n  team: web"),
        HEAD.format("d", "user", "3\n  owner: me"),
        HEAD.format("d", "user", "3\n  owner: me").replace("metadata:\n", "metadata:\n  team: web\n"),
        False,
    ),
    "two code blocks": ("", "```\na\n```\n", "```\nb\n```\n", "```\na\n```\n```\nb\n```\n", False),
    "line ends": ("a\r\n", "a\r\nb\r\n", "a\r\nc\r\n", "a\r\nb\r\nc\r\n", False),
    "fields that each side changed": (
        HEAD.format("d", "project", 1),
        HEAD.format("e", "project", 2),
        HEAD.format("d", "user", 3),
        HEAD.format("e", "user", 3),
        False,
    ),
    "two descriptions": (
        HEAD.format("d", "user", 1),
        HEAD.format("e", "user", 2),
        HEAD.format("f", "user", 3),
        HEAD.format("f", "user", 3) + "\nAlso described as: e\n",
        True,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_union_is_the_same_from_either_side(case):
    base, one, other, *expected = CASES[case]
    assert list(union(base, one, other)) == list(union(base, other, one)) == expected


def test_no_line_that_either_side_added_is_lost():
    chance = random.Random(5)
    shapes = [
        "- item {}\n",
        "  - child {}\n",
        "\nSaid {}.\n",
        "\n## Part {}\n",
        "### Sub {}\n",
        "| row {} |\n",
        "|---|\n",
    ]
    for _ in range(500):
        base, one, other = (
            "".join(chance.choice(shapes).format(chance.randrange(3)) for _ in range(5)) for _ in range(3)
        )
        merged = union(base, base + one, base + other).text
        assert merged == union(base, base + other, base + one).text
        assert set(merged.split("\n")) == set(f"{base}{one}{other}".split("\n")), (base, one, other)
