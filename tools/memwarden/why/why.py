"""Where the statements that hold some text came from, by history and by the client's transcripts."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import islice
from typing import NamedTuple

from memwarden.base.errors import NotFound, Usage
from memwarden.base.files import decode_saved, names_in, read_file
from memwarden.base.records import Json, fields_of
from memwarden.base.times import iso
from memwarden.base.words import count, quoted, shortened
from memwarden.client.homes import ClientHome
from memwarden.client.slugs import slug
from memwarden.client.transcripts import NONSENSE
from memwarden.client.turns import readings_of_a_turn, sources_by
from memwarden.history.lineage import Lineage
from memwarden.history.records import Version
from memwarden.history.showing import Showing
from memwarden.history.snapshots import take_snapshot
from memwarden.history.texts import text_of
from memwarden.memory.session_store import resolve
from memwarden.memory.statements import Statement, finder, key_of
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in
from memwarden.run import Run
from memwarden.why.ignored import Commit, Unloaded, commit_of, of_its_store, why_not_loaded
from memwarden.why.lineage import Edit, Side, Source, Step, lineage
from memwarden.why.transcripts import Write, of_its_session, prompt_before, writes_in

_MOST, _MOST_ON_A_PAGE = 10, 40
Clean = Callable[[str, str], str]  # takes what was purged out of a text of that file


class Happening(NamedTuple):
    """One step in the life of a statement."""

    what: str
    time: float
    file: str
    text: str
    event: int | None
    kind: str | None
    title: str | None
    session: str | None
    agent: str | None
    under: str | None  # the words of its heading, label or parent, if its steps have different ones

    @property
    def in_words(self) -> str:
        verbs = {"moved": "moved to", "copied": "copied to", "removed": "removed from", "already there": "already in"}
        who = "" if self.what == "already there" else author_of(self.kind, self.title, self.session, self.agent)
        place = f"{self.file} under “{shortened(self.under, 60)}”" if self.under else self.file
        return f"{verbs.get(self.what, f'{self.what} in')} {place}" + (f", by {who}" if who else "")

    def to_json(self) -> Json:
        return fields_of(self) | {"time": iso(self.time)}


class Origin(NamedTuple):
    store: str
    file: str
    line: int
    text: str
    present: bool  # otherwise this is where it last stood
    steps: list[Happening]  # the first is its origin
    prompt: str | None
    resume: str | None  # the command that reopens that session
    unknown: str | None  # what cannot be known, and why
    had_read: str | None = None  # the web pages and MCP results that the turn which wrote it had read
    commit: Commit | None = None
    unloaded: Unloaded | None = None  # why no session gets it


class Origins(NamedTuple):
    statements: list[Origin]


class _Wanted(NamedTuple):
    holds: Callable[[str], bool]
    keys: Collection[str] = ()  # if there are any, only the statements with these


def author_of(kind: str | None, title: str | None, session: str | None, agent: str | None) -> str:
    """Who made an edit in an event of that kind and title; empty if that is not known."""
    who = " of ".join(filter(None, [agent and f"subagent {agent}", session and f"session {session}"]))
    return {"consolidation": "a consolidation", "plan": f"memwarden's {title}"}.get(kind or "", who)


def _worktrees_of(project: str) -> Iterator[str]:
    for name in names_in(f"{project}/.git/worktrees"):
        with suppress(OSError):
            yield os.path.dirname(decode_saved(read_file(f"{project}/.git/worktrees/{name}/gitdir")).strip())


def _transcripts_of(store: Store, homes: list[ClientHome]) -> list[str]:
    """Those of sessions that started in its project, below it, or in one of its worktrees."""
    project = store.project
    starts = (
        tuple(slug(each)[:200] for each in (project, *_worktrees_of(project)))
        if project
        else (store.folder_name or "",)
    )
    tops = (f"{home.folder}/projects" for home in homes)
    folders = [f"{top}/{name}" for top in tops for name in names_in(top) if name.startswith(starts)]
    return [
        f"{at}/{name}"
        for folder in folders
        for at, _, names in os.walk(folder)
        for name in names
        if name.endswith(".jsonl")
    ]


def _originals(writes: list[Write]) -> Iterator[Write]:
    """A forked session's transcript repeats its parent's calls."""
    copies: dict[object, list[Write]] = {}
    for write in writes:
        copies.setdefault(write.record.call or id(write), []).append(write)

    def is_a_copy(write: Write) -> bool:
        prompt = prompt_before(write.transcript, write.record.time, write.record.prompt)
        return bool(prompt and prompt.is_a_copy)

    return (min(its, key=is_a_copy) if its[1:] else its[0] for its in copies.values())


def _edits_in_transcripts(run: Run, store: Store, transcripts: list[str], clean: Clean) -> Iterator[Edit]:
    """Their texts are cleaned when they are asked for, which must be with the state held."""
    store_for = cache(lambda folder: resolve(folder, run.settings).store.path)
    for write in _originals([write for path in transcripts for write in writes_in(path, store.path, store_for)]):
        with suppress(*NONSENSE):
            record, after = write.record, write.new
            file = record.path.removeprefix(f"{store.path}/")
            source = Source(record.time, None, record.session, write.agent, record.prompt, write.transcript)
            old = Side(file, partial(clean, write.old, file))
            new = Side(file, partial(clean, after.text, file), is_a_command=after.extent == "asked")
            yield Edit(source, file, old, new, is_whole=after.extent not in ("part", "asked"))


def _edits_in_history(run: Run, store: Store) -> Iterator[Edit]:
    history = run.history
    read = lru_cache(maxsize=256)(lambda version: text_of(history, version))

    def side(name: str, version: Version | None) -> Side:
        return Side(name, partial(read, version))

    for holder in (*history.events.merged_from(store), store):
        changes = history.snapshots.all_changes(holder)
        spans = Lineage(history, holder, changes).spans
        new_names = {(span.ended, span.name): span.renamed_to.name for span in spans if span.renamed_to}
        for snapshot, (name, old, new) in changes:
            if new and not history.copies.has(new):  # it has been thinned out
                continue
            session, agent, _ = snapshot.author
            source = Source(snapshot.time, snapshot.event, session, agent, history.snapshots.prompt_of(snapshot))
            source = source._replace(is_first_sight=not snapshot.event)
            yield Edit(source, name, side(name, old), side(name, new), True, new_names.get((snapshot, name)))


def _seeds(edits: Sequence[Edit], present: list[Statement], wanted: _Wanted) -> list[Statement]:
    """The present ones first, then those that only history has, the latest first."""
    sides = (side for edit in reversed(edits) for side in (edit.new, edit.old))
    past = (each for side in sides for each in side.holding(wanted.holds))
    found = {each.key: each for each in reversed([*present, *past]) if not wanted.keys or each.key in wanted.keys}
    said = [each for each in reversed(found.values()) if each.kind != "description" and not each.about]
    return sorted(said or found.values(), key=lambda each: each not in present)


def _happening(run: Run, step: Step, with_context: bool) -> Happening:
    source, statement = step.source, step.statement
    event = run.history.events.get(source.event) if source.event else None
    about = (source.event, event and event.kind, event and event.title)
    under = " › ".join(statement.context) if with_context else None
    author = (source.session, source.agent)
    return Happening(step.what, source.time, statement.file, statement.text, *about, *author, under or None)


def _unknown(first: Happening, has_a_prompt: bool, commit: Commit | None) -> str | None:
    if commit and not first.session:
        return None
    if first.what == "already there":
        return "who wrote it cannot be known: it is older than memwarden's history and the transcripts that are left"
    if has_a_prompt or first.kind in ("consolidation", "plan"):
        return None
    if first.session:
        return "the prompt cannot be known, since that session's transcript is gone"
    return "no session was seen to write it, so who did cannot be known: no hook saw that, and no transcript shows it"


def _had_read(run: Run, step: Step, transcripts: list[str]) -> str | None:
    """A hook may have noted it, which outlasts the transcript."""
    source, snapshots = step.source, run.history.snapshots
    if step.what not in ("written", "changed"):
        return None
    noted = (snapshots.what_was_read(each) for each in (snapshots.of_event(source.event) if source.event else ()))
    named = (path for path in transcripts if os.path.basename(path) == f"{source.session}.jsonl")
    transcript = source.transcript or next(named, "")
    return next(filter(None, noted), None) or sources_by(readings_of_a_turn(transcript, source.time), source.time)


def _origin(run: Run, store: Store, steps: list[Step], now: Statement | None, transcripts: list[str]) -> Origin:
    has_several_contexts = len({step.statement.context for step in steps}) > 1
    happenings = [_happening(run, step, has_several_contexts) for step in steps]
    first, last = steps[0].source, now or steps[-1].statement
    named = (path for path in transcripts if os.path.basename(path) == f"{first.session}.jsonl")
    transcript = of_its_session(first.transcript) if first.transcript else next(named, None)
    is_by_a_prompt = transcript and steps[0].what == "written" and happenings[0].kind not in ("consolidation", "plan")
    prompt = prompt_before(transcript, first.time, first.prompt) if transcript and is_by_a_prompt else None
    resume = (
        f"cd {quoted(prompt.folder or '.')} && claude --resume {shlex.quote(first.session or '')}" if prompt else None
    )
    words = prompt.text if prompt and not run.for_model else None
    commit = commit_of(store, now.file, now.line) if now else None
    return Origin(
        store.path,
        last.file,
        last.line,
        last.text,
        bool(now),
        happenings,
        words,
        resume,
        _unknown(happenings[0], bool(prompt), commit),
        had_read=next(filter(None, (_had_read(run, step, transcripts) for step in steps)), None),
        commit=commit,
        unloaded=why_not_loaded(run, store, now.file, now.line) if now else None,
    )


def _trace(run: Run, store: Store, wanted: _Wanted, edits: list[Edit], transcripts: list[str]) -> Iterator[Origin]:
    texts = (
        (name, text_of(run.history, version)) for name, version in sorted(run.history.snapshots.present(store).items())
    )
    standing = {each.key: each for name, text in texts for each in reversed(statements_in(name, text))}
    present, told = [each for each in standing.values() if wanted.holds(each.prose)], set[str]()
    for seed in _seeds(edits, present, wanted):
        if seed.key not in told and (steps := lineage(seed, edits)):
            told.update([seed.key], (step.statement.key for step in steps))
            yield _origin(
                run, store, steps, standing.get(steps[-1].statement.key) or standing.get(seed.key), transcripts
            )


def _as_shown(origin: Origin, showing: Showing) -> Origin:
    steps = [
        step._replace(text=showing.text(step.text), under=step.under and showing.text(step.under))
        for step in origin.steps
    ]
    return origin._replace(
        text=showing.text(origin.text),
        prompt=origin.prompt and showing.text(origin.prompt),
        steps=steps,
        had_read=origin.had_read and showing.text(origin.had_read),
    )


def _origins_in(run: Run, store: Store, wanted: _Wanted, most: int | None = None) -> list[Origin]:
    with run.locked() as history:
        homes = run.homes
        with suppress(OSError):
            take_snapshot(history, store, run.limits)
    # With no lock, since hooks must not wait while transcripts are read.
    transcripts = _transcripts_of(store, homes)
    clean = cache(lambda text, file: showing.without_the_purged(text, file))
    edits = list(_edits_in_transcripts(run, store, transcripts, clean))
    with run.locked():
        showing = run.showing(store)
        edits += _edits_in_history(run, store)
        edits.sort(key=lambda edit: edit.source.time)
        return [_as_shown(each, showing) for each in islice(_trace(run, store, wanted, edits, transcripts), most)]


def why(run: Run, store: Store, text: str) -> Origins:
    """Trace `text` in a project's store and those of its subagents. This takes the lock."""
    wanted = _Wanted(finder(text))
    stores = [store]
    if store.kind == "project":
        with run.locked():
            stores += [each for each in run.stores() if each.kind == "agent" and each.belongs_with(store)]
    found: list[Origin] = []
    for each in stores:
        found += _origins_in(run, each, wanted, most=_MOST + 1)
        if len(found) > _MOST:
            raise Usage(f"more than {count(_MOST, 'statement')} hold that text", hint="give more of its words")
    if not found and not run.for_model:
        with run.locked():
            unloaded = [each for each in run.stores() if each not in stores and of_its_store(run, each)]
        found = [origin for each in unloaded for origin in _origins_in(run, each, wanted, _MOST) if origin.present]
    if not found:
        hint = "give its words in a row, as they stand; `memwarden search --history` finds them"
        raise NotFound(f"no statement in {store.label} holds that text, or ever did as far as is known", hint)
    return Origins(found)


def why_these(run: Run, store: Store, statements: Sequence[str]) -> Origins:
    """Trace statements that are given whole, as a page has them. This takes the lock."""
    finders = []
    for text in statements[:_MOST_ON_A_PAGE]:
        with suppress(Usage):  # it is too short to follow
            finders.append(finder(text))
    wanted = _Wanted(lambda text: any(holds(text) for holds in finders), set(map(key_of, statements)))
    return Origins(_origins_in(run, store, wanted))
