"""Put blocks together again: some of an index by themselves, or one index's into another."""

import re
from collections.abc import Collection, Iterable

from memwarden.memory.entries import FRAMES, ITEM, Block, blocks_of
from memwarden.memory.lines import appended, ended, line_end, unpadded
from memwarden.memory.links import open_fence

Context = tuple[str, ...]


def with_needs(blocks: list[Block], chosen: Iterable[int]) -> set[int]:
    found, waiting = set(), list(chosen)
    while waiting:
        if (number := waiting.pop()) not in found:
            found.add(number)
            waiting += blocks[number].needs
    return found


def loose_blocks(blocks: list[Block]) -> list[int]:
    """The blocks that stand for themselves; the others go wherever one of these needs them."""
    entries = [number for number, block in enumerate(blocks) if block.kind in ("entry", "row", "comment")]
    rest = set(range(len(blocks))) - with_needs(blocks, entries)
    frames = {need for number in rest for need in blocks[number].needs if blocks[need].kind in FRAMES}
    return sorted([*entries, *(rest - frames)])


def _joined(pieces: Iterable[tuple[Block, bool]], end: str) -> str:
    """Each piece is a block, and whether it has always followed the one before. Others must not run together."""
    texts: list[str] = []
    last = None
    for block, adjacent in pieces:
        if last and not adjacent and unpadded(block.text) == block.text:
            follows_on = last.kind == "heading" or last.kind == block.kind == "definition"
            if not (follows_on or block.kind == "row" or re.match(ITEM, block.text) or block.text.startswith("#")):
                texts.append(end)
        texts.append(ended(block.text, end))
        last = block
    return "".join(texts)


def render(blocks: list[Block], chosen: Collection[int]) -> str:
    """The chosen blocks and what they need, in order."""
    numbers = sorted(with_needs(blocks, chosen))
    pieces = ((blocks[number], number - 1 == before) for before, number in zip([-1, *numbers], numbers, strict=False))
    return _joined(pieces, line_end(blocks[0].text) if blocks else "\n")


def _is_title(blocks: list[Block], number: int) -> bool:
    return blocks[0].text.lstrip().startswith("# ") and blocks[number].text.strip() == blocks[0].text.strip()


def context_of(blocks: list[Block], number: int) -> Context:
    """The headings, leads and table header that a block stands under. An index's title says nothing about it."""
    frames = (need for need in blocks[number].needs if blocks[need].kind in FRAMES and not _is_title(blocks, need))
    return tuple(blocks[need].text.strip() for need in frames)


def _tree(blocks: list[Block], numbers: Iterable[int]) -> dict[Context, list[int]]:
    """What stands directly under each context."""
    children: dict[Context, list[int]] = {}
    for number in numbers:
        children.setdefault(context_of(blocks, number), []).append(number)
    return children


def graft(text: str, theirs: list[Block], chosen: Collection[int]) -> str:
    """Add blocks to `text`, each after what stands under the same headings there, or else under its own."""
    if not chosen:
        return text
    ours = blocks_of(appended(text, [""]) if open_fence(text) else text)
    if _is_title(theirs, 0) and not (ours and ours[0].text.strip() == theirs[0].text.strip()):
        return appended(text, [""]) + render(theirs, chosen)  # under another title, a heading may mean something else
    have = {(context_of(ours, n), block.text.strip()) for n, block in enumerate(ours) if block.kind in FRAMES}
    defined = {block.text.strip() for block in ours if block.kind == "definition"}
    new = _tree(
        theirs,
        (
            n
            for n in sorted(with_needs(theirs, chosen))
            if not _is_title(theirs, n) and theirs[n].text.strip() not in defined
        ),
    )
    pieces: list[tuple[Block, bool]] = []

    def add(context: Context, sections: bool) -> None:
        """Add what is new under a context: first its entries, and once its own sections are through, new ones."""
        waiting, new[context] = new.get(context, []), []
        for number in waiting:
            block = theirs[number]
            if block.kind == "heading" and not sections:
                new[context].append(number)
            elif (context, block.text.strip()) not in have:
                joins_a_list = pieces and all(re.match(ITEM, unpadded(each.text)) for each in (pieces[-1][0], block))
                pieces.append((block._replace(text=unpadded(block.text)) if joins_a_list else block, False))
                if block.kind in FRAMES:
                    add((*context, block.text.strip()), False)
                    add((*context, block.text.strip()), True)

    opened: list[Context] = [()]
    for number, block in enumerate([*ours, Block("heading", "", 0, None, ())]):
        context, before = context_of(ours, number) if number < len(ours) else None, len(pieces)
        while opened and opened[-1] != context:
            add(opened[-1], False)
            add(opened.pop(), True)
        if context is not None:
            if block.kind == "heading" and not _is_title(ours, number):
                add(context, False)
            pieces.append((block, len(pieces) == before))
            if block.kind in FRAMES and not _is_title(ours, number):
                opened.append((*context, block.text.strip()))
    return _joined(pieces, line_end(text))
