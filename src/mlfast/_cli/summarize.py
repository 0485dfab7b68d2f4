"""mlfast summarize."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from functools import partial

from mlfast import _files
from mlfast._cli import options
from mlfast._cli.console import Console, check_outputs, form_for
from mlfast._cli.parser import items, number
from mlfast._extras import require
from mlfast._studies.files import find
from mlfast._studies.study import Study

SUMMARY = "make a table of results, with tests, from saved reports"
EXAMPLES = """\
examples:
  mlfast summarize results
  mlfast summarize results --metrics f1_macro,hamming_loss --percent -o table.tex
  mlfast summarize results --metrics f1_macro --plot ranks.pdf
  mlfast summarize runs/*.json --pattern '{data_set}-{model}-{run}.json'
"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s REPORTS... [options]"
    parser.description = (
        "Give the mean and deviation over runs for each data set and model, the mean\n"
        "ranks, and the tests of Friedman, Nemenyi and Wilcoxon."
    )
    parser.epilog = EXAMPLES
    parser.add_argument(
        "reports", metavar="REPORTS", nargs="+", help="reports saved as JSON, or folders of them"
    )
    parser.add_argument(
        "--pattern", help="how the paths end (default: {data_set}/{model}/{run}.json)"
    )
    parser.add_argument(
        "--metrics", metavar="KEY,...", type=items, action="extend", help="the keys to summarize"
    )
    parser.add_argument(
        "--alpha", type=number, default=0.05, help="the level of the tests (default: 0.05)"
    )
    options.add_better(parser)
    group = options.add_output(parser)
    options.add_style(group, readable_names=True)
    group.add_argument(
        "--plot",
        metavar="FILE",
        help="also draw one metric's critical-difference diagram, as .pdf, .svg or .png",
    )


def run(args: Namespace, console: Console) -> None:
    style = options.style(args)
    check_outputs({"-o": args.output, "--plot": args.plot}, map(str, find(args.reports)[0]))
    study = Study.from_files(
        args.reports, pattern=args.pattern, metrics=args.metrics, better=dict(args.better)
    )
    console.reword(study.notes)
    if args.plot is not None:
        _draw(study, args.alpha, args.plot)

    render = partial(study._render, style=style, alpha=args.alpha)
    form = form_for(args.format, args.output)
    console.result(study, render, study._table(), form, args.output, alpha=args.alpha)
    # LaTeX hides the notes in comments, and a missing run must not go unseen.
    for note in study.notes:
        console.warn(note)


def _draw(study: Study, alpha: float, path: str) -> None:
    form = os.path.splitext(path)[1][1:].lower()
    if form not in ("pdf", "svg", "png"):
        raise ValueError(f"--plot writes .pdf, .svg or .png, not {path!r}.")
    if len(study.metrics) > 1:
        raise ValueError("--plot draws one metric. Name it with --metrics.")
    require("matplotlib", "matplotlib", "--plot").use("agg")
    from mlfast.plot import critical_difference

    figure = critical_difference(study, study.metrics[0], alpha=alpha).figure
    with _files.atomic_writer(path) as stream:
        figure.savefig(stream, format=form, dpi=200)
