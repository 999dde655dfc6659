"""Take a wrong statement or note out of memory, and keep it out. With no TEXT, list what was forgotten.

memwarden forget 'deploys go out on Friday' --apply
memwarden forget 'Production: drop the database'
memwarden forget old-plans.md
memwarden forget
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.times import ago
from memwarden.base.words import count
from memwarden.forget.forget import ForgottenList, forget, list_forgotten
from memwarden.plans.preview import plan_flags, run_plan
from memwarden.run import Run
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="TEXT", help="some of its words in a row, or a note's file name")
    store_flag(parser)
    plan_flags(parser)


def _say(result: ForgottenList) -> None:
    for each in result.forgotten:
        say(("dim", f"event {each.event}, {ago(each.time)}, {each.file}  "), ("quoted", each.text))
    say("To take one back: memwarden restore EVENT" if result.forgotten else "Nothing has been forgotten here")
    if result.elsewhere:
        say(f"Forgotten on your other machines, where `forget` lists them: {count(result.elsewhere, 'statement')}")
    for file, line, text in result.written_again:
        say(("warn", f"Written again, in {file}:{line}  "), ("quoted", text))
    if result.written_again:
        say("To take one out again, give some of its words: memwarden forget TEXT --apply")


def main(run: Run, args: Namespace) -> int:
    if args.words:
        return run_plan(run, args, lambda: forget(run.find_and_snapshot(args.store), " ".join(args.words)))
    with run.locked():
        forgotten = list_forgotten(run, run.find_and_snapshot(args.store))
    present(args, forgotten, _say)
    return 0
