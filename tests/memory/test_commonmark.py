"""Our blocks are those of CommonMark and GFM, with markdown-it-py as the oracle."""

import json
import random
import re

import pytest

from memwarden.memory.commonmark import leaves_in
from rig import releases
from rig.home import REPOSITORY
from rig.notes import Writer

OPENINGS = ["", "", "", " ", "  ", "   ", "    ", "      ", "\t", "> ", ">", "- ", "* ", "1. ", "2) ", "10. ", "-   "]
CONTENTS = [
    *["", "", "", "text", "text", "more text", "**Label**", "[2026-03-01]: a fact", "# Title", "## Part", "#hash"],
    *["```", "```sh", "````", "~~~", "~~~^~~", "``` a ` b", "---", "===", "***", "- - -", "-", "<!-- aside -->"],
]


# Here markdown-it-py departs from the specification: it takes a `>` after four spaces for a quote's mark, and does not
# let a line that is so indented continue a paragraph lazily if it looks like another block.
ORACLE_ERRS = re.compile(r"(?:    |\t) *>|(?:text|Label..|fact|hash|=|` b|~\^~~)\n[> ]*(?:    |\t)[ \t]*[-*#`~<\d]")


def scrambled(chance):
    """Lines of any kind behind any marks, as when text is pasted or half edited."""
    lines = ("".join(chance.choices(OPENINGS, k=chance.randint(1, 2))) + chance.choice(CONTENTS) for _ in range(7))
    return "\n".join(lines) + "\n"


def without_blank_ends(leaves, lines):
    """The two differ in whether a fence that is never closed has the blank lines at its end."""
    for kind, first, end, quotes in leaves:
        while re.fullmatch(r"[>\s]*", lines[end - 1]) and end > first + 1:
            end -= 1
        yield kind, first, end, quotes


def differing(home, texts):
    script = REPOSITORY / "tests/rig/markdown_it_leaves.py"
    oracle = json.loads(home.execute([releases.MARKDOWN_IT, "-I", script], stdin=json.dumps(texts), check=True).out)
    for text, theirs in zip(texts, oracle, strict=True):
        lines = text.split("\n")
        ours = [(leaf.kind, leaf.first, leaf.end, leaf.quotes) for leaf in leaves_in(lines) if leaf.kind != "item"]
        if list(without_blank_ends(ours, lines)) != list(without_blank_ends(theirs, lines)):
            yield text, ours, theirs


@pytest.mark.needs("markdown-it-py")
def test_generated_notes_have_the_same_blocks(home):
    writer = Writer(random.Random(1))
    notes = [writer.note("a") for _ in range(400)]
    notes += [re.sub(r"\n\r?\n", lambda gap: writer.chance.choice([gap[0], "\n"]), note) for note in notes]
    assert list(differing(home, notes))[:1] == []


@pytest.mark.needs("markdown-it-py")
def test_scrambled_lines_have_the_same_blocks(home):
    chance = random.Random(2)
    texts = [text for _ in range(5000) if not ORACLE_ERRS.search(text := scrambled(chance))]
    assert len(texts) > 2000
    assert list(differing(home, texts))[:1] == []
