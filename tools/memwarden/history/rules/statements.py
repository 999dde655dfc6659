"""Which statements of some earlier files a store no longer makes.

`twins` says where a statement's own words must stand, and `rewordings` whether other words make up for them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache
from itertools import chain
from typing import NamedTuple

from memwarden.history.rules.importance import is_a_rule
from memwarden.history.rules.likeness import (
    Terms,
    is_altered,
    is_turned_round,
    overlap,
    share_of,
    terms_of,
)
from memwarden.history.rules.replacements import Replacement
from memwarden.history.rules.rewordings import SAID, ByKey, Places, StandingText, Texts, may_speak_for
from memwarden.history.rules.twins import lost_copies, twins_back
from memwarden.memory.notes import is_a_rule_note
from memwarden.memory.statements import Statement, identities_of
from memwarden.memory.terms import terms_in
from memwarden.memory.tree import statements_in

_NEAR = 0.4  # from here on, a new statement is worth showing beside a lost one
_TITLE = 6  # with fewer terms, a lead-in or a pointer names something, and states nothing
_SUMMARY_OF_OLD, _SUMMARY_OF_STANDING = 0.6, 0.85  # how much of a pointer its note must hold to speak for it
_SEE = re.compile(r"(?i)\W*(?:see|related|cf|(?:more|details?) (?:in|at))\b")
_REFERENCE = re.compile(r"\[\[[^\]]{1,200}\]\]|\[[^\]]{0,300}\]\([^()]{0,300}\)|[\w./-]{1,200}\.md")


class Lost(NamedTuple):
    statement: Statement
    likelihood: float  # from 0 to 1: the share of it that no passage holds
    nearest: Statement | None  # a new statement that is much like it
    changed: bool  # that one says the same with another number, or is turned round
    importance: int = 1
    has_a_secret: bool = False
    is_a_rule: bool = False  # it stood in a user or feedback note
    replacement: Replacement | None = None
    was_brought_back: bool = False  # by a person, after an earlier loss

    @property
    def is_replaced(self) -> bool:
        """Whether other text has taken its place, so that only a person can say which is right."""
        return self.changed or (self.replacement is not None and self.replacement.kind != "cut short")

    @property
    def comes_back_with_many(self) -> bool:
        return not self.is_replaced and not self.has_a_secret

    @property
    def is_outdated(self) -> bool:
        """Whether it probably is: it reported progress, or a newer value has taken its place."""
        if self.changed and self.nearest:
            return not is_turned_round(self.statement, self.nearest)
        return self.importance == 0


def _is_a_cross_reference(statement: Statement) -> bool:
    text = statement.text
    if statement.kind == "code" or not ("[[" in text or ".md" in text):
        return False
    only_refers = bool(_SEE.match(text)) and not is_a_rule(statement)
    return only_refers or (not statement.about and len(terms_in(_REFERENCE.sub(" ", text))) < 2)


def states_something(statement: Statement, terms: Terms) -> bool:
    """A description sums up its note, a heading names its section, a question asks, and a cross-reference points."""
    ending = statement.text.rstrip("*_ ")[-1:] if statement.kind != "code" else ""
    is_a_title = statement.about or (ending in (":", "：") and not is_a_rule(statement))
    fewest = _TITLE if is_a_title else 2 if statement.kind == "code" else 1
    return (
        statement.kind not in ("description", "heading")
        and ending not in ("?", "？")
        and len(terms) >= fewest
        and not _is_a_cross_reference(statement)
    )


def _as_lost(
    statement: Statement, terms: Terms, store: StandingText, rivals: Places, claimed: set[Statement], is_listed: bool
) -> Lost | None:
    candidates = [at for at in store.candidates(terms) if may_speak_for(statement, store.standing[at], rivals)]
    new = [other for other in store.new_among(candidates) if other not in claimed]
    if altered := next((other for other in new if is_altered(statement, other)), None):
        claimed.add(altered)
        return Lost(statement, 1 - SAID, altered, changed=True)
    share = store.best_share(statement, terms, candidates, rivals)
    is_said = share >= SAID or store.holds_a_translation(statement, terms)
    if is_said and not is_listed:
        return None
    nearest = next((other for other in new if is_said or overlap(terms, terms_of(other)) >= _NEAR), None)
    return Lost(statement, 1 - share, nearest, changed=False)


def _by_key(statements: Iterable[Statement]) -> ByKey:
    found: ByKey = {}
    for statement in statements:
        found.setdefault(statement.key, []).append(statement)
    return found


def _statements_of(texts: Texts) -> Iterator[Statement]:
    return (statement for name, text in texts for statement in statements_in(name, text))


class _OldVersions:
    """What some old versions said, and which of that is not in its place in the new ones."""

    def __init__(self, versions: Iterable[Sequence[Statement]], new: ByKey) -> None:
        self.keys: set[str] = set()
        self.terms: dict[str, list[str]] = {}  # by file
        self.displaced: dict[Statement, Terms] = {}
        self.copies: dict[str, list[list[Statement]]] = {}  # by key of a displaced one, its copies in each version
        self.standing_entries: dict[str | None, set[tuple[int, int]]] = {}  # by note, the lines of unchanged ones
        self._new = new
        self._in_place = {(key, each.place) for key, copies in new.items() for each in copies}
        self._met: set[tuple[object, ...]] = set()
        for version in versions:
            self._read(version)
        self._met.clear()
        self._in_place.clear()

    def _read(self, version: Sequence[Statement]) -> None:
        displaced_keys = set()
        for statement in version:
            if (wording := (statement.place, statement.text, statement.kind, statement.about)) in self._met:
                continue
            self._met.add(wording)
            key, terms = statement.key, terms_of(statement)
            self.keys.add(key)
            self.terms.setdefault(statement.file, []).extend(terms)
            if statement.about and key in self._new:  # an entry means the same in any section
                if "](" in statement.text:
                    self.standing_entries.setdefault(statement.about, set()).add(statement.lines)
            elif (key, statement.place) not in self._in_place and states_something(statement, terms):
                self.displaced[statement] = terms
                displaced_keys.add(key)
        copies = (each for each in version if each.key in displaced_keys and states_something(each, terms_of(each)))
        for key, its in _by_key(copies).items() if displaced_keys else ():
            self.copies.setdefault(key, []).append(its)

    def only_pointed(self, statement: Statement, terms: Terms, store: StandingText) -> bool:
        """Whether it is a second entry for its note, or only repeated the note, whose statements are judged for it."""
        if not statement.about:
            return False
        has_another = bool(self.standing_entries.get(statement.about, set()) - {statement.lines})
        return (
            (has_another and statement.text[:1] == "[")
            or share_of(terms, self.terms.get(statement.about, ())) >= _SUMMARY_OF_OLD
            or share_of(terms, store.by_file.get(statement.about, ())) >= _SUMMARY_OF_STANDING
        )


def lost_statements(
    old: Texts,
    new: Mapping[str, str],
    unchanged: Texts,
    more: Iterable[Sequence[Statement]] = (),
    is_listed: Callable[[Statement], bool] = lambda _: False,
    earlier: Callable[[], Mapping[str, str]] | None = None,
) -> list[Lost]:
    """Return those of the `old` versions that neither the `new` ones nor the `unchanged` files make, in their order.

    `more` has statements of other old versions. One that `is_listed` as lost already stays so until its own words are
    back. `earlier` gives the text that each changed file had before it all began; without it, the `new` files are taken
    to have had none. It and `unchanged` are read only if they are needed.
    """
    in_new = _by_key(_statements_of(new.items()))
    of_rules: set[str] = set()

    def old_versions() -> Iterator[Sequence[Statement]]:
        for name, text in old:
            if is_a_rule_note(name, text):
                of_rules.add(name)
            yield statements_in(name, text)

    versions = _OldVersions(chain(old_versions(), more), in_new)

    @cache
    def at_the_start() -> tuple[Collection[str], ByKey]:
        texts = earlier() if earlier else dict.fromkeys(new, "")
        return set(texts), _by_key(each for each in _statements_of(texts.items()) if each.key in versions.copies)

    def unanswered(key: str, now: list[Statement]) -> list[Statement]:
        first, *others = chain.from_iterable(versions.copies[key])
        if first.about or not (others or now):
            return [] if now else [first]
        changed, before = at_the_start()
        all_along = [each for each in now if each.file not in changed]
        at_first = before.get(key) or versions.copies[key][0]
        return lost_copies(versions.copies[key], at_first + all_along, now)

    moved = {key for key in versions.copies if key in in_new and not unanswered(key, in_new[key])}
    missing = {statement: terms for statement, terms in versions.displaced.items() if statement.key not in moved}
    if not missing:
        return []
    new_keys = in_new.keys() - versions.keys
    in_new.clear()  # the texts are about to be read again, and a large store should not be in memory twice
    store = StandingText(chain(new.items(), unchanged), missing, new_keys, of_rules)
    keys = [key for key in versions.copies if key not in moved]
    gone = {(key, each.place): each for key in keys for each in unanswered(key, store.copies.get(key, []))}
    rivals = {key: {each.place for each in chain(*versions.copies[key], store.copies.get(key, ()))} for key in keys}
    lost, claimed = [], set[Statement]()
    for displaced, terms in missing.items():
        statement = gone.pop((displaced.key, displaced.place), None)
        if not statement or (versions.only_pointed(statement, terms, store) and not is_listed(statement)):
            continue
        if found := _as_lost(statement, terms, store, rivals[statement.key], claimed, is_listed(statement)):
            lost.append(found)
    return lost


def still_lost(lost: Sequence[Lost], then: Mapping[str, str], now: Mapping[str, str]) -> dict[Statement, Lost]:
    """Return those whose own words have not come back, each beside what is nearest to it today.

    `then` and `now` are the files that have changed since the statements were found lost.
    """
    standing, known = _by_key(_statements_of(now.items())), _by_key(_statements_of(then.items()))
    wanted = _by_key(each.statement for each in lost)
    back: set[Statement] = set()
    for key in wanted.keys() & standing.keys():
        copies = wanted[key]
        back.update(twins_back(copies, known.get(key, ()), standing[key]) if copies[0].is_twin else copies)
    missing = {each.statement: terms_of(each.statement) for each in lost if each.statement not in back}
    later = standing.keys() - known.keys() - wanted.keys()
    store = StandingText(now.items() if later else (), missing, later)

    def today(each: Lost, terms: Terms) -> Lost:
        similar = store.new_among(store.candidates(terms))
        if altered := next((other for other in similar if is_altered(each.statement, other)), None):
            return each._replace(nearest=altered, changed=True)
        nearest = each.nearest
        if nearest and nearest.file in then:
            nearest = standing[nearest.key][-1] if nearest.key in standing else None
        if nearest and each.changed:
            return each._replace(nearest=nearest)
        close = (other for other in similar if share_of(terms, terms_of(other)) >= _NEAR)
        return each._replace(nearest=next(close, nearest), changed=False)

    return {each.statement: today(each, missing[each.statement]) for each in lost if each.statement in missing}


def count_statements(name: str, text: str, but: Set[str] = frozenset()) -> int:
    """Of those that can be lost, leaving out the ones whose identities are in `but`."""
    counted = (each for each in statements_in(name, text) if not but or not identities_of([each]) & but)
    return sum(states_something(statement, terms_of(statement)) for statement in counted)
