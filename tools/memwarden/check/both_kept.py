"""Notes in which sync kept two machines' rewrites of one line. They are reported until they are edited."""

from memwarden.base import findings
from memwarden.base.findings import Finding
from memwarden.history.repository import History
from memwarden.memory.listing import is_markdown
from memwarden.memory.stores import Store


def _message(name: str) -> str:
    if not is_markdown(name):
        return f"two machines changed {name}, so the other version stands beside it"
    return f"{name} has a statement that two machines changed or moved, each in its own way"


def both_kept_findings(history: History, store: Store) -> list[Finding]:
    noted = history.meta.of_store(store, "both kept") or {}
    present = history.snapshots.present(store) if noted else {}
    names = sorted(name for name, hashed in noted.items() if name in present and present[name].hash.hex() == hashed)
    return [findings.BOTH_KEPT.found(_message(name), store, name, 1) for name in names]
