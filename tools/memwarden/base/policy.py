"""How full an index may be. Every command takes its thresholds from here."""

from typing import NamedTuple

_CLIENTS_TARGET = 70  # what the client itself asks Claude to shrink a full index to


class Policy(NamedTuple):
    """In percent of whichever limit an index is closer to."""

    warn: int = 80
    alert: int = 90

    @property
    def full(self) -> int:
        """From here on an index is reported."""
        return min(self.warn, self.alert)

    @property
    def fit_target(self) -> int:
        """What `fit` brings an index under: low enough to end the report that advised it, with room to grow."""
        return _CLIENTS_TARGET if self.full > _CLIENTS_TARGET else max(1, self.full * 7 // 8)
