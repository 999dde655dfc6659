"""A review in a terminal: a change at a time, and a line of input for each."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial

from memwarden.base.words import count, shortened
from memwarden.history.note_changes import NoteChange
from memwarden.history.plans import Plan
from memwarden.memory.listing import is_markdown
from memwarden.report.news import remarks_on, what_happened
from memwarden.restore.event import destination
from memwarden.review.decisions import Answers, plan_of
from memwarden.review.news import keeping, taking_back
from memwarden.review.passages import Passage
from memwarden.review.review import Cause
from memwarden.review.screen import Change, Stop, ask
from memwarden.review.sitting import Sitting
from memwarden.review.summary import name_of, table
from memwarden.terminal.output import say

_SKIP = {"s": "skip it, and decide another time"}
_EDIT = {"v": "open the note in your editor, and settle it there"}
_SPLIT = {"e": "ask about each piece of it"}
_FOR_MANY = {
    "a": "bring back all that this note has lost, but for what was replaced or is probably outdated",
    "d": "let go of this and the rest of this note, but for rules that were replaced",
    "A": "as a, for all the remaining notes too",
    "D": "as d, for all the remaining notes too",
}
_OF_REMOVED = {"y": "bring it back", "n": "let it go; it is not asked about again"}
_OF_REPLACED = {"y": "put the old text in place of the new", "n": "keep the new text", "b": "keep both"}
_OF_A_PIECE = {"y": "bring it back beside the new text", "n": "let it go; it is not asked about again"}
_OF_ALL_REPLACED = {"y": "ask about each", "e": "the same", "n": "keep the new text in all of them"}
_NEAREST = 2
_FOLDED_ROWS = 12
_LONGEST_ROW = 100


def _statements_in(passages: Iterable[Passage]) -> str:
    return count(sum(len(passage.lost) for passage in passages), "statement")


def _is_folded_as_replaced(passage: Passage) -> bool:
    return bool(passage.replacement) and not passage.is_a_rule and not passage.was_brought_back


def _left(questions: int) -> str:
    return count(questions, "more question") if questions else "the last question"


class _Questions:
    """Those about one cause."""

    def __init__(self, sitting: Sitting, cause: Cause) -> None:
        self.answers = {event.id: Answers.none_yet(event) for event in cause.events}
        self.passed_over: list[Passage] = []  # by an answer for many
        self._sitting = sitting
        self._names = {(note.event.id, note.file): name_of(note, cause) for note in cause.notes}
        self._replaced = list(filter(_is_folded_as_replaced, cause.passages))
        others = [passage for passage in cause.passages if not _is_folded_as_replaced(passage)]
        self._outdated = [passage for passage in others if passage.outdated and not passage.replacement]
        self._waiting = deque(passage for passage in others if not passage.outdated or passage.replacement)

    def _name(self, passage: Passage) -> str:
        return self._names[passage.event, passage.file]

    def _decide(self, passages: Iterable[Passage], answer: str) -> None:
        for passage in passages:
            answers = self.answers[passage.event]
            {"y": answers.bring_back, "b": answers.keep_both, "n": answers.let_go}[answer].append(passage)

    def _bring_back_many(self, passages: Sequence[Passage]) -> None:
        self._decide((each for each in passages if each.comes_back_with_many), "y")
        self.passed_over += (each for each in passages if not each.comes_back_with_many)

    def _decide_the_rest(self, passage: Passage, answer: str) -> None:
        def is_meant(other: Passage) -> bool:
            return answer.isupper() or (other.event, other.file) == (passage.event, passage.file)

        meant = [passage, *filter(is_meant, (*self._waiting, *self._replaced))]
        self._waiting = deque(other for other in self._waiting if not is_meant(other))
        self._replaced = [other for other in self._replaced if not is_meant(other)]
        if answer.lower() == "a":
            self._bring_back_many(meant)
        else:
            unseen_rules = [each for each in meant[1:] if each.replacement and each.is_a_rule]
            self._decide((each for each in meant if each is passage or not (each.replacement and each.is_a_rule)), "n")
            self._decide(filter(is_meant, self._outdated), "n")
            self._outdated = [other for other in self._outdated if not is_meant(other)]
            self.passed_over += unseen_rules

    def _say_heading(self, passage: Passage) -> None:
        left = _left(len(self._waiting) + bool(self._outdated) + bool(self._replaced))
        if not passage.lost:
            fate = "is still there, but nothing leads Claude to it" if is_markdown(passage.file) else "is gone"
            say(("bold", self._name(passage)), f" {fate}", ("dim", f" ({left})"))
            return
        fate = ", replaced" if passage.replacement else ", probably outdated" if passage.outdated else ""
        say(("bold", f"{self._name(passage)}:{passage.line}"), ("dim", f"  {_statements_in([passage])}{fate} ({left})"))
        if passage.was_brought_back:
            say(("warn", "  You brought this back before, and it has been dropped again."))
        if passage.follows:
            say(("dim", "  after: "), ("quoted", shortened(passage.follows, _LONGEST_ROW)))
        for each in [near for near in passage.nearest if near not in passage.replacing][:_NEAREST]:
            say(("dim", f"  much like {each.file}:{each.line}: "), ("added", shortened(each.text, _LONGEST_ROW)))

    def _ask(self, passage: Passage) -> str:
        self._say_heading(passage)
        more = _FOR_MANY | (_SPLIT if passage.pieces else {}) | _SKIP
        if not passage.lost:
            return ask("Bring back its entry?" if is_markdown(passage.file) else "Bring it back?", _OF_REMOVED | more)
        if not passage.replacement:
            return ask("Bring it back?", _OF_REMOVED | more, Change(passage.text, None, ""))
        first = passage.replacing[0]
        change = Change(passage.text, passage.replacement, f"in its place, {first.file}:{first.line}:")
        if passage.is_a_piece:
            return ask("Bring it back beside the new text?", _OF_A_PIECE | more, change)
        return ask("Put the old text back in its place?", _OF_REPLACED | _EDIT | more, change)

    def _edit(self, passage: Passage) -> bool:
        """Whatever the person leaves out of the note, they have let go."""
        run, answers = self._sitting.run, Answers.none_yet(self.answers[passage.event].event)
        answers.let_go.append(passage)
        with run.locked():
            store = destination(run, answers.event)
        return self._sitting.edit(store, passage.replacing[0].file, partial(plan_of, run, store, [answers]))

    def _ask_each(self) -> None:
        while self._waiting:
            answer = self._ask(passage := self._waiting.popleft())
            if answer in "ynb":
                self._decide([passage], answer)
            elif answer == "e":
                self._waiting.extendleft(reversed(passage.pieces))
            elif answer in _FOR_MANY:
                self._decide_the_rest(passage, answer)
            elif answer == "v" and not self._edit(passage):
                self._waiting.appendleft(passage)

    def _say_rows(self, folded: Sequence[Passage]) -> None:
        for passage in folded[:_FOLDED_ROWS]:
            sides = [" ".join(text.split()) for text in (passage.lead, passage.replacement) if text]
            row = " → ".join(shortened(side, _LONGEST_ROW // len(sides)) for side in sides)
            say(("dim", f"  {self._name(passage)}:{passage.line}  "), ("quoted", row))
        if more := folded[_FOLDED_ROWS:]:
            say(("dim", f"  and {count(len(more), 'passage')} more"))

    def _ask_about_the_outdated(self, folded: Sequence[Passage]) -> str:
        amount = f"{_statements_in(folded)} in {len(folded):,} passages"
        say(("bold", f"Probably outdated: {amount}"), ("dim", ", which report progress"))
        self._say_rows(folded)
        answer = ask("Bring them all back?", _OF_REMOVED | _FOR_MANY | _SPLIT | _SKIP)
        if answer in "yaA":
            self._bring_back_many(folded)
        return {"d": "n", "D": "n"}.get(answer, answer)

    def _ask_about_the_replaced(self, folded: Sequence[Passage]) -> str:
        amount = f"{_statements_in(folded)} in {len(folded):,} passages"
        say(("bold", f"Replaced by other text: {amount}"), ("dim", ", none of them a rule"))
        self._say_rows(folded)
        answer = ask("Go through them? If not, the new text stays.", _OF_ALL_REPLACED | _FOR_MANY | _SKIP)
        if answer in "aA":
            self.passed_over += folded
        return {"y": "e", "d": "n", "D": "n"}.get(answer, answer)

    def _unfold(self, folded: Sequence[Passage], answer: str) -> None:
        if answer == "e":
            self._waiting.extend(folded)
        elif answer == "n":
            self._decide(folded, "n")
        self._ask_each()

    def ask(self) -> None:
        self._ask_each()
        outdated, self._outdated = self._outdated, []
        self._unfold(outdated, self._ask_about_the_outdated(outdated) if outdated[1:] else "e")
        replaced, self._replaced = self._replaced, []
        self._unfold(replaced, self._ask_about_the_replaced(replaced) if replaced[1:] else "e")


class Asked:
    """What a person has said about the losses that they got to."""

    def __init__(self) -> None:
        self.answers: list[Answers] = []
        self.passed_over: list[Passage] = []
        self.has_stopped = False


def ask_about_losses(sitting: Sitting, causes: Sequence[Cause]) -> Asked:
    asked = Asked()
    for cause in causes:
        for line in table(cause):
            say(*line)
        questions = _Questions(sitting, cause)
        asked.answers += questions.answers.values()
        try:
            questions.ask()
        except Stop:
            asked.has_stopped = True
        asked.passed_over += questions.passed_over
        if asked.has_stopped:
            break
    return asked


def _answering(news: NoteChange, plan: Plan) -> Plan:
    return plan._replace(answers_news=news.keys)


def _ask_about_one(sitting: Sitting, news: NoteChange, left: int) -> str:
    """An edit is applied at once. One that changes nothing is no answer."""
    keys = {"y": "keep it", "n": "forget it" if news.kind == "added" else "give the note its old text"}
    keys |= {} if news.whole == "removed" else _EDIT
    keys |= {"A": "keep this and all the rest, but for what is suspicious"} | _SKIP
    question = {"added": "Keep it?", "replaced": "Keep the new text?", "removed": "Leave it out?"}[news.kind]
    while True:
        say(("bold", f"{news.store.label}, {news.file}"), ("dim", f"  {what_happened(news)} ({_left(left)})"))
        for remark in remarks_on(news, quoted=None):
            say(("warn" if news.sign or news.is_from_outside else "dim", f"  {remark}"))
        answer = ask(question, keys, Change(news.old, news.new, "is now:" if news.old else ""))
        if answer != "v" or sitting.edit(news.store, news.file, partial(_answering, news)):
            return answer


def ask_about_news(sitting: Sitting, news: Sequence[NoteChange]) -> None:
    waiting, kept = deque(news), list[NoteChange]()
    try:
        while waiting:
            answer = _ask_about_one(sitting, each := waiting.popleft(), len(waiting))
            if answer == "n":
                sitting.apply(each.store, partial(taking_back, sitting.run, each))
            elif answer in "yA":
                kept.append(each)
            if answer == "A":
                kept += (other for other in waiting if not other.sign)
                waiting = deque(other for other in waiting if other.sign)
    except Stop:
        pass
    for store, planner in keeping(kept).items():
        sitting.apply(store, planner)
    if kept:
        say(("ok", f"Kept: {count(len(kept), 'note')}."))
