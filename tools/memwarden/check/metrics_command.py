"""Print a check's figures as Prometheus text. It marks nothing as reported, and changes no verdict.

memwarden metrics --output /var/lib/prometheus/node-exporter/memwarden.prom
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage
from memwarden.check.check import check
from memwarden.check.metrics import metrics_text, write_metrics
from memwarden.run import Run
from memwarden.terminal.output import say_text


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--output", metavar="FILE", help="write them to this file, atomically")


def main(run: Run, args: Namespace) -> int:
    if args.json:
        raise Usage("metrics come only as Prometheus text", hint="use `memwarden check --json`")
    run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        report = check(run)
    if args.output:
        write_metrics(report, run.config, args.output)
    else:
        say_text(metrics_text(report, run.config))
    return 0
