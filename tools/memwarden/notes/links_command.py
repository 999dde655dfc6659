"""Show the links into and out of a note.

memwarden links deploy --depth 2
"""

from argparse import ArgumentParser, Namespace

from memwarden.notes.get import Links, links
from memwarden.run import Run
from memwarden.terminal.commands import positive, present, store_flag
from memwarden.terminal.output import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("note", metavar="NOTE", help="its file name, or its name:")
    parser.add_argument("--depth", type=positive, default=1, metavar="N", help="how many links to follow (default: 1)")
    store_flag(parser)


def _say(result: Links) -> None:
    for heading, edges in (("Out of", result.outgoing), ("Into", result.incoming)):
        say(("bold", f"{heading} {result.file}"), "" if edges else ": none")
        for edge in edges:
            missing = ("warn", "" if edge.resolved else "  no such note")
            say("  " * edge.depth, f"{edge.source}:{edge.line} → {edge.target}", ("dim", f"  {edge.kind}"), missing)


def main(run: Run, args: Namespace) -> int:
    with run.locked():
        result = links(run.find_and_snapshot(args.store), args.note, args.depth)
    present(args, result, _say)
    return 0
