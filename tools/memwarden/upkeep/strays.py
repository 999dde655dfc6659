"""Memory that was saved inside a project, where the client does not look. It may also be a deliberate copy."""

import os
from collections.abc import Iterable, Iterator

from memwarden.base import findings
from memwarden.base.files import names_in
from memwarden.base.findings import Finding
from memwarden.base.paths import tilde
from memwarden.base.words import quoted
from memwarden.memory.listing import INDEX
from memwarden.memory.notes import TYPES
from memwarden.run import Run


def _holds_memory(folder: str) -> bool:
    prefixes = tuple(f"{kind}_" for kind in TYPES)
    return any(name == INDEX or (name.startswith(prefixes) and name.endswith(".md")) for name in names_in(folder))


def stray_findings(run: Run, projects: Iterable[str]) -> Iterator[Finding]:
    stores = {store.path for store in run.survey.stores}
    for project in projects:
        slugs = names_in(f"{project}/.claude/projects")
        folders = ["memory", ".claude/memory", *(f".claude/projects/{name}/memory" for name in slugs)]
        for path in (f"{project}/{folder}" for folder in folders):
            if _holds_memory(path) and os.path.realpath(path) not in stores:
                message = f"{tilde(path)} looks like memory, but no session loads it from there"
                remedy = f"unless it is a copy: memwarden merge {quoted(path)} {quoted(project)}"
                yield findings.IN_PROJECT.found(message, run.store(project), target=path, remedy=remedy)
