"""Make text of an index's blocks: of a choice of them, or of one index's blocks added to another."""

import re
from collections.abc import Collection, Iterable

from memwarden.memory.entries import FRAMES, ITEM, Block, blocks_of
from memwarden.memory.lines import appended, ended, line_end, unpadded
from memwarden.memory.links import open_fence, targets_in

Context = tuple[str, ...]
Identity = tuple[Context, str]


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
    pieces = ((blocks[number], number - 1 == before) for before, number in zip([-1, *numbers], numbers))
    return _joined(pieces, line_end(blocks[0].text) if blocks else "\n")


def _words(frame: Block) -> str:
    """What tells one frame from another. It is asked for once for each entry under it, so it must be cheap."""
    return frame.text[-500:].strip()


def is_title(blocks: list[Block], number: int) -> bool:
    return _words(blocks[0]).startswith("# ") and _words(blocks[number]) == _words(blocks[0])


def context_of(blocks: list[Block], number: int) -> Context:
    """The headings, leads and table header that a block stands under. An index's title says nothing about it."""
    frames = (need for need in blocks[number].needs if blocks[need].kind in FRAMES and not is_title(blocks, need))
    return tuple(_words(blocks[need]) for need in frames)


def identity_of(blocks: list[Block], number: int) -> Identity:
    """A pointer is the same entry anywhere; prose only under the same headings."""
    text = blocks[number].text.strip().replace("\r\n", "\n")
    return () if targets_in(text) else context_of(blocks, number), text


def with_blocks(text: str, theirs: list[Block], chosen: Collection[int]) -> str:
    """Add blocks to `text`, each after what stands under the same headings there, or else under its own."""
    if not chosen:
        return text
    ours = blocks_of(appended(text, [""]) if open_fence(text) else text)
    if not ours:
        return text + render(theirs, chosen)
    if is_title(theirs, 0) and _words(ours[0]) != _words(theirs[0]):
        return appended(text, [""]) + render(theirs, chosen)  # under another title, a heading may mean something else
    frames = (number for number, block in enumerate(ours) if block.kind in FRAMES and not is_title(ours, number))
    have = {(context_of(ours, number), _words(ours[number])) for number in frames}
    defined = {block.text.strip() for block in ours if block.kind == "definition"}
    new: dict[tuple[Context, bool], list[Block]] = {}  # by context: its entries, and apart from them its sections
    for number in sorted(with_needs(theirs, chosen)):
        block, context = theirs[number], context_of(theirs, number)
        block = block._replace(text=appended(block.text, [""])) if open_fence(block.text) else block
        if not (is_title(theirs, number) or block.text.strip() in defined or (context, _words(block)) in have):
            new.setdefault((context, block.kind == "heading"), []).append(block)
    pieces: list[tuple[Block, bool]] = []

    def add(context: Context, sections: bool = True) -> None:
        for block in new.pop((context, False), []) + (new.pop((context, True), []) if sections else []):
            joins_a_list = pieces and all(re.match(ITEM, unpadded(each.text)) for each in (pieces[-1][0], block))
            pieces.append((block._replace(text=unpadded(block.text)) if joins_a_list else block, False))
            if block.kind in FRAMES:
                add((*context, _words(block)))

    opened: list[Context] = [()]
    for number, block in enumerate(ours):
        context, before = context_of(ours, number), len(pieces)
        while len(opened) > 1 and opened[-1] != context:
            add(opened.pop())
        is_frame = block.kind in FRAMES and not is_title(ours, number)
        if is_frame and block.kind == "heading":
            add(context, sections=False)
        pieces.append((block, len(pieces) == before))
        if is_frame:
            opened.append((*context, _words(block)))
    for context in reversed(opened):
        add(context)
    return _joined(pieces, line_end(text))
