"""Plots of what happens as the threshold moves."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from mlfast._curves.exact import Curves
from mlfast._curves.passes import AREAS
from mlfast._curves.sweep import corners
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Undefined
from mlfast._definitions.table import DEFINITIONS, parse
from mlfast._inputs.adapt import as_vector
from mlfast._kernels import Floats
from mlfast._messages import warn
from mlfast._metrics.confusion import ConfusionCounts, Sets, from_counts
from mlfast.plot._axes import UNIT, Axes, given_or_new, literal
from mlfast.plot._data import PlotData
from mlfast.plot._sweep import sweep

SWEPT = ("f1_micro", "f1_macro", "precision_micro", "recall_micro")
_N_THRESHOLDS = 51
STRIPS = 2048  # that a long curve is cut into, each far narrower than a pixel


@documented
def pr_curve(
    y_true: Any,
    y_score: Any,
    *,
    labels: Any = None,
    name: str | None = None,
    label_names: Iterable[Any] | None = None,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw precision against recall, as the steps whose area is `mlfast.pr_auc`.

    A label without relevant rows has no curve, and is left out with a warning. Sparse cells
    without a score form the last step.

    Parameters
    ----------
    $y_true
    $y_score
    $curves
    $label_names
    $ignore
    $sample_weight
    $workers
    $ax

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from mlfast import plot
    >>> ax = plot.pr_curve([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    >>> ax.lines[0].get_label()
    '0.867  all labels'
    """
    data = PlotData(
        y_true,
        y_score,
        label_names=label_names,
        ignore=ignore,
        sample_weight=sample_weight,
        workers=workers,
    )
    return _draw_curves("pr_auc", data, labels, name, ax)


@documented
def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    labels: Any = None,
    name: str | None = None,
    label_names: Iterable[Any] | None = None,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the true against the false positive rate, as the line whose area is `mlfast.roc_auc`.

    A label that lacks relevant or irrelevant rows has no curve, and is left out with a warning.
    Tied scores, and sparse cells without a score, give a slope.

    Parameters
    ----------
    $y_true
    $y_score
    $curves
    $label_names
    $ignore
    $sample_weight
    $workers
    $ax

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from mlfast import plot
    >>> y_true, y_score = [[1, 0], [0, 1], [1, 1]], [[0.9, 0.4], [0.5, 0.7], [0.2, 0.6]]
    >>> ax = plot.roc_curve(y_true, y_score, label_names=["cat", "dog"], labels=["cat", "dog"])
    >>> [line.get_label() for line in ax.lines]
    ['0.500  cat', '1.000  dog']
    """
    data = PlotData(
        y_true,
        y_score,
        label_names=label_names,
        ignore=ignore,
        sample_weight=sample_weight,
        workers=workers,
    )
    return _draw_curves("roc_auc", data, labels, name, ax)


def curve_names(data: PlotData, labels: Any, name: str | None) -> dict[int, str]:
    """Return what the legend calls each label's curve, or the pooled one."""
    if labels is None:
        return {0: "all labels" if name is None else literal(name)}
    prefix = "" if name is None else f"{literal(name)}, "
    return {column: prefix + literal(data.names[column]) for column in data.columns(labels)}


def _draw_curves(area: str, data: PlotData, labels: Any, name: str | None, ax: Axes | None) -> Axes:
    data.require_scores("A curve")
    names = curve_names(data, labels, name)
    curves, ax = data.validation.curves(labels is None), given_or_new(ax)
    is_roc = area == "roc_auc"
    areas = curves.areas()[AREAS.index(area)]
    for which, name in names.items():
        if np.isnan(areas[which]):
            warn(f"There is no curve for {name}: {DEFINITIONS[area].undefined_when}.")
            continue
        points = curve_points(area, curves, which, data)
        # The area leads, since Matplotlib keeps names that start with "_" out of a legend.
        label = f"{areas[which]:.3f}  {name}"
        ax.plot(*points, drawstyle="default" if is_roc else "steps-pre", label=label)
    if ax.get_legend_handles_labels()[0]:
        title, place = ("ROC AUC", "lower right") if is_roc else ("PR AUC", "lower left")
        ax.legend(title=title, loc=place, alignment="left")
    across, up = (
        ("false positive rate", "true positive rate") if is_roc else ("recall", "precision")
    )
    ax.set(xlabel=across, ylabel=up, xlim=UNIT, ylim=UNIT)
    return ax


def curve_points(area: str, curves: Curves, which: int, data: PlotData) -> tuple[Floats, Floats]:
    """Return the points to draw of one curve, of the kind that has this `area`."""
    counts = ConfusionCounts(*corners(curves, which))
    return _thinned(*(_roc_points if area == "roc_auc" else _pr_points)(counts, data))


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Keep the first, last, lowest and highest point in each strip of an ascending x in [0, 1]."""
    if len(x) <= 4 * STRIPS:
        return x, y
    edges = np.unique([*x.searchsorted(np.arange(STRIPS) / STRIPS), len(x)]).tolist()
    kept = np.unique(
        [
            (start, stop - 1, start + y[start:stop].argmin(), start + y[start:stop].argmax())
            for start, stop in pairwise(edges)
        ]
    )
    return x[kept], y[kept]


def _roc_points(counts: ConfusionCounts, data: PlotData) -> tuple[Floats, Floats]:
    specificity = from_counts("specificity", counts, data.settings)
    return 1 - specificity, from_counts("recall", counts, data.settings)


def _pr_points(counts: ConfusionCounts, data: PlotData) -> tuple[Floats, Floats]:
    rises = np.flatnonzero(np.diff(counts.tp)) + 1
    steps = [count[rises] for count in counts]
    recall, precision = (from_counts(key, steps, data.settings) for key in ("recall", "precision"))
    return np.append(0, recall), np.append(precision[0], precision)


@documented
def threshold_curve(
    y_true: Any,
    y_score: Any,
    *,
    metrics: str | Iterable[str] = SWEPT,
    thresholds: Any = None,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw set metrics against one threshold for all labels.

    Each point is what `mlfast.evaluate` gives at that threshold. Where a metric is undefined its
    line has a gap.

    Parameters
    ----------
    $y_true
    $y_score
    metrics : str or sequence of str, default micro and macro F1, micro precision and recall
        Keys of metrics that depend on the threshold, such as ``"jaccard_samples"``.
    thresholds : array-like, shape (n_thresholds,), optional
        Where to evaluate. By default at 51 even steps: from 0 to 1 if the relevant cells' scores
        spread over that range, and otherwise across those scores.
    $undefined
    $ignore
    $sample_weight
    $workers
    $ax

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from mlfast import plot
    >>> y_true, y_score = [[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]]
    >>> ax = plot.threshold_curve(y_true, y_score, metrics="f1_micro", thresholds=[0.1, 0.5, 0.8])
    >>> ax.lines[0].get_ydata()
    array([0.75, 0.8 , 0.5 ])
    """
    keys = list(dict.fromkeys([metrics] if isinstance(metrics, str) else metrics))
    for key in keys:
        if parse(key).definition.family != Sets.name:
            raise ValueError(f"{key} does not depend on a threshold. Name one such as f1_macro.")
    data = PlotData(
        y_true,
        y_score,
        undefined=undefined,
        ignore=ignore,
        sample_weight=sample_weight,
        workers=workers,
    )
    data.require_scores("A threshold")
    steps = even_thresholds(data) if thresholds is None else as_vector(thresholds, "thresholds")
    if steps.ndim != 1 or not steps.size or not np.isfinite(steps).all():
        raise ValueError("thresholds must be a list of one or more finite numbers.")
    steps = np.unique(steps)
    lines = sweep(data, keys, steps)
    ax = given_or_new(ax)
    for key, values in lines.items():
        ax.plot(steps, values, label=literal(key), marker="o" if len(steps) == 1 else "")
    ax.set(xlabel="threshold", ylabel=literal(keys[0]) if len(keys) == 1 else "value")
    ax.legend(loc="best")
    return ax


def even_thresholds(data: PlotData) -> Floats:
    """Return thresholds across the range of the relevant cells' scores."""
    scores = data.as_thresholds(data.validation.thresholds)
    scores = scores[np.abs(scores) < 1e300]  # Matplotlib cannot scale an axis to more
    low, high = 0.0, 1.0
    if len(scores):
        # A few outliers must not squeeze all the others between two thresholds.
        first, last = np.quantile(scores, (0.005, 0.995), method="nearest")
        if first < 0 or last > 1 or 0 < last - first < 0.1:
            margin = (last - first or abs(last)) / 10
            low, high = data.in_range(np.array((first - margin, last + margin)))
    # Dividing last gives 0.14 and not 0.14000000000000001, which a score of 0.14 would notice.
    return low + (high - low) * np.arange(_N_THRESHOLDS) / (_N_THRESHOLDS - 1)
