"""Which HTML comments the client drops: those that a Markdown parser sees as blocks at the top level."""

from __future__ import annotations

import re

from memwarden.base.text import indent_of

_BLOCK_TAGS = (
    "address|article|aside|base|basefont|blockquote|body|caption|center|col|colgroup|dd|details|dialog|dir|div|dl|dt"
    "|fieldset|figcaption|figure|footer|form|frame|frameset|h[1-6]|head|header|hr|html|iframe|legend|li|link|main|menu"
    "|menuitem|meta|nav|noframes|ol|optgroup|option|p|param|search|section|summary|table|tbody|td|tfoot|th|thead|title"
    "|tr|track|ul"
)
FENCE = r"(`{3,}(?=[^`]*$)|~{3,})"
_COMMENT = r" {0,3}<!--"
_RAW_TAG = r"(?i) {0,3}<(script|pre|style|textarea)(?:[\s>]|$)"
_BLOCK_TAG = rf"(?i) {{0,3}}</?(?:{_BLOCK_TAGS})(?: |/?>|$)"
_LONE_TAG = r"""(?i) {0,3}</?[a-z][\w-]*(?: +[\w:.-]+(?:=(?:"[^"]*"|'[^']*'|[^\s"'=<>`]+))?)* */?>[ \t]*$"""
_ONE_LINE = r" {0,3}(?:#{1,6}(?:\s|$)|([-*_])[ \t]*(?:\1[ \t]*){2,}$)"  # a heading or a rule
_ITEM = r" {0,3}(?:[-*+]|(\d{1,9})[.)])(?: {1,4}(?=\S)|[ \t]|$)"
_DEFINITION = r""" {0,3}\[[^\[\]]+\]: *\S+(?: +["'(].*["')])? *$"""


def closes_fence(line: str, fence: str) -> bool:
    bare = line.strip()
    return bare.startswith(fence) and not bare.strip("`~")


def _item_end(lines: list[str], at: int, indent: int) -> int:
    """A list item takes in what is indented into it, and text that runs on from its paragraph."""
    runs_on = bool(lines[at][indent:].strip()) and not re.match(FENCE, lines[at][indent:])
    for end in range(at + 1, len(lines)):
        line = lines[end]
        if line.strip() and indent_of(line) < indent:
            starts_block = re.match(rf" {{0,3}}(?:{FENCE}|#|<[A-Za-z].*>|<!--)", line) or re.match(_ONE_LINE, line)
            if not runs_on or starts_block or re.match(_ITEM, line):
                return end
        inner = line.expandtabs(4)[indent:]
        runs_on = bool(line.strip()) and indent_of(inner) < 4 and not re.match(rf" {{0,3}}(?:{FENCE}|#)", inner)
    return len(lines)


def _block(lines: list[str], at: int, in_paragraph: bool) -> tuple[str, int]:
    """The kind of the block that starts at line `at`, and the line after its last."""
    line, rest = lines[at], range(at + 1, len(lines))
    if not line.strip(" \t") or re.match(_ONE_LINE, line) or (in_paragraph and re.match(r" {0,3}(=+|-+) *$", line)):
        return "other", at + 1
    if in_paragraph and re.match(" +<", line):  # HTML interrupts a paragraph only from the first column
        return "paragraph", at + 1
    if re.match(_COMMENT, line):
        end = next((n + 1 for n in range(at, len(lines)) if "-->" in lines[n]), None)
        return ("comment", end) if end else ("other", len(lines))
    if fence := re.match(" {0,3}" + FENCE, line):
        return "other", next(
            (n + 1 for n in rest if indent_of(lines[n]) < 4 and closes_fence(lines[n], fence[1])), len(lines)
        )
    if raw := re.match(_RAW_TAG, line):
        closing = f"</{raw[1].lower()}>"
        return "other", next((n + 1 for n in range(at, len(lines)) if closing in lines[n].lower()), len(lines))
    if re.match(_BLOCK_TAG, line) or (not in_paragraph and re.match(_LONE_TAG, line)):
        return "other", next((n for n in rest if not lines[n].strip(" \t")), len(lines))
    if (item := re.match(_ITEM, line)) and not (in_paragraph and item[1] not in (None, "1")):
        return "other", _item_end(lines, at, item.end())
    if not in_paragraph and re.match(_DEFINITION, line):
        return "definition", at + 1
    return "other" if indent_of(line) >= 4 and not in_paragraph else "paragraph", at + 1


def _without_comments(text: str) -> str:
    pieces, at = [], 0
    while (start := text.find("<!--", at)) >= 0 and (end := text.find("-->", start + 4)) >= 0:
        pieces.append(text[at:start])
        at = end + 3
    return "".join(pieces) + text[at:]


def drop_comments(text: str, first: int, reflows: bool) -> tuple[str, list[int]] | None:
    """The text without block comments, and each remaining line's number counted from `first`.

    None if the client leaves the text as it is. Otherwise it also turns CRLF and CR into LF.
    """
    lines, numbers = [], []
    for number, line in enumerate(text.replace("\r\n", "\n").split("\n"), first):
        for part in line.split("\r"):
            lines.append(part)
            numbers.append(number)
    kept: list[tuple[str, int]] = []
    at, kind, changed = 0, "other", reflows
    while at < len(lines):
        kind, end = _block(lines, at, kind == "paragraph")
        if kind == "comment" or (kind == "definition" and reflows):
            changed = True
            rest = _without_comments("\n".join(lines[at:end])) if kind == "comment" else ""
            if rest.strip():
                kept += [(line, numbers[end - 1]) for line in rest.split("\n")]
            while not rest.strip() and end < len(lines) and not lines[end]:
                end += 1
        else:
            kept += zip(lines[at:end], numbers[at:end])
        at = end
    return ("\n".join(line for line, _ in kept), [number for _, number in kept]) if changed else None
