"""Whether sessions load a store in the usual way. A check asks about every store, so the answer costs a stat or two."""

import os
import stat
from functools import cache, cached_property

from memwarden.base.git import top_level
from memwarden.client.settings import Settings, strongest
from memwarden.memory.stores import Store
from memwarden.run import Run


def _without_variables(settings: Settings) -> Settings:
    """What our own environment says need not hold for other sessions."""
    lasting = settings.named._replace(forced_store=None, project_name=None)
    return settings if lasting == settings.named else Settings(lasting)


class Loading:
    def __init__(self, run: Run) -> None:
        self._run, self._real, self._repository_of = run, cache(os.path.realpath), cache(top_level)
        self._lasting = cache(_without_variables)

    def settings_of(self, store: Store) -> Settings:
        return self._lasting(self._run.survey.settings.get(store.path, self._run.settings))

    @cached_property
    def loaded(self) -> set[str]:
        """The stores of all known projects, in all client homes. This is slow."""
        from memwarden.memory.resolving import resolve

        projects = list(filter(os.path.isdir, self._run.survey.projects))
        homes = [self._lasting(settings) for settings in self._run.all_settings]
        return {resolve(project, settings).store.path for project in projects for settings in homes}

    def _is_its_own_root(self, project: str) -> bool:
        parent = os.path.dirname(project)
        if stat.S_ISLNK(os.lstat(project).st_mode) or self._real(parent) != parent:
            return False
        try:
            return stat.S_ISDIR(os.stat(f"{project}/.git").st_mode)
        except FileNotFoundError:
            return self._repository_of(parent) is None

    def is_the_default_of(self, store: Store, project: str) -> bool:
        """Whether nothing leads the project's sessions elsewhere. An OSError if the project cannot be seen."""
        settings = self.settings_of(store)
        is_redirected = settings.moved_by or strongest(settings.scopes(project), "autoMemoryDirectory")
        return bool(store.folder_name and self._is_its_own_root(project) and not is_redirected)

    def is_usual(self, store: Store) -> bool:
        """Whether it is the default store of just one project."""
        is_shared = len(self._run.survey.roots.get(store.folder_name or "", ())) > 1
        if store.kind != "project" or not store.project or is_shared:
            return False
        try:
            return self.is_the_default_of(store, store.project)
        except OSError:
            return False
