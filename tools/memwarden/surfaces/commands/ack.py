"""Mark consolidations and losses as reviewed, so that no check lists them again.

It accepts only what you have been shown. An event that has done more since then still waits, with exit 1.

  memwarden ack 41
  memwarden ack
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.words import some
from memwarden.guard import phrases, reviewing, timeline
from memwarden.run import Run
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.presenting import present
from memwarden.surfaces.terminal import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("events", nargs="*", metavar="EVENT", help="numbers, or last; default: all that are unreviewed")
    parser.add_argument("--all", action="store_true", help="the same as naming no event")
    store_flag(parser, "every store")


def _say(result: reviewing.Acknowledged) -> None:
    if numbers := list(map(str, result.acknowledged)):
        say(f"Marked as reviewed: {some(numbers, 10)}")
    elif not result.unseen:
        say("No event waits for review")
    for event in result.unseen:
        say(("warn", f"Event {event.id} has done more than you were shown, so it still waits."))
        say(f"  {event.store.label} {phrases.happening(event)}")
        say(("dim", "  review: "), phrases.review_command(event), ("dim", "    accept: "), f"memwarden ack {event.id}")


def main(run: Run, args: Namespace) -> int:
    store = run.chosen(args.store)
    result = reviewing.ack(
        run, [timeline.event_number(run, each, store, that_lost=True) for each in args.events], store
    )
    present(run, args, result, _say)
    return int(bool(result.unseen))
