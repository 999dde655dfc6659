"""Where lost text goes back, and what comes with it, from tables of cases."""

import random
import re
from collections import Counter

import pytest

from memwarden.history.plans import File
from memwarden.memory.tree import statements_in
from memwarden.restore.excerpts import excerpts_of
from memwarden.restore.placement import with_excerpts

TABLE = "| env | host |\n|---|---|\n"
RETURNS = {  # the earlier text, the present one, and the result if it is not the earlier text
    "an item between its neighbours": ("- one\n- two\n- three\n", "- one\n- three\n", None),
    "the first item under a heading": ("# H\n- one\n- two\n", "# H\n- two\n", None),
    "a paragraph": ("One.\n\nTwo.\n\nThree.\n", "One.\n\nThree.\n", None),
    "a sentence of a paragraph": ("One. Two  spaces.\n", "One.\n", None),
    "the first, and one in the middle": ("- One. Two.\n  Six. Ten.\n", "- Two.\n  Ten.\n", None),
    "one of a paragraph that has grown": ("One. Two.\n", "One. New.\n", "One. Two. New.\n"),
    "one after a sentence that lost its full stop": ("- One. Two.\n", "- One\n", None),
    "one without spaces": ("先迁移。周五不要发布。\n", "先迁移。\n", None),
    "rows": (f"{TABLE}| a | x |\n| b | y |\n| c | z |\n", f"{TABLE}| b | y |\n", None),
    "a whole table": (f"Intro.\n\n{TABLE}| a | x |\n| b | y |\n", "Intro.\n", None),
    "a line of code": ("```\nmake a\nmake b\n```\nEnd.\n", "```\nmake a\n```\nEnd.\n", None),
    "a whole fence": ("Run:\n\n```sh\nmake a\n\nmake b\n```\n", "Run:\n", None),
    "a fence that was rewritten": (
        "```\na 1\nb 2\n```\n",
        "```\na 1\nc 3\n```\n",
        "```\na 1\nc 3\n```\n\n```\na 1\nb 2\n```\n",
    ),
    "a fence that was never closed": ("One.\n\n```\nmake a\n", "One.\n", "One.\n\n```\nmake a\n```\n"),
    "prose stays out of a fence": ("```\nmake a\n```\n\nEnd.\n", "```\nmake a\n```\n", None),
    "an item stays clear of another's children": ("- a\n- b\n", "- a\n  - new\n", "- a\n  - new\n- b\n"),
    "a section with its heading": ("# A\nOne.\n\n# B\nTwo.\n\n# C\nSix.\n", "# A\nOne.\n\n# C\nSix.\n", None),
    "text above a subheading": ("# A\n\nOne.\n\n## B\n\nTwo.\n", "# A\n\n## B\n\nTwo.\n", None),
    "a heading that was reworded": ("## Kiln\n- one\n- two\n", "## The kilns\n- one\n", "## The kilns\n- one\n- two\n"),
    "a title that changed": ("# Old\n- one\n- two\n", "# New\n- one\n", "# New\n- one\n- two\n"),
    "a heading that gave way to another": (
        "## Staging\n- one\n- two\n",
        "## Production\n- one\n",
        "## Production\n- one\n\n## Staging\n- two\n",
    ),
    "an item that gave way to another": (
        "- Staging\n  - one\n  - two\n",
        "- Everywhere\n  - one\n",
        "- Everywhere\n  - one\n- Staging\n  - two\n",
    ),
    "a long item that was reworded": (
        "- The big kiln by the yard door fires stoneware every Monday\n  - one\n  - two\n",
        "- The big kiln by the yard door fires stoneware weekly\n  - one\n",
        "- The big kiln by the yard door fires stoneware weekly\n  - one\n  - two\n"
        "- The big kiln by the yard door fires stoneware every Monday\n",
    ),
    "the first items under a paragraph": ("Intro.\n\n- one\n- two\n- six\n", "Intro.\n\n- six\n", None),
    "the line that led in": ("Intro.\n\nNever do:\n\n- one\n\nEnd.\n", "Intro.\n\n- one\n\nEnd.\n", None),
    "the same, with no neighbour": ("Never do:\n\n- one\n", "- one\n", None),
    "the second of two like headings": ("# A\n## N\n- a\n# B\n## N\n- b\n", "# A\n## N\n- a\n# B\n## N\n", None),
    "the same, where it would take in another item": ("Never:\n- one\n", "- one\n- new\n", "- one\n- new\n\nNever:\n"),
    "under frontmatter": ("---\nname: a\n---\n\n- one\n- two\n", "---\nname: a\n---\n\n- two\n", None),
    "right under frontmatter": ("---\nname: a\n---\n- one\n- two\n", "---\nname: a\n---\n- two\n", None),
    "the same, as the whole body": ("---\nname: a\n---\nOne.\n\nTwo.\n", "---\nname: a\n---\n", None),
    "under frontmatter that is new": ("# H\nOne.\n", "---\nname: a\n---\n", "---\nname: a\n---\n\n# H\nOne.\n"),
    "line ends": ("- one\r\n- two\r\n", "- one\r\n", None),
    "no last line end": ("- one\n- two\n", "- one", None),
    "what stands already": ("- one\n- two\n", "Two.\n\nOne.\n", "Two.\n\nOne.\n"),
}
NEEDS = {  # the earlier text, and what comes back with the statement that holds `X`
    "the item above it": ("- Lisbon\n  - X tall\n  - noon\n- Ghent\n", "- Lisbon\n  - X tall\n"),
    "its headings": ("# A\n## B\nOne.\n## C\nX.\n", "# A\n## C\nX.\n"),
    "its table's header": (f"{TABLE}| a | b |\n| X | y |\n", f"{TABLE}| X | y |\n"),
    "its block, and the line that leads in": ("No.\n\nRun:\n```\na\nX\n```\n", "Run:\n```\na\nX\n```\n"),
    "the item that holds its block": ("- a\n- b\n  ```\n  X\n  ```\n", "- b\n  ```\n  X\n  ```\n"),
    "the warning above a command": ("No.\n\nNever run:\n\n    X --force\n", "Never run:\n\n    X --force\n"),
    "an underlined heading": ("Data\n----\n\nNo.\n\nX.\n", "Data\n----\n\nX.\n"),
    "but no neighbour": ("The key is in\nthe safe. X opens it.\n", "X opens it.\n"),
}


def statements_of(text):
    return [each for each in statements_in("a.md", text) if each.kind != "heading"]


def keys_of(text):
    return [each.key for each in statements_of(text)]


def restored(text, *versions, only=""):
    wanted = [
        each for old in versions for each in statements_of(old) if each.key not in keys_of(text) and only in each.text
    ]
    return with_excerpts("a.md", text, excerpts_of("a.md", [File(old.encode(), 0) for old in versions], wanted))


@pytest.mark.parametrize("case", RETURNS)
def test_text_goes_back_where_it_stood(case):
    earlier, text, expected = RETURNS[case]
    assert restored(text, earlier) == (expected or earlier)


@pytest.mark.parametrize("case", NEEDS)
def test_a_statement_comes_with_what_it_needs(case):
    earlier, expected = NEEDS[case]
    assert restored("", earlier, only="X") == expected


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [
        ("# H\n\nX first.\n\n- old words\n", "# H\n\nX first.\n\n- new words\n"),
        ("# H\n\n- X one\n- X two\n- old words\n- X last\n", "# H\n\n- X one\n- X two\n- new words\n- X last\n"),
        ("# H\n\n- X was all\n", "# H\n\n- new words\n- X was all\n"),
    ],
)
def test_text_keeps_its_side_of_neighbours_that_were_all_reworded(earlier, expected):
    assert restored("# H\n\n- new words\n", earlier, only="X") == expected


def test_a_heading_that_several_versions_had_comes_back_once():
    assert restored("", "## H\n- one\n", "## H\n- two\n") == "## H\n- one\n- two\n"


def placed(text):
    return Counter((each.key, each.context) for each in statements_of(text))


def test_whatever_was_dropped_comes_back_once_under_its_own_context_and_no_line_changes():
    chance = random.Random(7)
    shapes = ["- item {}\n", "  - child {}\n", "\nSaid {0}. Also {0}.\n\n", "\n## Part {}\n\n", "\n### Sub {}\n"]
    shapes += ["\n```\nrun {}\n```\n\n", "\nSteps {}:\n", f"\n{TABLE}| row | {{}} |\n\n", "\n**Label {}**\n"]
    for _ in range(400):
        blocks = [chance.choice(shapes).format(n) for n in range(8)]
        earlier, text = "".join(blocks), "".join(block for block in blocks if chance.random() < 0.5)
        if re.search(r":\s+Steps|:\s*$", f"{earlier}\0{text}") or earlier.endswith(":\n"):
            continue  # a lead-in that leads in to nothing
        result = restored(text, earlier)
        lost = {(key, context) for key, context in placed(earlier) if key not in keys_of(text)}
        assert lost <= placed(result).keys() <= placed(earlier).keys() | placed(text).keys(), (earlier, text, result)
        assert set(placed(result).values()) <= {1}, (earlier, text, result)
        lines = iter(result.splitlines())
        assert all(line in lines for line in text.splitlines() if line), (earlier, text, result)
