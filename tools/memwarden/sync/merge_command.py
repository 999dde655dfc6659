"""Plan the union of two stores, such as after a project has moved. FROM stays as it is.

memwarden merge ~/src/old-name ~/src/new-name --apply
"""

import os
from argparse import ArgumentParser, Namespace

from memwarden.history.plans import Plan
from memwarden.memory.stores import store_at
from memwarden.plans.preview import plan_flags, run_plan
from memwarden.run import Run
from memwarden.sync.merge import is_a_lone_file, merge


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="FROM", help="a store or a project, which may be gone; or one note")
    parser.add_argument("target", metavar="TO", help="a store or a project")
    plan_flags(parser)


def _plan(run: Run, source: str, target: str) -> Plan:
    if is_a_lone_file(source):
        folder, name = os.path.split(os.path.realpath(os.path.expanduser(source)))
        return merge(run, store_at(folder, "extra", None), run.find_and_snapshot(target), name)
    return merge(run, run.find_and_snapshot(source), run.find_and_snapshot(target))


def main(run: Run, args: Namespace) -> int:
    return run_plan(run, args, lambda: _plan(run, args.source, args.target))
