"""Cutting a file into statements, and putting some back, from tables of cases."""

import random

import pytest

from memwarden.memory.statements import statements_in
from memwarden.restore.placement import with_statements

SPLITS = {
    "One thing. Another\nthing, e.g. This.\n": [(1, "One thing."), (1, "Another thing, e.g. This.")],
    "Use v1.2. It works\n\n- an item\n  that runs on\n2. next\n": [
        (1, "Use v1.2."),
        (1, "It works"),
        (3, "an item that runs on"),
        (5, "next"),
    ],
    "---\nname: a\ndescription: In short\n---\r\nBody.\r\n": [(3, "In short"), (5, "Body.")],
    "**Why:** speed\n**How:** caching\n": [(1, "**Why:** speed"), (2, "**How:** caching")],
    "```sh\nls. Then\n```\n": [(2, "ls. Then")],
    "一つ目。二つ目！": [(1, "一つ目。"), (1, "二つ目！")],
}


@pytest.mark.parametrize("text", SPLITS)
def test_a_text_is_cut_into_statements_with_their_lines(text):
    assert [(each.line, each.text) for each in statements_in("a.md", text)] == SPLITS[text]


TABLE = "| env | host |\n|---|---|\n"
RETURNS = {  # the earlier text, the present one, and the result if it is not the earlier text
    "an item between its neighbours": ("- one\n- two\n- three\n", "- one\n- three\n", None),
    "the first item under a heading": ("# H\n- one\n- two\n", "# H\n- two\n", None),
    "a paragraph": ("One.\n\nTwo.\n\nThree.\n", "One.\n\nThree.\n", None),
    "a sentence of a paragraph": ("One. Two.\n", "One.\n", "One.\n\nTwo.\n"),
    "rows": (f"{TABLE}| a | x |\n| b | y |\n| c | z |\n", f"{TABLE}| b | y |\n", None),
    "a whole table": (f"Intro.\n\n{TABLE}| a | x |\n| b | y |\n", "Intro.\n", None),
    "a line of code": ("```\nmake a\nmake b\n```\nEnd.\n", "```\nmake a\n```\nEnd.\n", None),
    "a whole fence": ("Run:\n\n```\nmake a\nmake b\n```\n", "Run:\n", None),
    "prose stays out of a fence": ("```\nmake a\n```\n\nEnd.\n", "```\nmake a\n```\n", None),
    "an item stays clear of another's children": ("- a\n- b\n", "- a\n  - new\n", "- a\n  - new\n- b\n"),
    "a section with its heading": ("# A\nOne.\n# B\nTwo.\n", "# A\nOne.\n", "# A\nOne.\n\n# B\n\nTwo.\n"),
    "line ends": ("- one\r\n- two\r\n", "- one\r\n", None),
    "what stands already": ("- one\n- two\n", "Two.\n\nOne.\n", "Two.\n\nOne.\n"),
}


def keys_of(text):
    return [each.key for each in statements_in("a.md", text) if each.kind != "heading"]


@pytest.mark.parametrize("case", RETURNS)
def test_statements_go_back_where_they_stood(case):
    earlier, text, expected = RETURNS[case]
    assert with_statements("a.md", text, earlier, keys_of(earlier)) == (expected or earlier)


def test_whatever_lines_were_dropped_each_statement_ends_up_there_once():
    chance = random.Random(7)
    shapes = [
        "- item {}\n",
        "  - child {}\n",
        "\nSaid {0}. Also {0}.\n\n",
        "\n## Part {}\n\n",
        "\n```\nrun {}\n```\n\n",
    ]
    for _ in range(300):
        blocks = [chance.choice([*shapes, f"\n{TABLE}| row | {{}} |\n\n"]).format(n) for n in range(8)]
        earlier, text = "".join(blocks), "".join(block for block in blocks if chance.random() < 0.5)
        result = with_statements("a.md", text, earlier, keys_of(earlier))
        assert sorted(keys_of(result)) == sorted(keys_of(earlier)), (text, result)
