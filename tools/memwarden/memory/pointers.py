"""Add and remove an index's pointers to notes, leaving every other byte as it is."""

import re
from collections.abc import Collection, Iterable

from memwarden.memory.entries import ITEM, Lines, blocks_of
from memwarden.memory.lines import appended, ended, line_end, split_lines, unpadded
from memwarden.memory.links import DEFINITION, Link, by_line, link_to, pointers_in, replaced


def pointer(name: str, title: str, hook: str = "") -> str:
    """An index line in the client's own form. Three dashes in it could close what the client takes for frontmatter."""
    title, hook = (" ".join(re.sub(r"<!--|\]\(", " ", re.sub("-{3,}", "—", text)).split()) for text in (title, hook))
    return f"- {link_to(name, title)}" + (f" — {hook if len(hook) <= 150 else hook[:149] + '…'}" if hook else "")


def is_pointer(entry: str, links: list[Link]) -> bool:
    """Whether an entry is one line that starts with its only link, and so has no fact of its own."""
    line = entry.strip()
    return len(links) == 1 and "\n" not in line and not line.partition("[")[0].strip("-*+|0123456789.) \t📌")


class _Index(Lines):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.linked = by_line(pointers_in(text))

    def own_end(self, at: int) -> tuple[int, bool]:
        """Where the lines that belong to line `at` end, and whether others with pointers depend on it."""
        if not re.match(ITEM, self.lines[at]):
            return at + 1, self.lines[at].lstrip().startswith("#")
        end = self.end_of(at, run_on=False)
        child = next((n for n in range(at + 1, end) if n in self.linked), None)
        return child or end, bool(child)


def entries_by_note(text: str) -> dict[str, list[str]]:
    """For each note, its first pointer with the lines under it. One that shares a line gets a line of its own."""
    index = _Index(text)
    entries: dict[str, list[str]] = {}
    for at, links in index.linked.items():
        alone = len({link.target for link in links}) == 1 and not re.match(DEFINITION, index.lines[at])
        for link in links[:1] if alone else links:
            own = index.lines[at : index.own_end(at)[0]] if alone else [pointer(link.target, link.label)]
            entries.setdefault(link.target, [line.rstrip("\r\n") for line in own])
    return entries


def _unlinked(line: str, links: list[Link], names: Collection[str]) -> str:
    return replaced(line, (link for link in links if link.target in names), lambda link: link.label)


def without_pointers(text: str, names: Collection[str], *, keep_words: bool = True) -> str:
    """Take out the entries of `names`. A line that others need stays, with its words if `keep_words`."""
    index = _Index(text)
    lines = list(index.lines)
    for at, links in index.linked.items():
        line, staying = lines[at], [link for link in links if link.target not in names]
        if len(staying) == len(links):
            continue
        end, needed = index.own_end(at)
        if keep_words and (staying or needed):
            lines[at] = _unlinked(line, links, names)
            continue
        lines[at:end] = [""] * (end - at)
        if staying or needed:
            marker = re.match(r"\s*(#+|[-*+]|\d+[.)])", line)
            words = ", ".join(line[link.start : link.end] for link in staying) or "…"
            lines[at] = f"{marker[0] if marker else '-'} {words}{line[len(line.rstrip()) :]}"
    return "".join(lines)


def drop_dead_pointers(text: str, names: Collection[str]) -> str:
    """Drop the lines that are only pointers to `names`. One that holds anything more just loses the link."""
    index = _Index(text)
    lines = list(index.lines)
    for at, links in index.linked.items():
        unlinked = _unlinked(lines[at], links, names)
        leads = not lines[at][: links[0].start].strip("-*+|0123456789.) \t")
        bare = (
            leads
            and links[0].target in names
            and not re.search(r"\]\(|\[\[|://|\.md\b", unlinked.replace(links[0].label, "", 1))
        )
        lines[at] = "" if bare and (not re.match(ITEM, lines[at]) or index.end_of(at) == at + 1) else unlinked
    return "".join(lines)


def with_entries(text: str, entries: Iterable[list[str]], earlier: str = "") -> str:
    """Add entries, each after the line that it followed in the `earlier` index if that is still there."""
    index, end = _Index(text), line_end(text or earlier)
    lines = index.lines
    place = {
        line.rstrip("\r\n"): at for at, line in reversed(list(enumerate(lines))) if line.strip() and index.prose[at]
    }
    follows: dict[str, int] = {}
    last = -1
    for line in (line.rstrip("\r\n") for line in split_lines(earlier)):
        follows.setdefault(line, last)
        last = place.get(line, last)
    after: dict[int, list[str]] = {}
    rest = []
    for entry in entries:
        at = follows.get(entry[0])
        if at is None or not lines or (at < 0 and 0 not in index.linked):
            rest += entry
        else:
            after.setdefault(index.own_end(at)[0] - 1 if at >= 0 else at, []).extend(line + end for line in entry)
    merged = (
        piece for at, line in enumerate(lines) for piece in ([ended(line, end), *after[at]] if at in after else [line])
    )
    return appended("".join([*after.get(-1, []), *merged]), rest) if text else "".join(line + end for line in rest)


def merge_lines(ours: str, theirs: str, base: str = "") -> str:
    """Our lines, plus those that they added since `base`, less those that they have dropped since."""
    have, before, now = ({line.strip() for line in text.split("\n")} for text in (ours, base, theirs))
    dropped = before - now - {""}
    kept = "".join(line for line in split_lines(ours) if line.strip() not in dropped)
    blocks = [unpadded(block.text).rstrip().replace("\r\n", "\n").split("\n") for block in blocks_of(theirs)]
    # An entry that is new comes whole, fences and all; of one that we have, just the new lines.
    known = have | before | {""}
    parts = (
        [[line] for line in lines if line.strip() not in known] if lines[0].strip() in known else [lines]
        for lines in blocks
    )
    return with_entries(kept, (part for found in parts for part in found), theirs)
