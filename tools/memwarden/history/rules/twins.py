"""Twins: the same words under different headings, labels or parents, which are so many different statements.

A copy that stood under "Staging" all along does not make up for the one under "Production". A copy that has arrived
somewhere does, whatever it stands under, so that text can be moved and regrouped and its headings renamed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from memwarden.memory.listing import is_list
from memwarden.memory.statements import Context, Statement, key_of
from memwarden.memory.terms import negations_in, stem

_RIVALS = 50  # a copy is compared with no more others than this
_NAME = 6  # a setting of no more words is still the same only if it keeps them all
_REWORDED = 0.6  # the share of its words that a longer one must keep
_NAMING_NO_SUBJECT = """
    a an and the of to for how why apply about background context details facts general gotchas important index key
    memory misc more notes overview rules summary tips
"""
_FILLERS = frozenset(map(stem, _NAMING_NO_SUBJECT.split()))

Copies = Sequence[Statement]  # that have one key
Setting = frozenset[str]  # the words that say what a statement is about


@lru_cache(maxsize=1024)
def _words(headings: str, context: Context) -> Setting:
    return frozenset(stem(word) for key in (key_of(headings), *context) for word in key.split()) - _FILLERS


def _setting(statement: Statement) -> Setting:
    """The words of its context, and of its note's title, which is all that tells some notes apart."""
    return _words("" if is_list(statement.file) else statement.under, statement.context)


def _by_place(copies: Iterable[Statement]) -> dict[tuple[str, Context], Statement]:
    found: dict[tuple[str, Context], Statement] = {}
    for copy in copies:
        found.setdefault(copy.place, copy)
    return found


def _are_opposed(one: Setting, other: Setting) -> bool:
    return any(map(negations_in, one ^ other))


def is_under_the_opposite(statement: Statement, other: Statement) -> bool:
    """Whether only one of the two stands under a negation, as under "Never" or "No longer true"."""
    ours, theirs = (any(map(negations_in, each.context)) for each in (statement, other))
    return ours != theirs


def keeps_its_sense(statement: Statement, other: Statement) -> bool:
    """For the same words in two notes: whether the context of one only says more than that of the other."""
    ours, theirs = (_words("", each.context) for each in (statement, other))
    return (ours <= theirs or theirs <= ours) and not is_under_the_opposite(statement, other)


def _says_the_same(copy: Statement, other: Statement) -> bool:
    """In one file, each context is a subject of its own. Two notes may name one subject in more words or in fewer."""
    if other.about or other.kind in ("description", "heading"):
        return True
    if copy.file == other.file:
        return copy.context == other.context
    ours, theirs = _setting(copy), _setting(other)
    return (ours <= theirs or theirs <= ours) and not _are_opposed(ours, theirs)


def _not_moved(gone: Copies, arrivals: Collection[Setting], is_regrouped: bool) -> list[Statement]:
    """Return the `gone` copies for which none has arrived. Each arrival is the one whose setting it names best.

    If they are `is_regrouped` into a single copy, that stands for all that it names equally well.
    """
    settings = dict.fromkeys(map(_setting, gone))
    waiting = {setting: None for setting in settings if setting not in arrivals}
    unmatched = [arrival for arrival in arrivals if arrival not in settings]
    if len(unmatched) >= len(waiting):
        return []
    common = frozenset.intersection(*waiting)
    for arrival in unmatched:
        rivals = (setting for setting, _ in zip(waiting, range(len(waiting) if is_regrouped else _RIVALS)))
        shares = {each: len((each - common) & arrival) / max(1, len(each - common)) for each in rivals}
        highest = max(shares.values())
        best = [setting for setting, share in shares.items() if share == highest]
        for setting in best if is_regrouped else best[:1]:
            del waiting[setting]
    return [copy for copy in gone if _setting(copy) in waiting]


def lost_copies(versions: Sequence[Copies], before: Copies, now: Copies) -> list[Statement]:
    """Return the copies of one statement that nothing makes up for. They are twins unless they were all there is.

    `versions` has its copies in each old version that is judged, `before` those in the whole store before the changes
    began, and `now` those in the whole store after them.
    """
    standing, earlier = _by_place(now), _by_place(before)
    judged = _by_place(copy for version in versions for copy in version if copy.place not in standing)
    # A copy that came and went in between was only on its way, unless it stood beside another or nothing else went.
    side_by_side = _by_place(copy for version in versions if len(_by_place(version)) > 1 for copy in version)
    gone = [copy for place, copy in (earlier | side_by_side).items() if place not in standing] or [*judged.values()]
    stayed = {_setting(copy) for place, copy in standing.items() if place in earlier}
    arrivals = dict.fromkeys(setting for setting in map(_setting, standing.values()) if setting not in stayed)
    missed = _by_place(_not_moved(gone, arrivals, is_regrouped=len(standing) == 1))
    # What is judged may have got another heading on its way out.
    known, renamed_in = _by_place(gone), {file for file, _ in missed.keys() - judged.keys()}
    candidates = [
        copy for place, copy in judged.items() if place in missed or (place not in known and copy.file in renamed_in)
    ]
    lost: list[Statement] = []
    for copy in candidates:
        if not any(_says_the_same(copy, other) for other in (*now[:_RIVALS], *lost[:_RIVALS])):
            lost.append(copy)
    if not now and len(lost) < 2:
        return lost or [*judged.values()][:1]
    return [copy.as_twin() for copy in lost]


def _has_its_setting(twin: Statement, arrival: Statement) -> bool:
    """Whether the arrival stands under what the twin stood under, or under a rewording of that."""
    ours, theirs = _setting(twin), _setting(arrival)
    if twin.file == arrival.file:
        ours, theirs = _words("", twin.context), _words("", arrival.context)
    if not ours:
        return twin.context == arrival.context
    least = len(ours) if len(ours) <= _NAME else _REWORDED * len(ours)
    return len(ours & theirs) >= least and not _are_opposed(ours, theirs)


def twins_back(twins: Copies, then: Copies, now: Copies) -> list[Statement]:
    """Return the lost twins that are back. `then` and `now` are their copies in the files that have changed since."""
    standing = _by_place(now)
    accounted_for = _by_place((*then, *twins))
    arrivals = [copy for place, copy in standing.items() if place not in accounted_for][:_RIVALS]
    return [each for each in twins if each.place in standing or any(_has_its_setting(each, one) for one in arrivals)]
