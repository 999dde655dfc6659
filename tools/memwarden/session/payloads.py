"""What the client tells a hook. Idle hooks import this, so it stays light."""

import os

from memwarden.client import variables

# Before these the session may have written; at those it has a person's attention.
AFTER_ACTING = ("PostToolUse", "Stop", "SubagentStop", "SessionEnd")
ATTENDED = ("SessionStart", "UserPromptSubmit")
EVENTS = (*ATTENDED, "PreToolUse", "PostToolUse", "Stop", "SubagentStart", "SubagentStop", "SessionEnd")

_WRITING_TOOLS = ("Write", "Edit", "MultiEdit")
_READING_TOOLS = ("Read", "Glob", "Grep", "LS", "WebFetch", "WebSearch", "TodoWrite", "ToolSearch", "AskUserQuestion")


def _text(values: object, *keys: str) -> str:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, str) else ""


def _name(values: object, key: str) -> str:
    return _text(values, key)[:200].encode("utf-8", "replace").decode()


class Payload:
    """A field that is missing, or is not text, is empty."""

    def __init__(self, values: object) -> None:
        self.event = _text(values, "hook_event_name")
        self.directory = os.environ.get("CLAUDE_PROJECT_DIR") or _text(values, "cwd")
        self.now_in = _text(values, "cwd") if os.path.isabs(_text(values, "cwd")) else self.directory  # after any `cd`
        self.session = _name(values, "session_id")
        self.agent_id = _name(values, "agent_id")
        self.agent_type = _name(values, "agent_type")
        self.tool = _text(values, "tool_name")
        self.file = _text(values, "tool_input", "file_path")
        self.prompt = _text(values, "prompt")
        self.source = _text(values, "source")

    @property
    def is_ours(self) -> bool:
        return self.event in EVENTS and os.path.isabs(self.directory)

    @property
    def is_attended(self) -> bool:
        return self.event in ATTENDED

    @property
    def may_have_written(self) -> bool:
        return self.event in AFTER_ACTING and self.tool not in _READING_TOOLS

    @property
    def written_file(self) -> str | None:
        """The real path of the one file that the call wrote, if it says so."""
        names_its_file = self.may_have_written and self.tool in _WRITING_TOOLS and self.file and "\0" not in self.file
        return os.path.realpath(self.file) if names_its_file else None

    @property
    def is_consolidating(self) -> bool:
        """A consolidation's calls come with an agent's id but no type."""
        return bool(self.agent_id) and not self.agent_type

    @property
    def surroundings(self) -> str:
        """All that decides which stores the session has. Sessions that agree in it share a watchlist."""
        agent = [self.agent_type, self.now_in] if self.agent_type else []
        return "\0".join([self.directory, *agent, *(os.environ.get(name, "") for name in variables.ALL)])
