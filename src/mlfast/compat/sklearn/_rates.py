"""Precision, recall, F and Jaccard, with scikit-learn's rules for 0 / 0."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from mlfast._definitions.settings import settings
from mlfast._definitions.table import AVERAGES, PER_LABEL, Metric
from mlfast._engine.functions import measure
from mlfast._messages import warn
from mlfast._metrics.confusion import Sets, label_counts
from mlfast.compat.sklearn._arguments import (
    check_choice,
    check_pos_label,
    or_scikit_learn,
    with_predictions,
)
from mlfast.compat.sklearn._docs import documented
from mlfast.compat.sklearn._errors import found_undefined, refuse, warn_undefined

# scikit-learn's names for the rates, and ours.
_NAMES = {"precision": "precision", "recall": "recall", "f-score": "f1", "jaccard": "jaccard"}


class _Rates:
    """One pass over the data, from which the named rates and the support are read."""

    def __init__(
        self,
        names: list[str],
        y_true: Any,
        y_pred: Any,
        labels: Any,
        pos_label: Any,
        average: str | None,
        sample_weight: Any,
        zero_division: Any,
        beta: Any = 1,
    ) -> None:
        if not isinstance(beta, numbers.Real) or not float(beta) >= 0:
            refuse(f"beta must be a number of at least 0; got {beta!r}.")
        _check_zero_division(zero_division, allows_nan="jaccard" not in names)
        _check_average(average, pos_label)
        y_true, y_pred, weights = with_predictions(y_true, y_pred, sample_weight, labels)
        self.metrics = {name: Metric(_NAMES[name], average or PER_LABEL) for name in names}
        self.zero_division = zero_division
        self.is_weighted = weights is not None
        # Under any number, and so here under NaN too, precision without predictions is undefined.
        chosen = settings(undefined=0, beta=float(beta))
        self.family = Sets(list(self.metrics.values()), chosen)
        self.totals = measure(self.family, y_true, None, y_pred, weights, None)

    def support(self) -> Any:
        counts = self.totals.shared(label_counts)
        return (counts.tp + counts.fn).astype(np.float64 if self.is_weighted else np.int64)

    def value(self, name: str, warns: bool = True) -> Any:
        metric = self.metrics[name]
        skipping = self.totals.with_undefined("skip")
        value = self.family.value(metric, skipping)
        # At these two, scikit-learn's F is its precision or its recall, and has no warning.
        warns &= name != "f-score" or 0 < self.family.settings.beta < math.inf
        found = found_undefined(metric, skipping, value)
        if warns and found and self.zero_division == "warn":
            warn_undefined(
                f"{name} {found}, and counts as 0 there. Choose another value, or silence this, "
                "with zero_division=."
            )

        stand_in = 0.0 if self.zero_division == "warn" else float(self.zero_division)
        skips = math.isnan(stand_in)
        if (
            metric.average == "weighted"
            and math.isnan(value)
            and (skips or not self.support().any())
        ):
            metric = metric._replace(average="macro")  # there is no support to weigh by
        totals = skipping if skips else self.totals.with_undefined(stand_in)
        value = self.family.value(metric, totals)
        return value if metric.average == PER_LABEL else float(value)


def _check_zero_division(value: Any, allows_nan: bool) -> None:
    if isinstance(value, numbers.Real):
        valid = value in (0, 1) or (allows_nan and math.isnan(value))
    else:
        valid = isinstance(value, str) and value == "warn"
    if not valid:
        choices = "'warn', 0, 1 or NaN" if allows_nan else "'warn', 0 or 1"
        refuse(f"zero_division must be {choices}; got {value!r}.")


def _check_average(average: Any, pos_label: Any) -> None:
    check_choice("average", average, (*AVERAGES, "binary", None))
    if average == "binary":
        raise ValueError(
            "average='binary' needs a single label, and this input has a column for each of "
            f"several. Pass average={', '.join(map(repr, AVERAGES))} or None."
        )
    if pos_label is not None:
        check_pos_label(pos_label)
        if pos_label != 1:
            warn(f"pos_label={pos_label!r} has no effect here. Select columns with labels=.")


@or_scikit_learn
@documented
def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float = 1.0,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, Any]:
    """Return precision, recall, F and support from one pass over the data.

    $one_column

    Parameters
    ----------
    $y_true
    $y_pred
    $beta
    $labels
    $pos_label
    $average
    warn_for : list, tuple or set, default ("precision", "recall", "f-score")
        Which of the three may warn of 0 / 0.
    $sample_weight
    $zero_division

    Returns
    -------
    precision, recall, f : $averaged
    support : ndarray of shape (n_labels,), or None with an average
        The number, or total weight, of each label's relevant cells.

    Examples
    --------
    >>> from mlfast.compat.sklearn import precision_recall_fscore_support
    >>> precision_recall_fscore_support([[1, 0], [0, 1]], [[1, 1], [0, 1]], average="macro")
    (0.75, 1.0, 0.833..., None)
    """
    if not isinstance(warn_for, list | tuple | set):
        refuse(f"warn_for must be a list, tuple or set of names; got {warn_for!r}.")
    names = ["precision", "recall", "f-score"]
    rates = _Rates(
        names, y_true, y_pred, labels, pos_label, average, sample_weight, zero_division, beta
    )
    precision, recall, f = (rates.value(name, name in warn_for) for name in names)
    return precision, recall, f, None if average else rates.support()


@or_scikit_learn
@documented
def precision_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the share of predicted labels that are relevant: tp / (tp + fp).

    $one_column

    Parameters
    ----------
    $y_true
    $y_pred
    $labels
    $pos_label
    $average
    $sample_weight
    $zero_division

    Returns
    -------
    $averaged

    Examples
    --------
    >>> from mlfast.compat.sklearn import precision_score
    >>> precision_score([[1, 0], [0, 1]], [[1, 1], [0, 1]], average="micro")
    0.666...
    """
    options = (labels, pos_label, average, sample_weight, zero_division)
    return _Rates(["precision"], y_true, y_pred, *options).value("precision")


@or_scikit_learn
@documented
def recall_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the share of relevant labels that are predicted: tp / (tp + fn).

    $one_column

    Parameters
    ----------
    $y_true
    $y_pred
    $labels
    $pos_label
    $average
    $sample_weight
    $zero_division

    Returns
    -------
    $averaged

    Examples
    --------
    >>> from mlfast.compat.sklearn import recall_score
    >>> recall_score([[1, 0], [0, 1]], [[1, 1], [0, 1]], average="micro")
    1.0
    """
    options = (labels, pos_label, average, sample_weight, zero_division)
    return _Rates(["recall"], y_true, y_pred, *options).value("recall")


@or_scikit_learn
@documented
def f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn).

    $one_column

    Parameters
    ----------
    $y_true
    $y_pred
    $labels
    $pos_label
    $average
    $sample_weight
    $zero_division

    Returns
    -------
    $averaged

    Examples
    --------
    >>> from mlfast.compat.sklearn import f1_score
    >>> f1_score([[1, 0], [0, 1]], [[1, 1], [0, 1]], average="micro")
    0.8
    """
    options = (labels, pos_label, average, sample_weight, zero_division)
    return _Rates(["f-score"], y_true, y_pred, *options).value("f-score")


@or_scikit_learn
@documented
def fbeta_score(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the weighted harmonic mean of precision and recall.

    $one_column

    Parameters
    ----------
    $y_true
    $y_pred
    $beta
    $labels
    $pos_label
    $average
    $sample_weight
    $zero_division

    Returns
    -------
    $averaged

    Examples
    --------
    >>> from mlfast.compat.sklearn import fbeta_score
    >>> fbeta_score([[1, 0], [0, 1]], [[1, 1], [0, 1]], beta=2, average="micro")
    0.909...
    """
    options = (labels, pos_label, average, sample_weight, zero_division, beta)
    return _Rates(["f-score"], y_true, y_pred, *options).value("f-score")


@or_scikit_learn
@documented
def jaccard_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the overlap of the relevant and the predicted: tp / (tp + fp + fn).

    $one_column

    Parameters
    ----------
    $y_true
    $y_pred
    $labels
    $pos_label
    $average
    $sample_weight
    zero_division : {"warn", 0, 1}, default "warn"
        What stands in for 0 / 0. "warn" is 0 with an ``UndefinedMetricWarning``.

    Returns
    -------
    $averaged

    Examples
    --------
    >>> from mlfast.compat.sklearn import jaccard_score
    >>> jaccard_score([[1, 0], [0, 1]], [[1, 1], [0, 1]], average="micro")
    0.666...
    """
    options = (labels, pos_label, average, sample_weight, zero_division)
    return _Rates(["jaccard"], y_true, y_pred, *options).value("jaccard")
