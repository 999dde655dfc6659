"""Put statements of an earlier version back into a file's text, near where they stood. No present line changes."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from itertools import groupby, takewhile
from typing import NamedTuple

from memwarden.memory.entries import ITEM
from memwarden.memory.lines import appended, ended, line_end, split_lines
from memwarden.memory.links import scan
from memwarden.memory.statements import Statement, statements_in

_NEAR = 50  # statements


class _Piece(NamedTuple):
    """Some lines to put back."""

    lines: list[str]
    like: Statement  # one of the statements in them
    follows: Statement | None  # in the present text; None puts it at the end
    is_attached: bool  # it goes on the very next line, in the same list, table or fence
    opens_at: int | None = None  # for the first items of a list that still stands, how many lines come before that


def _lines_of(block: list[Statement], wanted: list[Statement], earlier: list[str]) -> list[str]:
    """A whole paragraph, item or row comes back as it was written; a part of one, as a paragraph or an item."""
    first, last = block[0].lines
    if wanted == block:
        return [line.rstrip("\r\n") for line in earlier[first - 1 : last]]
    return [("- " if re.match(ITEM, earlier[first - 1]) else "") + " ".join(statement.text for statement in wanted)]


def _framed(lines: list[str], like: Statement, earlier: list[str]) -> list[str]:
    """Code needs a fence, and a row its table's header."""
    if like.kind == "code":
        return ["```", *lines, "```"]
    if like.kind != "row":
        return lines
    top = like.line - 1
    while top and "|" in earlier[top - 1]:
        top -= 1
    return [*(line.rstrip("\r\n") for line in earlier[top : min(top + 2, like.line - 1)]), *lines]


def _is_heading(statement: Statement, earlier: list[str]) -> bool:
    return statement.kind == "heading" and earlier[statement.line - 1].lstrip().startswith("#")


def _start_of_its_list(
    item: Statement, body: list[Statement], standing: dict[str, Statement], earlier: list[str], lines: list[str]
) -> int | None:
    """Where the next item of the same list stands now, if it does."""
    start = bisect_left(body, (item.file, item.lines[1] + 1))
    rest = takewhile(lambda each: earlier[each.lines[0] - 2].strip(), body[start : start + _NEAR])
    then, now = next(((each, standing[each.key]) for each in rest if each.key in standing), (None, None))
    starts = [earlier[item.lines[0] - 1], earlier[then.lines[0] - 1], lines[now.lines[0] - 1]] if then and now else [""]
    return now.lines[0] - 1 if now and all(line.startswith(("- ", "* ")) for line in starts) else None


def _pieces(name: str, text: str, earlier_text: str, keys: Collection[str]) -> Iterator[_Piece]:
    standing = {statement.key: statement for statement in reversed(statements_in(name, text))}
    earlier, waiting = split_lines(earlier_text), set(keys) - standing.keys()
    follows: Statement | None = None
    heading: list[str] = []  # that of the section, if it is gone too
    reached = -1  # the last line of the earlier text that stands, or has been put back
    body = [statement for statement in statements_in(name, earlier_text) if statement.kind != "description"]
    present = split_lines(text)
    for (first, last), group in groupby(body, lambda statement: statement.lines):
        block = list(group)
        wanted = [statement for statement in block if statement.key in waiting]
        stands = next((standing[each.key] for each in block if each.key in standing), None)
        if stands and stands.kind != "description":
            follows, heading, reached = stands, [], last if stands.kind == block[0].kind else -1
        elif _is_heading(block[0], earlier):
            follows, heading = None, [] if wanted else [earlier[first - 1].strip(), ""]
        if wanted:
            lines = _lines_of(block, wanted, earlier)
            after_a_rule = block[0].kind == "row" and reached == first - 2 and "|" in earlier[first - 2]
            is_attached = not heading and (reached in (first - 1, last) or after_a_rule)
            is_attached &= block[0].kind != "prose" or bool(re.match(ITEM, lines[0]))
            framed = lines if is_attached else [*heading, *_framed(lines, block[0], earlier)]
            is_first = not follows and not heading and block[0].kind == "prose" and standing
            opens_at = _start_of_its_list(block[0], body, standing, earlier, present) if is_first else None
            yield _Piece(framed, block[0], follows, is_attached or opens_at is not None, opens_at)
            waiting -= {statement.key for statement in wanted}
            heading, reached = [], last


def _place(piece: _Piece, lines: list[str], is_prose: list[bool], previous: int | None) -> int:
    """How many of the present lines come before a piece. It splits no fence, table or item that it is no part of."""
    if piece.opens_at is not None:
        return piece.opens_at
    if piece.is_attached and previous is not None:
        return previous
    if piece.follows is None:
        return len(lines)
    at = piece.follows.lines[1]

    def is_within(line: str, prose: bool) -> bool:
        if piece.is_attached and piece.like.kind != "prose":
            return prose and piece.like.kind == "row" and bool(re.fullmatch(r"[-:|\s]+", line)) and "|" in line
        is_a_child = line[:1] in " \t" and bool(line.strip()) and piece.lines[0][:1] not in " \t"
        return not prose or line.lstrip().startswith("|") or is_a_child

    while at < len(lines) and is_within(lines[at], is_prose[at]):
        at += 1
    return at


def with_statements(name: str, text: str, earlier: str, keys: Collection[str]) -> str:
    """`text` with those statements of `earlier` that have one of the `keys` and that it lacks."""
    lines, end = split_lines(text), line_end(text or earlier)
    is_prose = [prose for _, prose, _ in scan(text)]
    added: dict[int, list[str]] = {}
    openings: set[int | None] = set()
    last: tuple[_Piece, int] | None = None
    for piece in _pieces(name, text, earlier, keys):
        at = _place(piece, lines, is_prose, last[1] if last and last[0].follows == piece.follows else None)
        here = added.setdefault(at, [])
        if piece.is_attached and piece.like.kind == "code" and here[-1:] == ["```"]:
            here[-1:-1] = piece.lines
        else:
            needs_a_gap = not piece.is_attached and bool(here or (at and lines[at - 1].strip()))
            here += [""] * needs_a_gap + piece.lines
        last = piece, at
        openings.add(piece.opens_at)
    for at, more in added.items():
        if at < len(lines):
            runs_on = (
                bool(lines[at].strip()) and at not in openings and ("" in more or not at or not lines[at - 1].strip())
            )
            lines[at] = "".join(line + end for line in [*more, *[""] * runs_on]) + lines[at]
    return appended("".join(ended(line, end) for line in lines) if added else text, added.get(len(lines), ()))
