"""The merge that sync makes of two versions, from a table of cases."""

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
