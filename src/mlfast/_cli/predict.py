"""mlfast predict."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np
from scipy import sparse

import mlfast
from mlfast import _parallel, io
from mlfast._cli import options, thresholds, writers
from mlfast._cli.console import Console
from mlfast._cli.inputs import Inputs
from mlfast._cli.reading import add_reading
from mlfast._engine import decide
from mlfast._inputs.block import Block
from mlfast._inputs.dataset import Dataset
from mlfast._messages import warn

SUMMARY = "turn scores into label sets"
EPILOG = """\
formats:
  csv, tsv  a column per label; for sparse scores, one column that lists labels
  jsonl     an object per row that lists its labels
  npy       a dense matrix
  npz       a SciPy sparse matrix
  xmc       sparse text, for the suffix .txt
  The last three keep no label names or row ids.

examples:
  mlfast predict scores.csv --threshold rule.json -o predictions.csv
  mlfast predict scores.npz --threshold 0.3 -o predictions.npz
  mlfast predict scores.csv --threshold rule.json --confidence -o probabilities.csv
"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s SCORES [--threshold CUT] [-o FILE] [options]"
    parser.description = "Turn scores into label sets, which 'mlfast evaluate --pred' reads."
    parser.epilog = EPILOG
    parser.add_argument("scores", metavar="SCORES", help="a score per row and label")
    parser.add_argument("--threshold", metavar="CUT", help=options.THRESHOLD_HELP)
    options.add_running(parser)
    group = options.add_output(parser, list(writers.WRITERS), "csv")
    values = group.add_mutually_exclusive_group()
    for name, meaning in (
        ("margin", "each score minus the rule's cut for it"),
        ("confidence", "the rule's probability that each label is relevant"),
    ):
        values.add_argument(
            f"--{name}", dest="values", action="store_const", const=name, help=f"write {meaning}"
        )
    add_reading(parser, ["scores"])


def run(args: Namespace, console: Console) -> None:
    form = args.format or writers.format_of_suffix(args.output)
    console.wording.advice[", or mark the cell as unknown with ignore="] = ""  # there is no truth
    inputs = Inputs(args, console, [args.threshold], scores=args.scores)
    (scores,), (threshold,) = inputs.matrices, inputs.thresholds
    if form in writers.BARE and not scores.is_in_column_order:
        raise ValueError(
            f"y_score lists labels by name, and the format {form} would only number them. "
            "Give their order with --labels, or write .csv or .jsonl."
        )
    names = scores.label_names
    if isinstance(threshold, mlfast.Rule):
        values = getattr(threshold, args.values or "predict")(scores, workers=args.workers)
        names = names if names and not threshold._fitted.closure else threshold.label_names
    elif args.values:
        raise ValueError(
            f"--{args.values} needs a rule. Fit one with 'mlfast calibrate', and give its file "
            "as --threshold."
        )
    else:
        values = _above(scores, threshold, args.workers)
        if args.threshold is None and not 0 <= scores.values.min() <= scores.values.max() <= 1:
            warn(
                "Some scores are outside [0, 1], and the default threshold is 0.5. "
                "For logits or margins, give --threshold 0."
            )
    if not args.values:
        n_passed = values.sum()
        thresholds.check_passed(n_passed > 0, n_passed < math.prod(values.shape), args.scores)
    output = writers.Output(values, names, scores.row_ids, scores.counted_rows)
    writers.write(output, form, args.output)
    if form in writers.BARE and (scores.label_names or scores.row_ids is not None):
        warn(
            f"The format {form} keeps no label names or row ids. The rows and columns are in the "
            "order that y_score was read in."
        )


def _above(scores: io.LabelMatrix, cuts: Any, workers: int | None) -> Any:
    """Predict as `evaluate` does for a threshold that is made of numbers."""
    dataset = Dataset(None, scores, needs_truth=False)
    predict, blocks = decide.bind(decide.check_threshold(cuts), dataset), dataset.blocks()

    def part(block: Block) -> Any:
        cells = predict(block.scores).as_lists()
        marks = np.ones(len(cells.columns), bool)
        shape = (block.n_rows, block.n_labels)
        return sparse.csr_array((marks, cells.columns, cells.starts), shape=shape).sorted_indices()

    predicted = sparse.vstack(blocks.collect(part, _parallel.check_workers(workers)), format="csr")
    return predicted.toarray() if blocks.dense else predicted
