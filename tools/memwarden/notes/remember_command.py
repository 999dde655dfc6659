"""Write a note in the client's own format, with its index line.

It writes at once, unless the index must be fitted to make room: that is previewed, and needs --apply.

  memwarden remember 'Deploy from the release branch only' --type feedback --tag deploy
  memwarden remember --batch notes.jsonl
"""

import sys
from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage, cause
from memwarden.base.files import MAX_FILE, read_file
from memwarden.memory.notes import TYPES
from memwarden.notes.remember import NewNote, note_from, parse_batch, remember
from memwarden.plans.apply import preview_or_apply
from memwarden.plans.preview import plan_flags, present_outcome
from memwarden.run import Run
from memwarden.terminal.commands import store_flag


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="what to remember; - reads standard input")
    parser.add_argument("--name", default="", help="default: its first words")
    parser.add_argument("--description", default="", help="default: its first line")
    parser.add_argument("--type", choices=TYPES, default="project", help="default: project")
    parser.add_argument("--tag", action="append", default=[])
    parser.add_argument("--batch", metavar="FILE", help="JSON lines with text, name, description, type and tags; or -")
    parser.add_argument("--force", action="store_true", help="write it although it seems to hold a secret")
    store_flag(parser)
    plan_flags(parser, writes_at_once=True)


def _read(source: str) -> str:
    name = "the input" if source == "-" else source
    try:
        data = sys.stdin.buffer.read(MAX_FILE + 1) if source == "-" else read_file(source)
        if len(data) > MAX_FILE:
            raise Usage(f"{name} is larger than {MAX_FILE >> 20} MiB", hint="split it up")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise Usage(f"{name} cannot be read: {cause(error)}", hint="name a file, or - for standard input") from error
    except UnicodeDecodeError:
        raise Usage(f"{name} is not UTF-8", hint="save it as UTF-8") from None


def _notes(args: Namespace) -> list[NewNote]:
    if bool(args.batch) == bool(args.text):
        raise Usage("give either a text or --batch", hint="see `memwarden remember --help`")
    if args.batch:
        return parse_batch(_read(args.batch), args.force)
    text = _read("-") if args.text == ["-"] else " ".join(args.text)
    values = {
        "text": text,
        "name": args.name,
        "description": args.description,
        "type": args.type,
        "tags": ",".join(args.tag),
    }
    return [note_from(values, "the note", args.force)]


def main(run: Run, args: Namespace) -> int:
    notes = _notes(args)
    run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        store = run.find_and_snapshot(args.store)
        outcome = preview_or_apply(run, lambda: remember(run, store, notes), args.mode, args.reason)
    needs_consent = args.mode == "add" and bool(outcome.plan.steps) and not outcome.event
    return present_outcome(args, outcome) or int(needs_consent)
