"""What a check found. A store's status and the report's are each worked out here, and nowhere else."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Optional

from memwarden.base.findings import Finding
from memwarden.base.records import Json, fields_of, from_fields
from memwarden.base.times import iso
from memwarden.client.limits import Limits
from memwarden.client.settings import Dream
from memwarden.memory.measure import Measure
from memwarden.memory.stores import Store

if TYPE_CHECKING:
    from memwarden.history.records import Event

URGENCY = ("ok", "unknown", "warn", "alert")
_STATUS = {"error": "alert", "warning": "warn", "info": "ok"}


def status_of(findings: Iterable[Finding], limits: Limits, has_urgent_event: bool) -> str:
    if has_urgent_event:
        return "alert"
    statuses = ["ok" if limits.known else "unknown", *(_STATUS[finding.severity] for finding in findings)]
    return max(statuses, key=URGENCY.index)


class StoreReport(NamedTuple):
    store: Store
    status: str
    notes: int
    measure: Optional[Measure]  # None if there is no index
    fill: float  # the index's share of the limit that it is closest to
    findings: list[Finding]
    full_in_days: Optional[int] = None
    merged_into: Optional[str] = None  # the store that sessions load in its place
    recalled_by_file: bool = False  # then its index is not loaded, and so not measured

    def to_json(self) -> Json:
        index = self.measure and fields_of(self.measure) | {"fill": self.fill}
        return self.store.to_json() | fields_of(self, without=("store", "measure", "fill")) | {"index": index}

    @staticmethod
    def from_json(saved: Json) -> "StoreReport":
        parts = {
            "store": from_fields(Store, saved),
            "measure": saved["index"] and from_fields(Measure, saved["index"]),
            "fill": saved["index"]["fill"] if saved["index"] else 0,
            "findings": [from_fields(Finding, finding) for finding in saved["findings"]],
        }
        return from_fields(StoreReport, saved | parts)


class Report(NamedTuple):
    time: float
    limits: Limits
    previous_limits: Optional[Limits]  # what was last reported, if they have changed since
    dream: Dream
    stores: list[StoreReport]  # the most urgent first
    empty_stores: int
    out_of_sight: list[str]
    events: list["Event"]  # those that are reported for the first time
    unreviewed: list["Event"]
    urgent: list["Event"]  # those that make their store's status an alert
    findings: list[Finding]  # those that are not about one store's files
    proposals: Sequence[int] = ()  # those that wait
    news: int = 0  # the notes with a new or changed rule that nobody has answered for
    has_had_memory: bool = False  # no store holds any now, but history shows that one did

    @property
    def all_findings(self) -> list[Finding]:
        return [*self.findings, *(finding for entry in self.stores for finding in entry.findings)]

    @property
    def status(self) -> str:
        return status_of(self.all_findings, self.limits, bool(self.urgent))

    @property
    def gone(self) -> list[Store]:
        """The stores that have an event to review, and no file left."""
        accounted_for = {*self.out_of_sight, *(entry.store.path for entry in self.stores)}
        return list(
            {each.store.path: each.store for each in self.unreviewed if each.store.path not in accounted_for}.values()
        )

    def with_findings(self, more: Iterable[Finding]) -> "Report":
        return self._replace(findings=[*self.findings, *more])

    def to_json(self) -> Json:
        head = {"status": self.status, "time": iso(self.time), **self.limits.as_reported(self.previous_limits)}
        return (
            head
            | fields_of(self, without=("time", "limits", "previous_limits", "urgent", "has_had_memory"))
            | {"gone": [store.path for store in self.gone]}
        )
