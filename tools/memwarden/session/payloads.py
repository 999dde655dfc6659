"""What the client tells a hook, and what the hook answers. Idle hooks import this, so it stays light."""

from __future__ import annotations

import os

from memwarden.client import variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

JUDGE, LOOK_BACK = "memwarden:judge", "memwarden:look back"  # not the client's: a hook starts these in the background
_OPENING = ("SessionStart", "UserPromptSubmit")
_AFTER_A_CALL = ("PostToolUse", "PostToolUseFailure")
_ENDING = ("Stop", "SubagentStop")
TOOL_EVENTS = ("PreToolUse", *_AFTER_A_CALL)
EVENTS = (*_OPENING, *TOOL_EVENTS, *_ENDING, "StopFailure", "SubagentStart", "SessionEnd")
MATCHER = "Write|Edit|MultiEdit|Bash|PowerShell|memory_write|mcp__.*"  # the tools that can change a store

_WRITING_TOOLS = ("Write", "Edit", "MultiEdit")
_READING_TOOLS = (
    *("Read", "Glob", "Grep", "LS", "WebFetch", "WebSearch", "TodoWrite", "ToolSearch", "AskUserQuestion"),
    *("memory_read", "memory_list"),
)


def _text(values: object, *keys: str) -> str:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, str) else ""


def _name(values: object, key: str) -> str:
    return _text(values, key)[:200].encode("utf-8", "replace").decode()


class Payload:
    """A field that is missing, or is not text, is empty."""

    def __init__(self, values: object) -> None:
        fields = values if isinstance(values, dict) else {}
        self.event = _text(values, "hook_event_name")
        self.directory = os.environ.get("CLAUDE_PROJECT_DIR") or _text(values, "cwd")
        self.now_in = _text(values, "cwd") if os.path.isabs(_text(values, "cwd")) else self.directory  # after any `cd`
        self.session = _name(values, "session_id")
        self.agent_id = _name(values, "agent_id")
        self.agent_type = _name(values, "agent_type")
        self.tool, self.call = _text(values, "tool_name"), _name(values, "tool_use_id")
        self.tool_input = given if isinstance(given := fields.get("tool_input"), dict) else {}
        self.own_store = ""  # the client's own memory tools name no folder, so this is filled in once it is known
        self._has_failed = _text(values, "tool_response", "outcome") not in ("", "ok")  # as those tools say it
        self.prompt, self.prompt_id = _text(values, "prompt"), _name(values, "prompt_id")
        self.source = _text(values, "source")
        self.was_held = fields.get("stop_hook_active") is True
        self._tasks = tasks if isinstance(tasks := fields.get("background_tasks"), list) else []
        self.opens_a_turn, self.ends_a_turn = self.event in _OPENING, self.event in _ENDING
        self.follows_a_call = self.event in _AFTER_A_CALL
        self.is_attended = variables.is_attended() and not self.agent_id
        self.host = os.environ.get("CLAUDE_CODE_ENTRYPOINT") or "cli"
        self.transcript = _text(values, "agent_transcript_path" if self.agent_id else "transcript_path")
        self.values = values

    @property
    def writer(self) -> str:
        return f"{self.session} {self.agent_id}"

    @property
    def follows_a_turn(self) -> bool:
        """A turn that is interrupted has no hook at its end, so the next prompt's stands in."""
        return self.ends_a_turn or self.event in ("UserPromptSubmit", "StopFailure", "SessionEnd")

    @property
    def is_ours(self) -> bool:
        return self.event in (*EVENTS, JUDGE, LOOK_BACK) and os.path.isabs(self.directory)

    @property
    def is_heard(self) -> bool:
        """Whether a person is there, with their attention on the session."""
        return self.opens_a_turn and self.is_attended

    @property
    def needs_messages(self) -> bool:
        """Claude hears of a loss as any session starts, although nobody else may."""
        return self.is_heard or (self.event == "SessionStart" and not self.agent_id)

    @property
    def is_in_an_editor(self) -> bool:
        """Editors and the desktop app show no message of a hook's, so Claude must pass it on."""
        return self.is_attended and self.host != "cli"

    @property
    def reaches_the_user(self) -> bool:
        """What Claude is told as a session starts reaches nobody, unless a prompt follows."""
        return self.event == "UserPromptSubmit" if self.is_in_an_editor else self.is_attended

    @property
    def may_have_written(self) -> bool:
        has_acted = self.follows_a_call or self.ends_a_turn or self.event in ("StopFailure", "SessionEnd")
        return has_acted and self.tool not in _READING_TOOLS and not self._has_failed

    @property
    def named_file(self) -> str | None:
        """The real path of the one file that the call writes, if it says so."""
        file = _text(self.tool_input, "file_path") if self.tool in _WRITING_TOOLS else ""
        if self.tool == "memory_write" and self.own_store and _text(self.tool_input, "store") == "personal":
            file = f"{self.own_store}/{_text(self.tool_input, 'path')}"
        return os.path.realpath(file) if file and "\0" not in file else None

    def places(self, stores: list[str]) -> list[str]:
        """Where the call may write: the file that it names; anywhere, if it speaks of memory; else its own stores."""
        if self.tool in _READING_TOOLS:
            return []
        if self.named_file:
            return [self.named_file]
        return ["/"] if "memory" in str(self.tool_input).lower() else stores

    @property
    def written_file(self) -> str | None:
        return self.named_file if self.event == "PostToolUse" and not self._has_failed else None

    @property
    def is_consolidating(self) -> bool:
        """A consolidation's calls come with an agent's id but no type. So do the background extraction's."""
        return bool(self.agent_id) and not self.agent_type

    @property
    def agent(self) -> str | None:
        return f"{self.agent_type} {self.agent_id}".strip() or None

    @property
    def has_a_consolidation_running(self) -> bool:
        return any(_text(task, "type") == "dream" and _text(task, "status") in ("", "running") for task in self._tasks)

    @property
    def surroundings(self) -> str:
        """All that decides which stores the session has. Sessions that agree in it share their last seen stats."""
        agent = [self.agent_type, self.now_in] if self.agent_type else []
        return "\0".join([self.directory, *agent, *(os.environ.get(name, "") for name in variables.ALL)])


def as_typed(text: str) -> str:
    if not text:
        return text
    from memwarden.base import commands

    return commands.as_typed(text)


def _masked(text: str) -> str:
    """All that goes to the model passes this."""
    from memwarden.memory.secrets import masked

    return masked(text)


class Reply:
    """It is filled in step by step, so that a later failure cannot swallow what there is to say."""

    def __init__(self) -> None:
        self.messages: list[str] = []  # for the user
        self.context: list[str] = []  # for the model
        self.holds: list[str] = []  # why it gets another turn
        self.refusal: str | None = None  # why its call is not made
        self.question: str | None = None  # why the client is to ask the user about its call
        self.answer: str | None = None  # to a slash command, in place of a turn
        self.once_written: list[Callable[[], None]] = []  # each marks some of the messages as given

    def to_json(self, payload: Payload) -> dict[str, object]:
        event, context, messages = payload.event, self.context, as_typed("; ".join(self.messages))
        if self.answer:
            silent = {"hookEventName": event, "suppressOriginalPrompt": True}
            return {"decision": "block", "reason": self.answer, "hookSpecificOutput": silent}
        reply: dict[str, object] = {"systemMessage": f"memwarden: {messages}"} if messages else {}
        if messages and payload.is_in_an_editor and payload.opens_a_turn:
            context = [
                f"The user cannot see this notice from memwarden, so begin by telling them: {messages}",
                *context,
            ]
        specific = {"additionalContext": _masked("\n\n".join(context))} if context else {}
        if reason := self.refusal or self.question:
            decision = "deny" if self.refusal else "ask"
            specific |= {"permissionDecision": decision, "permissionDecisionReason": _masked(reason)}
        reply |= {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {}
        return reply | ({"decision": "block", "reason": _masked("\n\n".join(self.holds))} if self.holds else {})
