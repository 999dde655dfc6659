"""Write a store into a repository as git notes. It pushes nothing, and touches no branch or file.

memwarden export && git push origin refs/notes/memwarden
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.paths import tilde
from memwarden.base.words import count
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.terminal import say, say_json
from memwarden.upkeep.gitnotes import REF, export


def flags(parser: ArgumentParser) -> None:
    store_flag(parser)
    parser.add_argument("--repo", metavar="DIR", help="default: the store's project")


def run(args: Namespace, config: Config) -> int:
    result = export(config, args.store, args.repo)
    if args.json:
        say_json(result)
    elif result["exported"] or result["removed"]:
        amounts = f"{count(len(result['exported']), 'file')} and {count(len(result['removed']), 'removal')}"
        say(f"Exported {amounts} to {REF} in {tilde(result['repository'])}.")
        say(("dim", f"Whoever can read a remote can read them once you run: git push origin {REF}"))
    else:
        say("The export is up to date.")
    return 0
