"""Stores that no session would load now, although their project is still there; each with the reason."""

import os
import stat
from functools import cache, cached_property

from memwarden.base import findings
from memwarden.base.findings import Finding
from memwarden.base.git import top_level
from memwarden.base.paths import tilde
from memwarden.base.words import quoted
from memwarden.client.settings import Settings, strongest
from memwarden.client.slugs import project_root, slug
from memwarden.memory.resolving import Resolved, agent_folder, resolve, store_for_every_project
from memwarden.memory.stores import Store
from memwarden.run import Run


def merge_command(store: Store, into: str | None) -> str:
    return f"memwarden merge {quoted(store.path)} {quoted(into) if into else 'NEW_PROJECT'}"


def _finding(store: Store, why: str, into: str | None) -> Finding:
    message = f"no session loads this memory, because {why}"
    return findings.NOT_LOADED.found(message, store, target=into, remedy=merge_command(store, into))


class Loading:
    """A check asks about every store, so the usual answer must cost a stat or two."""

    def __init__(self, run: Run) -> None:
        self._run, self._real, self._repository_of = run, cache(os.path.realpath), cache(top_level)
        self._lasting = cache(self._without_variables)

    @staticmethod
    def _without_variables(settings: Settings) -> Settings:
        """What our own environment says need not hold for other sessions."""
        lasting = settings.named._replace(forced_store=None, project_name=None)
        return settings if lasting == settings.named else Settings(lasting)

    @cached_property
    def loaded(self) -> set[str]:
        """The stores of all known projects, in all client homes. This is slow."""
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

    def _of_an_agent(self, store: Store) -> Finding | None:
        parent, name = os.path.split(store.path)
        if name == agent_folder(name) or "/agent-memory" not in parent:
            return None
        why = f"the client calls that agent's folder {agent_folder(name)}"
        return _finding(store, why, f"{parent}/{agent_folder(name)}")

    def _of_no_known_project(self, store: Store, settings: Settings) -> Finding | None:
        now, name = store_for_every_project(settings, settings.scopes()), store.folder_name
        if name and name != slug(name) and (name.startswith("-") or slug(name) in self._run.survey.roots):
            twin = f"{os.path.dirname(os.path.dirname(store.path))}/{slug(name)}/memory"
            into = next(iter(self._run.survey.roots.get(slug(name), ())), twin)
            return _finding(store, "the client puts a dash for all but letters and digits in a folder's name", into)
        if now and now.store.path != store.path:
            return _finding(store, f"{now.chosen_by} names {tilde(now.store.path)}", now.store.path)
        if name and settings.moved_by and store.anchor != settings.home.memory_base:
            into = f"{settings.home.memory_base}/projects/{name}/memory"
            return _finding(store, f"{settings.moved_by} names another folder", into)
        is_forgotten = not name and not now and store.path not in self._run.survey.linked
        return _finding(store, "no setting names it any more", None) if is_forgotten else None

    def _of_a_project(self, store: Store, project: str, now: Resolved) -> Finding:
        root = project_root(project)
        if now.chosen_by:
            return _finding(store, f"{now.chosen_by} makes them load {tilde(now.store.path)}", project)
        if not store.folder_name and store.path not in self._run.survey.linked:
            return _finding(store, "no setting that applies names it any more", root)
        if os.path.realpath(project) != project:
            return _finding(store, f"{tilde(project)} is a symlink's name for {tilde(os.path.realpath(project))}", root)
        if os.path.isfile(f"{project}/.git"):
            message = f"this store is left over from a worktree, whose sessions now use the store of {tilde(root)}"
            return findings.WORKTREE_STORE.found(message, store, target=root, remedy=merge_command(store, root))
        return _finding(store, f"the project is now part of the repository {tilde(root)}", root)

    def finding(self, store: Store) -> Finding | None:
        """An OSError if its project cannot be seen."""
        if store.kind != "project":
            return self._of_an_agent(store) if store.kind == "agent" else None
        found_in, project, name = self._run.survey.settings.get(store.path), store.project, store.folder_name
        settings = self._lasting(found_in or self._run.settings)
        if not project:
            return self._of_no_known_project(store, settings) if found_in or not name else None
        is_redirected = settings.moved_by or strongest(settings.scopes(project), "autoMemoryDirectory")
        if name and self._is_its_own_root(project) and not is_redirected:
            return None
        os.stat(project)
        now = resolve(project, settings)
        has_the_right_name = name and not found_in and name == now.store.folder_name  # in a home that we do not know
        if now.store.path == store.path or has_the_right_name or store.path in self.loaded:
            return None
        return self._of_a_project(store, project, now)
