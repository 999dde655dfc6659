"""Make text of an index's blocks: of a choice of them, or of one index's blocks added to another."""

from collections.abc import Collection, Iterable

from memwarden.memory.entries import FRAMES, Block
from memwarden.memory.insertion import append
from memwarden.memory.layout import Placed, laid_out, text_of
from memwarden.memory.lines import ended, line_end, unpadded
from memwarden.memory.listing import INDEX
from memwarden.memory.tree import Tree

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


def render(blocks: list[Block], chosen: Collection[int]) -> str:
    """The chosen blocks and what they need, in order."""
    parts = [part for number in sorted(with_needs(blocks, chosen)) for part in blocks[number].parts]
    if not parts:
        return ""
    end = line_end(blocks[0].text)
    opening = blocks[0].text.removesuffix(unpadded(blocks[0].text))
    return opening + ended(laid_out((Placed(part, part.depth) for part in parts), end, {}), end)


def _words(frame: Block) -> str:
    """What tells one frame from another. It is asked for once for each entry under it, so it must be cheap."""
    return frame.text[-500:].strip()


def is_title(blocks: list[Block], number: int) -> bool:
    return _words(blocks[0]).startswith("# ") and _words(blocks[number]) == _words(blocks[0])


def context_of(blocks: list[Block], number: int) -> Context:
    """The headings, leads and table header that a block stands under. An index's title says nothing about it."""
    frames = (need for need in blocks[number].needs if blocks[need].kind in FRAMES and not is_title(blocks, need))
    return tuple(_words(blocks[need]) for need in frames)


def with_list(text: str, more: str) -> str:
    """Add to a list's body all that `more` has, each entry after what stands under the same headings there."""
    if not text.strip():
        return text + more
    tree = Tree(INDEX, text, has_frontmatter=False)
    append(tree, Tree(INDEX, more, has_frontmatter=False))
    return ended(text_of(tree), tree.line_end)


def with_blocks(text: str, theirs: list[Block], chosen: Collection[int]) -> str:
    return with_list(text, render(theirs, chosen)) if chosen else text
