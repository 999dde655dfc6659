"""Notes in which sync kept two machines' rewrites of one line. They are reported until they are edited."""

from memwarden.base import findings
from memwarden.base.findings import Finding
from memwarden.history.repository import History
from memwarden.memory.stores import Store


def both_kept_findings(history: History, store: Store) -> list[Finding]:
    noted = history.meta.of_store(store, "both kept") or {}
    present = history.snapshots.present(store) if noted else {}
    names = sorted(name for name, hashed in noted.items() if name in present and present[name].hash.hex() == hashed)
    return [
        findings.BOTH_KEPT.found(f"{name} has two machines' rewrites of one line", store, name, 1) for name in names
    ]
