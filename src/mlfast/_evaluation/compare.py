"""Paired comparison of models on the same rows."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import MacroLabels, Ties, Undefined, settings
from mlfast._engine.accumulate import compute_totals
from mlfast._evaluation.in_memory import evaluate_dataset
from mlfast._evaluation.intervals import Estimates
from mlfast._evaluation.layout import InputLayout
from mlfast._evaluation.request import Request
from mlfast._evaluation.run import CiMethod, IntervalOptions, Run
from mlfast._hierarchy.closure import Propagate, check_propagation
from mlfast._inputs.align import Alignment, some
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import Array, Floats, Ints
from mlfast._messages import warn
from mlfast._reporting.comparison import Comparison, Difference, fewest_resamples
from mlfast._reporting.report import Report


@documented
def compare(
    y_true: Any,
    y_scores: Mapping[str, Any],
    *,
    threshold: Any = 0.5,
    logits: bool = False,
    metrics: Iterable[str] | None = None,
    k: int | Sequence[int] = (1, 3, 5),
    label_names: Iterable[Any] | None = None,
    inverse_propensity: Any = None,
    macro_labels: MacroLabels = "defined",
    hierarchy: Mapping[Any, Any] | None = None,
    propagate: Propagate = "max",
    drop_roots: bool = False,
    label_weights: Any = None,
    threshold_step: float | None = None,
    ci: float = 0.95,
    ci_method: CiMethod = "bootstrap",
    n_resamples: int = 1000,
    seed: int = 0,
    progress: bool = False,
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Comparison:
    """Tell whether models really differ, by evaluating them on the same rows.

    P-values are two-sided, never 0, and Holm-corrected across the pairs of models, for each metric
    on its own. Intervals are not corrected. `threshold` may also map each model's name to its own.
    Where macro means would cover different labels, all cover those that the truth holds.

    Parameters
    ----------
    $y_true
    y_scores : mapping of str to scores
        Two or more models' scores, each of shape (n_samples, n_labels).
    $request
    $macro_labels
    $hierarchy
    $optima
    $resampling
    $ties
    $undefined
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import mlfast, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> y_true = rng.random((500, 8)) < 0.3
    >>> good, poor = (y_true + rng.normal(0, noise, y_true.shape) for noise in (0.5, 1))
    >>> result = mlfast.compare(y_true, {"good": good, "poor": poor}, metrics=["f1_macro"])
    >>> difference = result.differences["good", "poor"]["f1_macro"]
    >>> difference.low > 0, difference.p_value < 0.05
    (True, True)
    """
    workers = _parallel.check_workers(workers)
    options = IntervalOptions.of(ci, n_resamples, seed, ci_method)
    thresholds = _thresholds(y_scores, threshold)
    chosen = settings(
        ties,
        undefined,
        ignore,
        inverse_propensity,
        macro_labels=macro_labels,
        logits=logits,
        propagation=check_propagation(hierarchy, propagate, drop_roots),
        label_weights=label_weights,
        threshold_step=threshold_step,
    )
    common = Request(chosen, 0.5, metrics, k, label_names)
    alignment = Alignment()  # holds the models to each other where the truth has no names or ids
    models: dict[str, tuple[Request, Dataset]] = {}
    averaged = []
    for name, y_score in y_scores.items():
        with _naming(name):
            request = common.with_threshold(thresholds[name])
            by_row = {"sample_weight": sample_weight, "alignment": alignment}
            models[name] = request, request.dataset(y_true, y_score, None, **by_row)
            averaged.append(_labels_averaged(*models[name], workers))
    remarks = []
    if any(own != averaged[0] for own in averaged):
        remarks.append(
            "The models' predictions would have them averaged over different labels, so every "
            "macro mean covers only the labels that the truth holds."
        )
        for request, _ in models.values():
            request.settings = request.settings._replace(macro_labels="relevant")
    reports: dict[str, Report] = {}
    estimates: dict[str, Estimates] = {}
    for name, model in models.items():
        with _naming(name):
            reports[name], found = evaluate_dataset(*model, Run(options, workers, progress))
        assert found is not None
        estimates[name] = found

    pairs = list(combinations(reports, 2))
    differences: dict[tuple[str, str], dict[str, Difference]] = {pair: {} for pair in pairs}
    # A few rows that agree show no variance, yet equal models give that with this chance.
    least_p = 0 if options.resamples else 2.0 ** (1 - reports[pairs[0][0]].settings["n_samples"])
    for key in reports[pairs[0][0]]:
        if all(key in report for report in reports.values()):
            tests = np.array([_test(estimates[a], estimates[b], key, options.ci) for a, b in pairs])
            tests[:, 2] = holm(np.maximum(tests[:, 2], least_p))
            for (a, b), test in zip(pairs, tests.tolist(), strict=True):
                differences[a, b][key] = Difference(reports[a][key] - reports[b][key], *test)
    per_label = {
        (a, b): _by_label(reports[a], reports[b], _paired(estimates[a], estimates[b], options.ci))
        for a, b in pairs
    }
    notes = [*_on_method(len(models), options), *remarks, *_of_models(reports)]
    return Comparison(reports, differences, notes, per_label)


@contextmanager
def _naming(model: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Model {model!r}: {error}") from error


def _labels_averaged(request: Request, dataset: Dataset, workers: int | None) -> dict[str, bytes]:
    """Return the labels that each mean covers, as bits, where predictions may decide that."""
    layout, request = InputLayout.of(dataset), copy.copy(request)
    request.metrics = [
        metric
        for metric in request.metrics_for(layout)
        if metric.definition.family in ("sets", "tail") and metric.over_labels
    ]
    if not request.metrics or request.settings.undefined != "skip":
        return {}
    plan = request.bind(request.plan(layout), dataset)
    totals, _ = compute_totals(plan, plan.blocks(dataset), workers)
    plan.values(totals)
    return {
        metric.key: np.packbits(totals.labels.expand(found.weights > 0)).tobytes()
        for metric, found in totals.by_label.items()
    }


def _test(a: Estimates, b: Estimates, key: str, level: float) -> tuple[float, float, float]:
    """Return the paired interval of a difference, and its p-value."""
    if key not in a.by_key or key not in b.by_key:
        return np.nan, np.nan, np.nan
    difference = a.by_key[key].minus(b.by_key[key])
    return *difference.interval(level), difference.p_value()


def _paired(a: Estimates, b: Estimates, level: float) -> dict[str, tuple[Ints, Floats, Floats]]:
    """Return by column the labels that have a paired interval, and its ends."""
    differences = {c: a.by_column[c].minus(b.by_column[c]) for c in a.by_column if c in b.by_column}
    return {column: (own.labels, *own.interval(level)) for column, own in differences.items()}


def _by_label(
    a: Report, b: Report, intervals: dict[str, tuple[Ints, Floats, Floats]]
) -> dict[str, Array]:
    table = {"label": a.per_label["label"]} if intervals else {}
    for column, (labels, *ends) in intervals.items():
        table[column] = a.per_label[column] - b.per_label[column]
        for name, end in zip(("low", "high"), ends, strict=True):
            table[f"{column}_{name}"] = np.full(len(table[column]), np.nan)
            table[f"{column}_{name}"][labels] = end.clip(-1, 1)
    return table


def _thresholds(y_scores: Any, threshold: Any) -> Mapping[str, Any]:
    if not isinstance(y_scores, Mapping) or not all(isinstance(name, str) for name in y_scores):
        raise TypeError("compare takes the models as a dict from name to scores: {'a': a, 'b': b}.")
    if len(y_scores) < 2:
        raise ValueError("compare needs two models or more. For one, use evaluate with ci=.")
    if not isinstance(threshold, Mapping):
        return dict.fromkeys(y_scores, threshold)
    if threshold.keys() != y_scores.keys():
        raise ValueError(
            f"threshold names {some(threshold)}, and the models are {some(y_scores)}. "
            "Give each model one."
        )
    return threshold


def holm(p_values: Floats) -> Floats:
    """Return Holm's step-down correction. NaN stays NaN, and is not counted as a test."""
    order = np.argsort(p_values)
    factors = np.count_nonzero(p_values == p_values) - np.arange(len(order))
    corrected = np.empty_like(p_values)
    corrected[order] = np.minimum(np.maximum.accumulate(p_values[order] * factors), 1)
    return corrected


def _on_method(n_models: int, options: IntervalOptions) -> Iterator[str]:
    n_pairs, n_resamples = n_models * (n_models - 1) // 2, options.n_resamples
    source = f"{n_resamples:,} paired resamples" if options.resamples else "a paired jackknife"
    yield (
        f"Each metric's best value is marked. Differences have {100 * options.ci:g}% intervals "
        f"from {source}"
        + (f"; p-values are Holm-corrected across {n_pairs} pairs." if n_pairs > 1 else ".")
    )
    needed = fewest_resamples(n_pairs, options.ci)
    if options.resamples and n_resamples < needed:
        message = (
            f"With n_resamples={n_resamples} no p-value can fall below "
            f"{1 - options.ci:g}. Use at least {needed}, and preferably ten times that."
        )
        warn(message)
        yield message


def _of_models(reports: Mapping[str, Report]) -> Iterator[str]:
    owners: dict[str, list[str]] = {}
    for name, report in reports.items():
        for note in report.notes:
            owners.setdefault(note, []).append(name)
    for note, names in owners.items():
        yield note if len(names) == len(reports) else f"{', '.join(names)}: {note}"
