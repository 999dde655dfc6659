"""Say where a statement came from: when, which session and which prompt. And if Claude does not load it, why not.

memwarden why deploy on Friday
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.times import local
from memwarden.base.words import shortened
from memwarden.run import Run
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import say
from memwarden.why.why import Happening, Origin, Origins, why

_PROMPT_LINES = 6


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="TEXT", help="some of its words, in a row")
    store_flag(parser)


def _say_step(step: Happening, origin: Origin) -> None:
    event = f" (event {step.event})" if step.event and step.what != "already there" else ""
    say(("dim", f"  {local(step.time)}  "), step.in_words, event)
    if step.text != origin.text and step.what in ("written", "already there", "changed"):
        say(("dim", "      as: "), ("quoted", step.text))


def _say_origin(origin: Origin) -> None:
    say(("bold", f"{origin.file}:{origin.line}"), ("warn", "" if origin.present else "  no longer in memory"))
    say("  ", ("quoted", origin.text))
    if origin.unloaded:
        say(("warn", f"  Claude does not load this: {origin.unloaded.reason}"))
        say(("dim", "  fix: "), origin.unloaded.remedy)
    _say_step(origin.steps[0], origin)
    if origin.commit:
        say(("dim", "      commit: "), f"{origin.commit.hash[:12]}, by {origin.commit.author}")
    if origin.had_read:
        say(("warn", f"      its turn had read {origin.had_read}"))
    lines = shortened(origin.prompt or "", 600).splitlines()
    if len(lines) > _PROMPT_LINES:
        lines = [*lines[:_PROMPT_LINES], "…"]
    for number, line in enumerate(lines):
        say(("dim", "      prompt: " if not number else " " * 14), ("quoted", line))
    if origin.resume:
        say(("dim", "      reopen: "), origin.resume)
    if origin.unknown:
        say(("dim", f"      {origin.unknown}"))
    for step in origin.steps[1:]:
        _say_step(step, origin)


def _say(result: Origins) -> None:
    for origin in result.statements:
        _say_origin(origin)
        say()
    if any(origin.present for origin in result.statements):
        say(("dim", "if it is wrong: "), "memwarden forget TEXT")


def main(run: Run, args: Namespace) -> int:
    run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        store = run.find_and_snapshot(args.store)
    present(args, why(run, store, " ".join(args.words)), _say)
    return 0
