"""A note that Claude has rewritten in place of pasted passages, and which of the lost statements it covers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from memwarden.base.words import count, shortened
from memwarden.history.plans import Plan
from memwarden.history.records import Event
from memwarden.history.rules.statements import lost_statements
from memwarden.history.rules.twins import is_under_the_opposite
from memwarden.memory.statements import Statement
from memwarden.memory.tree import statements_in
from memwarden.restore.excerpts import as_written, replaced_files
from memwarden.review.decisions import Answers, plan_of, undecided_passages
from memwarden.review.passages import Passage
from memwarden.run import Run

_LISTED = 30


def _listed(opening: str, statements: Iterable[Statement]) -> list[str]:
    lines = [f"{opening}: “{shortened(each.text, 120)}”" for each in statements]
    more = [f"{opening}: {count(len(lines) - _LISTED, 'more statement')}"] if lines[_LISTED:] else []
    return [*lines[:_LISTED], *more]


def _uncovered(run: Run, event: Event, passages: Sequence[Passage], written: Mapping[str, str]) -> set[tuple[str, str]]:
    """Return the file and the key of each lost statement that the `written` notes lack, or have under the opposite."""
    versions = replaced_files(run.history, event)
    names = sorted({each.file for each in passages})
    old = [(name, as_written(file)) for name in names for file in versions.get(name, ())]
    missing = [each.statement for each in lost_statements(old, written, ())]
    standing: dict[str, list[Statement]] = {}
    for statement in (each for name, text in written.items() for each in statements_in(name, text)):
        standing.setdefault(statement.key, []).append(statement)
    for was in (each.statement for passage in passages for _, each in passage.lost):
        if was.key in standing and all(is_under_the_opposite(was, now) for now in standing[was.key]):
            missing.append(was)
    return {(each.file, each.key) for each in missing}


def plan_with_rewritten_notes(run: Run, answers: Answers, rewriting: Plan) -> Plan:
    """What the new text covers needs no more review. The rest stays undecided, unless the `answers` name it."""
    written = {step.name: step.new_text for step in rewriting.steps if step.new}
    named = {passage.id for passage in answers.passages}
    passages = [each for each in undecided_passages(run, answers.event) if each.id not in named]
    missing = _uncovered(run, answers.event, passages, written)
    covered, uncovered, settled = list[Statement](), list[Statement](), []
    for passage in passages:
        is_concerned = not written.keys().isdisjoint([passage.file, *(each.file for each in passage.replacing)])
        its = [(number, each) for number, each in passage.lost if (passage.file, each.statement.key) not in missing]
        covered += (each.statement for _, each in its)
        if is_concerned or its:
            uncovered += (each.statement for _, each in passage.lost if (passage.file, each.statement.key) in missing)
        if its:
            settled.append(passage._replace(lost=its))
    plan = plan_of(run, rewriting.store, [answers._replace(let_go=[*answers.let_go, *settled])], rewriting)
    counts = (
        f"The rewritten text covers {count(len(covered), 'lost statement')}, and does not cover {len(uncovered):,}."
    )
    said = [counts, *_listed("Not covered, and still undecided", uncovered), *_listed("Covered", covered)]
    others = [remark for remark in plan.remarks if answers.passages or not remark.startswith("This lets go")]
    return plan._replace(remarks=[*said, *others])
