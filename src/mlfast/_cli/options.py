"""Flags that several commands share, and the library's arguments that they stand for."""

from __future__ import annotations

import argparse
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import groupby
from typing import Any, get_args

from mlfast._cli import parser as kinds
from mlfast._cli.console import FORMS, form_for
from mlfast._definitions.settings import DEFAULT_TIES, DEFAULT_UNDEFINED, MacroLabels
from mlfast._definitions.table import AVERAGES, DEFINITIONS, FAMILY_TITLES
from mlfast._evaluation.run import CiMethod
from mlfast._kernels.ranks import TIES
from mlfast._reporting.style import Style

DEPTHS = (1, 3, 5)
THRESHOLD_HELP = (
    "predict the labels that score strictly above a number or one number per label, or by a "
    "rule's file from 'mlfast calibrate' (default: 0.5)"
)


def add_predictions(parser: ArgumentParser) -> None:
    parser.add_argument("truth", metavar="TRUTH", help="the relevant labels of each row")
    parser.add_argument("scores", metavar="SCORES", nargs="?", help="a score per row and label")
    parser.add_argument("--pred", metavar="FILE", help="hard predictions, for the set metrics")
    parser.add_argument("--threshold", metavar="CUT", help=THRESHOLD_HELP)


def check_predictions(args: Namespace) -> None:
    if args.scores is None and args.pred is None:
        raise ValueError("There is nothing to evaluate. Give SCORES after TRUTH, --pred, or both.")
    if args.threshold is not None and args.pred is not None:
        raise ValueError("--pred and --threshold both say what is predicted. Give one of them.")


def add_scores(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--logits",
        action="store_true",
        help="the scores are logits; a number as --threshold is then a probability",
    )
    group.add_argument(
        "--ties",
        choices=TIES,
        default=DEFAULT_TIES,
        help="how labels with equal scores are ranked (default: grouped)",
    )


def add_metrics(parser: ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("metrics")
    group.add_argument(
        "--metrics",
        type=kinds.items,
        action="extend",
        metavar="KEY,...",
        help="the keys listed below (default: all that the files allow)",
    )
    group.add_argument(
        "-k",
        type=kinds.wholes,
        action="extend",
        metavar="K,...",
        help="the depths of the @K metrics (default: 1,3,5)",
    )
    add_scores(group)
    group.add_argument(
        "--macro-labels",
        choices=get_args(MacroLabels),
        default="defined",
        help="average over the labels that have a value (default), or those that TRUTH holds",
    )
    group.add_argument(
        "--train", metavar="FILE", help="the training labels, which add the ps_ metrics"
    )
    group.add_argument(
        "--propensity",
        type=kinds.numbers,
        metavar="A,B",
        help="the constants of the propensity model for --train (default: 0.55,1.5)",
    )
    return group


def add_resampling(parser: ArgumentParser, default: float | None = None) -> None:
    group = parser.add_argument_group("intervals")
    group.add_argument(
        "--ci",
        type=kinds.number,
        nargs="?",
        const=kinds.LEVEL,
        default=default,
        metavar="LEVEL",
        help=f"give intervals at this level ({kinds.LEVEL} if none is named)",
    )
    group.add_argument(
        "--ci-method",
        choices=get_args(CiMethod),
        default="bootstrap",
        help="the jackknife is much faster, and suits 10,000 rows or more (default: bootstrap)",
    )
    group.add_argument(
        "--resamples",
        "--n-resamples",
        type=kinds.whole,
        default=1000,
        metavar="N",
        help="how often the rows are drawn anew (default: 1000)",
    )
    group.add_argument(
        "--seed", type=kinds.whole, default=0, metavar="N", help="for the draws (default: 0)"
    )


def add_rows(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("rows and cells")
    group.add_argument(
        "--ignore",
        type=kinds.mark,
        metavar="VALUE",
        help="the value that marks an unknown cell in TRUTH: -1, -100, or nan for an empty one",
    )
    group.add_argument("--weights", metavar="FILE", help="one weight per row")
    group.add_argument(
        "--undefined",
        type=kinds.undefined,
        default=DEFAULT_UNDEFINED,
        metavar="RULE",
        help="for a row or label that has no value: skip (default), raise, or a number",
    )


def add_output(
    parser: ArgumentParser, forms: Sequence[str] = FORMS, default: str = "table"
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format", choices=forms, help=f"default: by the suffix of -o, and otherwise {default}"
    )
    group.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")
    return group


def add_style(group: argparse._ArgumentGroup, readable_names: bool = False) -> None:
    group.add_argument("--digits", metavar="N", type=kinds.whole, help="the decimals to show")
    group.add_argument("--percent", action="store_true", help="show shares as percentages")
    group.add_argument(
        "--readable-names",
        action=argparse.BooleanOptionalAction,
        default=readable_names,
        help=f"write 'Macro F1' for f1_macro (default: {'yes' if readable_names else 'no'})",
    )


def style(args: Namespace) -> Style:
    is_data = form_for(args.format, args.output) in ("json", "csv")
    if is_data and (args.digits is not None or args.percent):
        raise ValueError("JSON and CSV hold every digit. Leave out --digits and --percent.")
    return Style(args.digits, args.percent, args.readable_names)


def add_better(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--better",
        metavar="KEY=WAY,...",
        type=kinds.directions,
        action="extend",
        default=[],
        help="whether higher or lower is better, for keys of your own",
    )


def add_report(parser: ArgumentParser) -> argparse._ArgumentGroup:
    group = add_output(parser)
    add_style(group)
    group.add_argument(
        "--per-label",
        action="store_true",
        help="add a table with a row per label (in csv, give that table alone)",
    )
    add_page(group)
    return group


def add_page(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--html", metavar="FILE", help="also write one page to explore in a browser")


def add_row_ids(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--no-row-ids",
        dest="row_ids",
        action="store_const",
        const=False,
        help="keep the files' row ids out of the result, and give rows by their number from 0",
    )


def add_running(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--workers", type=kinds.whole, metavar="N", help="threads to use (default: every core)"
    )
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show progress bars (default: for long jobs, when standard error is a terminal)",
    )


def metric_options(args: Namespace) -> dict[str, Any]:
    depths = DEPTHS if args.k is None else args.k
    keys = args.metrics and [full for key in args.metrics for full in kinds.at_depths(key, depths)]
    return {
        "metrics": keys,
        "k": depths,
        "logits": args.logits,
        "ties": args.ties,
        "undefined": args.undefined,
        "macro_labels": args.macro_labels,
    }


def resampling_options(args: Namespace) -> dict[str, Any]:
    return {
        "ci": args.ci,
        "ci_method": args.ci_method,
        "n_resamples": args.resamples,
        "seed": args.seed,
    }


def shows_progress(args: Namespace, long: bool = True) -> bool:
    if args.progress is not None:
        return bool(args.progress)
    return long and sys.stderr is not None and sys.stderr.isatty()


def metric_help(*, indicators: bool = False) -> str:
    """List the keys of `evaluate`, or those of `describe`."""
    rows = [row for row in DEFINITIONS.items() if (row[1].family == "indicators") == indicators]
    rows.sort(key=lambda row: list(FAMILY_TITLES).index(row[1].family))
    lines = []
    for family, members in groupby(rows, key=lambda row: row[1].family):
        lines.append(f"  {FAMILY_TITLES[family]}")
        for name, definition in members:
            key = f"{name}K" if definition.at_k else name
            if definition.averaged:
                is_any = definition.averages == AVERAGES
                key += "_AVERAGE" if is_any else f"_{'|'.join(definition.averages)}"
            better = " (-)" if definition.higher_is_better is False else ""
            lines.append(f"    {key:<24} {definition.summary}{better}")
    if not indicators:
        legend = (
            f"AVERAGE is one of {', '.join(AVERAGES)}. K is a number, or the letter itself for "
            "each depth of -k. X is a decimal number, such as 0.9. Higher is better, except where "
            "marked (-)."
        )
        lines += textwrap.wrap(legend, 80, initial_indent="  ", subsequent_indent="  ")
    return "\n".join(["keys:", *lines])
