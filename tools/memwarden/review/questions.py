"""A review in a terminal: a passage at a time, and a line of input for each."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterable, Sequence

from memwarden.base.words import count, shortened
from memwarden.review.decisions import Answers
from memwarden.review.passages import Passage
from memwarden.review.review import Cause, Review
from memwarden.review.summary import name_of, table
from memwarden.terminal.output import say

_KEYS = {
    "y": "bring it back",
    "n": "let it go; it is not asked about again",
    "a": "bring back this and the rest of this note, but for what is probably outdated",
    "d": "let go of this and the rest of this note",
    "A": "as a, for all the remaining notes too",
    "D": "as d, for all the remaining notes too",
    "e": "ask about each piece of it",
    "s": "skip it, and decide another time",
    "q": "stop, and apply the answers so far",
}
_NEAREST = 4
_FOLDED_ROWS = 12
_LONGEST_ROW = 100


class _Stop(Exception):
    """The person has had enough."""


def _ask(question: str, can_split: bool) -> str:
    keys = [key for key in _KEYS if key != "e" or can_split]
    while True:
        sys.stdout.write(f"{question} [{','.join(keys)},?] ")
        sys.stdout.flush()
        typed = sys.stdin.readline()
        answer = {"yes": "y", "no": "n"}.get(typed.strip().lower(), typed.strip())
        if not typed or answer == "q":
            say()
            raise _Stop
        if answer in keys:
            say()
            return answer
        for key in keys:
            say(("bold", f"  {key}  "), _KEYS[key])


class _Questions:
    """Those about one cause."""

    def __init__(self, cause: Cause) -> None:
        self.answers = {event.id: Answers(event, [], []) for event in cause.events}
        self._names = {(note.event.id, note.file): name_of(note, cause) for note in cause.notes}
        self._waiting = deque(passage for passage in cause.passages if not passage.outdated)
        self._folded = [passage for passage in cause.passages if passage.outdated]

    def _name(self, passage: Passage) -> str:
        return self._names[passage.event, passage.file]

    def _decide(self, passages: Iterable[Passage], comes_back: bool) -> None:
        for passage in passages:
            answers = self.answers[passage.event]
            (answers.bring_back if comes_back else answers.let_go).append(passage)

    def _decide_the_rest(self, passage: Passage, answer: str) -> None:
        def is_meant(other: Passage) -> bool:
            return answer.isupper() or (other.event, other.file) == (passage.event, passage.file)

        comes_back = answer.lower() == "a"
        self._decide([passage, *filter(is_meant, self._waiting)], comes_back)
        self._waiting = deque(other for other in self._waiting if not is_meant(other))
        if not comes_back:
            self._decide(filter(is_meant, self._folded), comes_back=False)
            self._folded = [other for other in self._folded if not is_meant(other)]

    def _show(self, passage: Passage) -> None:
        more = len(self._waiting) + bool(self._folded)
        left = f"{count(more, 'more question')}" if more else "the last question"
        if not passage.statements:
            say(("bold", self._name(passage)), " is still there, but nothing leads Claude to it", ("dim", f" ({left})"))
            return
        amount = count(len(passage.statements), "statement") + (", probably outdated" if passage.outdated else "")
        say(("bold", f"{self._name(passage)}:{passage.line}"), ("dim", f"  {amount} ({left})"))
        for line in passage.text.removesuffix("\n").split("\n"):
            say("    ", ("removed", line))
        for each in passage.nearest[:_NEAREST]:
            say(("dim", f"  now, {each.file}:{each.line}: "), ("added", shortened(each.text, 3 * _LONGEST_ROW)))

    def _ask_each(self) -> None:
        while self._waiting:
            self._show(passage := self._waiting.popleft())
            answer = _ask("Bring it back?" if passage.statements else "Bring back its entry?", bool(passage.pieces))
            if answer in "yn":
                self._decide([passage], answer == "y")
            elif answer == "e":
                self._waiting.extendleft(reversed(passage.pieces))
            elif answer != "s":
                self._decide_the_rest(passage, answer)

    def _ask_folded(self, folded: Sequence[Passage]) -> None:
        statements = count(sum(len(passage.statements) for passage in folded), "statement")
        say(
            ("bold", f"Probably outdated: {statements} in {len(folded):,} passages"),
            ("dim", ", which report progress or have newer values"),
        )
        for passage in folded[:_FOLDED_ROWS]:
            say(("dim", f"  {self._name(passage)}:{passage.line}  "), ("quoted", shortened(passage.lead, _LONGEST_ROW)))
        if more := folded[_FOLDED_ROWS:]:
            say(("dim", f"  and {count(len(more), 'passage')} more"))
        answer = _ask("Bring them all back?", can_split=True)
        if answer == "e":
            self._waiting.extend(folded)
        elif answer != "s":
            self._decide(folded, answer in "yaA")

    def ask(self) -> None:
        self._ask_each()
        folded, self._folded = self._folded, []
        if len(folded) > 1:
            self._ask_folded(folded)
        else:
            self._waiting.extend(folded)
        self._ask_each()


def ask_about(review: Review) -> list[Answers]:
    """For each event that the person has got to. The end of input stops as `q` does."""
    answers: list[Answers] = []
    for cause in review.causes:
        for line in table(cause):
            say(*line)
        questions = _Questions(cause)
        answers += questions.answers.values()
        try:
            questions.ask()
        except _Stop:
            break
    return answers
