"""The metrics of scores: rankings within rows, and areas under curves."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

import mlfast
from mlfast._definitions.settings import settings
from mlfast._definitions.table import AVERAGES, PER_LABEL, Metric
from mlfast._engine.functions import measure
from mlfast._messages import warn
from mlfast._metrics.auc import Areas
from mlfast._metrics.partial_auc import PartialAreas
from mlfast.compat.sklearn._arguments import (
    check_choice,
    check_pos_label,
    or_scikit_learn,
    with_scores,
)
from mlfast.compat.sklearn._docs import documented
from mlfast.compat.sklearn._errors import found_undefined, refuse, warn_undefined


@documented
def coverage_error(y_true: Any, y_score: Any, *, sample_weight: Any = None) -> float:
    """Return the mean rank of each row's lowest relevant label.

    Ranks start at 1, tied labels share their worst rank, and a row without relevant labels is 0.

    Parameters
    ----------
    $y_true
    $y_score
    $sample_weight

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.sklearn import coverage_error
    >>> coverage_error([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    2.0
    """
    y_true, y_score, weights = with_scores(y_true, y_score, sample_weight)
    return float(mlfast.coverage(y_true, y_score, undefined=-1, sample_weight=weights) + 1)


@documented
def label_ranking_loss(y_true: Any, y_score: Any, *, sample_weight: Any = None) -> float:
    """Return the share of (relevant, irrelevant) label pairs that are in the wrong order.

    A tied pair is wrong, and a row without such pairs counts as 0.

    Parameters
    ----------
    $y_true
    $y_score
    $sample_weight

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.sklearn import label_ranking_loss
    >>> label_ranking_loss([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    0.25
    """
    y_true, y_score, weights = with_scores(y_true, y_score, sample_weight)
    return float(mlfast.ranking_loss(y_true, y_score, undefined=0, sample_weight=weights))


@documented
def label_ranking_average_precision_score(
    y_true: Any, y_score: Any, *, sample_weight: Any = None
) -> float:
    """Return the mean precision at the ranks of each row's relevant labels.

    A row whose labels are all relevant or all irrelevant counts as 1.

    Parameters
    ----------
    $y_true
    $y_score
    $sample_weight

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.sklearn import label_ranking_average_precision_score
    >>> label_ranking_average_precision_score([[1, 0], [0, 0]], [[0.1, 0.4], [0.5, 0.7]])
    0.75
    """
    y_true, y_score, weights = with_scores(y_true, y_score, sample_weight, min_labels=1)
    return float(mlfast.average_precision(y_true, y_score, undefined=1, sample_weight=weights))


def _area(
    family: Areas, inputs: tuple[Any, Any, Any], stand_in: float, tell: Callable[[str], None]
) -> Any:
    """Return the family's one metric, with `stand_in`, even if NaN, for each undefined area."""
    (metric,), (y_true, y_score, weights) = family.metrics, inputs
    totals = measure(family, y_true, y_score, None, weights, None)
    value = family.value(metric, totals)
    found = found_undefined(metric, totals, value)
    stands_in = found is not None
    if metric.average == "weighted":
        table = family.per_label(totals)
        if not table["support"].any():
            return 0.0
        # A label without support has no weight, so even NaN in its place changes nothing.
        stands_in = bool(np.isnan(table[metric.name][table["support"] > 0]).any())
    if found:
        tell(
            f"{metric.name} {found}, and counts as {stand_in:g} there. "
            f"mlfast.{metric.name} leaves such cases out."
        )
    if stands_in:
        value = family.value(metric, totals.with_undefined(stand_in))
    return value if metric.average == PER_LABEL else float(value)


@or_scikit_learn
@documented
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """Return the area under the ROC curve.

    A label or row without both relevant and irrelevant cells is NaN, with an
    ``UndefinedMetricWarning``, and so is any average in which it has weight.
    $one_column

    Parameters
    ----------
    $y_true
    $y_score
    $average
    $sample_weight
    max_fpr : float in (0, 1], optional
        Stop at this false positive rate, and rescale so that chance is 0.5 and the best is 1.
    multi_class : {"raise", "ovr", "ovo"}, default "raise"
        For multi-class input only.
    labels : array-like, optional
        For multi-class input only.

    Returns
    -------
    $averaged

    Examples
    --------
    >>> from mlfast.compat.sklearn import roc_auc_score
    >>> roc_auc_score([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.3], [0.5, 0.7, 0.2]], average=None)
    array([1., 1., 0.])
    """
    check_choice("average", average, (*AVERAGES, None))
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    metric = Metric("roc_auc", average or PER_LABEL)
    if max_fpr is not None and not (isinstance(max_fpr, numbers.Real) and 0 < max_fpr <= 1):
        refuse(f"max_fpr must be above 0 and at most 1, or None; got {max_fpr!r}.")
    if max_fpr is None or max_fpr == 1:
        family = Areas([metric], settings())
    else:
        family = PartialAreas(metric, settings(), float(max_fpr))
    return _area(family, with_scores(y_true, y_score, sample_weight), math.nan, warn_undefined)


@or_scikit_learn
@documented
def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> Any:
    """Return the step-wise area under the precision-recall curve.

    A label or row without relevant cells counts as 0, with a ``UserWarning``.
    $one_column

    Parameters
    ----------
    $y_true
    $y_score
    $average
    $pos_label
    $sample_weight

    Returns
    -------
    $averaged

    Examples
    --------
    >>> from mlfast.compat.sklearn import average_precision_score
    >>> average_precision_score([[1, 0], [0, 1]], [[0.9, 0.8], [0.5, 0.7]])
    0.75
    """
    check_choice("average", average, (*AVERAGES, None))
    check_pos_label(pos_label)
    if pos_label != 1:
        raise ValueError(f"pos_label={pos_label!r} is for binary input. Here relevant cells are 1.")
    family = Areas([Metric("pr_auc", average or PER_LABEL)], settings())
    return _area(family, with_scores(y_true, y_score, sample_weight), 0.0, warn)
