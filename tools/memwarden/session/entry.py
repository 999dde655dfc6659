"""The command that the client's hooks run. It exits 0 whatever happens, and when idle imports next to nothing."""

from __future__ import annotations

import json
import os
import sys
import time

from memwarden.base.files import touch
from memwarden.base.paths import default_state_dir
from memwarden.base.statefiles import HOOK_SEEN
from memwarden.history.calls import Call, noted_calls, open_call
from memwarden.history.turns import written_in_turn
from memwarden.memory.listing import INDEX
from memwarden.session.choices import HookOptions, hook_options
from memwarden.session.idle import LastSeen, saved_last_seen
from memwarden.session.payloads import JUDGE, LOOK_BACK, Payload, Reply
from memwarden.session.schedule import keep_in_sync, keep_schedule, start_in_background

_AT_THE_END = 0.7  # seconds; the client cancels a plugin's last hook after 1.5, whatever its timeout
_HANDED_OVER = "--handed-over"


def _recall(payload: Payload, last_seen: LastSeen, state_dir: str) -> str:
    from memwarden.recall import prompts

    store, budget, cut = last_seen.recall_from, last_seen.recall_budget, last_seen.first_cut_line
    if payload.source in ("compact", "clear"):
        prompts.forget(state_dir, payload.session)
    if store and payload.event == "UserPromptSubmit":
        return prompts.recall(state_dir, store, payload.session, payload.prompt, budget, cut, last_seen.forgotten)
    return prompts.briefing(store, cut, budget) if store and cut and payload.source != "resume" else ""


def _may_be_a_note(path: str) -> bool:
    """Of any store."""
    is_in_a_usual_store = "/memory/" in path.partition("/projects/")[2]
    return path.endswith(".md") and (is_in_a_usual_store or os.path.exists(f"{os.path.dirname(path)}/{INDEX}"))


def _has_work(payload: Payload, options: HookOptions, last_seen: LastSeen) -> bool:
    """Another session's hook may have recorded our write already, without knowing whose it was or what it undid."""
    protects_now = options.protect and (payload.ends_a_turn or payload.event == "SessionStart")
    has_written_memory = last_seen.covers(payload.written_file) or _may_be_a_note(payload.written_file or "")
    return protects_now or has_written_memory or not last_seen.is_current(payload.needs_messages)


def _end_calls(payload: Payload, state_dir: str, last_seen: LastSeen | None, is_idle: bool) -> None:
    """Unless the stores are as a call found them, it stays noted until its pinned notes have been looked after."""
    if payload.follows_a_call:
        pinned = last_seen.pinned if last_seen else {}
        unnoted = Call(payload.call, pinned, payload.session, payload.agent_id, began=0, places=[])
        call = open_call(state_dir, payload.call) or unnoted
        if call.pinned and not (is_idle and call.pinned == pinned):
            call.note_ended(state_dir)
        else:
            call.forget(state_dir)
    elif payload.follows_a_turn:  # a call that was denied or interrupted gets no hook after it
        for call in noted_calls(state_dir):
            if call.session == payload.session and (call.agent == payload.agent_id or payload.event == "SessionEnd"):
                call.forget(state_dir)


def _may_write_memory(payload: Payload, last_seen: LastSeen) -> bool:
    if path := payload.named_file:
        return last_seen.covers(path) or _may_be_a_note(path)
    command = str(payload.tool_input.get("command", ""))
    names = ("memory", *map(os.path.basename, last_seen.stores))
    return bool(command) and (last_seen.covers(f"{payload.now_in}/") or any(name in command for name in names))


def _begin_call(payload: Payload, state_dir: str, options: HookOptions, last_seen: LastSeen, reply: Reply) -> None:
    places = payload.places(last_seen.own_stores)
    call = Call(payload.call, last_seen.pinned, payload.session, payload.agent_id, time.time(), places)
    if payload.call and (places or call.pinned):
        call.note_begun(state_dir)
    if any(last_seen.pinned.values()):
        from memwarden.session.refusals import refusal_of

        reply.refusal = refusal_of(payload, last_seen.pinned)
    is_guarded = options.ask or any(last_seen.pinned.values()) or last_seen.brought_back
    if is_guarded and not reply.refusal and _may_write_memory(payload, last_seen):
        from memwarden.session.asking import ask_or_refuse

        ask_or_refuse(payload, options, last_seen, reply)
    if reply.refusal:
        call.forget(state_dir)


def respond(payload: Payload, state_dir: str, options: HookOptions, reply: Reply) -> None:
    if not payload.is_ours:
        return
    if payload.event == JUDGE:
        from memwarden.session.judgement import judge_in_background

        judge_in_background(payload, state_dir)
        return
    if payload.event == LOOK_BACK:
        from memwarden.session.day_one import look_back

        look_back(state_dir)
        return
    surroundings = f"{payload.surroundings}\0{options.protect}{options.recall}"
    last_seen = saved_last_seen(state_dir, surroundings)
    payload.own_store = next(iter(last_seen.own_stores), "") if last_seen else ""
    has_written = payload.follows_a_turn and written_in_turn(state_dir, payload.writer)
    is_idle = last_seen is not None and not has_written and not _has_work(payload, options, last_seen)
    _end_calls(payload, state_dir, last_seen, is_idle)
    if payload.event == "SessionEnd" and options.is_the_plugin and not is_idle and _HANDED_OVER not in sys.argv:
        start_in_background([*sys.argv[1:], _HANDED_OVER], json.dumps(payload.values).encode(), _AT_THE_END)
        return
    if not last_seen or not is_idle or (options.protect and noted_calls(state_dir, ended=True)):
        from memwarden.session.snapshot import record_session

        pinned = last_seen.pinned if last_seen else {}
        last_seen = record_session(payload, state_dir, options, surroundings, pinned, reply)
    elif payload.event == "SessionStart" and last_seen.trouble:
        reply.messages.append(last_seen.trouble)
    if payload.event == "PreToolUse":
        _begin_call(payload, state_dir, options, last_seen, reply)
    if payload.opens_a_turn and not last_seen.trouble:
        touch(HOOK_SEEN.path(state_dir), time.time())
        keep_schedule(state_dir)
    if not reply.holds:
        keep_in_sync(state_dir, payload, last_seen.own_stores)
    if options.recall and payload.opens_a_turn:
        reply.context += filter(None, [_recall(payload, last_seen, state_dir)])


def _as_the_plugin(payload: Payload, reply: Reply) -> None:
    """This is done even if the plugin leaves the rest to a hook that `install` wrote."""
    os.environ["MEMWARDEN_SLASH"] = "1"
    if payload.event == "SessionStart":
        from memwarden.session import plugin

        plugin.start_session()
    elif payload.event == "UserPromptSubmit" and payload.prompt.lstrip().startswith("/memwarden:"):
        from memwarden.session.slash import answer_command

        answer_command(payload, reply)


def _answer(arguments: list[str]) -> None:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    state_dir = words[words.index("--state-dir") + 1] if "--state-dir" in words else default_state_dir()
    payload, reply = Payload(json.loads(sys.stdin.buffer.read().decode("utf-8", "replace"))), Reply()
    try:
        if "--plugin" in words:
            _as_the_plugin(payload, reply)
        if not reply.answer and (options := hook_options(words, payload.event)):
            respond(payload, os.path.abspath(state_dir), options, reply)
    finally:
        if said := reply.to_json(payload):
            os.write(1, json.dumps(said).encode() + b"\n")
        for mark_as_given in reply.once_written:
            mark_as_given()


def main(arguments: list[str]) -> int:
    try:
        _answer(arguments)
    except BaseException:  # a hook that fails must not get in the way; the next check finds what it missed
        if os.environ.get("MEMWARDEN_DEBUG"):
            import traceback

            traceback.print_exc()
    return 0
