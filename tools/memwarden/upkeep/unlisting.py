"""Take all that a list says of a note out of it, and nothing that it says of anything else."""

import re
from collections.abc import Collection

from memwarden.base.files import edited
from memwarden.memory.graph import Graph
from memwarden.memory.lines import split_lines
from memwarden.memory.links import Link, links_in
from memwarden.memory.listing import INDEX, OVERFLOW
from memwarden.memory.pointers import take_entries, unlinked
from memwarden.memory.signposts import without_titles

_COMMENT = r"(?s)(?<=<!--)(.{0,20000}?)(?=-->)"


class Unlisting:
    """`graph` holds the other notes too, since what a wiki link or a mention means depends on them."""

    def __init__(self, graph: Graph, names: Collection[str]) -> None:
        self._graph, self._names = graph, names

    def means_it(self, link: Link) -> bool:
        return self._graph.resolve(link, INDEX) in self._names

    def titles_in(self, text: str) -> set[str]:
        return {link.label or link.target for link in links_in(text) if link.kind != "mention" and self.means_it(link)}

    def _without_entries(self, text: str) -> str:
        return unlinked(take_entries(text, self.means_it, keep_words=False).rest, self.means_it, lambda _: "…")

    def _cleaned(self, text: str, titles: Collection[str]) -> str:
        commented = re.sub(_COMMENT, lambda comment: self._without_entries(comment[0]), text)
        lines = split_lines(self._without_entries(commented))
        lines = [line for line in lines if line.strip() != "<!---->"]
        return "".join(without_titles(line, titles) if OVERFLOW in line else line for line in lines)

    def cleaned(self, data: bytes, titles: Collection[str]) -> bytes:
        """Its entries go, commented out or not. An entry that cites it loses the link; a signpost, its title."""
        return edited(data, lambda text: self._cleaned(text, titles))
