"""mlfast describe."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import mlfast
from mlfast._cli import options, page, reports
from mlfast._cli.console import Console
from mlfast._cli.inputs import Inputs
from mlfast._cli.reading import add_reading

SUMMARY = "give the size, diversity and imbalance of a data set"
EXAMPLES = """\
examples:
  mlfast describe emotions.arff
  mlfast describe train.txt.gz test.txt --format latex
  mlfast describe posts.csv --column tags --per-label
  mlfast describe scene.mat --variable test_target --transpose
"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TRUTH... [options]"
    parser.description = "Give the size, diversity and imbalance of a data set's labels."
    parser.epilog = f"{options.metric_help(indicators=True)}\n\n{EXAMPLES}"
    parser.add_argument(
        "truth",
        metavar="TRUTH",
        nargs="+",
        help="the relevant labels of each row; the rows of several files are taken together",
    )
    options.add_running(parser)
    options.add_rows(parser)
    options.add_report(parser)
    add_reading(parser, ["truth"])


def run(args: Namespace, console: Console) -> None:
    reports.check(args)
    inputs = Inputs(args, console, truth=args.truth)
    truth = inputs.pooled_truth()
    console.wording.arguments["y_true"] = " + ".join(args.truth)
    shared = {"y_true": truth, **inputs.row_options(truth)}
    report = mlfast.describe(undefined=args.undefined, **shared)
    title = " + ".join(map(page.file_name, args.truth))
    reports.write(args, console, report, title=title, **shared)
