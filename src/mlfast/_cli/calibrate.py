"""mlfast calibrate."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import mlfast
from mlfast import _files
from mlfast._cli import options
from mlfast._cli import parser as kinds
from mlfast._cli.console import Console, is_stdout, show
from mlfast._cli.hierarchy import add_hierarchy
from mlfast._cli.inputs import Inputs
from mlfast._cli.reading import add_reading
from mlfast._reporting.tables import printable
from mlfast._thresholds.options import CONFIDENCES, METHODS, METRICS, MIN_SUPPORT

SUMMARY = "fit a rule that turns scores into label sets"
EPILOG = """\
methods:
  per_label    the cuts, one per label, that are best for --metric
  global       the one cut that is best for --metric
  cardinality  the one cut that predicts as many labels as are relevant
  proportion   the same for each label
  top_k        each row's best -k labels
  linear       a cut per row, as a linear function of its scores
  max_gap      a cut in each row's widest gap

examples:
  mlfast calibrate valid.csv valid_scores.csv -o rule.json
  mlfast calibrate valid.csv valid_scores.csv --min-precision 0.9 -o rule.json
  mlfast calibrate valid.txt scores.npz --method global --metric f1_micro -o rule.json
"""

_COUNT = {"type": kinds.whole, "metavar": "N"}
_NUMBER = {"type": kinds.number, "metavar": "X"}
# By the library's name. What is not given is left to the library's default.
_FIT: dict[str, dict[str, Any]] = {
    "method": {"choices": METHODS, "metavar": "METHOD", "help": "see below (default: per_label)"},
    "metric": {
        "choices": METRICS,
        "metavar": "KEY",
        "help": f"what to optimise: {', '.join(METRICS)} (default: f1_macro)",
    },
    "beta": {**_NUMBER, "help": "weigh recall X times as much as precision (default: 1)"},
    "k": {**_COUNT, "help": "the labels per row in top_k (default: the best for --metric)"},
    "min_support": {
        **_COUNT,
        "help": f"a label with fewer positives takes the global cut (default: {MIN_SUPPORT})",
    },
    "min_precision": {**_NUMBER, "help": "seek the best recall at this precision"},
    "min_recall": {**_NUMBER, "help": "seek the best precision at this recall"},
    "min_labels": {**_COUNT, "help": "predict at least so many labels in a row"},
    "max_labels": {**_COUNT, "help": "predict at most so many labels in a row"},
    "confidence": {
        "action": "store_true",
        "help": "also fit the probabilities that 'mlfast predict --confidence' gives",
    },
}


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TRUTH SCORES [-o RULE] [options]"
    parser.description = (
        "Fit a rule that turns scores into label sets, for --threshold. Use rows that\n"
        "the model was not trained on."
    )
    parser.epilog = EPILOG
    parser.add_argument("truth", metavar="TRUTH", help="the relevant labels of each row")
    parser.add_argument("scores", metavar="SCORES", help="a score per row and label")
    parser.add_argument(
        "-o", "--output", metavar="RULE", help="write the JSON here, not to standard output"
    )
    options.add_running(parser)
    group = parser.add_argument_group("the fit")
    for name, keywords in _FIT.items():
        group.add_argument(kinds.flag(name), **keywords)
    # Not an optional value of --confidence, which would swallow a file name that follows it.
    group.add_argument(
        "--confidence-method",
        choices=CONFIDENCES,
        help="fit them by isotonic regression (the default) or as Platt's sigmoid",
    )
    options.add_rows(parser)
    add_hierarchy(parser, optima=False)
    add_reading(parser, ["truth", "scores"])


def run(args: Namespace, console: Console) -> None:
    args.confidence = args.confidence_method or args.confidence
    inputs = Inputs(args, console, truth=args.truth, scores=args.scores)
    rule = mlfast.calibrate(
        inputs.one("truth"),
        inputs.one("scores"),
        undefined=args.undefined,
        **{name: value for name in _FIT if (value := getattr(args, name)) is not None},
        **inputs.row_options(),
        **inputs.closing,
    )
    summary = [line.strip() for line in repr(rule).splitlines()]
    if is_stdout(args.output):
        show(_files.dump_json(rule._document()))
        for line in summary:
            console.warn(line, "note")
    else:
        rule.save(args.output)
        console.reword(summary)
        show("".join(f"{printable(line)}\n" for line in summary))
