"""The family of set metrics: confusion counts by row and by label, and the formulas on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.complement import Complement
from mlfast._engine.family import BlockView, Family
from mlfast._engine.statistics import COUNT, TOTAL, BlockStatistic, LabelCounts, RowValues
from mlfast._engine.totals import Totals, ratio
from mlfast._inputs.cells import overlap
from mlfast._kernels import Array, Floats
from mlfast._kernels.rates import RATES, rates

TRUE_NEGATIVES = Complement("tn", "rows", ("tp", "fp", "fn", "unknown"))

# The cells that each rate is a share of. F is a function of the Jaccard index.
_CASES = {"precision": ("tp", "fp"), "recall": ("tp", "fn"), "balanced_accuracy": ("tp", "fn")}
_UNION = ("tp", "fp", "fn")
_WITHOUT_TN = ("precision", "recall", "f1", "fX", "jaccard")
_OF_MEANS = {"f1_macro_of_means": "macro", "f1_samples_of_means": "samples"}


class ConfusionCounts(NamedTuple):
    """True and false positives and negatives, each an array with one value per label."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array


class Rate(NamedTuple):
    """A formula on confusion counts, as the kernel takes it."""

    place: int  # in `RATES`
    beta: float = 1.0
    zero_if_wrong: bool = False  # whether 0 / 0 is 0 where there are errors of the other kind

    @classmethod
    def of(cls, metric: Metric, settings: Settings, name: str | None = None) -> Rate:
        """Return a metric's rate, which has the metric's own name unless another is given."""
        name = name or ("f1" if metric.parameter else metric.name)
        beta, rule = float(metric.parameter or settings.beta), settings.rule_of(metric)
        is_precision = name == "precision" or (name == "f1" and beta == 0)
        zero_if_wrong = rule.zero_if_wrong or (is_precision and rule.undefined == "skip")
        return cls(RATES.index(name), beta, zero_if_wrong)

    def __call__(self, counts: Sequence[Any]) -> Any:
        """Return the rate of (tp, fp, fn, tn), which are numbers or arrays of any one shape.

        The rates in `_WITHOUT_TN` need only the first three.
        """
        shaped: Sequence[Floats] = [np.asarray(count, np.float64) for count in counts]
        if len({count.shape for count in shaped}) > 1:  # broadcasting is slow on small input
            shaped = np.broadcast_arrays(*shaped)
        flat = [count.ravel() for count in shaped]
        values = rates(np.array([tuple(self)], float), flat[0], flat[1], flat[2], flat[-1])
        return values.reshape(shaped[0].shape)[()]


def f_beta(tp: Any, fp: Any, fn: Any, beta: float = 1.0) -> Any:
    """Return the F score of counts, NaN where it is 0 / 0."""
    return Rate(RATES.index("f1"), beta)((tp, fp, fn))


def from_counts(name: str, counts: Sequence[Any], settings: Settings) -> Any:
    """Return the rate that has this name."""
    return Rate.of(Metric(name), settings)(counts)


def over_labels(
    metric: Metric, rate: Rate, counts: Sequence[Floats], pooled: bool, totals: Totals
) -> Any:
    """Return a rate of the labels' counts pooled, or else the metric's average of their rates."""
    if pooled:
        return totals.single(metric, rate([totals.labels.total(count) for count in counts]))
    tp, fp, fn, *tn = counts
    values, support = rate(counts), tp + fn
    rule, is_fixed = totals.settings.rule_of(metric), totals.settings.macro_labels == "relevant"
    if is_fixed and metric == Metric("mcc", "macro") and rule.undefined == "skip":
        # To skip a label whose prediction is constant would let the model choose the labels.
        values = np.where((support > 0) & (tn[0] + fp > 0), np.nan_to_num(values), values)
    if rule.to_last_label:
        from_last = np.logical_or.accumulate((support + fp)[..., ::-1] > 0, axis=-1)
        values = np.where(from_last[..., ::-1], np.nan_to_num(values), np.nan)
    return totals.label_mean(metric, values, support)


def label_counts(totals: Totals) -> ConfusionCounts:
    tp, fp, fn = map(totals.weights, _UNION)
    return ConfusionCounts(tp, fp, fn, TRUE_NEGATIVES.weights(totals.sums))


class Sets(Family):
    """Every metric that follows from confusion counts."""

    name = "sets"
    needs = "predictions"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        parts = dict.fromkeys(part for metric in metrics for part in self._parts(metric))
        by_row = [metric for metric in parts if metric.average in (None, "samples")]
        self.metric_index = {metric: index for index, metric in enumerate(by_row)}
        self.by_label = len(by_row) < len(parts)
        self.paired_columns = ["f1"] * self.by_label
        if Metric("hamming_loss") in by_row:  # which pools the cells
            by_row += [Metric("wrong"), Metric("known")]
        self.wanted = np.array([Rate.of(metric, settings) for metric in by_row], float)

    def _parts(self, metric: Metric) -> list[Metric]:
        """Return the mean precision and recall that a metric is the F of, or else itself."""
        average = metric.average if self.settings.of_means else _OF_MEANS.get(metric.name)
        if average in ("macro", "weighted", "samples"):
            return [Metric("precision", average), Metric("recall", average)]
        return [metric]

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        block = view.block
        cells = overlap(block.truth, view.predicted)
        statistics: dict[str, BlockStatistic] = {}
        if self.by_label:
            statistics.update(zip(_UNION, map(LabelCounts, cells), strict=True))
            if block.unknown is not None:
                statistics["unknown"] = LabelCounts(block.unknown)
            statistics |= TRUE_NEGATIVES.observe(block.weights, (*cells, block.unknown))
        if self.metric_index:
            tp, fp, fn = (part.row_counts() for part in cells)
            tn = block.known()
            for count in (tp, fp, fn):
                tn -= count
            statistics[self.name] = RowValues(rates(self.wanted, tp, fp, fn, tn))
        return statistics

    def value(self, metric: Metric, totals: Totals) -> Any:
        if len(parts := self._parts(metric)) == 1:
            return self._value(metric, totals)
        precision, recall = (self._value(part, totals) for part in parts)
        # Counts in these proportions have that precision and that recall.
        tp = precision * recall
        value = f_beta(tp, recall - tp, precision - tp, self.settings.beta)
        return np.where(np.isnan(value), np.maximum(precision, recall), value)[()]

    def _value(self, metric: Metric, totals: Totals) -> Any:
        if metric.name == "hamming_loss":
            totals.count_rows(metric, self.row_sums(metric, totals))
            wrong, known = totals.sums[self.name][..., -2:, TOTAL].T
            return totals.single(metric, ratio(wrong, known))
        if metric in self.metric_index:
            return super().value(metric, totals)
        rate, needs_tn = Rate.of(metric, self.settings), metric.name not in _WITHOUT_TN
        counts = totals.shared(label_counts) if needs_tn else [*map(totals.weights, _UNION)]
        return over_labels(metric, rate, counts, metric.average == "micro", totals)

    def per_label(self, totals: Totals) -> dict[str, Floats]:
        if not self.by_label:
            return {}
        counts = totals.shared(label_counts)
        shares = {
            name: totals.fill(from_counts(name, counts, self.settings))
            for name in ("precision", "recall", "specificity", "f1")
        }
        return {"support": counts.tp + counts.fn, **counts._asdict(), **shares}

    def resamples_poorly(self, metric: Metric) -> bool:
        return metric.name == "f1_macro_of_means"  # resamples shift the precision of rare labels

    def label_ranges(self, metric: Metric, totals: Totals) -> tuple[Floats, Floats, Floats]:
        values = totals.by_label[metric].values
        if metric.name == "specificity":
            return totals.sums["rows"][COUNT] - totals.cases("support"), values, values
        cases = totals.cases(*_CASES.get(metric.name, _UNION))
        # The precision of a label that is never predicted is a convention, and could be anything.
        return cases, np.where(cases > 0, values, 0), np.where(cases > 0, values, 1)

    def label_intervals(self, totals: Totals, level: float) -> dict[str, Floats]:
        from mlfast._engine.estimates import wilson

        if not self.by_label:
            return {}
        counts, ends = totals.shared(label_counts), {}
        for name in ("precision", "recall", "jaccard"):
            share = from_counts(name, counts, self.settings)
            ends[name] = np.array(wilson(share, totals.cases(*_CASES.get(name, _UNION)), level))
        jaccard = ends.pop("jaccard")
        return ends | {"f1": f_beta(jaccard, 1 - jaccard, 0)}
