"""The line for Claude Code's status bar. It is asked for several times a second, so it is kept until something changes.

A kept line is served with no more imports than an idle hook has.
"""

from __future__ import annotations

import json
import os
import select
import time

from memwarden.base import paths, statefiles
from memwarden.base.caches import read_cache, write_cache
from memwarden.base.paths import default_state_dir, working_directory
from memwarden.client import variables
from memwarden.memory.listing import INDEX, list_store, settled
from memwarden.session.idle import stats_of

_FRESH_FOR = 600  # seconds; a timer falls silent without any file changing


def _is_current(kept: dict[str, object], key: str) -> bool:
    then, files, store = kept.get("time"), kept.get("files"), kept.get("store")
    if not (isinstance(then, float) and isinstance(files, dict) and isinstance(store, str)):
        return False
    is_fresh = kept.get("key") == key and 0 <= time.time() - then < _FRESH_FOR
    return is_fresh and stats_of(list(files)) == files and list_store(store) == kept.get("listing")


def _work_out(directory: str, state_dir: str) -> dict[str, object]:
    from memwarden.base.config import load_config
    from memwarden.base.files import names_in
    from memwarden.client.slugs import project_root
    from memwarden.memory.stores import AGENT_FOLDERS
    from memwarden.run import Run
    from memwarden.session.snapshot import settings_stats
    from memwarden.status.status import status

    run, began = Run(load_config(state_dir, lenient=True), hurried=True), time.time()
    store = run.session_stores(directory, directory, "")[0]
    files, listing = settings_stats(run, directory), settled(list_store(store.path), began)
    folders = (f"{project_root(directory)}/.claude/{name}" for name in AGENT_FOLDERS)
    agents = (f"{folder}/{name}" for folder in folders for name in names_in(folder))
    files |= stats_of([path for agent in agents for path in (agent, f"{agent}/{INDEX}")])
    line = status(run, directory).line
    own = (
        statefiles.DATABASE,
        statefiles.TIMER_RUN,
        statefiles.DELIVERIES,
        statefiles.INSTALLED,
        statefiles.CHECKED_LIMITS,
    )
    files |= stats_of([file.path(state_dir) for file in own])
    return {"time": began, "files": files, "store": store.path, "listing": listing, "line": line}


def status_line(directory: str, state_dir: str) -> str:
    key = "\0".join([directory, paths.config_file(), *(os.environ.get(name, "") for name in variables.ALL)])
    kept = read_cache(file := statefiles.STATUS_LINES.path_for(state_dir, key))
    try:
        if not _is_current(kept, key):
            write_cache(file, kept := _work_out(directory, state_dir) | {"key": key})
    except Exception as error:
        is_busy = getattr(error, "code", "") == "busy"  # a check is running, and a status bar does not wait
        return str(kept.get("line", "memwarden · checking")) if is_busy else "memwarden · run `memwarden status`"
    return str(kept["line"])


# The command that Claude Code's status bar runs. It exits 0 whatever it finds, or the bar would show nothing.


def _project_directory() -> str:
    """The client says on standard input where the session started."""
    try:
        has_input = not os.isatty(0) and select.select([0], [], [], 0.05)[0]
        directory = json.loads(os.read(0, 1 << 20))["workspace"]["project_dir"] if has_input else None
    except (OSError, ValueError, KeyError, TypeError):
        directory = None
    return directory if isinstance(directory, str) else os.environ.get("CLAUDE_PROJECT_DIR") or working_directory()


def main(state_dir: str | None = None) -> int:
    line = status_line(_project_directory(), os.path.abspath(state_dir or default_state_dir()))
    os.write(1, line.encode() + b"\n")
    return 0
