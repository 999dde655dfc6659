"""The limits in force: from the config, the client itself, or recorded evidence; else unknown."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Optional

from memwarden.base.config import Config
from memwarden.base.errors import Unusable, Usage, cause
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.paths import shipped
from memwarden.base.records import Json, fields_of, from_fields
from memwarden.base.state import private_directory
from memwarden.base.statefiles import CHECKED_LIMITS, CLIENT_LIMITS, KNOWN_LIMITS
from memwarden.base.times import DAY
from memwarden.client.executable import LimitsNotFound, find_client, release
from memwarden.client.managed import policy_in_force

Progress = Callable[[str], None]


class Limits(NamedTuple):
    lines: int
    units: Optional[int]
    source: str  # binary, probe, recorded, configured, last-known or unknown
    version: Optional[str] = None
    path: Optional[str] = None
    reason: Optional[str] = None  # why the client did not give them
    drift: tuple[str, ...] = ()

    @property
    def known(self) -> bool:
        """If not, the numbers are the newest recorded ones."""
        return self.source != "unknown"

    @property
    def are_probable(self) -> bool:
        """The limits have not moved for hundreds of releases, so they probably hold for any since then."""
        if self.known or not self.version:
            return False
        alike = (name for name, its in _recorded().items() if (its["lines"], its["units"]) == (self.lines, self.units))
        return release(self.version) >= min(map(release, alike))

    def fill(self, lines: int, units: int) -> float:
        return max(lines / self.lines, units / self.units if self.units else 0)

    def differ_from(self, earlier: "Limits | None") -> bool:
        """Whether both are known, and the numbers have changed."""
        if earlier is None or not (earlier.known and self.known):
            return False
        return (earlier.lines, earlier.units) != (self.lines, self.units)

    def as_reported(self, previous: "Limits | None" = None) -> Json:
        """The keys `client` and `limits` of a report. `previous` is what they have just changed from."""
        before = previous and {"version": previous.version, "lines": previous.lines, "units": previous.units}
        limits = fields_of(self, without=("version", "path")) | {"assumed": not self.known, "previous": before}
        return {"client": {"path": self.path, "version": self.version}, "limits": limits}


def _recorded() -> dict[str, Json]:
    releases: dict[str, Json] = read_json(shipped("evidence/limits.json")).get("releases", {})
    if not releases:
        raise Unusable("the recorded limits are missing from this copy of memwarden", hint="install it again")
    return releases


def recorded(version: str) -> Optional[Limits]:
    releases = _recorded()
    version = max(releases, key=release) if version == "latest" else version
    found = releases.get(version)
    return Limits(found["lines"], found["units"], "recorded", version) if found else None


def assumed(reason: str, version: Optional[str] = None, path: Optional[str] = None) -> Limits:
    newest = recorded("latest")
    assert newest
    return Limits(newest.lines, newest.units, "unknown", version, path, reason)


def _probe_refusal(config: Config, requested: bool) -> Optional[str]:
    if config.probe is False:
        return "the probe is switched off in the config"
    if managed := policy_in_force():
        return f"the probe is refused because managed settings would apply to it ({managed})"
    if sys.platform != "linux" and not (requested or config.probe):
        return "the probe is unverified off Linux; `memwarden limits --method probe` runs it"
    return None


def _ask(client: str, config: Config, method: Optional[str], progress: Progress) -> Limits:
    """Ask the client by `method`, or by each in turn."""
    from memwarden.client import binary, probe

    reasons = []
    try:
        if method != "probe":
            progress("reading the client's limits")
            try:
                return Limits(*binary.read_limits(client), "binary", binary.read_version(client), client)
            except LimitsNotFound as error:
                reasons.append(str(error))
        if method != "binary":
            progress("probing the client's limits, once for this release")
            try:
                if refusal := _probe_refusal(config, method == "probe"):
                    raise LimitsNotFound(refusal)
                seen = probe.probe(client, config)
                return Limits(seen.lines, seen.units, "probe", seen.version, client, drift=seen.drift)
            except LimitsNotFound as error:
                reasons.append(str(error))
        return assumed("; ".join(reasons), binary.read_version(client), client)
    except OSError as error:
        return assumed(f"the client cannot be read: {cause(error)}", path=client)


def from_saved(saved: object) -> Optional[Limits]:
    """Limits that were saved, unless they have been damaged since."""
    if not isinstance(saved, dict) or not isinstance(saved.get("source"), str):
        return None
    lines, units = saved.get("lines"), saved.get("units", "missing")
    if not (isinstance(lines, int) and lines > 0 and (units is None or isinstance(units, int))):
        return None
    return from_fields(Limits, saved | {"drift": tuple(saved.get("drift") or ())})


def last_asked(config: Config) -> Optional[Limits]:
    """What the client said when it was last asked."""
    return from_saved(read_json(CLIENT_LIMITS.path(config.state_dir)).get("limits"))


def note_checked(config: Config, limits: Limits) -> None:
    """Leave a check's limits for the hooks, which do not get its flags."""
    file, saved = CHECKED_LIMITS.path(config.state_dir), fields_of(limits)
    if read_json(file) != saved:
        with suppress(OSError):
            write_json(file, saved)


def _cached(client: str, config: Config, method: Optional[str], save: bool, progress: Progress) -> Limits:
    status = os.stat(client)
    identity = [client, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    file = CLIENT_LIMITS.path(config.state_dir)
    cache = read_json(file)
    limits = from_saved(cache.get("limits"))
    if limits and not method and cache.get("identity") == identity:
        age = time.time() - cache.get("time", 0)
        if limits.known or (0 <= age < DAY and cache.get("refusal") == _probe_refusal(config, False)):
            return limits
    limits = _ask(client, config, method, progress)
    if save and (limits.known or not method):
        private_directory(config.state_dir)
        with suppress(OSError):  # a full disk must not hide limits that we know
            refusal = _probe_refusal(config, False)
            write_json(
                file, {"identity": identity, "time": time.time(), "refusal": refusal, "limits": fields_of(limits)}
            )
    return limits


def _or_last_known(config: Config, limits: Limits, last: Optional[Limits], save: bool) -> Limits:
    """An update seldom changes the limits, so what this machine's client last gave is better than no alert at all."""
    file = KNOWN_LIMITS.path(config.state_dir)
    kept = from_saved(read_json(file))
    newest = next((each for each in (limits, last, kept) if each and each.known), None)
    if newest and newest != kept and save:
        with suppress(OSError):
            write_json(file, fields_of(newest))
    if limits.known or not newest:
        return limits
    reason = f"{limits.reason}; these are what {newest.version or 'it'} last gave"
    return limits._replace(lines=newest.lines, units=newest.units, source="last-known", reason=reason)


def _from_client(config: Config, method: Optional[str], save: bool, progress: Progress) -> Limits:
    last = last_asked(config)
    try:
        limits = _cached(find_client(config.client), config, method, save, progress)
    except LimitsNotFound as error:
        limits = assumed(str(error))
    if method:
        return limits
    if not limits.known and limits.version and (evidence := recorded(limits.version)):
        limits = evidence._replace(path=limits.path, reason=limits.reason)
    return _or_last_known(config, limits, last, save)


def _at_hand(config: Config) -> Limits:
    """The best to be had without touching the client."""
    for limits in (from_saved(read_json(CHECKED_LIMITS.path(config.state_dir))), asked := last_asked(config)):
        if limits and limits.known and limits.source != "configured":
            return limits
    running = ".".join(map(str, release(os.environ.get("AI_AGENT", ""))))  # inside a hook: claude-code_2-1-358_harness
    return recorded(running) or assumed("no check has run yet", running or (asked.version if asked else None))


def _of_release(version: str) -> Limits:
    if limits := recorded(version):
        return limits
    known = ", ".join(sorted(_recorded(), key=release))
    raise Usage(f"no limits are recorded for {version}", hint=f"use latest, or one of {known}")


def find_limits(config: Config, method: Optional[str], *, ask: bool, save: bool, progress: Progress) -> Limits:
    """With `method`, that way alone. Unless we may `ask`, the client is left alone; unless we may `save`, the state."""
    if config.client_version:
        if method:
            raise Usage("--method asks the client, and --client-version does not", hint="drop one of them")
        return _of_release(config.client_version)
    if config.client_required and not os.path.isfile(config.client or ""):
        raise Usage(f"there is no client at {config.client}", hint="give --client the path of Claude Code's executable")
    if method:
        return _from_client(config, method, save, progress)
    if config.lines and config.units:
        return Limits(config.lines, config.units, "configured")
    limits = _from_client(config, None, save, progress) if ask else _at_hand(config)
    if config.lines or config.units:
        lines, units = config.lines or limits.lines, config.units or limits.units
        return limits._replace(lines=lines, units=units, source="configured")
    return limits
