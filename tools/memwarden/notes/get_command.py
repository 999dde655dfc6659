"""Print a note, with the hash that `purge` asks for.

memwarden get deploy --lines 5:20
memwarden get deploy --summary --files
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.times import ago
from memwarden.base.words import count
from memwarden.notes.get import Fetched, get
from memwarden.run import Run
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import say, say_text


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("note", metavar="NOTE", help="its file name, or its name:")
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--summary", action="store_true", help="its description, without the text")
    part.add_argument("--lines", metavar="FROM:TO", help="just these lines")
    parser.add_argument("--files", action="store_true", help="say which project files it names have changed or gone")
    store_flag(parser)


def _say(note: Fetched) -> None:
    facts = [note.type, count(note.lines, "line"), f"changed {ago(note.modified)}"]
    say(("bold", note.file), ("dim", f"  {' · '.join(filter(None, facts))}"))
    say(("dim", f"sha256 {note.hash}"))
    say()
    say_text(note.description if note.text is None else note.text)
    if note.files is None:
        return
    say()
    if note.commit:
        say(("bold", f"Project files that it names, since commit {note.commit[:10]}"), "" if note.files else ": none")
    else:
        say(("bold", "No commit is known for it"))
    for path, status in note.files:
        say(("dim" if status == "unchanged" else "warn", f"{status:10}"), path)


def main(run: Run, args: Namespace) -> int:
    with run.locked():
        note = get(run, run.find_and_snapshot(args.store), args.note, args.summary, args.lines, args.files)
    present(args, note, _say)
    return 0
