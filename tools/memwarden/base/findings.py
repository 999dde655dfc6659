"""What `check` and `lint` have to say. A finding holds names and counts, never memory text."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "info"]


class Finding(NamedTuple):
    rule: str
    severity: Severity
    message: str
    remedy: str
    store: str | None = None
    file: str | None = None
    line: int | None = None
    target: str | None = None
