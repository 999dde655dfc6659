"""Write a store into a repository as git notes. It pushes nothing, and touches no branch or file.

memwarden export && git push origin refs/notes/memwarden
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.paths import tilde
from memwarden.base.words import count
from memwarden.run import Run
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.presenting import present
from memwarden.surfaces.terminal import say
from memwarden.upkeep.exporting import Exported, export


def flags(parser: ArgumentParser) -> None:
    store_flag(parser)
    parser.add_argument("--repo", metavar="DIR", help="default: the store's project")


def _say(result: Exported) -> None:
    if not result.exported and not result.removed:
        say("The export is up to date.")
        return
    amounts = f"{count(len(result.exported), 'file')} and {count(len(result.removed), 'removal')}"
    say(f"Exported {amounts} to {result.ref} in {tilde(result.repository)}.")
    say(("dim", f"Whoever can read a remote can read them once you run: git push origin {result.ref}"))


def main(run: Run, args: Namespace) -> int:
    present(run, args, export(run, run.store(args.store), args.repo), _say)
    return 0
