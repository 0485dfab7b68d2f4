"""mlfast diagnose."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial

import mlfast
from mlfast._cli import options
from mlfast._cli import parser as kinds
from mlfast._cli.console import Console, form_for
from mlfast._cli.hierarchy import add_hierarchy
from mlfast._cli.inputs import Inputs
from mlfast._cli.reading import add_reading
from mlfast._diagnosis.result import TABLES

SUMMARY = "show which labels are taken for which, and the worst rows"
EXAMPLES = """\
examples:
  mlfast diagnose truth.csv scores.csv
  mlfast diagnose truth.csv --pred predictions.csv --table confusions
  mlfast diagnose truth.csv scores.csv --threshold rule.json --table mistakes -o review.csv
"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TRUTH [SCORES] [--pred FILE] [options]"
    parser.description = (
        "Show which labels are taken for which, the most confident false positives,\n"
        "the worst misses and the worst rows."
    )
    parser.epilog = EXAMPLES
    options.add_predictions(parser)
    parser.add_argument(
        "--top",
        type=kinds.whole,
        default=10,
        metavar="N",
        help="the mistakes of each kind to keep for a label, and the rows (default: 10)",
    )
    options.add_scores(parser)
    options.add_running(parser)
    options.add_rows(parser)
    add_hierarchy(parser, optima=False)
    group = options.add_output(parser)
    options.add_style(group)
    group.add_argument(
        "--table", choices=TABLES, help="give one table in full (in csv, confusions by default)"
    )
    options.add_row_ids(group)
    add_reading(parser, ["truth", "scores", "pred"])


def run(args: Namespace, console: Console) -> None:
    options.check_predictions(args)
    style, form = options.style(args), form_for(args.format, args.output)
    if form == "json" and args.table is not None:
        raise ValueError("JSON holds all three tables. Leave out --table, or write CSV.")
    paths = {"truth": args.truth, "scores": args.scores, "pred": args.pred}
    inputs = Inputs(args, console, [args.threshold], **paths)
    diagnosis = mlfast.diagnose(
        inputs.one("truth"),
        inputs.one("scores"),
        y_pred=inputs.one("pred"),
        threshold=inputs.thresholds[0],
        top=args.top,
        row_ids=args.row_ids,
        logits=args.logits,
        ties=args.ties,
        undefined=args.undefined,
        **inputs.closing,
        **inputs.row_options(),
    )
    console.annotate(diagnosis)
    # Only CSV needs a whole table as rows, and that may have millions.
    flat = diagnosis._table(args.table or TABLES[0], slice(None if form == "csv" else 0))
    render = partial(diagnosis._render, table=args.table, style=style)
    console.result(diagnosis, render, flat, form, args.output)
