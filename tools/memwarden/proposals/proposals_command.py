"""Review the plans that --propose, the weekly timer or the model have queued.

memwarden proposals
memwarden proposals apply 3
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage
from memwarden.base.times import ago
from memwarden.base.words import some
from memwarden.plans.apply import Outcome
from memwarden.plans.preview import present_outcome, say_outcome
from memwarden.proposals import proposals
from memwarden.run import Run
from memwarden.terminal.commands import positive, present, store_flag
from memwarden.terminal.output import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=("list", "show", "apply", "reject"))
    parser.add_argument("proposal", nargs="?", type=positive, metavar="ID")
    store_flag(parser, "every store")


def _say_proposal(proposal: proposals.Proposal) -> None:
    say(("bold", f"{proposal.id:>4}"), f"  {proposal.store.label}  {proposal.title}: {some(proposal.files)}")
    say(("dim", f"      from {proposal.origin}, {ago(proposal.time)}: "), proposal.reason)
    if proposal.stale_files:
        say(("warn", f"      stale: {some(proposal.stale_files)} changed since"))


def _say_list(listed: proposals.Proposals) -> None:
    for proposal in listed.proposals:
        _say_proposal(proposal)
    if not listed.proposals:
        say("No proposal is waiting")


def _say_plan(proposed: proposals.ProposedPlan) -> None:
    _say_proposal(proposed.proposal)
    say()
    if proposed.let_go:
        say(("warn", "Let go, and not asked about again:"))
        for file, line, text in proposed.let_go:
            say(("dim", f"  {file}:{line}  " if line else f"  {file}  "), ("quoted", text))
        say()
    how = f"To do it: memwarden proposals apply {proposed.proposal.id}"
    say_outcome(Outcome(proposed.plan), how, whole=True)


def main(run: Run, args: Namespace) -> int:
    if args.action != "list" and not args.proposal:
        raise Usage(f"`proposals {args.action}` needs a proposal's number", hint="`memwarden proposals` lists them")
    run.find_limits()  # may run the client, so do it before locking
    if args.action == "apply":
        with run.locked():
            outcome = proposals.apply_proposal(run, args.proposal)
        return present_outcome(args, outcome)
    if args.action == "list":
        with run.locked():
            listed = proposals.list_proposals(run, run.find_and_snapshot_if_named(args.store))
        present(args, listed, _say_list)
    elif args.action == "show":
        with run.locked():
            proposed = proposals.show_proposal(run, args.proposal)
        present(args, proposed, _say_plan)
    else:
        with run.locked():
            rejected = proposals.reject_proposal(run, args.proposal)
        present(args, rejected, lambda _: say(f"Rejected proposal {args.proposal}."))
    return 0
