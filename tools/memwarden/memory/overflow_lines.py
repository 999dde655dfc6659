"""The index's lines about an overflow note. They say what is in it, so that Claude can tell when to open it.

They are made from that note alone, so they can always be made again.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from memwarden.base.words import count
from memwarden.memory.entries import Block
from memwarden.memory.index_text import loose_blocks
from memwarden.memory.lines import split_lines
from memwarden.memory.links import link_to
from memwarden.memory.listing import OVERFLOW_TITLE
from memwarden.memory.pointers import as_one_line, subjects_of, words_of
from memwarden.memory.secrets import first_secret
from memwarden.memory.terms import terms_in

_OVERFLOW_LINE = re.compile(rf"- \[{OVERFLOW_TITLE}\]\(MEMORY-overflow(?:-\d+)?\.md\)(?: — (.*))?\s*")
_OWN_WORDS = (
    r"\w+…|\b(?:long lines|\d+|sections?|notes?|entry|entries|on|and|more|the rest|older|such as)\b"  # of any release
)
_BOLD_LINE = r"\*\*[^*\n]{1,200}\*\*:?"
_LOWEST = 7  # the level of such a line
_WIDTH = 300  # characters of headings on a line
_MOST_LINES = 8  # of headings; past that the lines get longer


def is_overflow_line(line: str) -> bool:
    return _OVERFLOW_LINE.fullmatch(line) is not None


def overflow_lines_in(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in split_lines(text) if is_overflow_line(line)]


def without_overflow_lines(text: str) -> str:
    """A blank line that only set them apart goes with them."""
    lines: list[str] = []
    follows_one = False
    for line in [*split_lines(text), ""]:
        if is_overflow_line(line):
            follows_one = True
            continue
        if follows_one and not line.strip() and lines and not lines[-1].strip():
            lines.pop()
        lines.append(line)
        follows_one = False
    return "".join(lines)


def says_more_than(overflow_line: str, text: str) -> bool:
    """Whether it has words that are neither ours nor from `text`. Then somebody has written in it."""
    words = re.findall(r"\w+", re.sub(_OWN_WORDS, " ", overflow_line.partition(" — ")[2]).casefold())
    return not set(words) <= set(re.findall(r"\w+", text.casefold()))


def whole_heading(heading: Block) -> str:
    line = heading.text.strip().partition("\n")[0]
    return as_one_line(line.lstrip("#") if heading.kind == "heading" else line.strip("*:"))


def _is_a_heading(block: Block) -> bool:
    """A bold line above a list serves as one."""
    return block.kind == "heading" or (block.kind == "lead" and bool(re.fullmatch(_BOLD_LINE, block.text.strip())))


def _level(heading: Block) -> int:
    text = heading.text.strip()
    return len(text) - len(text.lstrip("#")) if heading.kind == "heading" else _LOWEST


def _as_many_as_fit(items: Sequence[str], room: int) -> list[str]:
    return [item for item, used in zip(items, accumulate(len(item) + 2 for item in items)) if used <= room]


def _section_names(headings: list[Block], staying: Collection[str], room: int) -> list[str]:
    """Each heading whole. If they are too many, those of the higher levels are named; subsections get little room."""
    highest_first = dict.fromkeys(map(whole_heading, sorted(headings, key=_level)))
    top = max(2, min(map(_level, headings), default=0))
    sections = list(dict.fromkeys(whole_heading(each) for each in sorted(headings, key=_level) if _level(each) <= top))
    named = {*_as_many_as_fit(sections, room), *_as_many_as_fit(list(highest_first), room // 4)}
    in_order = (name for name in dict.fromkeys(map(whole_heading, headings)) if name in named)
    names = [f"{name} (the rest)" if name in staying else name for name in in_order]
    unnamed = len(highest_first) - len(named)
    return [*names, f"{unnamed} more"] if unnamed else names


def _wrapped(names: list[str]) -> Iterator[str]:
    width, line = max(_WIDTH, sum(map(len, names)) // _MOST_LINES), ""
    for name in names:
        if line and len(line) + len(name) > width:
            yield line
            line = ""
        line += f"; {name}" if line else name
    if line:
        yield line


def _keywords(texts: Sequence[str]) -> list[str]:
    """The commonest words of the `texts`, about one for each."""
    counts: Counter[str] = Counter()
    for text in texts:
        words = re.findall(r"(?<![^\W_])[^\W\d_]{3,30}(?![^\W_])", text[:300].casefold())
        counts.update(word for word in dict.fromkeys(words) if terms_in(word))
    return [word for word, _ in counts.most_common(len(texts) + 5)]


def _topics(titles: list[str], inline: list[str], room: int) -> str:
    """Every title if there is room, else their words; then the words of the entries that have no title."""
    titles, inline = ([text for text in texts if not first_secret(text)] for texts in (titles, inline))
    whole = list(dict.fromkeys(as_one_line(re.sub(r"[\[\]]|\.md\b", "", title)) for title in titles))
    if _as_many_as_fit(whole, room) != whole:
        whole, inline = [], whole + inline
    words = _as_many_as_fit([*whole, *_keywords(inline)], room)[len(whole) :]
    return "; ".join(filter(None, [*whole, ", ".join(words)]))


def _about_entries(blocks: list[Block], named_sections: Collection[int], room: int) -> str:
    """A count and the topics of the pointers, and of the other entries unless their section's name speaks for them."""
    titles: dict[str, str] = {}
    inline = []
    for block in (blocks[number] for number in loose_blocks(blocks)):
        if block.kind not in ("entry", "row") or is_overflow_line(block.text.strip()):
            continue
        if subjects := [link for link in subjects_of(block.text) if link.kind != "mention"]:
            titles |= {link.target: words_of(link) for link in subjects}
        elif block.section not in named_sections and re.search(r"\w", block.text):
            inline.append(block.text)
    counts = [count(len(found), noun) for found, noun in ((titles, "note"), (inline, "entry")) if found]
    topics = _topics(list(titles.values()), inline, room)
    return " and ".join(counts) + (f" on: {topics}" if topics else "")


def overflow_lines_for(
    name: str, blocks: list[Block], index: list[Block], room: int, *, wrap: bool = True
) -> list[str]:
    """The lines about the overflow note `name`, which has those `blocks`. Its headings may take `room` characters."""
    staying = {whole_heading(block) for block in index if _is_a_heading(block)}
    title = whole_heading(index[0]) if index and _level(index[0]) == 1 else None
    headings = {n: block for n, block in enumerate(blocks) if _is_a_heading(block) and whole_heading(block) != title}
    moved_whole = [number for number, heading in headings.items() if whole_heading(heading) not in staying]
    names = _section_names(list(headings.values()), staying, room)
    hooks = [f"sections: {line}" for line in (_wrapped(names) if wrap else filter(None, ["; ".join(names)]))]
    hooks += filter(None, [_about_entries(blocks, set(moved_whole), room // 6)])
    start = f"- {link_to(name, OVERFLOW_TITLE)}"
    return [f"{start} — {hook}" for hook in (hooks if wrap else filter(None, ["; ".join(hooks)]))] or [start]


def without_titles(overflow_line: str, titles: Collection[str]) -> str:
    """The line without the topics that were taken from any of the `titles`. An earlier release cut them short."""
    start, dash, hook = overflow_line.partition(" — ")

    def spelling(text: str) -> str:
        return " ".join(re.findall(r"[^\W_]+", text.casefold()))

    spellings = [f" {spelling(title)} " for title in titles]

    def is_quoted(topic: str) -> bool:
        wanted = f" {spelling(topic)}" + (" " if len(topic) < 25 else "")
        return bool(spelling(topic)) and any(wanted in title for title in spellings)

    parts = re.split(r"(; |, | and |such as |on: |sections: |^on )", hook.rstrip("\r\n"))
    cleaned = "".join("…" if at % 2 == 0 and is_quoted(part) else part for at, part in enumerate(parts))
    return start + dash + cleaned + hook[len(hook.rstrip("\r\n")) :]
