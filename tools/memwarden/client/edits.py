"""What a file held after one of the client's edits."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import takewhile

from memwarden.base.records import Json
from memwarden.client.executable import release
from memwarden.client.transcripts import Edit, Text

# An edit of a file with both kinds of line end: old releases make them all alike, and new ones keep them.
_LAST_TO_UNIFY, _FIRST_TO_KEEP = (2, 1, 337), (2, 1, 358)


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _as_in_a_diff(line: str) -> str:
    """The client's diff has two spaces for each leading tab."""
    text = line.lstrip("\t")
    return "  " * (len(line) - len(text)) + text


def _patched(lines: list[str], hunks: list[Json]) -> list[str] | None:
    """None if the diff is of another text."""
    result: list[str] = []
    at = 0
    for hunk in hunks:
        result += lines[at : (start := max(at, hunk["oldStart"] - 1))]
        at, marks = start, hunk["lines"]
        for mark, following in zip(marks, [*marks[1:], ""]):
            sign, text = mark[:1], mark[1:]
            if sign == "+":
                result.append(text if following.startswith("\\") else text + "\n")
            elif sign != "\\":
                if at >= len(lines) or _as_in_a_diff(lines[at]).strip("\ufeff\n") != _as_in_a_diff(text).strip(
                    "\ufeff"
                ):
                    return None
                result += [lines[at]] if sign == " " else []
                at += 1
    return result + lines[at:]


def _replaced(text: str, edit: Edit) -> str | None:
    for old, new, everywhere in edit.replacements:
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
        if not old or old not in text:
            return None
        text = text.replace(old, new, -1 if everywhere else 1)
    return text


def _with_tabs(patched: list[str], asked: list[str]) -> str:
    """Below the frontmatter the file is as the call asked, tabs included."""
    pairs = zip(reversed(patched), reversed(asked))
    tail = [line for _, line in takewhile(lambda pair: _as_in_a_diff(pair[0]) == _as_in_a_diff(pair[1]), pairs)]
    return "".join(patched[: len(patched) - len(tail)] + tail[::-1])


def _fragment(edit: Edit) -> Text:
    marks = (mark for hunk in edit.hunks or () for mark in hunk["lines"])
    lines = [mark[1:] for mark in marks if mark[:1] in " +"] or [new for _, new, _ in edit.replacements]
    return Text("".join(f"{line}\n" for line in lines), "part")


def _body(text: str) -> str:
    return text.split("\n---\n", 1)[-1].lstrip("\n")


def after_edit(before: Text | None, edit: Edit, may_be_stamped: bool) -> Text:
    """`before` is the file as it was last seen. If the edit does not fit that, only the edit's own lines are known."""
    asked = before and _replaced(before.text, edit)
    if before and edit.hunks and (patched := _patched(_lines(before.text), edit.hunks)) is not None:
        text = _with_tabs(patched, _lines(asked or ""))
        has_tabs = any("\t" in each for each in (before.text, *(new for _, new, _ in edit.replacements)))
        return Text(text, "about" if has_tabs and _body(text) != _body(asked or "") else before.extent)
    if before and asked is not None:
        is_doubtful = bool(edit.hunks) or (may_be_stamped and asked.startswith("---"))
        return Text(asked, "about" if is_doubtful else before.extent)
    return _fragment(edit)


def with_line_ends(shown: Text, earlier: str, edit: Edit | None) -> Text:
    """The client shows LF, but keeps the CRLF of an `earlier` text. Where both occur, it goes by the majority."""
    if "\r\n" not in earlier:
        return shown
    usual = "\r\n" if 2 * earlier.count("\r\n") > earlier.count("\n") else "\n"
    lines = [line.replace("\n", usual) for line in _lines(shown.text)]
    is_mixed, made_by = earlier.count("\r\n") < earlier.count("\n"), release(edit.version) if edit else ()
    if not is_mixed or (made_by and made_by <= _LAST_TO_UNIFY):
        return shown._replace(text="".join(lines))
    old, new = _lines(earlier), _lines(shown.text)
    head = new.index("---\n", 1) + 1 if old[0] == "---\n" and "---\n" in new[1:] else 0
    lines[:head] = new[:head]
    for at_old, at_new, size in SequenceMatcher(None, _lines(earlier.replace("\r\n", "\n")), new).get_matching_blocks():
        lines[at_new : at_new + size] = old[at_old : at_old + size]
    return Text("".join(lines), shown.extent if made_by >= _FIRST_TO_KEEP or shown.extent == "part" else "about")
