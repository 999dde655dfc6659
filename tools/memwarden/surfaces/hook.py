"""The command that the client's hooks run. It exits 0 whatever happens, and when idle imports next to nothing."""

from __future__ import annotations

import os
import sys

from memwarden.base import quickjson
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
_MOVES_THE_STORE = (
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_COWORK_MEMORY_PATH_OVERRIDE",
    "CLAUDE_CODE_REMOTE_MEMORY_DIR",
    "CLAUDE_CODE_PROJECT_DIR_NAME",
)


def _text(values: object, key: str) -> str:
    value = values.get(key) if isinstance(values, dict) else None
    return value if isinstance(value, str) else ""


def _respond(arguments: list[str]) -> None:
    payload = quickjson.loads(sys.stdin.buffer.read().decode("utf-8", "replace"))
    event, agent_type = _text(payload, "hook_event_name"), _text(payload, "agent_type")[:200]
    directory = os.environ.get("CLAUDE_PROJECT_DIR") or _text(payload, "cwd")
    if event not in EVENTS or not os.path.isabs(directory) or not isinstance(payload, dict):
        return
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    state_dir = (
        os.path.abspath(words[words.index("--state-dir") + 1]) if "--state-dir" in words else default_state_dir()
    )
    its_own, tell = EVENTS[event]
    key = "\0".join([directory, agent_type, *(os.environ.get(name, "") for name in _MOVES_THE_STORE)])
    news = ""
    if not current_stamp(state_dir, key, tell):
        from memwarden.guard.sessions import attend
        from memwarden.history.attribution import Actor

        actor = Actor()
        if its_own:
            agent = _text(payload, "agent_id")[:200]
            # A consolidation's calls come with an agent's id but no type.
            writes = _text(payload, "tool_name") in ("Write", "Edit", "MultiEdit") and (agent_type or not agent)
            wrote = _text(payload.get("tool_input"), "file_path") if writes else ""
            actor = Actor(
                _text(payload, "session_id")[:200] or None,
                " ".join(filter(None, [agent_type, agent])) or None,
                wrote or None,
            )
        news, _ = attend(state_dir, key, directory, agent_type, actor, tell)
    if news:
        os.write(1, f'{{"systemMessage": {quickjson.string(news)}}}\n'.encode())


def main(arguments: list[str]) -> int:
    try:
        _respond(arguments)
    except BaseException:  # a hook that fails must not get in the way; the next check finds what it missed
        if os.environ.get("MEMWARDEN_DEBUG"):
            import traceback

            traceback.print_exc()
    return 0
