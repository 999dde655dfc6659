"""How owners say what matters in an index: pins, marks of urgency, the names of sections, and dates."""

from __future__ import annotations

import re
from calendar import timegm

_PINNED = r"(?i)📌|<!--\s*pin(ned)?\s*-->|[\[(*]pinned[\])*]|^\W*pinned\b"
_URGENT_SIGNS = "[★⭐🌟🔴🚨⚠❗‼🔥⛔🛑🚧]"
_URGENT_WORDS = r"urgent|critical|important|active|in[- ]progress|wip|todo|next|current|blocker|blocked|ongoing|p0"
_CORRECTS = r"correction|corrected"
_FINISHED_ANYWHERE = r"archived?|reference only|for reference|deprecated|obsolete|superseded|inactive|no longer \w+"
_FINISHED_WORDS = r"finished|done|completed?|resolved|closed|shipped|retired|historical|past|old|older"
_STANDING = r"(?i)\b(user|feedback|preferences?|rules?|conventions?|overview|never|always|gotchas?|pitfalls?)\b"
_KNOWLEDGE = (
    r"(?i)(?<![^\W_])(how[ _-]to|build(ing)?|test(s|ing)?|set[ _-]?up|architecture|conventions?|commands?"
    r"|workflow|runbook|overview|glossary|layout|structure|getting[ _-]started)(?![^\W_])"
)
_INCIDENT = (
    r"(?i)(?<![^\W_])(incidents?|post-?mortem|outage|hotfix|bug|regression|crash|fail(ure|ed)|fix(ed)?"
    r"|20\d\d-\d\d)(?![^\W_])"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DATES = (
    r"(?<!\d)(?P<year>20\d\d)[-/](?P<month>\d\d)[-/](?P<day>\d\d)(?!\d)",
    rf"(?i)\b(?P<day>\d\d?) {_MONTH},? (?P<year>20\d\d)\b",
    rf"(?i)\b{_MONTH} (?P<day>\d\d?),? (?P<year>20\d\d)\b",
)


def is_pinned(text: str) -> bool:
    return bool(re.search(_PINNED, text))


def is_urgent_entry(text: str) -> bool:
    """In running text a word is a mark only in capitals, or as a label at the start."""
    words, first_line = f"{_URGENT_WORDS}|{_CORRECTS}", text.strip().partition("\n")[0][:500]
    is_labelled = re.match(rf"(?i)\W{{0,12}}({words})\b[*_]{{0,2}}(?:[:!\])]| \(| \d| [—–-] )", first_line)
    return bool(is_labelled or re.search(rf"{_URGENT_SIGNS}|\b({words.upper()})\b", first_line))


def is_a_correction(text: str) -> bool:
    return bool(re.search(rf"(?i)\b({_CORRECTS})\b", text[:500]))


def is_urgent_heading(heading: str) -> bool:
    return bool(re.search(rf"(?i){_URGENT_SIGNS}|\b({_URGENT_WORDS}|priorit(y|ies))\b(?!\.\w)|^\W*open\b", heading))


def is_finished_heading(heading: str) -> bool:
    """ "Finished work" and "Billing (done)" are; "Billing (phase 2 complete)" may still say how it works."""
    opens_or_closes = rf"(?i)^\W*(recently )?({_FINISHED_WORDS})\b|[(\[—–:-] ?({_FINISHED_WORDS})\b[\W\d]*$"
    opens_as_urgent = re.match(rf"(?i)\W*({_URGENT_WORDS})\b", heading)  # as in "Current: archive migration"
    has_a_sign = re.search(rf"(?i)✅|\b({_FINISHED_ANYWHERE})\b", heading) and not opens_as_urgent
    return bool(has_a_sign or re.search(opens_or_closes, heading)) and not re.search(_URGENT_SIGNS, heading)


def is_standing_heading(heading: str) -> bool:
    """Whether what stands under it holds for all work, as the notes of type `user` and `feedback` do."""
    return bool(re.search(_STANDING, heading))


def is_knowledge(title: str) -> bool:
    return bool(re.search(_KNOWLEDGE, title))


def is_an_incident(title: str) -> bool:
    return bool(re.search(_INCIDENT, title))


def latest_date(text: str) -> float | None:
    moments = []
    for found in (match for pattern in _DATES if "20" in text for match in re.finditer(pattern, text[:2000])):
        month = int(found["month"]) if found["month"].isdecimal() else _MONTHS.index(found["month"].lower()) + 1
        if 1 <= month <= 12 and 1 <= int(found["day"]) <= 31:
            moments.append(timegm((int(found["year"]), month, int(found["day"]), 12, 0, 0)))
    return max(moments, default=None)
