"""The forms in which a text that is to be purged may stand in a store."""

import json
import re

_TELLING = 8  # letters and digits; in lower case, a shorter text could be part of any word


def _words(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", text)
    return words if len("".join(words)) >= _TELLING else []


def _literal(text: str) -> list[str]:
    """As it is, and as it is quoted in frontmatter."""
    spaced = " ".join(text.split())
    return list(dict.fromkeys([spaced, json.dumps(spaced, ensure_ascii=False)[1:-1]]))


def spellings(text: str) -> list[str]:
    """The usual ones. A note's name, its title and a signpost have just the words, in lower case."""
    folded = (joint.join(_words(text)).lower() for joint in " -")
    return list(dict.fromkeys([*_literal(text), *filter(None, folded)]))


def pattern_for(text: str) -> re.Pattern[str]:
    """It matches all of them, however the text was wrapped, indented or quoted."""
    literal = (r"\s[\s>]*".join(map(re.escape, each.split())) for each in _literal(text))
    folded = [f"(?i:{'[- ]'.join(words)})"] if (words := _words(text)) else []
    return re.compile("|".join([*literal, *folded]))
