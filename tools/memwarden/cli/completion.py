"""What can come next on a command line, by the command's own parser. It records nothing and waits for nobody."""

from __future__ import annotations

import os
import re
from argparse import SUPPRESS, Action
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.commands import COMMAND_NAMES
from memwarden.base.config import Config
from memwarden.base.errors import Error
from memwarden.base.findings import RULES
from memwarden.base.statefiles import CHECKED
from memwarden.cli.help import EVERYDAY
from memwarden.cli.parser import parser_of, take_command
from memwarden.events.log import listed
from memwarden.history.records import EventFilter
from memwarden.memory.listing import list_store, markdown
from memwarden.report import phrases
from memwarden.run import Run

_PIECE = r"""(?s)\\(?P<escaped>.?)|'(?P<single>[^']*)(?P<closed>'?)|"(?P<double>(?:\\.|[^"\\])*)(?P<ended>"?)|."""
Given = Mapping[str, str]  # the values that are on the line already, by their argument's name


class Typed(NamedTuple):
    words: list[str]  # after `memwarden`, without their quotes; the last is being typed
    open_quote: str


class Candidate(NamedTuple):
    word: str
    about: str = ""


def typed_in(line: str) -> Typed:
    """Unlike `shlex`, this takes a line that stops anywhere."""
    words, open_quote = [""], ""
    for piece in re.finditer(_PIECE, line.lstrip()):
        is_quoted = piece[0][0] in "'\""
        open_quote = piece[0][0] if is_quoted and not piece["closed"] and not piece["ended"] else ""
        if piece[0].isspace():
            words += [""] * bool(words[-1])
            continue
        quoted = piece["single"] or re.sub(r'\\([\\"$`])', r"\1", piece["double"] or "")
        words[-1] += quoted if is_quoted else piece[0].removeprefix("\\")
    return Typed(words[1:] or [""], open_quote)


def _stores(run: Run, _: Given) -> Iterator[Candidate]:
    """By name, or by path where two projects have one name."""
    stores = run.stores()
    names = [store.name for store in stores]
    return (Candidate(each.name if names.count(each.name) == 1 else each.path, each.label) for each in stores)


def _notes(run: Run, given: Given) -> Iterator[Candidate]:
    return map(Candidate, sorted(markdown(list_store(run.find_and_snapshot(given.get("store")).path))))


def _notes_ever(run: Run, given: Given) -> Iterator[Candidate]:
    gone = run.history.snapshots.names_in_log(run.find_and_snapshot(given.get("store"))) if run.records else {}
    return map(Candidate, sorted({*gone, *(each.word for each in _notes(run, given))}))


def _waiting_events(run: Run, given: Given) -> Iterator[Candidate]:
    only = run.find_and_snapshot_if_named(given.get("store"))
    for event in run.history.unreviewed() if run.records else ():
        if not only or event.store.belongs_with(only):
            yield Candidate(str(event.id), f"{event.store.label} {phrases.happening(event)}")


def _events(run: Run, given: Given) -> Iterator[Candidate]:
    """Offer the events that wait, or else the latest."""
    waiting = list(_waiting_events(run, given))
    if waiting or not run.records:
        yield from waiting
        return
    only = run.find_and_snapshot_if_named(given.get("store"))
    for event in listed(run, EventFilter(only), 5).events:
        yield Candidate(str(event.id), f"{event.store.label} {phrases.happening(event)}")


def _files_of_the_event(run: Run, given: Given) -> Iterator[Candidate]:
    if not given.get("event", "").isdecimal() or not run.records:
        return _notes_ever(run, given)
    event = run.history.events.get(int(given["event"]))
    return map(Candidate, sorted([*event.removed, *event.changed, *event.added, *event.renamed]))


def _proposals(run: Run, _: Given) -> Iterator[Candidate]:
    saved = run.history.plans.proposals() if run.records else []
    return (Candidate(str(each.id), f"{each.title} in {each.store.label}") for each in saved if not each.rejected)


# By an argument's name, or by its command and its name.
_VALUES: dict[str, Callable[[Run, Given], Iterator[Candidate]]] = {
    **dict.fromkeys(["store", "source", "target"], _stores),
    **dict.fromkeys(["note", "notes"], _notes),
    "file": _notes_ever,
    **dict.fromkeys(["review event", "events"], _waiting_events),
    "event": _events,
    "files": _files_of_the_event,
    "proposal": _proposals,
    "disable": lambda *_: map(Candidate, RULES),
}


def _values(config: Config, command: str, action: Action, given: Given) -> list[Candidate]:
    if action.choices:
        return list(map(Candidate, action.choices))
    if "state_dir" in given:
        config = config._replace(state_dir=os.path.abspath(os.path.expanduser(given["state_dir"])))
    find = _VALUES.get(f"{command} {action.dest}") or _VALUES.get(action.dest)
    if not find:
        return []
    if os.path.exists(CHECKED.path(config.state_dir)):
        run = Run(config, hurried=True, for_model=True)
        with suppress(Error, OSError), run.locked():
            return list(find(run, given))
    with suppress(Error, OSError):  # with no state, or one that is busy, offer what the files alone show
        return list(find(Run(config, records=False, hurried=True, for_model=True), given))
    return []


def _awaited(actions: Sequence[Action], words: Sequence[str]) -> tuple[Action | None, Given]:
    """The argument that the word after these would belong to, and the values so far."""
    flags = {flag: action for action in actions for flag in action.option_strings}
    positionals = [action for action in actions if not action.option_strings]
    given: dict[str, str] = {}
    awaited = None
    for word in words:
        flag, has_a_value, value = word.partition("=")
        if awaited and not word.startswith("--"):
            given[awaited.dest], awaited = word, None
        elif flag in flags and has_a_value:
            given[flags[flag].dest] = value
        elif word.startswith("-"):
            awaited = flags[word] if word in flags and flags[word].nargs != 0 else None
        elif positionals and positionals[0].nargs not in ("*", "+"):
            given[positionals.pop(0).dest] = word
    return awaited or next(iter(positionals), None), given


def _for_a_command(config: Config, command: str, words: Sequence[str], word: str) -> list[Candidate]:
    actions = [action for action in parser_of(command)._actions if action.help != SUPPRESS]
    flag, has_a_value, _ = word.partition("=")
    if word.startswith("--") and has_a_value:
        return [
            each._replace(word=f"{flag}={each.word}") for each in _for_a_command(config, command, [*words, flag], "")
        ]
    action, given = _awaited(actions, words)
    if word.startswith("-") or not action:
        return [Candidate(flag, each.help or "") for each in actions for flag in each.option_strings if flag[1] == "-"]
    return _values(config, command, action, given)


def candidates(config: Config, words: Sequence[str]) -> list[Candidate]:
    """For the last of the `words`. A name that a terminal cannot show is left out."""
    *before, word = words
    rest = list(before)
    try:
        command = take_command(rest) if before != ["help"] else None
    except Error:
        return []
    action, _ = _awaited(parser_of("check")._actions, before) if rest == before else (None, {})
    is_a_value = word.startswith("-") or bool(action and action.option_strings)
    if command and (rest != before or is_a_value):
        found = _for_a_command(config, command, rest, word)
    else:
        found = [Candidate(name, EVERYDAY.get(name, "")) for name in COMMAND_NAMES]
    return [each for each in found if each.word.startswith(word) and each.word.isprintable()]
