"""From a payload to a reply. An idle hook gets no further than its watchlist, and imports nothing more."""

import time

from memwarden.base.files import touch
from memwarden.base.statefiles import HOOK_SEEN
from memwarden.session.payloads import Payload
from memwarden.session.watchlists import Watchlist, current_watchlist


class Reply:
    """It is filled in step by step, so that a failure of recall cannot swallow the news."""

    def __init__(self) -> None:
        self.news = ""  # for the user
        self.context = ""  # for the model

    def to_json(self, event: str) -> dict[str, object]:
        reply: dict[str, object] = {"systemMessage": f"memwarden: {self.news}"} if self.news else {}
        if self.context:
            reply["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": self.context}
        return reply


def _recall(payload: Payload, watchlist: Watchlist, state_dir: str) -> str:
    from memwarden.recall import prompts

    if payload.source in ("compact", "clear"):
        prompts.forget(state_dir, payload.session)
    elif payload.event == "UserPromptSubmit" and watchlist.recall_from:
        store, budget, cut = watchlist.recall_from, watchlist.recall_budget, watchlist.first_cut_line
        return prompts.recall(state_dir, store, payload.session, payload.prompt, budget, cut)
    return ""


def respond(payload: Payload, state_dir: str, recalls: bool, reply: Reply) -> None:
    if not payload.is_ours:
        return
    watchlist = current_watchlist(state_dir, payload.surroundings, payload.is_attended)
    # Another session's hook may have recorded our write already, without knowing whose it was.
    if not watchlist or watchlist.covers(payload.written_file):
        from memwarden.session.recording import record_session

        reply.news, watchlist = record_session(payload, state_dir)
    elif payload.event == "SessionStart":
        reply.news = watchlist.trouble or ""
    if payload.is_attended and not watchlist.trouble:
        touch(HOOK_SEEN.path(state_dir), time.time())
    if recalls and payload.is_attended:
        reply.context = _recall(payload, watchlist, state_dir)
