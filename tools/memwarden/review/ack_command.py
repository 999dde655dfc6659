"""Mark consolidations and losses as reviewed, so that no check lists them again.

It accepts only what you have been shown. An event that has done more since then still waits, with exit 1.
An event stands for all that were reported with it as having one cause.
With no event it also keeps the news, and lists it.

  memwarden ack 41
  memwarden ack
"""

from argparse import ArgumentParser, Namespace

from memwarden.alerts.delivery import undelivered_events
from memwarden.base.commands import is_run_by_claude
from memwarden.base.words import some
from memwarden.events.log import event_number
from memwarden.report import phrases
from memwarden.review.ack import Acknowledged, ack, with_one_cause
from memwarden.review.review import waiting_news
from memwarden.review.summary import say_news
from memwarden.run import Run
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("events", nargs="*", metavar="EVENT", help="numbers, or last; default: all that are unreviewed")
    parser.add_argument("--all", action="store_true", help="the same as naming no event")
    store_flag(parser, "every store")


def _say(result: Acknowledged) -> None:
    if numbers := list(map(str, result.acknowledged)):
        say(f"Marked as reviewed: {some(numbers, 10)}")
    elif not result.unseen and not result.news:
        say("No event waits for review")
    if result.news:
        say("Kept as it is:")
        say_news(result.news)
    for event in result.unseen:
        say(("warn", f"You have not been shown all that event {event.id} has done, so it still waits."))
        say(f"  {event.store.label} {phrases.happening(event)}")
        say(("dim", "  review: "), phrases.review_command(event), ("dim", "    accept: "), f"memwarden ack {event.id}")


def main(run: Run, args: Namespace) -> int:
    with run.locked() as history:
        store = run.find_and_snapshot_if_named(args.store)
        named = [event_number(run, each, store, that_lost=True) for each in args.events]
        numbers = list(named)
        for number in named:
            for related in with_one_cause(run, history.events.get(number)):
                is_in_scope = not store or related.store.path == store.path
                if is_in_scope and history.events.revision_seen(related):
                    numbers.append(related.id)
        result = ack(run, list(dict.fromkeys(numbers)), store, undelivered=undelivered_events(run.config))
        if not named and not is_run_by_claude():  # only a person answers for a rule
            result = result._replace(news=waiting_news(run, store))
            history.news.answer(key for each in result.news for key in each.keys)
    present(args, result, _say)
    return int(bool(result.unseen))
