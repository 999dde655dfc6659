"""With no timer, the hooks keep the schedule. Idle hooks import this, so it stays light."""

from __future__ import annotations

import os
import sys
import time

from memwarden.base.files import touch
from memwarden.base.paths import PACKAGE
from memwarden.base.statefiles import CHECKED, DATABASE, HOOK_SCHEDULE, SYNCED, TIMER_RUN, StateFile
from memwarden.session.payloads import TOOL_EVENTS, Payload

_EVERY = 6 * 3600
_AT_LEAST_EVERY = 24 * 3600  # checks by hand do neither the alerts nor the weekly work
_GRACE = 3600  # a timer is a little late on purpose


def _age(file: StateFile, state_dir: str) -> float | None:
    try:
        return abs(time.time() - os.stat(file.path(state_dir)).st_mtime)
    except OSError:
        return None


def _is_due(state_dir: str) -> bool:
    checked, by_timer, by_hook = (_age(file, state_dir) for file in (CHECKED, TIMER_RUN, HOOK_SCHEDULE))
    if by_hook is not None and by_hook < _EVERY:
        return False
    if checked is None or checked > _EVERY + (_GRACE if by_timer is not None and by_hook is None else 0):
        return True
    since_scheduled = min((age for age in (by_timer, by_hook) if age is not None), default=None)
    return since_scheduled is not None and since_scheduled > _AT_LEAST_EVERY


def start_in_background(arguments: list[str], given: bytes = b"", patience: float = 0) -> None:
    """It outlives the hook and the session. We wait for it for at most `patience` seconds."""
    from contextlib import suppress
    from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

    command = [sys.executable, "-I", PACKAGE, *arguments]
    started = Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
    assert started.stdin
    with started.stdin:
        started.stdin.write(given)
    with suppress(TimeoutExpired):
        started.wait(patience)


def keep_in_sync(state_dir: str, payload: Payload, stores: list[str]) -> None:
    """Mark the session's turns, and exchange as it starts and after a turn that has changed anything."""
    if payload.agent_id or payload.event in TOOL_EVENTS or not os.path.exists(SYNCED.path(state_dir)):
        return
    from memwarden.history.turns import begin_turn, end_turn

    if payload.event == "UserPromptSubmit":
        begin_turn(state_dir, payload.session, stores)
        return
    if payload.source != "compact":  # that can come in the middle of a turn
        end_turn(state_dir, payload.session)
    has_news = os.path.getmtime(DATABASE.path(state_dir)) >= os.path.getmtime(SYNCED.path(state_dir))
    if payload.event == "SessionStart" or has_news:
        start_in_background(["sync", "--apply", "--state-dir", state_dir])


def keep_schedule(state_dir: str) -> None:
    """Start a check if one is due."""
    if _is_due(state_dir):
        touch(HOOK_SCHEDULE.path(state_dir), time.time())
        start_in_background(["admin", "scheduled", "--for-hooks", "--state-dir", state_dir])
