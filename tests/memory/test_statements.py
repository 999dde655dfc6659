"""Cutting a file into statements, from a table of cases."""

import pytest

from memwarden.memory.pieces import pieces_of
from memwarden.memory.tree import Tree, statements_in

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


@pytest.mark.parametrize(
    "pieces",
    [
        ["- ", "Use `awk -F'  '`.  ", "Then\n  stop."],
        ["> ", "One thing.\n> ", "Another. ", "Last"],
        ["", "周五不要发布。", "先迁移。"],
        ["  12. ", "Ends here. "],
    ],
)
def test_the_sentences_of_a_paragraph_keep_their_bytes(pieces):
    (part,) = Tree("a.md", "".join(pieces)).parts
    assert [piece.text for piece in pieces_of(part)] == pieces[1:]


@pytest.mark.parametrize(
    "pair", [("t > 30", "t < 30"), ("use C++", "use C#"), ("by -5", "by +5"), ("`br -d`", "`br -D`")]
)
def test_a_sign_makes_another_statement(pair):
    assert len({each.key for text in pair for each in statements_in("a.md", text)}) == 2
