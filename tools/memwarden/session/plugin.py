"""What only the plugin's hook does as a session starts. Idle hooks import this, so it stays light."""

from __future__ import annotations

import os
from contextlib import suppress

from memwarden.base.paths import PACKAGE, is_in_the_plugin_cache, lasting_copy
from memwarden.session.schedule import start_in_background


def _offer_the_launcher() -> None:
    """The client runs that file before each call of its Bash tool."""
    folder = os.path.join(os.path.dirname(os.path.realpath(PACKAGE)), "bin").replace("'", "'\\''")
    if file := os.environ.get("CLAUDE_ENV_FILE"):
        with open(file, "a", errors="surrogateescape") as opened:
            opened.write(f"\nexport PATH='{folder}':\"$PATH\"\n")


def _renew_the_lasting_copy() -> None:
    """Only if this release came after it: a session from before the update must not put its own back."""
    link = lasting_copy()
    has_a_copy = is_in_the_plugin_cache(PACKAGE) and os.path.islink(link)
    if has_a_copy and os.stat(f"{PACKAGE}/__main__.py").st_ctime > os.lstat(link).st_mtime:
        start_in_background(["install", "--follow-plugin"])


def start_session() -> None:
    for step in (_offer_the_launcher, _renew_the_lasting_copy):
        with suppress(OSError):  # the session is guarded all the same
            step()
