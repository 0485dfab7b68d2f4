"""The recall that each label can reach under a floor on its precision or specificity."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from mlfast._curves import exact
from mlfast._curves.passes import CurvePass
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import (
    MacroLabels,
    Settings,
    Undefined,
    check_average,
    is_number,
    settings,
)
from mlfast._definitions.table import PER_LABEL, Metric
from mlfast._engine.family import BlockView, Family
from mlfast._engine.functions import compute
from mlfast._engine.statistics import BlockStatistic, LabelCounts
from mlfast._engine.totals import Totals
from mlfast._kernels import Floats
from mlfast._kernels.summaries import best_recalls

_ROUNDING = 1e-12  # so that a cut exactly on the floor reaches it, however its weights were summed


class RecallPass(CurvePass):
    """Yields each label's best recall under each floor, with shape (n_metrics, n_labels)."""

    kind = "recalls"
    resamples_poorly = True  # the best cut of a resample is helped by its repeated positives

    def __init__(self, metrics: Sequence[Metric]) -> None:
        super().__init__("macro")
        self.limits = [
            (float(1 - Decimal(m.parameter)) * (1 + _ROUNDING), m.name == "recall_at_precision@X")
            for m in metrics
        ]

    def summarize(self, curves: exact.Curves) -> Floats:
        index, positives, negatives, unstored = curves
        return np.array(
            [
                best_recalls(index.starts, positives, negatives, unstored, *own)
                for own in self.limits
            ]
        )


class RecallAtFloor(Family):
    """Each label is cut where it does best, and the recalls are averaged."""

    name = "operating_points"
    needs = "scores"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.passes = [RecallPass(metrics)]

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        return {"support": LabelCounts(view.block.truth), **exact.observe_unstored(view.block)}

    def _recalls(self, metric: Metric, totals: Totals) -> Floats:
        recalls: Floats = totals.sums[RecallPass.name_of("macro")]
        return recalls[..., self.metrics.index(metric), :]

    def value(self, metric: Metric, totals: Totals) -> Any:
        return totals.label_mean(metric, self._recalls(metric, totals), totals.weights("support"))

    def per_label(self, totals: Totals) -> dict[str, Floats]:
        columns = {m.key: totals.fill(self._recalls(m, totals)) for m in self.metrics}
        return {"support": totals.weights("support"), **columns}


def _metric(rate: str, floor: Any, average: Any) -> Metric:
    if not (is_number(floor) and 0 <= floor <= 1):
        raise ValueError(f"{rate} must be a number from 0 to 1, such as 0.9; got {floor!r}.")
    per_label = check_average(average, choices=["macro"]) == PER_LABEL
    typed = np.format_float_positional(floor, trim="-")
    return Metric(f"recall_at_{rate}@X", PER_LABEL if per_label else None, parameter=typed)


@documented
def recall_at_precision(
    y_true: Any,
    y_score: Any,
    *,
    precision: float,
    average: Literal["macro"] | None = "macro",
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Any:
    """Return a label's best recall among the thresholds that give at least some precision.

    It is 0 if there is no such threshold, and undefined where nothing is relevant. Tied scores get
    the same prediction, and sparse cells without a score tie below all others.

    Parameters
    ----------
    $y_true
    $y_score
    precision : float
        The least precision, from 0 to 1.
    $label_average
    $label_options

    Returns
    -------
    $over_labels

    Examples
    --------
    >>> import mlfast
    >>> y_true, y_score = [[1, 0], [0, 1], [1, 1]], [[0.9, 0.4], [0.5, 0.7], [0.2, 0.6]]
    >>> mlfast.recall_at_precision(y_true, y_score, precision=0.9, average=None)
    array([0.5, 1. ])
    """
    chosen = settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels)
    family = RecallAtFloor([_metric("precision", precision, average)], chosen)
    return compute(family, y_true, y_score, None, sample_weight, False, workers)[0]


@documented
def recall_at_specificity(
    y_true: Any,
    y_score: Any,
    *,
    specificity: float,
    average: Literal["macro"] | None = "macro",
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Any:
    """Return a label's best recall among the thresholds that give at least some specificity.

    It is undefined without both relevant and irrelevant rows. Tied scores get the same prediction,
    and sparse cells without a score tie below all others.

    Parameters
    ----------
    $y_true
    $y_score
    specificity : float
        The least specificity, from 0 to 1.
    $label_average
    $label_options

    Returns
    -------
    $over_labels

    Examples
    --------
    >>> import mlfast
    >>> y_true, y_score = [[1, 0], [0, 1], [1, 1]], [[0.9, 0.4], [0.5, 0.7], [0.2, 0.6]]
    >>> mlfast.recall_at_specificity(y_true, y_score, specificity=0.95)
    0.75
    """
    chosen = settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels)
    family = RecallAtFloor([_metric("specificity", specificity, average)], chosen)
    return compute(family, y_true, y_score, None, sample_weight, False, workers)[0]
