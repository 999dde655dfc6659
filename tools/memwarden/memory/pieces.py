"""A part's text cut into its statements as they were written, so that some can be taken out or put in."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from memwarden.memory.lines import ended, line_end, split_lines
from memwarden.memory.parts import PROSE, Part, bare
from memwarden.memory.statements import Statement, sentence_ends

_FULL_STOP = re.compile(r"""(?:[.!?:]["'”)*_]{0,3}|[。！？])$""")
_SPACE = "> \t\r\n"
_LINE_BREAK = re.compile(r"\r?\n[>\s]*$")


class Piece(NamedTuple):
    statement: Statement
    text: str  # with the space after it; in a paragraph the last has none
    opening: str = ""  # if it begins a later line of its paragraph, the line end and the margin before it


def _cuts_in_prose(part: Part) -> list[int]:
    """Where each sentence starts in the part's text, and where the last ends."""
    lines = [line.rstrip("\n") for line in part.lines]
    bare_lines = list(map(bare, lines))
    skipped = list(accumulate(len(line) - len(rest) for line, rest in zip(lines, bare_lines)))  # up to each line
    text = "\n".join(bare_lines)
    cuts = [skipped[0]]
    start = row = 0
    for end in sentence_ends(text):
        row += text.count("\n", start, end)
        if text[start:end].strip():
            cuts.append(end + skipped[row])
        start = end
    return [*cuts[:-1], len(part.text.rstrip("\r\n"))]


def _cuts_in_code(part: Part) -> list[int]:
    starts = [0, *accumulate(map(len, part.lines))]
    return [*(starts[each.line - 1 - part.first] for each in part.statements), starts[part.code_lines.stop]]


def _cuts(part: Part) -> list[int]:
    if part.kind in PROSE:
        return _cuts_in_prose(part)
    return _cuts_in_code(part)


def is_divisible(part: Part) -> bool:
    """Whether the part can gain or lose a statement. A heading or a row is one, and a comment has its marks in them."""
    return bool(part.statements) and (part.kind in PROSE or (part.kind == "code" and part.leaf.kind != "html"))


def pieces_of(part: Part) -> list[Piece]:
    """For a part that `is_divisible`."""
    text, cuts = part.text, _cuts(part)
    pieces: list[Piece] = []
    for statement, start, end in zip(part.statements, cuts, cuts[1:]):
        opening = _LINE_BREAK.search(pieces[-1].text[-200:]) if pieces else None
        pieces.append(Piece(statement, text[start:end], opening[0] if opening else ""))
    return pieces


def _followed(sentence: str, following: Piece) -> str:
    """Return a sentence so that another can follow it. It may have been the last, with no full stop."""
    words = sentence.rstrip()
    if _LINE_BREAK.search(sentence[-200:]):
        words = sentence.rstrip(_SPACE)
    elif words == sentence:
        sentence += following.opening
    if not _FULL_STOP.search(words[-10:]):
        return words + ("." if words[-1:] < "\u2e80" else "。") + (sentence[len(words) :] or " ")
    needs_a_space = words == sentence and words[-1] not in "。！？"
    return sentence + " " if needs_a_space else sentence


def with_pieces(part: Part, pieces: Sequence[Piece]) -> list[str]:
    """Return the part's lines with those statements in the place of its own. There must be at least one."""
    text, cuts, end = part.text, _cuts(part), line_end(part.text)
    texts = [piece.text for piece in pieces]
    if part.kind == "code":
        texts = [ended(each, end) for each in texts]
        if not part.is_fenced:
            texts[-1] = split_lines(texts[-1])[0]
    else:
        texts[:-1] = map(_followed, texts[:-1], pieces[1:])
        if pieces[-1].statement != part.statements[-1]:
            texts[-1] = _LINE_BREAK.sub("", texts[-1]).rstrip()
    return split_lines(text[: cuts[0]] + "".join(texts) + text[cuts[-1] :])


def lines_keeping(part: Part, stays: Callable[[Statement], bool]) -> list[str]:
    """Return the part's lines with only the statements that stay; none if none does."""
    if not any(map(stays, part.statements)):
        return []
    if all(map(stays, part.statements)) or not is_divisible(part):
        return part.lines
    return with_pieces(part, [piece for piece in pieces_of(part) if stays(piece.statement)])
