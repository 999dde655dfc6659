"""Have the user approve a proposed review in a form of the client's. The answer comes to us, and not to the model."""

from __future__ import annotations

import os
from glob import escape, glob
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.errors import Refused
from memwarden.base.files import read_file
from memwarden.base.records import Json
from memwarden.base.words import count, printable
from memwarden.client.managed import managed_sources
from memwarden.client.settings import project_settings_files
from memwarden.client.variables import is_attended
from memwarden.proposals.proposals import apply_proposal, show_proposal
from memwarden.run import Run

_FIELD = "apply"
_LONGEST = 6000  # characters; nobody reads more in a form


class Question(NamedTuple):
    proposal: int
    fingerprint: str
    form: Json  # the parameters of `elicitation/create`


def _may_be_answered_by_a_hook(run: Run, directory: str) -> bool:
    """The client lets an `Elicitation` or an `ElicitationResult` hook answer in the user's place."""
    settings = run.settings.named.user_settings
    of_plugins = glob(f"{escape(os.path.dirname(settings))}/plugins/cache/*/*/*/*/*.json")
    of_plugins += glob(f"{escape(os.path.dirname(settings))}/plugins/cache/*/*/*/.claude-plugin/plugin.json")
    managed = (file for source in managed_sources() for file in source)
    files = filter(os.path.isfile, [settings, *project_settings_files(directory), *managed, *of_plugins])
    return any(b'"Elicitation' in read_file(file) for file in files)


def question_about(proposal: int, config: Config, directory: str) -> Question | None:
    """Return None if no person would answer it, or it would not fit."""
    run = Run(config)
    if not is_attended() or _may_be_answered_by_a_hook(run, directory):
        return None
    run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        _, plan, let_go = show_proposal(run, proposal)
    leaving = [
        f"Lets go, in {file}: {text}" for file, _, text in let_go if not any(text[:60] in r for r in plan.remarks)
    ]
    details = [*plan.remarks, *plan.conflicts, *leaving, *(step.patch for step in plan.steps)]
    # The client shows three lines of a form's message, and all of a field's description.
    description = printable("\n".join(details), keep="\n\t")
    message = printable(f"Claude proposes to change {count(len(plan.steps), 'file')} in {plan.store.label}.")
    field = {"type": "boolean", "title": f"Apply proposal {proposal}", "description": description, "default": False}
    schema = {"type": "object", "properties": {_FIELD: field}, "required": [_FIELD]}
    form = {"mode": "form", "message": message, "requestedSchema": schema}
    return Question(proposal, plan.fingerprint, form) if len(description) <= _LONGEST else None


def settle(question: Question, answer: object, config: Config) -> Json:
    """Apply the proposal if the answer is a yes to the very plan that was shown. Return what to tell the model."""
    content = answer.get("content") if isinstance(answer, dict) and answer.get("action") == "accept" else None
    if not isinstance(content, dict) or content.get(_FIELD) is not True:
        return {"applied": False}
    run = Run(config)
    run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        if show_proposal(run, question.proposal).plan.fingerprint != question.fingerprint:
            raise Refused("memory changed while the user was reading, so nothing was applied", hint="propose it again")
        outcome = apply_proposal(run, question.proposal)
    told = "The user has approved it, and it is applied."
    return {"applied": True, "event": outcome.event, "closed": list(outcome.closed), "next": told}
