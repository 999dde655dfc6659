"""The run that the weekly timer makes."""

from typing import NamedTuple

from memwarden.admin.retention import Compacted, compact
from memwarden.admin.verify import Verified, verify
from memwarden.base import findings
from memwarden.base.records import Json, fields_of
from memwarden.run import Run
from memwarden.unattended import runs
from memwarden.upkeep.proposals import propose_upkeep


class Weekly(NamedTuple):
    verified: Verified
    compacted: Compacted | None
    proposals: list[int]

    def to_json(self) -> Json:
        rest = fields_of(self.compacted) | {"proposals": self.proposals} if self.compacted else {}
        return self.verified.to_json() | rest


def weekly(run: Run) -> Weekly:
    """Verify; and only if all is whole, compact and propose upkeep."""
    with runs.noting_errors(run.config, runs.WEEKLY):
        with run:
            verified = verify(run)
            result = (
                Weekly(verified, None, []) if verified.damage else Weekly(verified, compact(run), propose_upkeep(run))
            )
        found = [findings.HISTORY_DAMAGED.found(f"the history is damaged: {what}") for what in verified.damage]
        runs.save_success(run.config, runs.WEEKLY, runs.Concerns([], [], found), failing=bool(found))
        return result
