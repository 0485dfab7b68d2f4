"""Metrics of predicted label sets in which relevant and irrelevant cells count alike."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import MacroLabels, Undefined, check_average, settings
from mlfast._definitions.table import Metric
from mlfast._engine.functions import compute
from mlfast._metrics.confusion import Sets

LabelAverage: TypeAlias = Literal["micro", "macro"] | None
_AVERAGES = ("micro", "macro")


@documented
def mcc(
    y_true: Any,
    y_pred: Any,
    *,
    average: LabelAverage,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Any:
    """Return the Matthews correlation between truth and predictions, from -1 to 1.

    It is undefined where either is constant, as for a label that is never predicted. scikit-learn
    gives such a label 0, as does ``undefined=0``.

    Parameters
    ----------
    $y_true
    $y_pred
    average : {"micro", "macro", None}
        $cell_average
    $label_options

    Returns
    -------
    $over_labels

    Examples
    --------
    >>> import mlfast
    >>> mlfast.mcc([[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 1, 0]], average="micro")
    0.333...
    """
    chosen = settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels)
    family = Sets([Metric("mcc", check_average(average, choices=_AVERAGES))], chosen)
    return compute(family, y_true, None, y_pred, sample_weight, False, workers)[0]


@documented
def balanced_accuracy(
    y_true: Any,
    y_pred: Any,
    *,
    average: LabelAverage,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Any:
    """Return the mean of recall and specificity. Guessing scores 0.5.

    It is undefined where nothing or everything is relevant.

    Parameters
    ----------
    $y_true
    $y_pred
    average : {"micro", "macro", None}
        $cell_average
    $label_options

    Returns
    -------
    $over_labels

    Examples
    --------
    >>> import mlfast
    >>> mlfast.balanced_accuracy([[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 1, 0]], average="micro")
    0.666...
    """
    chosen = settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels)
    family = Sets([Metric("balanced_accuracy", check_average(average, choices=_AVERAGES))], chosen)
    return compute(family, y_true, None, y_pred, sample_weight, False, workers)[0]
