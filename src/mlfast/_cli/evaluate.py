"""mlfast evaluate."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import mlfast
from mlfast._cli import groups, options, page, reports, thresholds
from mlfast._cli.console import Console
from mlfast._cli.hierarchy import add_hierarchy
from mlfast._cli.inputs import Inputs
from mlfast._cli.reading import add_reading
from mlfast._definitions.conventions import CONVENTIONS

SUMMARY = "measure scores or predictions against the truth"
EXAMPLES = """\
examples:
  mlfast evaluate truth.arff scores.csv
  mlfast evaluate truth.csv --pred predictions.csv --per-label
  mlfast evaluate truth.csv scores.csv --html report.html
  mlfast evaluate truth.csv scores.csv --metrics f1_macro,coverage --ci 0.95
  mlfast evaluate truth.csv scores.csv --threshold rule.json
  mlfast evaluate truth.csv scores.csv --group-column site --label-groups frequency
  mlfast evaluate truth.npy logits.npy --logits --ignore -100 -o report.json
  mlfast evaluate test.txt scores.npz --train train.txt --metrics ndcg@5,ps_ndcg@5
  mlfast evaluate test.tsv scores.npy --column 1 --labels labels.txt
"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TRUTH [SCORES] [--pred FILE] [options]"
    parser.description = "Measure scores, hard predictions or both against the truth."
    parser.epilog = f"{options.metric_help()}\n\n{EXAMPLES}"
    options.add_predictions(parser)
    options.add_running(parser)
    options.add_metrics(parser).add_argument(
        "--convention",
        choices=CONVENTIONS,
        help="reproduce this tool's figures, in place of --ties and --undefined",
    )
    options.add_resampling(parser)
    options.add_rows(parser)
    groups.add_groups(parser)
    add_hierarchy(parser)
    options.add_row_ids(options.add_report(parser))
    add_reading(parser, ["truth", "scores", "pred", "train"])


def run(args: Namespace, console: Console) -> None:
    options.check_predictions(args)
    reports.check(args)
    paths = {"truth": args.truth, "scores": args.scores, "pred": args.pred, "train": args.train}
    inputs = Inputs(args, console, [args.threshold], **groups.to_read(args), **paths)
    shared: dict[str, Any] = {
        "y_true": inputs.one("truth"),
        "y_score": inputs.one("scores"),
        "y_pred": inputs.one("pred"),
        "threshold": inputs.thresholds[0],
        **inputs.row_options(),
    }
    report = mlfast.evaluate(
        inverse_propensity=inputs.inverse_propensity(),
        progress=options.shows_progress(args, inputs.is_large or args.ci is not None),
        convention=args.convention,
        **options.metric_options(args),
        **inputs.hierarchy_options(),
        **options.resampling_options(args),
        **groups.group_options(args, inputs),
        **shared,
    )
    if args.pred is None:
        thresholds.warn_if_constant(report, shared["y_score"], shared["threshold"])
    title = f"{page.file_name(args.scores or args.pred)} against {page.file_name(args.truth)}"
    shared["hierarchy"] = inputs.closing["hierarchy"]
    reports.write(args, console, report, title=title, row_ids=args.row_ids, **shared)
