"""The weekly timer's run."""

from memwarden.admin.retention import compact
from memwarden.admin.verify import verify
from memwarden.base.config import Config
from memwarden.base.findings import Finding
from memwarden.base.jsonfile import Json
from memwarden.guard import runs
from memwarden.upkeep.proposals import propose_upkeep


def weekly(config: Config) -> Json:
    """Verify; and only if all is whole, compact and propose upkeep."""
    with runs.noting_errors(config, runs.WEEKLY):
        result = verify(config)
        findings = [
            Finding("history-damaged", "error", f"the history is damaged: {what}", "memwarden admin rebuild")
            for what in result["damage"]
        ]
        if result["ok"]:
            result |= compact(config) | {"proposals": propose_upkeep(config)}
        report = {"stores": [], "events": [], "findings": [finding._asdict() for finding in findings]}
        runs.save_run(config, runs.WEEKLY, "finding" if findings else "ok", report=report)
        return result
