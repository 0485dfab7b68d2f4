"""Exact matches, wrong cells and confusion matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

import mlfast
from mlfast._definitions.settings import settings
from mlfast._definitions.table import Metric
from mlfast._engine.functions import measure
from mlfast._engine.statistics import DEFINED, TOTAL
from mlfast._kernels import Array
from mlfast._metrics.confusion import Sets
from mlfast._metrics.row_counts import row_counts
from mlfast.compat.sklearn._arguments import check_flag, or_scikit_learn, with_predictions
from mlfast.compat.sklearn._docs import documented


def _exact_rows(y_true: Any, y_pred: Any, normalize: Any, sample_weight: Any) -> tuple[Any, Any]:
    """Return the exactly predicted rows and all rows, as shares or as total weights."""
    check_flag("normalize", normalize)
    y_true, y_pred, weights = with_predictions(y_true, y_pred, sample_weight)
    metric = Metric("subset_accuracy")
    family = Sets([metric], settings())
    totals = measure(family, y_true, None, y_pred, weights, None)
    if normalize:
        return family.value(metric, totals), 1
    sums = family.row_sums(metric, totals)
    return sums[TOTAL], sums[DEFINED]


@or_scikit_learn
@documented
def accuracy_score(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> float:
    """Return the share of rows whose predicted label set is exactly right.

    $one_column

    Parameters
    ----------
    $y_true
    $y_pred
    normalize : bool, default True
        False gives the number, or total weight, of those rows.
    $sample_weight

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.sklearn import accuracy_score
    >>> accuracy_score([[1, 0, 0], [0, 1, 1]], [[1, 0, 0], [0, 1, 0]])
    0.5
    """
    exact, _ = _exact_rows(y_true, y_pred, normalize, sample_weight)
    return float(exact)


@or_scikit_learn
@documented
def zero_one_loss(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> float:
    """Return the share of rows with any wrong prediction.

    $one_column

    Parameters
    ----------
    $y_true
    $y_pred
    normalize : bool, default True
        False gives the number, or total weight, of those rows.
    $sample_weight

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.sklearn import zero_one_loss
    >>> zero_one_loss([[1, 0, 0], [0, 1, 1]], [[1, 0, 0], [0, 1, 0]], normalize=False)
    1.0
    """
    exact, whole = _exact_rows(y_true, y_pred, normalize, sample_weight)
    return float(whole - exact)


@or_scikit_learn
@documented
def hamming_loss(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the share of cells that are predicted wrongly.

    $one_column

    Parameters
    ----------
    $y_true
    $y_pred
    $sample_weight

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.sklearn import hamming_loss
    >>> hamming_loss([[1, 0], [0, 1]], [[1, 1], [0, 1]])
    0.25
    """
    y_true, y_pred, weights = with_predictions(y_true, y_pred, sample_weight)
    return float(mlfast.hamming_loss(y_true, y_pred, sample_weight=weights))


@or_scikit_learn
@documented
def multilabel_confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    samplewise: bool = False,
) -> Array:
    """Return ``[[tn, fp], [fn, tp]]`` for each label, or for each row.

    $one_column

    Parameters
    ----------
    $y_true
    $y_pred
    $sample_weight
    $labels
    samplewise : bool, default False
        Count within each row, not within each label.

    Returns
    -------
    ndarray, shape (n_labels, 2, 2) or (n_samples, 2, 2)

    Examples
    --------
    >>> from mlfast.compat.sklearn import multilabel_confusion_matrix
    >>> multilabel_confusion_matrix([[1, 0], [0, 1]], [[1, 1], [0, 1]]).tolist()
    [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]
    """
    check_flag("samplewise", samplewise)
    y_true, y_pred, weights = with_predictions(y_true, y_pred, sample_weight, labels)
    if samplewise:
        tp, fp, fn, tn = row_counts(y_true, y_pred)
    else:
        tp, fp, fn, tn = mlfast.confusion_counts(y_true, y_pred, sample_weight=weights)
    matrices = np.stack((tn, fp, fn, tp), axis=-1).reshape(-1, 2, 2)
    if not samplewise or weights is None:
        return matrices
    whole = np.asarray(sample_weight).dtype.kind in "biu"
    weighted: Array = matrices * weights[:, None, None]
    return weighted.astype(np.int64) if whole else weighted
