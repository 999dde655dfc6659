"""Print a check's figures as Prometheus text. It uses up nobody's alert.

memwarden metrics --output /var/lib/prometheus/node-exporter/memwarden.prom
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.errors import Usage
from memwarden.guard.check import check
from memwarden.guard.metrics import metrics_text, write_metrics
from memwarden.surfaces.terminal import say_text


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--output", metavar="FILE", help="write them to this file, atomically")


def run(args: Namespace, config: Config) -> int:
    if args.json:
        raise Usage("metrics come only as Prometheus text", hint="use `memwarden check --json`")
    if args.output:
        write_metrics(check(config), config, args.output)
    else:
        say_text(metrics_text(check(config), config))
    return 0
