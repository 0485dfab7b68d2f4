"""Areas under the ROC and precision-recall curves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from mlfast._curves import exact
from mlfast._curves.passes import AREAS, AreaPass, CurveAverage
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import (
    Average,
    MacroLabels,
    Settings,
    Undefined,
    check_average,
    settings,
)
from mlfast._definitions.table import Metric
from mlfast._engine.family import BlockView, Family
from mlfast._engine.functions import compute
from mlfast._engine.passes import SecondPass
from mlfast._engine.statistics import BlockStatistic, RowValues
from mlfast._engine.totals import Totals
from mlfast._kernels import Floats
from mlfast._kernels.ranking import row_areas


class Areas(Family):
    """ROC AUC and PR AUC. Within rows they follow from the ranks; across rows, from curves."""

    name = "auc"
    needs = "scores"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.metric_index = {m: AREAS.index(m.name) for m in metrics if m.average == "samples"}
        averages = {_curve_average(m) for m in metrics if m not in self.metric_index}
        self.curve_averages = sorted(averages)
        self.passes = [AreaPass(average) for average in self.curve_averages]
        self.paired_columns = AREAS if "macro" in averages else ()

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        statistics = exact.observe_unstored(view.block) if self.passes else {}
        if self.metric_index:
            statistics[self.name] = RowValues(self.row_areas(view))
        return statistics

    def row_areas(self, view: BlockView) -> Floats:
        return row_areas(view.ranks, view.ranking[0])

    def value(self, metric: Metric, totals: Totals) -> Any:
        if metric in self.metric_index:
            return super().value(metric, totals)
        areas = totals.sums[AreaPass.name_of(metric.average)]
        if metric.name == "d_prime":
            return _separation(totals.label_mean(metric, areas[..., 0, :], areas[..., 2, :]))
        values = areas[..., AREAS.index(metric.name), :]
        if metric.average == "micro":
            return totals.single(metric, values.T[0])
        return totals.label_mean(metric, values, areas[..., 2, :])

    def passes_of(self, metric: Metric) -> Sequence[SecondPass]:
        if metric in self.metric_index:
            return ()
        return [self.passes[self.curve_averages.index(_curve_average(metric))]]

    def slope(self, metric: Metric, value: float) -> float:
        is_scaled = metric.name == "d_prime" and math.isfinite(value)
        return 2 * math.sqrt(math.pi) * math.exp(value**2 / 4) if is_scaled else 1.0

    def label_ranges(self, metric: Metric, totals: Totals) -> tuple[Floats, Floats, Floats]:
        cases, values, _ = super().label_ranges(metric, totals)
        if metric.name != "pr_auc":
            return cases, values, values
        # Each positive raises its own precision, so the PR AUC of a few is too high.
        least = totals.sums[f"{AreaPass.name_of('macro')} least"]
        return cases, least, (least + values) / 2

    def per_label(self, totals: Totals) -> dict[str, Floats]:
        if "macro" not in self.curve_averages:
            return {}
        roc, pr, support = totals.sums[AreaPass.name_of("macro")]
        return {"support": support, "roc_auc": totals.fill(roc), "pr_auc": totals.fill(pr)}


def _curve_average(metric: Metric) -> CurveAverage:
    return "micro" if metric.average == "micro" else "macro"


def _separation(area: Any) -> Any:
    """Return how far apart two normal curves of deviation 1 are, given their ROC AUC."""
    from scipy.special import ndtri

    return 2**0.5 * ndtri(area)


@documented
def d_prime(
    y_true: Any,
    y_score: Any,
    *,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Any:
    """Return sqrt(2) x the probit of the macro ROC AUC, as AudioSet's results give it.

    It is 0 at chance, and infinite where that AUC is 1 or 0. A number as `undefined` stands in
    for a label's AUC.

    Parameters
    ----------
    $y_true
    $y_score
    $label_options

    Returns
    -------
    float

    Examples
    --------
    >>> import mlfast
    >>> mlfast.d_prime([[1, 0], [0, 1], [1, 1]], [[0.9, 0.4], [0.5, 0.7], [0.2, 0.6]])
    0.953...
    """
    chosen = settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels)
    family = Areas([Metric("d_prime")], chosen)
    return compute(family, y_true, y_score, None, sample_weight, False, workers)[0]


@documented
def roc_auc(
    y_true: Any,
    y_score: Any,
    *,
    average: Average,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the exact area under the ROC curve.

    That is the chance that a relevant cell scores above an irrelevant one, a tie counting half. It
    is undefined without both kinds. Sparse cells without a score tie below all others.

    Parameters
    ----------
    $y_true
    $y_score
    $average
    $macro_labels
    $options

    Returns
    -------
    $averaged

    Examples
    --------
    >>> import mlfast
    >>> mlfast.roc_auc([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]], average="micro")
    0.777...
    """
    metric = Metric("roc_auc", check_average(average, per_sample))
    family = Areas(
        [metric], settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels)
    )
    return compute(family, y_true, y_score, None, sample_weight, per_sample, workers)[0]


@documented
def pr_auc(
    y_true: Any,
    y_score: Any,
    *,
    average: Average,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the exact, step-wise area under the precision-recall curve.

    A group of tied scores is one step. The macro average is "mAP". It is undefined where nothing is
    relevant. Sparse cells without a score tie below all others.

    Parameters
    ----------
    $y_true
    $y_score
    $average
    $macro_labels
    $options

    Returns
    -------
    $averaged

    Examples
    --------
    >>> import mlfast
    >>> mlfast.pr_auc([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]], average="micro")
    0.866...
    """
    metric = Metric("pr_auc", check_average(average, per_sample))
    family = Areas(
        [metric], settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels)
    )
    return compute(family, y_true, y_score, None, sample_weight, per_sample, workers)[0]
