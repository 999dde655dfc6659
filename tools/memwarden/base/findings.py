"""The table of rules: all that `check` and `lint` can find. A finding holds names and counts, never memory text."""

from typing import TYPE_CHECKING, Literal, NamedTuple, Optional, Protocol

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


if TYPE_CHECKING:

    class Subject(Protocol):
        """The store that a finding is about."""

        @property
        def path(self) -> str: ...

        def command(self, name: str) -> str: ...


class Finding(NamedTuple):
    rule: str
    severity: Severity
    message: str
    remedy: str
    store: Optional[str] = None
    file: Optional[str] = None
    line: Optional[int] = None
    target: Optional[str] = None

    @property
    def mended_by(self) -> Optional[str]:
        """The command that mends it, if one does."""
        return RULES[self.rule].command


RULES: dict[str, "Rule"] = {}


class Rule:
    """A kind of finding, with its usual severity, and either the command that mends it or advice."""

    def __init__(
        self,
        name: str,
        severity: Severity,
        command: Optional[str] = None,
        advice: str = "",
        *,
        lint: bool = True,
        at_first: Optional[Severity] = None,
    ) -> None:
        self.name, self.severity, self.command, self.advice = name, severity, command, advice
        self.lint = lint  # `lint` reports it, and it can be switched off
        self.at_first = at_first  # its severity in the first check by hand that finds it, and in the timer's
        RULES[name] = self

    def found(
        self,
        message: str,
        store: "Subject | None" = None,
        file: Optional[str] = None,
        line: Optional[int] = None,
        *,
        target: Optional[str] = None,
        severity: Optional[Severity] = None,
        remedy: Optional[str] = None,
    ) -> Finding:
        usual = store.command(self.command) if store and self.command and not self.advice else self.advice
        path = store.path if store else None
        return Finding(self.name, severity or self.severity, message, remedy or usual, path, file, line, target)


# The index
INDEX_CUT = Rule("index-cut", "error", "fit", lint=False)
INDEX_FULL = Rule("index-full", "warning", "fit", lint=False)
INDEX_SWALLOWED = Rule("index-swallowed", "error", "repair")
INDEX_UTF16 = Rule("index-utf16", "warning", "repair")
INDEX_MISNAMED = Rule("index-misnamed", "warning", advice="rename it to MEMORY.md")
OPEN_FENCE = Rule("open-fence", "warning", advice="close it; no link below it counts")
DUPLICATE_ENTRY = Rule("duplicate-entry", "warning", "repair")
RIVAL_ENTRIES = Rule("rival-entries", "warning", advice="keep the entry that is true, and delete the others")
OUTDATED_ENTRY = Rule("outdated-entry", "info", advice="see that the entry still says what the note does")
CONFLICT_MARKERS = Rule("conflict-markers", "error", advice="keep the lines that are right, and delete the markers")
DANGLING_LINK = Rule("dangling-link", "error", "repair")

# Notes
DANGLING_REFERENCE = Rule("dangling-reference", "info", advice="write that note, or drop the link")
UNREACHABLE = Rule("unreachable", "warning", "repair")
LOST_POINTER = Rule("lost-pointer", "warning", "repair")
BELOW_CUT = Rule("below-cut", "warning", "fit")
EMPTY_NOTE = Rule("empty-note", "warning")
FRONTMATTER_WIPED = Rule("frontmatter-wiped", "warning", "repair")
SYNC_CONFLICT = Rule("sync-conflict", "warning", "repair")
NEAR_DUPLICATE = Rule("near-duplicate", "info", advice="merge the two by hand")
SECRET = Rule("secret", "warning", at_first="error")
DELETED_SECRET = Rule("deleted-secret", "info", at_first="warning")
SUSPICIOUS = Rule("suspicious", "warning", "review", "memwarden review", at_first="error")
NEWS_WAITING = Rule("news-waiting", "info", "review", "memwarden review", lint=False)
BOTH_KEPT = Rule("both-kept", "warning", advice="keep the wording that is right, and delete the other")
FORGOTTEN = Rule("forgotten", "warning")
STALE_PATH = Rule("stale-path", "info", advice="correct that line, or take it out with `memwarden forget`")
OLD_NOTE = Rule("old-note", "info", "archive")
CONTROL_BYTES = Rule("control-bytes", "warning", advice="retype that word; a backslash was probably read as an escape")
ODD_NAME = Rule("odd-name", "warning", advice="rename it")

# Stores
UNREADABLE = Rule("unreadable", "error", advice="fix its owner and mode")
STORE_TOO_LARGE = Rule("store-too-large", "error")
UNGUARDED = Rule("unguarded", "warning", advice="move it out of the store, or back it up yourself")
STRANDED = Rule("stranded", "warning", "merge")
NOT_LOADED = Rule("not-loaded", "warning", "merge")
NO_INDEX = Rule("no-index", "warning", "repair")
IN_PROJECT = Rule("in-project", "info", "merge")
MISPLACED = Rule("misplaced", "warning", "merge")
WRONG_STORE = Rule("wrong-store", "warning", "merge")
PREDECESSOR = Rule("predecessor", "info", "merge", lint=False)
SECOND_STORE = Rule("second-store", "info", "merge")
SETTING_IGNORED = Rule("setting-ignored", "warning")
ONLY_IN_TRANSCRIPTS = Rule("only-in-transcripts", "warning", "backfill", "memwarden backfill")
BEYOND_RECALL = Rule("beyond-recall", "warning", advice="merge small notes, or remove old ones", lint=False)
WORKTREE_STORE = Rule("worktree-store", "warning", "merge")
SHARED_SLUG = Rule(
    "shared-slug", "warning", advice="give each its own autoMemoryDirectory in its .claude/settings.local.json"
)
OUT_OF_SIGHT = Rule("out-of-sight", "warning", advice="mount it again, or list it under [stores] ignore", lint=False)
PROJECT_UNREADABLE = Rule("project-unreadable", "warning", advice="fix its mode; on a Mac, allow access to that folder")
NO_STORE = Rule("no-store", "warning", advice="name a folder that has a MEMORY.md somewhere below it", lint=False)
MEMORY_OFF = Rule("memory-off", "warning", advice="remove that setting, or ignore this store", lint=False)

# A pull request
LOST = Rule("lost", "error", advice="put it back, or merge this in the knowledge that it goes", lint=False)
RULE_CHANGED = Rule("rule-changed", "info", advice="read it, since it will steer Claude", lint=False)

# The guard itself
CONFIG = Rule("config", "warning", lint=False)
SETTINGS_UNREADABLE = Rule(
    "settings-unreadable", "warning", advice="mend it; until then, stores that it names are out of sight", lint=False
)
LOADER_DRIFT = Rule("loader-drift", "warning", advice="upgrade memwarden; its measures may be off", lint=False)
PLAN_INTERRUPTED = Rule("plan-interrupted", "error", "admin recover", "memwarden admin recover", lint=False)
HISTORY_DAMAGED = Rule("history-damaged", "error", "admin rebuild", "memwarden admin rebuild", lint=False)
TIMER_SILENT = Rule(
    "timer-silent", "warning", advice="systemctl --user status memwarden.timer memwarden.service", lint=False
)
TIMER_FAILING = Rule("timer-failing", "warning", advice="memwarden install", lint=False)
TIMER_BROKEN = Rule("timer-broken", "warning", advice="memwarden install", lint=False)
TIMER_STOPPED = Rule("timer-stopped", "warning", advice="memwarden install", lint=False)
HOOKS_BROKEN = Rule("hooks-broken", "warning", advice="memwarden install --hooks", lint=False, at_first="error")
ALERT_UNDELIVERED = Rule("alert-undelivered", "warning", advice="memwarden alert", lint=False)
ALERT_BROKEN = Rule("alert-broken", "warning", advice="mend [alert] command in the config", lint=False)
PROTECTION_FAILED = Rule("protection-failed", "warning", advice="make the store writable", lint=False)
LIMITS_UNKNOWN = Rule("limits-unknown", "warning", lint=False)
IGNORED = Rule("ignored", "warning", advice="take it out of [stores] ignore", lint=False)
HOOKS_BLOCKED = Rule("hooks-blocked", "warning", advice="remove that setting, or rely on the timer", lint=False)
SYNC_FAILING = Rule("sync-failing", "warning", advice="memwarden sync", lint=False)
SYNC_HELD = Rule("sync-held", "warning", lint=False)
SYNC_LEFT_OUT = Rule("sync-left-out", "info", lint=False)
METRICS_UNWRITTEN = Rule("metrics-unwritten", "error", lint=False)

ABOUT_SIZE = (INDEX_CUT.name, INDEX_FULL.name)
ABOUT_THE_INDEX = (  # they do not apply while the client recalls single notes
    *ABOUT_SIZE,
    *(rule.name for rule in (INDEX_SWALLOWED, INDEX_UTF16, INDEX_MISNAMED, NO_INDEX)),
    *(rule.name for rule in (UNREACHABLE, LOST_POINTER, BELOW_CUT)),
)
UNLOADED = (
    STRANDED.name,
    NOT_LOADED.name,
    WORKTREE_STORE.name,
    SETTING_IGNORED.name,
)  # what a check finds out of reach
_FOUND_BY_A_SEARCH = (IN_PROJECT, MISPLACED, WRONG_STORE, SECOND_STORE, ONLY_IN_TRANSCRIPTS, SYNC_CONFLICT)
OUT_OF_REACH = (*UNLOADED, *(rule.name for rule in _FOUND_BY_A_SEARCH))
