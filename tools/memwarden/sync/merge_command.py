"""Plan the union of two stores, such as after a project has moved. FROM stays as it is.

memwarden merge ~/src/old-name ~/src/new-name --apply
"""

from argparse import ArgumentParser, Namespace

from memwarden.plans.preview import plan_flags, run_plan
from memwarden.run import Run
from memwarden.sync.merge import merge


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="FROM", help="a store or a project, which may be gone")
    parser.add_argument("target", metavar="TO", help="a store or a project")
    plan_flags(parser)


def main(run: Run, args: Namespace) -> int:
    return run_plan(run, args, lambda: merge(run, run.store(args.source), run.store(args.target)))
