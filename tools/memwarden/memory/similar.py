"""Notes that are much alike, in time that grows in line with their number."""

from __future__ import annotations

import heapq
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

from memwarden.memory.listing import Renames

_SKETCH = 48  # the smallest hashes of a text's word pairs stand for all of them
_KEYS, _RIVALS = 4, 3
ALIKE = 0.7
_SAME_NOTE = 0.5


class Twins(NamedTuple):
    later: str
    earlier: str


def sketch(text: str) -> array[int]:
    """Empty for a text too short to compare."""
    words = [
        crc32(word.encode("utf-8", "replace"))
        for word in re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", text.casefold())
    ]
    return array("q", heapq.nsmallest(_SKETCH, set(map(hash, zip(words, words[1:])))) if len(words) >= 6 else ())


def likeness(one: array[int], other: array[int]) -> float:
    """An estimate of the share of word pairs that two texts have in common."""
    both, smallest = set(one).intersection(other), sorted({*one, *other})[:_SKETCH]
    return len(both.intersection(smallest)) / len(smallest) if smallest else 0


def near_duplicates(sketches: dict[str, array[int]]) -> Iterator[Twins]:
    """Each note that is like an earlier one, with that one. A note meets only those that share its rarest pairs."""
    counts = Counter(pair for pairs in sketches.values() for pair in pairs)
    holders: dict[int, list[str]] = {}
    for name, pairs in sketches.items():
        shared = [pair for pair in pairs if counts[pair] > 1]
        if not shared or len(shared) < ALIKE * len(pairs):
            continue
        rivals = dict.fromkeys(
            rival for key in sorted(shared, key=counts.__getitem__)[:_KEYS] for rival in holders.get(key, ())
        )
        if twin := next((rival for rival in rivals if likeness(pairs, sketches[rival]) >= ALIKE), None):
            yield Twins(name, twin)
        for pair in shared:
            if len(holding := holders.setdefault(pair, [])) < _RIVALS:
                holding.append(name)


def likely_renames(removed: dict[str, bytes], added: dict[str, bytes]) -> Renames:
    """The new name of each removed note of which an added one is an edited version."""
    sketches = {name: sketch(data.decode("utf-8", "replace")) for name, data in added.items()}
    holders: dict[int, list[str]] = {}
    for name, pairs in sketches.items():
        for pair in pairs:
            holders.setdefault(pair, []).append(name)
    scored = []
    for old, data in removed.items():
        pairs = sketch(data.decode("utf-8", "replace"))
        rivals = Counter(
            name for pair in pairs if len(holders.get(pair, ())) <= _RIVALS for name in holders.get(pair, ())
        )
        scored += [(likeness(pairs, sketches[new]), old, new) for new, _ in rivals.most_common(_RIVALS)]
    renames: dict[str, str] = {}
    taken = set()
    for score, old, new in sorted(scored, reverse=True):
        if score >= _SAME_NOTE and old not in renames and new not in taken:
            renames[old] = new
            taken.add(new)
    return renames
