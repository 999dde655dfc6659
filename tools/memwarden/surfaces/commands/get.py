"""Print a note, with the hash that `purge` asks for.

memwarden get deploy --lines 5:20
memwarden get deploy --summary --files
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.times import ago
from memwarden.base.words import count
from memwarden.recall.get import get
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.terminal import say, say_json, say_text


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("note", metavar="NOTE", help="its file name, or its name:")
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--summary", action="store_true", help="its description, without the text")
    part.add_argument("--lines", metavar="FROM:TO", help="just these lines")
    parser.add_argument("--files", action="store_true", help="say which project files it names have changed or gone")
    store_flag(parser)


def run(args: Namespace, config: Config) -> int:
    note = get(config, args.store, args.note, args.summary, args.lines, args.files)
    if args.json:
        say_json(note)
        return 0
    facts = [note["type"], count(note["lines"], "line"), f"changed {ago(note['modified'])}"]
    say(("bold", note["file"]), ("dim", f"  {' · '.join(filter(None, facts))}"))
    say(("dim", f"sha256 {note['hash']}"))
    say()
    say_text(note["description"] if args.summary else note["text"])
    if args.files:
        say()
        since = (
            f"Project files that it names, since commit {note['commit'][:10]}"
            if note["commit"]
            else "No commit is known for it"
        )
        say(("bold", since), "" if note["files"] or not note["commit"] else ": none")
        for file in note["files"]:
            say(("dim" if file["status"] == "unchanged" else "warn", f"{file['status']:10}"), file["path"])
    return 0
