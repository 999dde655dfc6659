"""Show one event: its files, who did it, and the events either side.

memwarden show 41 --patch
"""

from argparse import ArgumentParser, Namespace

from memwarden.guard import timeline
from memwarden.history.records import Event
from memwarden.run import Run
from memwarden.surfaces.commands.log import say_event
from memwarden.surfaces.flags import positive
from memwarden.surfaces.planning import say_patch
from memwarden.surfaces.presenting import present
from memwarden.surfaces.terminal import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("event", type=positive, metavar="EVENT")
    parser.add_argument("-p", "--patch", action="store_true", help="add the text of each change")


def _say_facts(event: Event) -> None:
    for name, value in (("session", event.session), ("agent", event.agent), ("commit", event.commit)):
        if value:
            say(("dim", f"{name:9}"), value)
    before, after = event.before, event.after
    if before != after and None not in (*before, *after):
        say(("dim", "index    "), f"{before.lines:,} → {after.lines:,} lines, {before.units:,} → {after.units:,} units")


def _say_file(file: timeline.ChangedFile) -> None:
    marks = {"frontmatter stamps only": file.stamps_only, "a symlink": file.link, "text thinned out": not file.kept}
    said = ", ".join(mark for mark, applies in marks.items() if applies)
    say((file.change, f"{file.change:9}"), file.name, ("dim", f"  ({said})" if said else ""))


def _say(shown: timeline.Shown) -> None:
    event = shown.event
    say_event(event)
    say()
    _say_facts(event)
    for old, new in event.renamed.items():
        say(f"renamed  {old} → {new}")
    moved = {*event.renamed, *event.renamed.values()}
    files = [file for file in shown.files if file.name not in moved]
    for file in files:
        _say_file(file)
    for patch in filter(None, (file.patch for file in files)):
        say()
        say_patch(patch)
    if shown.previous or shown.next:
        say()
    for side, beside in (("previous", shown.previous), ("next", shown.next)):
        if beside:
            say_event(beside, f"{side:9}")


def main(run: Run, args: Namespace) -> int:
    present(run, args, timeline.show(run, args.event, args.patch), _say)
    return 0
