"""The table of all that the state directory holds. Idle hooks import this, so it stays light."""

from __future__ import annotations

import os

from memwarden.base.files import names_in, remove

PRECIOUS = "precious"  # it cannot be made again
RECORD = "record"  # without it something is said or done twice, and no memory is lost
CACHE = "cache"  # it is made again when it is needed

STATE_FILES: list[StateFile] = []


class StateFile:
    """A file or a folder. A name that ends in `*` stands for all that start so, such as a database's journal."""

    def __init__(self, pattern: str, role: str, *, holds_text: bool = False) -> None:
        self.pattern, self.name, self.role, self.holds_text = pattern, pattern.rstrip("*"), role, holds_text
        STATE_FILES.append(self)

    def path(self, state_dir: str, *inside: str) -> str:
        return os.path.join(state_dir, self.name, *inside)

    def path_for(self, state_dir: str, key: str) -> str:
        """The file in this folder for a key of any length. Two keys may share one, so it must hold its key."""
        number = int.from_bytes(key.encode("utf-8", "replace"), "big") % (2**61 - 1)
        return self.path(state_dir, f"{number:x}")

    def matches(self, name: str) -> bool:
        return name.startswith(self.name) if self.pattern != self.name else name == self.name

    def files(self, state_dir: str) -> list[str]:
        """The paths of those that are there; of a folder, the files in it."""
        paths = [os.path.join(state_dir, name) for name in names_in(state_dir) if self.matches(name)]
        return [
            file for path in paths for file in (path, *(f"{path}/{n}" for n in names_in(path))) if os.path.isfile(file)
        ]

    def remove(self, state_dir: str) -> None:
        from shutil import rmtree

        for name in filter(self.matches, names_in(state_dir)):
            path = os.path.join(state_dir, name)
            if os.path.isdir(path):
                rmtree(path, ignore_errors=True)  # a hook may be writing there
            else:
                remove(path)


DATABASE = StateFile("state.db", PRECIOUS, holds_text=True)  # history; its absence is never taken for a first run
JOURNAL = StateFile("state.db-journal", PRECIOUS, holds_text=True)
BACKUP = StateFile("state.db.backup*", PRECIOUS, holds_text=True)  # a verified copy, for `admin rebuild`
SET_ASIDE = StateFile("state.db.damaged-*", PRECIOUS, holds_text=True)  # by `admin rebuild`
SPOOL = StateFile("spool", PRECIOUS, holds_text=True)  # the changed files that hooks read while the state was busy

REPLACED = StateFile("replaced", PRECIOUS, holds_text=True)  # files that plans replaced, and a writer may have open
DIFFS = StateFile("diffs", RECORD)  # the names and counts of each consolidation and loss
CHECKED = StateFile("checked", RECORD)  # its mtime is the start of the last reading of every store
BACKUP_DUE = StateFile("backup-due", RECORD)  # it is there until a backup has the last alert or migration
LAST_PURGE = StateFile("purged", RECORD)  # its mtime is the end of the last purge
TIMER_RUN = StateFile("timer.json", RECORD)  # the last scheduled check
WEEKLY_RUN = StateFile("weekly.json", RECORD)
DELIVERIES = StateFile("delivered.json", RECORD)  # what each alert channel has delivered
INSTALLED = StateFile("installed.json", RECORD)  # when the timer was installed, and cron's environment
HOOK_CONTAINERS = StateFile("hooks.json", RECORD)  # what `uninstall` must leave in the client's settings
HOOK_SEEN = StateFile("hook-seen", RECORD)  # its mtime is when a hook last saw a session start or a prompt
HOOK_SCHEDULE = StateFile("hook-schedule", RECORD)  # its mtime is when a hook last started a check
OLD_PYTHON = StateFile("old-python", RECORD)  # the plugin has said that it cannot run here
KNOWN_LIMITS = StateFile("limits-known.json", RECORD)  # the last that the client gave
CALLS = StateFile("calls", RECORD)  # the tool calls that are under way, and the pinned notes as each began
RECALLED = StateFile("recalled", RECORD)  # the notes that each conversation has been given
SYNC = StateFile("sync.json", RECORD)  # the place, this machine's identity, and the last exchanges
SYNCED = StateFile("synced", RECORD)  # it is there while sync is on; its mtime is when nothing was left to do
TURNS = StateFile("turns", RECORD)  # with sync on, the sessions that are in the middle of a turn
WRITES = StateFile("writes", RECORD)  # for each turn that has written memory, where in history that began
PAGE_PORT = StateFile("page.json", RECORD)  # the port that `serve` last picked
LOCK = StateFile("lock*", RECORD)  # empty, for `flock`

NEW_DATABASE = StateFile("state.db.new*", CACHE, holds_text=True)  # a database or a backup that is being written
UNPACKED = StateFile("unpacked-*", CACHE, holds_text=True)  # a history that an archive or a rebuild is working on
PYTHON = StateFile("python", CACHE)  # the one that tools/bin/memwarden has found
SYNC_REPOSITORY = StateFile("sync.git", CACHE, holds_text=True)  # the parts in a git place, during an exchange
SYNC_HEADS = StateFile("sync-heads", CACHE)  # what each of those parts lists
CATALOGUE = StateFile("search.db*", CACHE, holds_text=True)  # search's own; it follows the files' stats
CLIENT_LIMITS = StateFile("limits.json", CACHE)  # by the executable's path, inode, size and times
CHECKED_LIMITS = StateFile("limits-checked.json", CACHE)  # those of the last check, for hooks
EMPTY_FOLDERS = StateFile("empty-folders", CACHE)  # this and the next three hold stats, to skip what is unchanged
LISTINGS = StateFile("listings", CACHE)
LAST_SEEN = StateFile("watchlists", CACHE)
STATUS_LINES = StateFile("status-lines", CACHE)
JUDGEMENTS = StateFile("judgements", CACHE, holds_text=True)  # what each recent change took away
