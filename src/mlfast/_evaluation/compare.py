"""Paired comparison of models on the same rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import MacroLabels, Ties, Undefined, settings
from mlfast._engine.bootstrap import Bootstrap
from mlfast._engine.totals import warn
from mlfast._evaluation.in_memory import Run, evaluate_dataset
from mlfast._evaluation.request import Request
from mlfast._inputs.align import Alignment, some
from mlfast._kernels import Floats
from mlfast._reporting.comparison import Comparison, Difference
from mlfast._reporting.report import Report

_ROUNDING = 1e-12  # a relative difference this small is none


@documented
def compare(
    y_true: Any,
    y_scores: Mapping[str, Any],
    *,
    threshold: Any = 0.5,
    metrics: Iterable[str] | None = None,
    k: int | Sequence[int] = (1, 3, 5),
    label_names: Iterable[Any] | None = None,
    inverse_propensity: Any = None,
    macro_labels: MacroLabels = "defined",
    ci: float = 0.95,
    n_resamples: int = 1000,
    seed: int = 0,
    progress: bool = False,
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Comparison:
    """Tell whether models really differ, by evaluating them on the same resamples of the rows.

    P-values are two-sided, never 0, and Holm-corrected across the pairs of models, for each metric
    on its own. Intervals are not corrected. `threshold` may also map each model's name to its own.

    Parameters
    ----------
    $y_true
    y_scores : mapping of str to scores
        Two or more models' scores, each of shape (n_samples, n_labels).
    $request
    $macro_labels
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
    bootstrap = Bootstrap.of(ci, n_resamples, seed)
    thresholds = _thresholds(y_scores, threshold)
    chosen = settings(ties, undefined, ignore, inverse_propensity, macro_labels=macro_labels)
    common = Request(chosen, 0.5, metrics, k, label_names)
    reports: dict[str, Report] = {}
    resampled: dict[str, dict[str, Floats]] = {}
    alignment = Alignment()  # holds the models to each other where the truth has no names or ids
    for name, y_score in y_scores.items():
        try:
            request = common.with_threshold(thresholds[name])
            dataset = request.dataset(
                y_true, y_score, None, sample_weight=sample_weight, alignment=alignment
            )
            reports[name], resampled[name] = evaluate_dataset(
                request, dataset, Run(bootstrap, workers, progress)
            )
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"Model {name!r}: {error}") from error

    pairs = list(combinations(reports, 2))
    differences: dict[tuple[str, str], dict[str, Difference]] = {pair: {} for pair in pairs}
    for key in reports[pairs[0][0]]:
        if all(key in report for report in reports.values()):
            gaps = [_gaps(resampled[a][key], resampled[b][key]) for a, b in pairs]
            p_values = holm(np.array(list(map(p_value, gaps))))
            for (a, b), gap, p in zip(pairs, gaps, p_values.tolist(), strict=True):
                value = reports[a][key] - reports[b][key]
                differences[a, b][key] = Difference(value, *bootstrap.interval(gap), p)
    return Comparison(reports, differences, list(_notes(reports, len(pairs), bootstrap)))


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


def _gaps(a: Floats, b: Floats) -> Floats:
    return np.where(np.abs(a - b) <= _ROUNDING * np.abs(a), 0.0, a - b)


def p_value(gaps: Floats) -> float:
    """Return twice the share of resamples on the rarer side of 0, counting one more there."""
    if not (n := np.count_nonzero(gaps == gaps)):
        return np.nan
    rarer = min(np.count_nonzero(gaps <= 0), np.count_nonzero(gaps >= 0))
    return float(min(1, 2 * (rarer + 1) / (n + 1)))


def holm(p_values: Floats) -> Floats:
    """Return Holm's step-down correction. NaN stays NaN, and is not counted as a test."""
    order = np.argsort(p_values)
    factors = np.count_nonzero(p_values == p_values) - np.arange(len(order))
    corrected = np.empty_like(p_values)
    corrected[order] = np.minimum(np.maximum.accumulate(p_values[order] * factors), 1)
    return corrected


def _notes(reports: Mapping[str, Report], n_pairs: int, bootstrap: Bootstrap) -> Iterator[str]:
    yield (
        f"Each metric's best value is marked. Differences have {100 * bootstrap.ci:g}% intervals "
        f"from {bootstrap.n_resamples:,} paired resamples"
        + (f"; p-values are Holm-corrected across {n_pairs} pairs." if n_pairs > 1 else ".")
    )
    needed = int(round(2 * n_pairs / (1 - bootstrap.ci), 6))
    if bootstrap.n_resamples < needed:
        message = (
            f"With n_resamples={bootstrap.n_resamples} no p-value can fall below "
            f"{1 - bootstrap.ci:g}. Use at least {needed}, and preferably ten times that."
        )
        warn(message)
        yield message
    owners: dict[str, list[str]] = {}
    for name, report in reports.items():
        for note in report.notes:
            owners.setdefault(note, []).append(name)
    for note, names in owners.items():
        yield note if len(names) == len(reports) else f"{', '.join(names)}: {note}"
