"""What holds for every command: Claude sees no secret, and what a command has to pass over is named."""

from __future__ import annotations

from memwarden.base.commands import is_run_by_claude
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.terminal.output import complain, conceal

# These read notes, and do not report findings. The second kind read all stores, unless one is named.
_OF_ONE_STORE = ("why", "forget", "get", "wake", "links", "fit", "repair", "archive", "merge", "purge", "restore")
_OF_ANY_STORES = ("sync", "export", "search", "review")


def _stores_of(run: Run, command: str) -> list[Store]:
    if command in _OF_ANY_STORES and not run.named:
        return list(run.listed)
    return list(run.named.values()) if command in (*_OF_ONE_STORE, *_OF_ANY_STORES) else []


def conceal_secrets(run: Run) -> None:
    def learn_them() -> None:
        from memwarden.history.showing import secrets_of

        for store in run.named.values() if run.named else run.stores():
            conceal(secrets_of(run.history, store))

    if is_run_by_claude():
        run.before_unlocking = learn_them


def name_what_is_passed_over(run: Run, command: str) -> None:
    if not run.records or not (stores := _stores_of(run, command)):
        return
    from memwarden.check.store import is_passed_over, passed_over

    for store in stores:
        known = run.checked.get(store.path)
        for finding in passed_over(store) if known is None else filter(is_passed_over, known):
            complain(f"passed over in {store.label}: {finding.message}")
