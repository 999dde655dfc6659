"""Show the links into and out of a note.

memwarden links deploy --depth 2
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.history.access import chosen_store
from memwarden.surfaces.flags import positive, store_flag
from memwarden.surfaces.terminal import say, say_json
from memwarden.upkeep.links import links


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("note", metavar="NOTE", help="its file name, or its name:")
    parser.add_argument("--depth", type=positive, default=1, metavar="N", help="how many links to follow (default: 1)")
    store_flag(parser)


def run(args: Namespace, config: Config) -> int:
    result = links(chosen_store(config, args.store), args.note, args.depth)
    if args.json:
        say_json(result)
        return 0
    for side, heading in (("out", "Out of"), ("in", "Into")):
        say(("bold", f"{heading} {result['file']}"), "" if result[side] else ": none")
        for edge in result[side]:
            missing = ("warn", "" if edge["resolved"] else "  no such note")
            say(
                "  " * edge["depth"],
                f"{edge['from']}:{edge['line']} → {edge['to']}",
                ("dim", f"  {edge['kind']}"),
                missing,
            )
    return 0
