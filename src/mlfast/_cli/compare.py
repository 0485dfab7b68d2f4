"""mlfast compare."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial

import mlfast
from mlfast._cli import options, page, thresholds
from mlfast._cli.console import Console, form_for, say
from mlfast._cli.hierarchy import add_hierarchy
from mlfast._cli.inputs import Inputs
from mlfast._cli.parser import LEVEL, items
from mlfast._cli.reading import add_reading
from mlfast._definitions.table import parse
from mlfast._inputs.align import some
from mlfast.io._text.source import split_name

SUMMARY = "tell whether models really differ"
EXAMPLES = """\
examples:
  mlfast compare truth.csv forest.csv network.npy --metrics f1_macro,ranking_loss
  mlfast compare truth.csv old=run1/scores.npy new=run2/scores.npy -o table.tex
  mlfast compare truth.csv new.npy old.npy --html comparison.html
  mlfast compare truth.csv new.npy old.npy --fail-if-worse f1_macro
  mlfast compare truth.csv svm.csv network.npy --threshold svm=0 --threshold network=rule.json
"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TRUTH SCORES SCORES... [options]"
    parser.description = (
        "Give each model's metrics, and for each pair of models the difference, its\n"
        "interval and a p-value, from the same resamples of the rows."
    )
    parser.epilog = f"{options.metric_help()}\n\n{EXAMPLES}"
    parser.add_argument("truth", metavar="TRUTH", help="the relevant labels of each row")
    parser.add_argument(
        "scores", metavar="SCORES", nargs="+", help="a model's scores, as FILE or NAME=FILE"
    )
    parser.add_argument(
        "--threshold",
        metavar="[NAME=]CUT",
        action="append",
        default=[],
        help=f"{options.THRESHOLD_HELP}. With NAME=, or given once per model, it is for one model",
    )
    parser.add_argument(
        "--fail-if-worse",
        metavar="KEY,...",
        type=items,
        action="extend",
        help="exit with status 3 if the paired test finds the first model worse than the second",
    )
    options.add_running(parser)
    options.add_metrics(parser)
    options.add_resampling(parser, default=LEVEL)
    options.add_rows(parser)
    add_hierarchy(parser)
    output = options.add_output(parser)
    options.add_style(output)
    options.add_page(output)
    add_reading(parser, ["truth", "scores", "train"])


def run(args: Namespace, console: Console) -> None:
    style = options.style(args)
    page.check(args)
    gated = [parse(key).key for key in args.fail_if_worse or ()]
    models = _models(args.scores)
    cuts = _cuts(args.threshold, list(models))
    paths = {"truth": args.truth, "scores": list(models.values()), "train": args.train}
    inputs = Inputs(args, console, cuts, **paths)
    try:
        comparison = mlfast.compare(
            inputs.one("truth"),
            dict(zip(models, inputs.all("scores"), strict=True)),
            threshold=dict(zip(models, inputs.thresholds, strict=True)),
            label_names=inputs.label_names,
            inverse_propensity=inputs.inverse_propensity(),
            progress=options.shows_progress(args),
            **options.metric_options(args),
            **inputs.hierarchy_options(),
            **options.resampling_options(args),
            **inputs.row_options(),
        )
    except (TypeError, ValueError) as error:
        for name, path in models.items():
            if str(error).startswith(f"Model {name!r}:"):
                console.wording.arguments["y_score"] = path
        raise
    # There is no --pred here: 0/1 predictions serve as scores.
    console.wording.advice[", and hard predictions as y_pred"] = ""
    for name, scores, threshold in zip(
        models, inputs.all("scores"), inputs.thresholds, strict=True
    ):
        report = comparison.reports[name]
        console.wording.arguments["y_score"] = models[name]
        thresholds.warn_if_constant(report, scores, threshold)
        console.annotate(report)
    console.wording.arguments["y_score"] = "the scores"
    comparison.notes[:0] = [note for matrix in inputs.matrices for note in matrix.notes]
    console.reword(comparison.notes)
    form = form_for(args.format, args.output)
    result = None if args.fail_if_worse is None else comparison.check(gated)
    page.write(args, comparison, title=f"Models compared on {page.file_name(args.truth)}")
    render = partial(comparison._render, style=style)
    console.result(comparison, render, comparison._table(), form, args.output)
    if result is not None:
        console.regressed = not result.passed
        for line in str(result).splitlines():
            say(line)


def _named(text: str) -> tuple[str | None, str]:
    """Split NAME=VALUE, unless the whole is a file's name, such as rate=0.1/scores.npy."""
    name, sign, value = text.partition("=")
    return (name, value) if name and sign and not os.path.exists(text) else (None, text)


def _models(texts: Sequence[str]) -> dict[str, str]:
    """Return the models' files by name: the one given, or the shortest that tells them apart."""
    if len(texts) < 2:
        raise ValueError("compare needs two models or more. For one, use 'mlfast evaluate --ci'.")
    given = list(map(_named, texts))
    for shorten in (_stem, os.path.basename, str):
        models = {name or shorten(path): path for name, path in given}
        if len(models) == len(given):
            return models
    raise ValueError("Two models have the same name. Tell them apart as NAME=FILE.")


def _stem(path: str) -> str:
    return split_name(os.path.basename(path))[0]


def _cuts(texts: Sequence[str], models: Sequence[str]) -> list[str | None]:
    """Return the text of each model's threshold, or None for the default."""
    own: dict[str, str] = {}
    shared: list[str | None] = []
    for text in texts:
        # A model's name may itself hold "=".
        if owners := [name for name in models if text.startswith(f"{name}=")]:
            name = max(owners, key=len)
            own[name] = text.removeprefix(f"{name}=")
        elif _named(text)[0]:
            raise ValueError(f"--threshold {text} names no model. The models are {some(models)}.")
        else:
            shared.append(text)
    if len(shared) < 2:
        shared = (shared or [None]) * len(models)
    if len(shared) != len(models):
        raise ValueError(
            f"--threshold is given {len(shared)} times for {len(models)} models. "
            "Give it once, once per model, or as NAME=CUT."
        )
    return [own.get(name, cut) for name, cut in zip(models, shared, strict=True)]
