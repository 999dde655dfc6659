"""`status`: whether each part of the guard is working. A part that was never installed is no problem."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memwarden.admin.state import folders
from memwarden.alerts.delivery import desktop_has_worked
from memwarden.alerts.last_run import WEEKLY, last_run
from memwarden.alerts.watchdog import (
    alert_findings,
    hook_findings,
    is_run_by_cron,
    missing_programs,
    timer_findings,
    timer_installed_at,
)
from memwarden.base import findings
from memwarden.base.commands import is_for_the_plugin
from memwarden.base.config import Config
from memwarden.base.errors import Unusable
from memwarden.base.findings import Finding
from memwarden.base.paths import tilde, which, working_directory
from memwarden.base.records import Json, fields_of
from memwarden.base.state import Busy
from memwarden.base.statefiles import HOOK_SEEN, PYTHON
from memwarden.base.sync_state import load_sync_state
from memwarden.base.times import ago
from memwarden.base.words import count, some
from memwarden.check.check import check
from memwarden.check.sync import as_of_now, sync_findings
from memwarden.check.unloaded import left_behind_by
from memwarden.client.plugin import plugin_options
from memwarden.client.settings import HAS_MEMORY_TOOLS, RECALLS_BY_FILE
from memwarden.client.slugs import project_root
from memwarden.history import maintenance
from memwarden.install.hooks import chosen_in, installed_hooks
from memwarden.install.systemd import inactive_timers, installed_commands
from memwarden.memory.session_store import session_scopes
from memwarden.memory.stores import Store, is_ignored
from memwarden.report import phrases
from memwarden.report.causes import by_cause
from memwarden.report.records import Report, StoreReport
from memwarden.run import Run


class Problem(NamedTuple):
    brief: str  # for the status bar
    message: str
    remedy: str


class Part(NamedTuple):
    name: str
    says: str
    problems: list[Problem]
    installed: bool = True


class Status(NamedTuple):
    parts: list[Part]
    entry: StoreReport | None  # this project's store

    @property
    def problems(self) -> list[Problem]:
        return [problem for part in self.parts for problem in part.problems]

    @property
    def runs_by_itself(self) -> bool:
        return any(part.installed for part in self.parts if part.name in ("timer", "hooks"))

    @property
    def line(self) -> str:
        fill = [f"{phrases.percent(self.entry)}%"] if self.entry and self.entry.measure else []
        briefs = list(dict.fromkeys(problem.brief for problem in self.problems))
        said = [*briefs[:2], *([f"{len(briefs) - 2} more"] if briefs[2:] else [])]
        return " · ".join(["memwarden", *fill, *(said or ["ok" if self.runs_by_itself else "not scheduled"])])

    def to_json(self) -> Json:
        head = {"ok": not self.problems, "runs_by_itself": self.runs_by_itself, "line": self.line}
        return head | fields_of(self, without=("entry",)) | {"store": self.entry and self.entry.to_json()}


def _problems(found: Iterable[Finding]) -> list[Problem]:
    """An index that only nears its limit is shown by its fill."""
    loud = (
        f for f in found if f.severity == "error" or (f.severity == "warning" and f.rule != findings.INDEX_FULL.name)
    )
    return [Problem(finding.rule.replace("-", " "), finding.message, finding.remedy) for finding in loud]


def _client(run: Run) -> Part:
    limits = run.limits
    says = phrases.limits_phrase(limits) + (f", at {tilde(limits.path)}" if limits.path else "")
    message = f"{phrases.without_limits(limits)}: {limits.reason}"
    unknown = findings.LIMITS_UNKNOWN.found(message, remedy=phrases.HOW_TO_GIVE_LIMITS)
    return Part("client", says, _problems([] if limits.known else [unknown]))


def _mode(run: Run) -> Part:
    project = project_root(working_directory())
    recalls, has_tools = (run.settings.has_flag(flag, project) for flag in (RECALLS_BY_FILE, HAS_MEMORY_TOOLS))
    says = "the client recalls single notes, and loads no index" if recalls else "the client loads the index"
    return Part("mode", says + "; it has its own memory tools" * has_tools, [])


def _folders(run: Run) -> Part:
    says = ", ".join(f"{tilde(folder.path)} ({count(folder.stores, 'store')})" for folder in folders(run).folders)
    return Part("folders", says, _problems([*run.config.problems, *run.survey.problems]))


def _timer(config: Config, is_thorough: bool) -> Part:
    last = last_run(config)
    if not timer_installed_at(config):
        how = "`memwarden install` adds it, or without systemd prints a crontab line"
        meanwhile = f"the last scheduled check ran {ago(last.time)}" if last.time else how
        return Part("timer", f"not installed; {meanwhile}", [], installed=False)
    found, by_cron = list(timer_findings(config)), is_run_by_cron(config)
    if is_thorough and not by_cron:
        found += missing_programs(findings.TIMER_BROKEN, installed_commands())
        found += (findings.TIMER_STOPPED.found(f"{name} is not active") for name in inactive_timers())
    when = f"last ran {ago(last.time)}" if last.time else "has not run yet"
    return Part("timer", f"{'cron' if by_cron else 'systemd'}, {when}", _problems(found))


def _hooks(run: Run, directory: str) -> Part:
    file, again = run.home.user_settings, "memwarden install --hooks"
    scopes, installed = session_scopes(directory, run.settings), dict(installed_hooks(file))
    by_plugin = plugin_options([scope.values for scope in scopes], run.settings.user.values)
    if not installed and by_plugin is None:
        return Part("hooks", f"not installed; the plugin or `{again}` adds them", [], installed=False)
    found = list(hook_findings(run.settings, scopes))
    if any(scope.file == file for scope in run.settings.rejected):
        message = "the hooks are in a file that the client ignores"
        found.append(findings.HOOKS_BLOCKED.found(message, remedy=f"mend {tilde(file)}"))
    has_python = any(map(which, ("python3", "python"))) or os.path.exists(PYTHON.path(run.config.state_dir))
    if by_plugin is not None and not installed and not has_python and not is_for_the_plugin():
        found.append(
            findings.HOOKS_BROKEN.found("the plugin needs python3 on PATH", remedy="install Python 3.9 or later")
        )
    switches = sorted({*(by_plugin or ()), *(chosen_in(file) or ())})
    where = (f"in {tilde(file)}" if installed else "from the plugin") + "".join(f", with {name}" for name in switches)
    seen = HOOK_SEEN.path(run.config.state_dir)
    last_seen = f"last seen {ago(os.path.getmtime(seen))}" if os.path.exists(seen) else "not seen yet"
    return Part("hooks", f"{where}, {last_seen}", _problems(found))


def _alerts(config: Config) -> Part:
    """It vouches only for a channel that reaches a person."""
    channels = ["the desktop"] if config.desktop and desktop_has_worked(config) else []
    channels += ["your command"] if config.alert_command else []
    untried = "none is known to reach you; `memwarden alert --test` tries the desktop and the journal"
    says = ", ".join(["the journal", *channels]) if channels else untried
    return Part("alerts", says, _problems(alert_findings(config)), installed=bool(channels))


def _history(run: Run, is_thorough: bool) -> Part:
    if is_thorough:
        damage = list(map(findings.HISTORY_DAMAGED.found, maintenance.damage_in(run.history)))
    else:
        damage = weekly.findings if (weekly := last_run(run.config, WEEKLY).report) else []
        damage = [each for each in damage if each.rule == findings.HISTORY_DAMAGED.name]
    if damage:
        return Part("history", "damaged", _problems(damage))
    totals = run.history.retention.totals() if is_thorough else None
    says = f"{count(totals.events, 'event')} and {count(totals.copies, 'version')} in " if totals else ""
    return Part("history", says + tilde(run.config.copy_of or run.config.state_dir), [])


def _sync(run: Run) -> Part:
    state = as_of_now(run.history, load_sync_state(run.config.state_dir))
    if not state.place:
        archived = run.history.meta.last_archive()
        alone = "memory is on this disk only: `memwarden sync PLACE`, or `memwarden export --archive FILE`, copies it"
        return Part(
            "sync",
            f"off; the last archive was made {ago(archived)}" if archived else f"off; {alone}",
            [],
            installed=False,
        )
    others = [f"{each['name']} {ago(each['time'])}" for each in (state.others or {}).values()]
    says = f"{tilde(state.place)}, last reached {ago(state.succeeded) if state.succeeded else 'never'}"
    says += f"; last news of {some(others, 6)}" if others else "; no other machine yet"
    says += f"; {count(len(state.held), 'thing')} held back, which `memwarden sync` lists" if state.held else ""
    return Part("sync", says, _problems(sync_findings(run.history, state)))


def _waiting(run: Run, store: Store, report: Report) -> Iterator[Problem]:
    for events in by_cause(report.unreviewed):
        brief = f"{count(len(report.unreviewed), 'event')} to review"
        yield Problem(brief, phrases.common_happening(events), phrases.review_command(events[0]))
    others = [e for e in run.history.unreviewed() if e.store.path != store.path and not is_ignored(e.store, run.config)]
    if others:
        yield Problem(
            "review other stores", f"in other stores, {count(len(others), 'event')} to review", "memwarden review"
        )


def _of_its_other_stores(run: Run, store: Store, project: str) -> Iterator[Problem]:
    """A project's subagents have stores too, and one that it once used may hold memory that is loaded no more."""
    found = list(left_behind_by(run, project))
    for other in (other for other in run.stores() if other.project == project and other.path != store.path):
        found += (finding._replace(store=other.path) for finding in _findings_about(run, check(run, other)))
    for finding in found:
        yield from _problems([finding._replace(message=f"{tilde(finding.store or '')}: {finding.message}")])


def _findings_about(run: Run, report: Report) -> list[Finding]:
    """Those about its stores. What the survey found is told with the folders."""
    others = (finding for finding in report.findings if finding.store and finding not in run.survey.problems)
    others = (finding for finding in others if not finding.rule.startswith("sync-"))
    return [*(finding for entry in report.stores for finding in entry.findings), *others]


def _store(run: Run, store: Store, report: Report, project: str) -> Part:
    entry, limits = next(iter(report.stores), None), run.limits
    without = "none of its files is left" if report.has_had_memory else "no memory yet"
    says = f"{store.label}: " + (count(entry.notes, "note") if entry else without)
    says += (
        f", {phrases.percent(entry)}% ({phrases.fullness(entry.measure, limits)})" if entry and entry.measure else ""
    )
    says += f"; {phrases.news(report.news)} (`memwarden review`)" if report.news else ""
    says += (
        f"; {count(len(report.proposals), 'proposal')} to review (`memwarden proposals`)" if report.proposals else ""
    )
    found = _findings_about(run, report)
    guessed = [Problem("probably cut", f.message, f.remedy) for f in found if f.rule == findings.INDEX_CUT.name]
    problems = [*(guessed if not limits.known else ()), *_problems(found), *_of_its_other_stores(run, store, project)]
    return Part("store", says, [*problems, *_waiting(run, store, report)])


def _start_of(named: str, store: Store | None) -> str:
    """Where the sessions in question start. A user may have named a store, or given only a name."""
    is_a_project = os.path.isdir(named) and not (store and os.path.realpath(named) == store.path)
    return named if is_a_project else (store and store.project) or working_directory()


def _from_history(run: Run, directory: str, is_thorough: bool) -> Status:
    parts, store = [_folders(run), _sync(run), _history(run, is_thorough)], run.find_and_snapshot(directory)
    if parts[-1].problems:
        return Status(parts, None)
    if is_ignored(store, run.config):
        problems = _problems([findings.IGNORED.found("this store is not guarded", store)])
        return Status([*parts, Part("store", store.label, problems)], None)
    report = check(run, store)
    start = _start_of(directory, store)
    return Status([*parts, _store(run, store, report, project_root(start))], next(iter(report.stores), None))


def status(run: Run, named: str | None) -> Status:
    """It marks nothing as reported. A hurried run asks neither systemd nor the client, and verifies nothing."""
    directory, is_thorough = named or working_directory(), not run.hurried
    own = [_client(run), *([_mode(run)] if is_thorough else []), _timer(run.config, is_thorough), _alerts(run.config)]
    try:
        with run.locked():
            parts, entry = _from_history(run, directory, is_thorough)
    except Busy:
        raise
    except Unusable as error:
        parts, entry = [Part("history", "unusable", [Problem("history unusable", error.message, error.hint)])], None
    own.append(_hooks(run, _start_of(directory, entry and entry.store)))
    order = ["store", "client", "mode", "folders", "timer", "hooks", "alerts", "sync", "history"]
    return Status(sorted([*own, *parts], key=lambda part: order.index(part.name)), entry)
