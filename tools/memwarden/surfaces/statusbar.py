"""The command that Claude Code's status bar runs. It exits 0 whatever it finds, or the bar would show nothing."""

import json
import os
import select

from memwarden.base.paths import default_state_dir, working_directory
from memwarden.unattended.statusbar import status_line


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
