"""Review the plans that --propose, the weekly timer or the model have queued.

memwarden proposals
memwarden proposals apply 3
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.errors import Usage
from memwarden.base.jsonfile import Json
from memwarden.base.times import ago
from memwarden.base.words import some
from memwarden.guard.phrases import event_label
from memwarden.surfaces.flags import positive, store_flag
from memwarden.surfaces.planning import present, say_plan
from memwarden.surfaces.terminal import say, say_json
from memwarden.upkeep import proposals


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=("list", "show", "apply", "reject"))
    parser.add_argument("proposal", nargs="?", type=positive, metavar="ID")
    store_flag(parser, "every store")


def _say_proposal(proposal: Json) -> None:
    say(("bold", f"{proposal['id']:>4}"), f"  {event_label(proposal)}  {proposal['title']}: {some(proposal['files'])}")
    say(("dim", f"      from {proposal['origin']}, {ago(proposal['time'])}: "), proposal["reason"])
    if proposal["stale"]:
        say(("warn", f"      stale: {some(proposal['stale_files'])} changed since"))


def run(args: Namespace, config: Config) -> int:
    if args.action != "list" and not args.proposal:
        raise Usage(f"`proposals {args.action}` needs a proposal's number", hint="`memwarden proposals` lists them")
    if args.action == "apply":
        return present(proposals.apply_proposal(config, args.proposal), args)
    if args.action == "list":
        result = proposals.list_proposals(config, args.store)
    else:
        result = (proposals.show_proposal if args.action == "show" else proposals.reject_proposal)(
            config, args.proposal
        )
    if args.json:
        say_json(result)
    elif args.action == "reject":
        say(f"Rejected proposal {args.proposal}.")
    elif args.action == "show":
        _say_proposal(result)
        say()
        say_plan(result, f"To do it: memwarden proposals apply {args.proposal}")
    else:
        for proposal in result["proposals"]:
            _say_proposal(proposal)
        if not result["proposals"]:
            say("No proposal is waiting")
    return 0
