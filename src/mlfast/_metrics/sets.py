"""Metrics of predicted label sets."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Average, MacroLabels, Undefined, check_average, settings
from mlfast._definitions.table import PER_LABEL, Metric
from mlfast._engine.diagnostics import cautions
from mlfast._engine.functions import compute, measure
from mlfast._metrics.confusion import ConfusionCounts, Sets, label_counts


@documented
def hamming_loss(
    y_true: Any,
    y_pred: Any,
    *,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the share of cells that are predicted wrongly.

    Lower is better. With unknown cells it pools the known ones, so it need not be the mean of the
    rows' values; a wholly unknown row is undefined.

    Parameters
    ----------
    $y_true
    $y_pred
    $options

    Returns
    -------
    $mean

    Examples
    --------
    >>> import mlfast
    >>> mlfast.hamming_loss([[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 1, 0]])
    0.333...
    """
    family = Sets([Metric("hamming_loss")], settings(undefined=undefined, ignore=ignore))
    return compute(family, y_true, None, y_pred, sample_weight, per_sample, workers)[0]


@documented
def subset_accuracy(
    y_true: Any,
    y_pred: Any,
    *,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the share of rows whose predicted label set is exactly right.

    Also called exact match. Only known cells are compared; a wholly unknown row is undefined.

    Parameters
    ----------
    $y_true
    $y_pred
    $options

    Returns
    -------
    $mean

    Examples
    --------
    >>> import mlfast
    >>> mlfast.subset_accuracy([[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 1, 0]])
    0.0
    """
    family = Sets([Metric("subset_accuracy")], settings(undefined=undefined, ignore=ignore))
    return compute(family, y_true, None, y_pred, sample_weight, per_sample, workers)[0]


@documented
def precision(
    y_true: Any,
    y_pred: Any,
    *,
    average: Average,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the share of predicted labels that are relevant: tp / (tp + fp).

    It is undefined where nothing is predicted. Under ``undefined="skip"`` it is 0 where there were
    labels to find, so that predicting nothing is not rewarded.

    Parameters
    ----------
    $y_true
    $y_pred
    $average
    $macro_labels
    $options

    Returns
    -------
    $averaged

    Examples
    --------
    >>> import mlfast
    >>> mlfast.precision([[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 1, 0]], average=None)
    array([1. , 0.5, 0. ])
    """
    metric = Metric("precision", check_average(average, per_sample))
    family = Sets([metric], settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels))
    return compute(family, y_true, None, y_pred, sample_weight, per_sample, workers)[0]


@documented
def recall(
    y_true: Any,
    y_pred: Any,
    *,
    average: Average,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the share of relevant labels that are predicted: tp / (tp + fn).

    It is undefined where nothing is relevant.

    Parameters
    ----------
    $y_true
    $y_pred
    $average
    $macro_labels
    $options

    Returns
    -------
    $averaged

    Examples
    --------
    >>> import mlfast
    >>> mlfast.recall([[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 1, 0]], average=None)
    array([1., 1., 0.])
    """
    metric = Metric("recall", check_average(average, per_sample))
    family = Sets([metric], settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels))
    return compute(family, y_true, None, y_pred, sample_weight, per_sample, workers)[0]


@documented
def f_score(
    y_true: Any,
    y_pred: Any,
    *,
    average: Average,
    beta: float = 1,
    of_means: bool = False,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the weighted harmonic mean of precision and recall.

    It is computed from the counts, so it is undefined only where nothing is relevant or predicted.

    Parameters
    ----------
    $y_true
    $y_pred
    $average
    beta : float, default 1
        How many times as important recall is as precision. 0 gives precision, and inf recall.
    of_means : bool, default False
        Average precision and recall first, and return the F of those two. With ``"samples"`` that
        is Zhang and Zhou's example-based F.
    $macro_labels
    $options

    Returns
    -------
    $averaged

    Examples
    --------
    >>> import mlfast
    >>> mlfast.f_score([[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 1, 0]], average="micro")
    0.666...
    """
    if of_means and per_sample:
        raise ValueError("of_means=True has no value per row. Leave out it or per_sample.")
    metric = Metric("f1", check_average(average, per_sample))
    chosen = settings(
        undefined=undefined, ignore=ignore, macro_labels=macro_labels, beta=beta, of_means=of_means
    )
    return compute(
        Sets([metric], chosen), y_true, None, y_pred, sample_weight, per_sample, workers
    )[0]


@documented
def jaccard(
    y_true: Any,
    y_pred: Any,
    *,
    average: Average,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the overlap of the relevant and the predicted: tp / (tp + fp + fn).

    Its ``"samples"`` average is also called example-based accuracy. It is undefined where nothing
    is relevant or predicted.

    Parameters
    ----------
    $y_true
    $y_pred
    $average
    $macro_labels
    $options

    Returns
    -------
    $averaged

    Examples
    --------
    >>> import mlfast
    >>> mlfast.jaccard([[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 1, 0]], average=None)
    array([1. , 0.5, 0. ])
    """
    metric = Metric("jaccard", check_average(average, per_sample))
    family = Sets([metric], settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels))
    return compute(family, y_true, None, y_pred, sample_weight, per_sample, workers)[0]


@documented
def specificity(
    y_true: Any,
    y_pred: Any,
    *,
    average: Average,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the share of irrelevant labels that are not predicted: tn / (tn + fp).

    It is undefined where nothing is irrelevant.

    Parameters
    ----------
    $y_true
    $y_pred
    $average
    $macro_labels
    $options

    Returns
    -------
    $averaged

    Examples
    --------
    >>> import mlfast
    >>> mlfast.specificity([[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 1, 0]], average=None)
    array([1., 0., 1.])
    """
    metric = Metric("specificity", check_average(average, per_sample))
    family = Sets([metric], settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels))
    return compute(family, y_true, None, y_pred, sample_weight, per_sample, workers)[0]


@documented
def confusion_counts(
    y_true: Any,
    y_pred: Any,
    *,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> ConfusionCounts:
    """Return the true and false positives and negatives of each label.

    Unknown cells are in none of the four.

    Parameters
    ----------
    $y_true
    $y_pred
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    ConfusionCounts
        ``tp``, ``fp``, ``fn`` and ``tn``, each of shape (n_labels,): int64, or float64 if weighted.

    Examples
    --------
    >>> import mlfast
    >>> mlfast.confusion_counts([[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 1, 0]]).fp
    array([0, 1, 0])
    """
    family = Sets([Metric("recall", PER_LABEL)], settings(ignore=ignore))
    totals = measure(family, y_true, None, y_pred, sample_weight, workers)
    cautions(totals, {})
    counts = label_counts(totals) if totals.sums else np.zeros((4, totals.n_labels))
    return ConfusionCounts(*np.array(counts, np.int64 if sample_weight is None else np.float64))
