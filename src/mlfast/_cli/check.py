"""mlfast check."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

import mlfast
from mlfast._cli import options
from mlfast._cli.console import Console, input_path, show
from mlfast._cli.parser import tolerances

SUMMARY = "fail if a saved report is worse than a baseline"
EXAMPLES = """\
examples:
  mlfast check new.json --baseline old.json --tolerance f1_macro=0.01
  mlfast check new.json --baseline old.json --tolerance f1_micro=0,coverage=0.1
  mlfast check new.json --baseline old.json --tolerance 0.005
"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s REPORT --baseline REPORT [options]"
    parser.description = (
        "Exit with status 3 if a metric is worse than the baseline's by more than its\n"
        "tolerance, or is NaN or missing. Save reports with 'mlfast evaluate -o FILE.json'."
    )
    parser.epilog = EXAMPLES
    parser.add_argument("report", metavar="REPORT", help="the new report")
    parser.add_argument("--baseline", metavar="REPORT", required=True, help="the report to match")
    parser.add_argument(
        "--tolerance",
        metavar="[KEY=]AMOUNT,...",
        type=tolerances,
        action="extend",
        default=[],
        help="the keys to check, each with how much worse it may be; or one amount for every key "
        "of the baseline (default: 0)",
    )
    options.add_better(parser)


def run(args: Namespace, console: Console) -> None:
    limits = dict(args.tolerance or [("", 0)])
    if len(limits) < len(args.tolerance) or ("" in limits and len(limits) > 1):
        raise ValueError("--tolerance takes one amount for all keys, or KEY=AMOUNT once for each.")
    report, baseline = (
        mlfast.Report.from_json(Path(input_path(path))) for path in (args.report, args.baseline)
    )
    result = mlfast.check(
        report, baseline, tolerance=limits.get("", limits), better=dict(args.better)
    )
    console.regressed = not result.passed
    show(f"{result}\n")
