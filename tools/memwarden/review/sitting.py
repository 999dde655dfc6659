"""The plans that one review in a terminal applies. They are undone as one."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from memwarden.base.errors import Error, Refused
from memwarden.base.words import some
from memwarden.history.plans import Draft, File, Plan, read_target
from memwarden.memory.stores import Store
from memwarden.plans.apply import Outcome, as_one_review, preview_or_apply
from memwarden.review.screen import run_editor
from memwarden.run import Run
from memwarden.terminal.output import Piece, complain, say


def _writing(store: Store, name: str, read: File, data: bytes) -> Plan:
    draft = Draft(store)
    if draft.file(name) != read:
        raise Refused(f"{name} changed while you were editing it", hint="answer v again")
    draft.put_version(name, File(data, read.mode))
    draft.let_unlink(draft.cut_off())
    return draft.plan(f"review of {name}")


class Sitting:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.outcomes: list[Outcome] = []
        self.has_failed = False

    def apply(self, store: Store, planner: Callable[[], Plan]) -> bool:
        """Return whether it was applied. One bad store stops no other."""
        try:
            with self.run.locked():
                self.outcomes.append(outcome := preview_or_apply(self.run, planner, "apply"))
                as_one_review(self.run, self.outcomes)
        except Error as error:
            complain(f"{store.label}: {error.message}", error.hint)
            self.has_failed = True
            return False
        plan = outcome.plan
        lines: list[Piece] = [*plan.remarks, *(("warn", conflict) for conflict in plan.conflicts)]
        if plan.steps:
            lines.append(f"Written: {some([step.name for step in plan.steps], 10)}.")
        if lines:
            say(("bold", store.label))
        for line in lines:
            say("  ", line)
        self.has_failed |= bool(plan.conflicts)
        return True

    def edit(self, store: Store, name: str, deciding: Callable[[Plan], Plan]) -> bool:
        """Have the person edit a copy of a note, and apply that with what it decides. Return whether they did."""
        folder = tempfile.mkdtemp(prefix="memwarden-")
        copy, has_unsaved_work = Path(folder, os.path.basename(name)), False
        try:
            if not (read := read_target(store, name)):
                raise Refused(f"there is no {name} to edit", hint="bring its text back first")
            copy.write_bytes(read.data)
            if not run_editor(str(copy)) or (data := copy.read_bytes()) == read.data:
                say("The note is as it was.")
                return False

            def planner() -> Plan:
                return deciding(_writing(store, name, read, data))._replace(is_as_asked=True)

            has_unsaved_work = not self.apply(store, planner)
            return not has_unsaved_work
        except Error as error:
            complain(error.message, error.hint)
            return False
        finally:
            if has_unsaved_work:
                say(f"Your edit is kept in {copy}")
            else:
                shutil.rmtree(folder)

    def say_how_to_undo(self) -> None:
        if events := [each.event for each in self.outcomes if each.event]:
            say(("dim", "Undo: "), f"memwarden restore {events[-1]}")
