"""The command that the client's hooks run. It exits 0 whatever happens, and when idle imports next to nothing."""

import json
import os
import sys
import time

from memwarden.base.files import touch
from memwarden.base.paths import default_state_dir
from memwarden.base.statefiles import HOOK_SEEN
from memwarden.session.choices import HookOptions, hook_options
from memwarden.session.idle import LastSeen, Pins, saved_last_seen
from memwarden.session.payloads import Payload, Reply
from memwarden.session.schedule import keep_schedule


def _recall(payload: Payload, last_seen: LastSeen, state_dir: str) -> str:
    from memwarden.recall import prompts

    store, budget, cut = last_seen.recall_from, last_seen.recall_budget, last_seen.first_cut_line
    if payload.source in ("compact", "clear"):
        prompts.forget(state_dir, payload.session)
    if store and payload.event == "UserPromptSubmit":
        return prompts.recall(state_dir, store, payload.session, payload.prompt, budget, cut)
    return prompts.briefing(store, cut, budget) if store and cut and payload.source != "resume" else ""


def _has_work(payload: Payload, options: HookOptions, last_seen: LastSeen) -> bool:
    """Another session's hook may have recorded our write already, without knowing whose it was or what it undid."""
    protects_now = options.protect and (payload.ends_a_turn or payload.event == "SessionStart")
    return protects_now or last_seen.covers(payload.written_file) or not last_seen.is_current(payload.is_heard)


def respond(payload: Payload, state_dir: str, options: HookOptions, reply: Reply) -> None:
    if not payload.is_ours:
        return
    surroundings = f"{payload.surroundings}\0{options.protect}"
    last_seen = saved_last_seen(state_dir, surroundings)
    pins = Pins(last_seen.pinned, last_seen.to_put_back) if last_seen else Pins({}, {})
    is_behind = bool(pins.to_put_back)  # the state was busy last time
    if options.protect and payload.follows_a_call:
        from memwarden.session.calls import pinned_at_start

        before = pinned_at_start(state_dir, payload, pins.standing)
        is_behind |= before != pins.standing
        pins.to_put_back = {
            path: before.get(path, {}) | pins.to_put_back.get(path, {}) for path in {*before, *pins.to_put_back}
        }
    if not last_seen or is_behind or _has_work(payload, options, last_seen):
        from memwarden.session.snapshot import record_session

        last_seen = record_session(payload, state_dir, options, surroundings, pins, reply)
    elif payload.event == "SessionStart" and last_seen.trouble:
        reply.messages.append(last_seen.trouble)
    if payload.event == "PreToolUse" and any(last_seen.pinned.values()):
        from memwarden.session.calls import guard_call

        reply.refusal = guard_call(state_dir, payload, last_seen.pinned)
    if payload.opens_a_turn and not last_seen.trouble:
        touch(HOOK_SEEN.path(state_dir), time.time())
        keep_schedule(state_dir)
    if options.recall and payload.opens_a_turn:
        reply.context += filter(None, [_recall(payload, last_seen, state_dir)])


def _answer(arguments: list[str]) -> None:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    state_dir = words[words.index("--state-dir") + 1] if "--state-dir" in words else default_state_dir()
    payload, reply = Payload(json.loads(sys.stdin.buffer.read().decode("utf-8", "replace"))), Reply()
    if not (options := hook_options(words, payload.event)):
        return
    try:
        respond(payload, os.path.abspath(state_dir), options, reply)
    finally:
        if said := reply.to_json(payload.event, "/memwarden:run" if options.is_the_plugin else "memwarden"):
            os.write(1, json.dumps(said).encode() + b"\n")


def main(arguments: list[str]) -> int:
    try:
        _answer(arguments)
    except BaseException:  # a hook that fails must not get in the way; the next check finds what it missed
        if os.environ.get("MEMWARDEN_DEBUG"):
            import traceback

            traceback.print_exc()
    return 0
