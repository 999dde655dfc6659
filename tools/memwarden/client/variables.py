"""The environment variables that bear on memory. Idle hooks import this, so it imports nothing."""

import os

CONFIG_FOLDER = "CLAUDE_CONFIG_DIR"
MEMORY_BASE = "CLAUDE_CODE_REMOTE_MEMORY_DIR"
FORCED_STORE = "CLAUDE_COWORK_MEMORY_PATH_OVERRIDE"
PROJECT_NAME = "CLAUDE_CODE_PROJECT_DIR_NAME"
NO_INSTRUCTIONS = "CLAUDE_CODE_DISABLE_CLAUDE_MDS"
NO_MEMORY = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
NO_FLAGS = ("DISABLE_TELEMETRY", "DO_NOT_TRACK", "DISABLE_GROWTHBOOK", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC")

PATHS = (CONFIG_FOLDER, MEMORY_BASE, FORCED_STORE)
ALL = (*PATHS, PROJECT_NAME, NO_INSTRUCTIONS, NO_MEMORY)


def is_attended() -> bool:
    """Whether a person is at the session that started us. Under `claude -p` and the SDKs nobody is."""
    said = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
    return said != "0" if said else not os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-")
