"""Judge the stores of a repository against a commit, as a pull request would change them.

Both versions are laid out in a temporary folder with a history of its own, so the usual rules judge them, as unwatched.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from memwarden.base import findings, git
from memwarden.base.errors import NotFound, Unusable, Usage
from memwarden.base.files import decode, read_file
from memwarden.base.findings import Finding
from memwarden.base.paths import within
from memwarden.base.words import count
from memwarden.check.check import judge_stores
from memwarden.history.lost_text import loss_of_event
from memwarden.history.news import news_of
from memwarden.history.note_changes import in_force
from memwarden.history.rules.twins import is_under_the_opposite
from memwarden.history.snapshots import take_snapshot
from memwarden.memory.file_names import is_note_name
from memwarden.memory.listing import INDEX, list_store, markdown
from memwarden.memory.notes import is_a_rule_note
from memwarden.memory.secrets import likely_secrets, values_in
from memwarden.memory.statements import Statement
from memwarden.memory.stores import Store, kind_of
from memwarden.memory.tree import Tree
from memwarden.report.news import what_happened
from memwarden.run import Run

_REVOKE = "revoke it, and take it out of the branch's commits"
_DEEPEN = "fetch all of history: `git fetch --unshallow`, or `fetch-depth: 0` for actions/checkout"


def _merge_base(top: str, ref: str) -> str:
    is_shallow = git.ask(top, "rev-parse", "--is-shallow-repository") == b"true\n"
    clone = ", which is a shallow clone" if is_shallow else ""
    if ref.startswith("-") or not (commit := git.ask(top, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")):
        hint = _DEEPEN if is_shallow else "name a branch that has been fetched, such as origin/main"
        raise NotFound(f"git does not know {ref} in {top}{clone}", hint)
    if not (base := git.ask(top, "merge-base", "HEAD", decode(commit).strip())):
        hint = _DEEPEN if is_shallow else "name the branch that this one is to be merged into"
        raise Usage(f"{ref} and HEAD have no commit in common in {top}{clone}", hint)
    return decode(base).strip()


def _folders_at(top: str, commit: str, path: str) -> list[str]:
    """Return those at or below `path` that had an index. A pull request may have deleted a whole store."""
    indexes = (name for name in git.tree(top, commit, path) if os.path.basename(name) == INDEX)
    return [os.path.normpath(os.path.join(path, os.path.dirname(name))) for name in indexes]


def _files_at(top: str, commit: str, store: str) -> dict[str, bytes]:
    blobs = {name: blob for name, blob in git.tree(top, commit, store).items() if is_note_name(name)}
    files = {}
    for name, data in zip(blobs, git.contents(top, list(blobs.values()))):
        if data is None:
            raise Unusable(f"{top} is a partial clone, and lacks earlier files", hint="clone it without --filter")
        files[name] = data
    return files


def _files_now(store: str) -> dict[str, bytes]:
    files = {}
    for name in markdown(list_store(store)):
        with suppress(OSError):  # the check itself reports that
            path = f"{store}/{name}"
            files[name] = os.fsencode(os.readlink(path)) if os.path.islink(path) else read_file(path)
    return files


def _lay_out(run: Run, copy: Store, files: Mapping[str, bytes]) -> None:
    for name in markdown(list_store(copy.path)):
        os.remove(f"{copy.path}/{name}")
    for name, data in files.items():
        Path(copy.path, name).parent.mkdir(parents=True, exist_ok=True)
        Path(copy.path, name).write_bytes(data)
    take_snapshot(run.history, copy, run.limits)


def _losses(run: Run, copy: Store, store: Store) -> Iterator[Finding]:
    """A lost rule is named at its line, and other statements by their file."""
    history = run.history
    for event in map(history.events.get, history.pending.unreviewed(copy)):
        loss, others = loss_of_event(history, event), dict[str, list[int]]()
        for each in sorted(loss.statements.values(), key=lambda each: each.statement[:2]):
            name, line = each.statement[:2]
            if each.is_a_rule:
                yield findings.LOST.found(f"{name} loses the rule that stood on line {line}", store, name, line)
            else:
                others.setdefault(name, []).append(line)
        for name, lines in others.items():
            yield findings.LOST.found(f"{name} loses {count(len(lines), 'statement')}", store, name, lines[0])
        for name in loss.unreachable:
            yield findings.LOST.found(f"nothing leads to {name} any more", store, name, 1)
        if not loss.statements and not loss.unreachable:
            yield findings.LOST.found("the index or its notes are gone", store, INDEX, 1)


def _news(run: Run, copy: Store, store: Store, files: Mapping[str, bytes]) -> Iterator[Finding]:
    news = news_of(run.history, copy)
    trees = [Tree(name, decode(data)) for name, data in files.items()] if news else []
    standing = {each.key for tree in trees for each in tree.statements}
    rules: defaultdict[str, list[Statement]] = defaultdict(list)
    for each in (each for tree in trees if is_a_rule_note(tree.file, tree.head) for each in in_force(tree)):
        rules[each.key].append(each)

    def is_set_aside(rule: Statement) -> bool:
        """Its words are there, so it is not lost. But it is crossed out, under the opposite, or no rule any more."""
        return rule.key in standing and all(is_under_the_opposite(rule, each) for each in rules[rule.key])

    for note in news:
        old_rules = [each.old for each in note.changes if each.old and each.old.kind not in ("description", "heading")]
        for rule in filter(is_set_aside, old_rules if note.is_a_rule else ()):
            message = f"{note.file} sets aside the rule that stood on line {rule.line}"
            yield findings.LOST.found(message, store, note.file, rule.line)
        _, old, new = note.ranked[0]
        line = next((side.line for side in (new, old) if side), 1)
        if note.sign:
            message, remedy = (
                f"{note.file}, line {line}, is given {note.sign}",
                "take it out, unless you know it is safe",
            )
            yield findings.SUSPICIOUS.found(message, store, note.file, line, severity="error", remedy=remedy)
        else:
            yield findings.RULE_CHANGED.found(
                f"{what_happened(note)} in {note.file}, line {line}", store, note.file, line
            )


def _secrets(store: Store, before: Mapping[str, bytes], now: Mapping[str, bytes]) -> Iterator[Finding]:
    had = {value for data in before.values() for value in values_in(decode(data))}
    for name, data in now.items():
        text = decode(data)
        candidates = likely_secrets(text) if values_in(text) - had else []
        for secret in (each for each in candidates if text[each.start : each.end] not in had):
            message, remedy = f"{name}, line {secret.line}, is given what looks like {secret.kind}", _REVOKE
            yield findings.SECRET.found(message, store, name, secret.line, severity="error", remedy=remedy)


def _judged(run: Run, folder: str, bases: Mapping[Store, str]) -> list[Finding]:
    trial = Run(run.config._replace(state_dir=f"{folder}/state"))
    trial.limits = run.limits
    copies = {store: store._replace(path=f"{folder}/{number}", anchor=folder) for number, store in enumerate(bases)}
    before = {store: _files_at(store.anchor, base, store.path) for store, base in bases.items()}
    now = {store: _files_now(store.path) for store in bases}
    with trial.locked():
        for store, copy in copies.items():  # an index that is only new must not make a store's first sight
            _lay_out(trial, copy, {INDEX: b""} | before[store])
        for store, copy in copies.items():
            _lay_out(trial, copy, now[store])
        judge_stores(trial, None, None)
        found: list[Finding] = []
        for store, copy in copies.items():
            found += _losses(trial, copy, store)
            found += _news(trial, copy, store, now[store])
            found += _secrets(store, before[store], now[store])
        return found


def findings_against(run: Run, paths: Sequence[str], ref: str) -> list[Finding]:
    bases: dict[Store, str] = {}
    for given in paths:
        path = os.path.realpath(given)
        path = os.path.dirname(path) if os.path.basename(path) == INDEX else path
        if not (top := git.top_level(path)):
            raise Usage(f"{given} is in no git repository", hint="--base compares a checkout with one of its commits")
        base = _merge_base(top, ref)
        present = (
            [store.path for store in run.stores_at(given) if within(store.path, top)] if os.path.exists(given) else []
        )
        for folder in (*present, *_folders_at(top, base, path)):
            bases[Store(folder, kind_of(folder), top, top)] = base
    with TemporaryDirectory(prefix="memwarden-") as folder:
        return _judged(run, os.path.realpath(folder), bases)
