"""The family of set metrics: confusion counts by row and by label, and the formulas on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.complement import Complement
from mlfast._engine.estimates import wilson
from mlfast._engine.family import BlockView, Family
from mlfast._engine.statistics import COUNT, TOTAL, BlockStatistic, LabelCounts, RowValues
from mlfast._engine.totals import Totals, ratio
from mlfast._inputs.cells import overlap
from mlfast._kernels import Array, Floats
from mlfast._kernels.rates import RATES, rates

TRUE_NEGATIVES = Complement("tn", "rows", ("tp", "fp", "fn", "unknown"))

# The cells that each rate is a share of. F is a function of the Jaccard index.
_CASES = {"precision": ("tp", "fp"), "recall": ("tp", "fn")}
_UNION = ("tp", "fp", "fn")


class ConfusionCounts(NamedTuple):
    """True and false positives and negatives, each an array with one value per label."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array


def _rate(name: str, counts: Sequence[Any], beta: float, zero_if_no_predictions: bool) -> Any:
    shaped = np.broadcast_arrays(*counts)
    tp, fp, fn, tn = (np.ravel(count).astype(np.float64, copy=False) for count in shaped)
    values = rates(np.array([RATES.index(name)]), tp, fp, fn, tn, beta, zero_if_no_predictions)
    return values.reshape(shaped[0].shape)[()]


def f_beta(tp: Any, fp: Any, fn: Any, beta: float = 1.0) -> Any:
    """Return the F score of counts, NaN where it is 0 / 0."""
    return _rate("f1", (tp, fp, fn, tp), beta, False)  # F does not read the fourth


def from_counts(name: str, counts: Sequence[Any], settings: Settings) -> Any:
    """Return a metric of (tp, fp, fn, tn), which are numbers or arrays of any one shape."""
    return _rate(name, counts, settings.beta, settings.undefined == "skip")


def label_counts(totals: Totals) -> ConfusionCounts:
    tn = TRUE_NEGATIVES.weights(totals.sums)
    return ConfusionCounts(totals.weights("tp"), totals.weights("fp"), totals.weights("fn"), tn)


class Sets(Family):
    """Every metric that follows from confusion counts."""

    name = "sets"
    needs = "predictions"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        parts = [part for metric in metrics for part in self._parts(metric)]
        by_row = [metric for metric in parts if metric.average in (None, "samples")]
        self.metric_index = {metric: index for index, metric in enumerate(by_row)}
        self.by_label = len(by_row) < len(parts)
        self.paired_columns = ["f1"] * self.by_label
        names = [metric.name for metric in by_row]
        names += ["wrong", "known"] * ("hamming_loss" in names)  # which pools the cells
        self.wanted = np.array([RATES.index(name) for name in names], np.int64)

    def _parts(self, metric: Metric) -> list[Metric]:
        if self.settings.of_means and metric.average in ("macro", "weighted", "samples"):
            return [metric._replace(name="precision"), metric._replace(name="recall")]
        return [metric]

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        block = view.block
        cells = overlap(block.truth, view.predicted)
        statistics: dict[str, BlockStatistic] = {}
        if self.by_label:
            statistics.update(zip(("tp", "fp", "fn"), map(LabelCounts, cells), strict=True))
            if block.unknown is not None:
                statistics["unknown"] = LabelCounts(block.unknown)
            statistics |= TRUE_NEGATIVES.observe(block.weights, (*cells, block.unknown))
        if self.metric_index:
            tp, fp, fn = (part.row_counts() for part in cells)
            tn = block.known()
            for count in (tp, fp, fn):
                tn -= count
            skips = self.settings.undefined == "skip"
            values = rates(self.wanted, tp, fp, fn, tn, self.settings.beta, skips)
            statistics[self.name] = RowValues(values)
        return statistics

    def value(self, metric: Metric, totals: Totals) -> Any:
        if len(parts := self._parts(metric)) == 2:
            precision, recall = (self._value(part, totals) for part in parts)
            if math.isnan(precision) or math.isnan(recall) or precision == recall == 0:
                return precision + recall
            # Counts in these proportions have that precision and that recall.
            tp = precision * recall
            value = f_beta(tp, recall - tp, precision - tp, self.settings.beta)
            return max(precision, recall) if math.isnan(value) else value
        return self._value(metric, totals)

    def _value(self, metric: Metric, totals: Totals) -> Any:
        if metric.name == "hamming_loss":
            totals.count_rows(metric, self.row_sums(metric, totals))
            wrong, known = totals.sums[self.name][..., -2:, TOTAL].T
            return totals.single(metric, ratio(wrong, known))
        if metric in self.metric_index:
            return super().value(metric, totals)
        counts = totals.shared(label_counts)
        if metric.average == "micro":
            pooled = [totals.labels.total(count) for count in counts]
            return totals.single(metric, from_counts(metric.name, pooled, self.settings))
        values = from_counts(metric.name, counts, self.settings)
        return totals.label_mean(metric, values, counts.tp + counts.fn)

    def per_label(self, totals: Totals) -> dict[str, Floats]:
        if not self.by_label:
            return {}
        counts = totals.shared(label_counts)
        shares = {
            name: totals.fill(from_counts(name, counts, self.settings))
            for name in ("precision", "recall", "specificity", "f1")
        }
        return {"support": counts.tp + counts.fn, **counts._asdict(), **shares}

    def label_evidence(self, metric: Metric, totals: Totals) -> tuple[Floats, Floats, Floats]:
        values = totals.by_label[metric].values
        if metric.name == "specificity":
            return totals.sums["rows"][COUNT] - totals.cases("support"), values, values
        cases = totals.cases(*_CASES.get(metric.name, _UNION))
        # The precision of a label that is never predicted is a convention, and could be anything.
        return cases, np.where(cases > 0, values, 0), np.where(cases > 0, values, 1)

    def label_intervals(self, totals: Totals, level: float) -> dict[str, Floats]:
        if not self.by_label:
            return {}
        counts, ends = totals.shared(label_counts), {}
        for name in ("precision", "recall", "jaccard"):
            share = from_counts(name, counts, self.settings)
            ends[name] = np.array(wilson(share, totals.cases(*_CASES.get(name, _UNION)), level))
        jaccard = ends.pop("jaccard")
        return ends | {"f1": f_beta(jaccard, 1 - jaccard, 0)}
