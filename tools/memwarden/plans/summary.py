"""What a plan does, section by section of the index and its lists, before anyone has to read a diff."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.history.plans import Plan
from memwarden.memory.differences import lines_of
from memwarden.memory.entries import blocks_of, heading_text
from memwarden.memory.listing import INDEX, OVERFLOW_TITLE, is_list
from memwarden.memory.measure import load_index
from memwarden.memory.notes import body_start
from memwarden.memory.overflow_lines import is_overflow_line

_VERBS = {"add": "Adds", "change": "Changes", "remove": "Removes"}


def _lines_by_section(text: str) -> Iterator[tuple[str, str]]:
    blocks = blocks_of(text[body_start(text) :])
    for block in blocks:
        section = "" if block.section is None else heading_text(blocks[block.section].text)
        for line in sorted(lines_of(block.text)) if block.kind != "heading" else ():
            if re.search(r"\w", line):
                yield OVERFLOW_TITLE if is_overflow_line(line) else section, line


def _list_rows(plan: Plan, name: str, old: str, new: str) -> Iterator[str]:
    """A line that moves is told of where it leaves."""
    arrives_in = {line: step.name for step in plan.steps for line in lines_of(step.new_text)}
    departs = lines_of(*(step.old_text for step in plan.steps))
    reworded = lines_of(*(drop.text for drop in plan.drops if drop.reworded))
    stays, outcomes = lines_of(new), dict[str, Counter[str]]()
    for section, line in _lines_by_section(old):
        moved = f"moved to {arrives_in[line]}" if line in arrives_in else None
        outcome = "kept" if line in stays else moved or ("reworded" if line in reworded else "removed")
        outcomes.setdefault(section, Counter())[outcome] += 1
    for section, line in _lines_by_section(new):
        if line not in departs:
            outcomes.setdefault(section, Counter())["written"] += 1
    for section, counts in outcomes.items():
        if set(counts) != {"kept"}:
            told = ", ".join(f"{count(number, 'line')} {outcome}" for outcome, number in sorted(counts.items()))
            yield f"{name}{f' › {section}' if section else ''}: {told}"


def summary_of(plan: Plan) -> list[str]:
    rows = []
    for action, verb in _VERBS.items():
        if notes := [step.name for step in plan.steps if step.action == action and not is_list(step.name)]:
            rows.append(f"{verb} {count(len(notes), 'note')}: {some(notes, 20)}")
    for step in reversed(plan.steps):
        if is_list(step.name):
            rows += _list_rows(plan, step.name, step.old_text, step.new_text)
    return rows


def index_sizes(plan: Plan, limits: Limits) -> str | None:
    """`203 → 139 lines`; and the units too, if they are the closer to their limit."""
    if not (step := next((step for step in plan.steps if step.name == INDEX), None)):
        return None
    old, new = (load_index(file.data if file else b"", plan.store.kind, limits) for file in (step.old, step.new))
    is_by_units = limits.units and old.units / limits.units > old.lines / limits.lines
    return f"{old.lines:,} → {new.lines:,} lines" + (f", {old.units:,} → {new.units:,} units" if is_by_units else "")
