"""Show one event: its files, who did it, and the events either side.

memwarden show 41 --patch
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.history.timeline import show
from memwarden.surfaces.commands.log import say_event
from memwarden.surfaces.flags import positive
from memwarden.surfaces.planning import say_patch
from memwarden.surfaces.terminal import say, say_json

_MARKS = {"stamps_only": "frontmatter stamps only", "link": "a symlink"}


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("event", type=positive, metavar="EVENT")
    parser.add_argument("-p", "--patch", action="store_true", help="add the text of each change")


def run(args: Namespace, config: Config) -> int:
    event = show(config, args.event, args.patch)
    if args.json:
        say_json(event)
        return 0
    say_event(event)
    say()
    for key in ("session", "agent", "commit"):
        if event[key]:
            say(("dim", f"{key:9}"), event[key])
    before, after = event["before"], event["after"]
    if before != after and None not in (before["lines"], after["lines"]):
        say(
            ("dim", "index    "),
            f"{before['lines']:,} → {after['lines']:,} lines, {before['units']:,} → {after['units']:,} units",
        )
    moved = {name for pair in event["renamed"] for name in pair.values()}
    for pair in event["renamed"]:
        say(f"renamed  {pair['from']} → {pair['to']}")
    files = [file for file in event["files"] if file["name"] not in moved]
    for file in files:
        marks = [text for key, text in _MARKS.items() if file[key]] + ([] if file["kept"] else ["text thinned out"])
        say((file["change"], f"{file['change']:9}"), file["name"], ("dim", f"  ({', '.join(marks)})" if marks else ""))
    for file in files:
        if file.get("patch"):
            say()
            say_patch(file["patch"])
    if event["previous"] or event["next"]:
        say()
    for side in ("previous", "next"):
        if event[side]:
            say_event(event[side], f"{side:9}")
    return 0
