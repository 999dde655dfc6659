"""Show one event: its files, who did it, and the events either side.

memwarden show last --lost
memwarden show 41 --patch
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.words import count, shortened
from memwarden.events.event import ChangedFile, Shown, show
from memwarden.events.log import event_number
from memwarden.events.log_command import say_event
from memwarden.history.records import Event
from memwarden.run import Run
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.diff import say_patch
from memwarden.terminal.output import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("event", metavar="EVENT", help="its number, or last")
    store_flag(parser, "every store")
    parser.add_argument("-p", "--patch", action="store_true", help="add the text of each change")
    parser.add_argument("--lost", action="store_true", help="list the statements that are possibly lost")


def _say_facts(event: Event) -> None:
    for name, value in (("session", event.session), ("agent", event.agent), ("commit", event.commit)):
        if value:
            say(("dim", f"{name:9}"), value)
    before, after = event.before, event.after
    if before != after and None not in (*before, *after):
        say(("dim", "index    "), f"{before.lines:,} → {after.lines:,} lines, {before.units:,} → {after.units:,} units")


def _say_file(file: ChangedFile) -> None:
    marks = {"frontmatter stamps only": file.stamps_only, "a symlink": file.link, "text thinned out": not file.kept}
    marks |= {"partial or uncertain": not file.exact, f"{file.since} since": bool(file.since)}
    said = ", ".join(mark for mark, applies in marks.items() if applies)
    say((file.change, f"{file.change:9}"), file.name, ("dim", f"  ({said})" if said else ""))


def _say_files(shown: Shown) -> None:
    renames = shown.event.renamed | {rename.old: rename.new for rename in shown.edited_renames}
    for old, new in renames.items():
        say(f"renamed  {old} → {new}", ("dim", "" if old in shown.event.renamed else "  (and edited)"))
    moved = {*renames, *renames.values()}
    files = [file for file in shown.files if file.name not in moved]
    for file in files:
        _say_file(file)
    for patch in filter(None, [*(rename.patch for rename in shown.edited_renames), *(file.patch for file in files)]):
        say()
        say_patch(patch, mark_words=True)


def _say_lost(shown: Shown) -> None:
    event, lost, unreachable = shown.event, shown.lost or [], shown.unreachable
    heading = (
        f"{count(len(lost), 'statement')} possibly lost, the most important first"
        if lost
        else "No statement seems lost"
    )
    decided = f"{len(shown.back):,} back, {len(shown.let_go):,} let go" if shown.back or shown.let_go else ""
    say(("bold", "No statement is undecided" if decided and not lost else heading), decided and f" ({decided})")
    for each in lost:
        place = f"{each.file}:{each.line}" + (f', under "{shortened(each.twin_under, 80)}"' if each.twin_under else "")
        fate = "changed" if each.changed else "replaced" if each.replacement else ""
        say(("bold", f"{each.number:>4}"), f"  {place}", ("warn", f"  {fate}" if fate else ""))
        say("      ", ("removed", each.text))
        if each.nearest:
            say("      ", ("dim", f"now, {each.nearest.file}:{each.nearest.line}: "), ("added", each.nearest.text))
        elif each.replacement:
            say("      ", ("dim", "in its place: "), ("added", shortened(each.replacement, 300)))
    if unreachable:
        say()
        say(("bold", f"{count(len(unreachable), 'note')} that nothing leads to any more: "), ", ".join(unreachable))
    say()
    say(("dim", "This compares words, not meanings: it can list what was only reworded, and miss what was distorted."))
    if unreachable or not all(each.replacement for each in lost):
        say(("dim", "bring back: "), f"memwarden restore {event.id} --lost", ("dim", "  (add numbers to choose)"))
    if any(each.replacement for each in lost):
        say(("dim", "choose between the old and the new: "), f"memwarden review {event.id}")


def _say(shown: Shown) -> None:
    say_event(shown.event)
    say()
    if shown.lost is not None:
        _say_lost(shown)
        if not shown.with_patch:
            return
        say()
    _say_facts(shown.event)
    _say_files(shown)
    if shown.previous or shown.next:
        say()
    for side, beside in (("previous", shown.previous), ("next", shown.next)):
        if beside:
            say_event(beside, f"{side:9}")


def main(run: Run, args: Namespace) -> int:
    if args.lost:
        run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        number = event_number(run, args.event, run.find_and_snapshot_if_named(args.store), that_lost=args.lost)
        shown = show(run, number, args.patch, args.lost)
    present(args, shown, _say)
    return 0
