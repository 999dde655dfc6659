"""The command that the client's hooks run. It exits 0 whatever happens, and when idle imports next to nothing."""

import json
import os
import sys

from memwarden.base.paths import default_state_dir
from memwarden.history.stamps import current_stamp

# Each of the client's events: (the changes that it finds are the session's own, the user can be told of news)
EVENTS = {
    "SessionStart": (False, True),
    "UserPromptSubmit": (False, True),
    "PreToolUse": (False, False),
    "PostToolUse": (True, False),
    "Stop": (True, False),
    "SubagentStart": (False, False),
    "SubagentStop": (True, False),
    "SessionEnd": (True, False),
}
# These move the store or switch it off, so sessions that differ in them need stamps of their own.
_VARIABLES = (
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_COWORK_MEMORY_PATH_OVERRIDE",
    "CLAUDE_CODE_REMOTE_MEMORY_DIR",
    "CLAUDE_CODE_PROJECT_DIR_NAME",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
)


def _text(values: object, *keys: str) -> str:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, str) else ""


def _author(payload: object) -> tuple[str | None, str | None, str | None]:
    """The session, the agent, and the file that they are known to have written."""
    session, agent, agent_type = (
        _text(payload, key)[:200].encode("utf-8", "replace").decode()
        for key in ("session_id", "agent_id", "agent_type")
    )
    # A consolidation's calls come with an agent's id but no type.
    writes = _text(payload, "tool_name") in ("Write", "Edit", "MultiEdit") and (agent_type or not agent)
    wrote = _text(payload, "tool_input", "file_path") if writes else ""
    return session or None, f"{agent_type} {agent}".strip() or None, wrote or None


def _respond(arguments: list[str], reply: dict[str, object]) -> None:
    """Add the members of the reply as they come, so that a failure of recall cannot swallow the news."""
    payload = json.loads(sys.stdin.buffer.read().decode("utf-8", "replace"))
    event, agent_type = _text(payload, "hook_event_name"), _text(payload, "agent_type")[:200]
    directory = os.environ.get("CLAUDE_PROJECT_DIR") or _text(payload, "cwd")
    if event not in EVENTS or not os.path.isabs(directory):
        return
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    state_dir = (
        os.path.abspath(words[words.index("--state-dir") + 1]) if "--state-dir" in words else default_state_dir()
    )
    its_own, tell = EVENTS[event]
    key = "\0".join([directory, agent_type, *(os.environ.get(name, "") for name in _VARIABLES)])
    if not (stamp := current_stamp(state_dir, key, tell)):
        from memwarden.guard.sessions import attend
        from memwarden.history.sights import Actor

        actor = Actor(*_author(payload)) if its_own else Actor()
        news, stamp = attend(state_dir, key, directory, agent_type, actor, tell)
        if news:
            reply["systemMessage"] = news
    if "--recall" in words and tell and stamp["recall"]:
        from memwarden.recall import prompts

        (store, budget), session = stamp["recall"], _text(payload, "session_id")
        if _text(payload, "source") in ("compact", "clear"):
            prompts.forget(state_dir, session)
        elif event == "UserPromptSubmit" and (
            context := prompts.recall(state_dir, store, session, _text(payload, "prompt"), budget)
        ):
            reply["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}


def main(arguments: list[str]) -> int:
    reply: dict[str, object] = {}
    try:
        try:
            _respond(arguments, reply)
        finally:
            if reply:
                os.write(1, json.dumps(reply).encode() + b"\n")
    except BaseException:  # a hook that fails must not get in the way; the next check finds what it missed
        if os.environ.get("MEMWARDEN_DEBUG"):
            import traceback

            traceback.print_exc()
    return 0
