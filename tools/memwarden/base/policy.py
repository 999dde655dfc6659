"""How full an index may be. Every command takes its thresholds from here."""

from typing import NamedTuple

CLIENTS_REMINDER = 80  # from here on the client asks Claude to merge or drop entries,
_CLIENTS_TARGET = 70  # until the index is under this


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

    @property
    def fit_from(self) -> float:
        """From here on protection fits an index: before a check reports it, and before the client advises dropping."""
        return (self.fit_target + min(self.full, CLIENTS_REMINDER)) / 2
