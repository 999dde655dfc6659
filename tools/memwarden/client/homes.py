"""A client home: one config folder of Claude Code, and where it keeps memory. People have one for each account."""

import os
import re
from typing import NamedTuple, Optional

from memwarden.base import paths
from memwarden.client import variables


class ClientHome(NamedTuple):
    folder: str  # the real path
    global_config: str
    memory_base: str  # where `projects` and `agent-memory` are
    forced_store: Optional[str] = None  # one store for every project
    project_name: Optional[str] = None  # in place of every project's slug

    @property
    def user_settings(self) -> str:
        return os.path.join(self.folder, "settings.json")

    def real(self) -> "ClientHome":
        return self._replace(folder=os.path.realpath(self.folder), memory_base=os.path.realpath(self.memory_base))

    def with_variable(self, name: str, path: str) -> "ClientHome":
        """As it is once a settings file has set one of the variables that name a path."""
        if name == variables.FORCED_STORE:
            return self._replace(forced_store=path)
        real = os.path.realpath(path)
        if name == variables.MEMORY_BASE:
            return self._replace(memory_base=real)
        return self._replace(folder=real, memory_base=real if self.memory_base == self.folder else self.memory_base)


def current_home() -> ClientHome:
    """The one that a client would use in our own environment."""
    named, base, forced, project = (
        os.environ.get(name, "")
        for name in (variables.CONFIG_FOLDER, variables.MEMORY_BASE, variables.FORCED_STORE, variables.PROJECT_NAME)
    )
    folder = os.path.realpath(named or os.path.join(paths.home(), ".claude"))
    return ClientHome(
        folder,
        os.path.abspath(os.path.join(named or paths.home(), ".claude.json")),
        os.path.realpath(base) if base else folder,
        forced if os.path.isabs(forced) else None,
        project if named and re.fullmatch(r"[A-Za-z0-9_-]{1,64}", project) else None,
    )
