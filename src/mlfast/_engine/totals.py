"""From sums to means: the one place that applies `undefined=` and `macro_labels=`.

Sums may have a leading axis of resamples, which every formula here passes through.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

import numpy as np

from mlfast._definitions.settings import Settings
from mlfast._definitions.table import PER_LABEL, Metric
from mlfast._engine.folds import Folds
from mlfast._engine.labels import LabelAxis
from mlfast._engine.statistics import DEFINED, N_UNDEFINED, TOTAL, UNDEFINED, WEIGHT
from mlfast._kernels import Floats, Ints

T = TypeVar("T")

SCALES = (-1024, -512, 0, 512, 1024)  # the exponents by which weights are scaled before squaring
_NOT_MACRO = ("weighted", PER_LABEL)


def ratio(numerator: Any, denominator: Any) -> Any:
    """Divide, with NaN for 0 / 0."""
    if isinstance(denominator, float):
        return numerator / denominator if denominator else numerator * np.nan
    with np.errstate(invalid="ignore", under="ignore"):
        return numerator / denominator


def refuse_undefined(metric: Metric, where: str) -> NoReturn:
    raise ValueError(
        f"{metric.key} is undefined for {where}, where {metric.definition.undefined_when}. "
        "Pass undefined='skip' to leave such cases out, or a number to stand in for them."
    )


def label_group_suffixes(groups: Iterable[str]) -> dict[str, str]:
    """Return what names each group's own sum, where one that pools all labels will not do."""
    return {name: f"/{number}" for number, name in enumerate(groups)}


class LabelValues(NamedTuple):
    """What went into a mean over labels, by column."""

    values: Floats  # NaN where undefined
    support: Floats
    weights: Floats  # in the mean; 0 for a label that is left out


class Totals:
    """The sums of a whole data set, with a record of what the formulas did with them."""

    def __init__(self, sums: dict[str, Any], settings: Settings, labels: LabelAxis) -> None:
        self.sums = sums
        self.settings = settings
        self.labels = labels
        self.label_groups: dict[str, Ints] = {}
        self.folds: Folds | None = None  # set when intervals are to follow
        self.n_undefined: dict[Metric, tuple[int, str]] = {}
        self.by_label: dict[Metric, LabelValues] = {}
        self._shared: dict[Callable[[Totals], Any], Any] = {}

    @property
    def n_labels(self) -> int:
        return self.labels.n_labels

    @property
    def undefined(self) -> str | float:
        return self.settings.undefined

    def with_undefined(self, undefined: str | float) -> Totals:
        totals = self.with_sums(self.sums)
        totals.settings = self.settings._replace(undefined=undefined)
        return totals

    def with_sums(self, sums: dict[str, Any], labels: LabelAxis | None = None) -> Totals:
        """Return the same options over other sums."""
        totals = Totals(sums, self.settings, labels or self.labels)
        totals.label_groups = self.label_groups
        return totals

    def of_label_group(self, name: str | None) -> Totals:
        """Return new totals on which only one group's labels count, or all of them."""
        if name is None:
            return self.with_sums(self.sums)
        suffix = label_group_suffixes(self.label_groups)[name]
        sums = {key: self.sums.get(key + suffix, whole) for key, whole in self.sums.items()}
        return self.with_sums(sums, self.labels.only(self.label_groups[name]))

    def shared(self, derive: Callable[[Totals], T]) -> T:
        """Return `derive(self)`, computed once for all the metrics that need it."""
        if derive not in self._shared:
            self._shared[derive] = derive(self)
        return cast(T, self._shared[derive])

    def weights(self, name: str) -> Floats:
        """Return by label the weight of the cells of a `LabelCounts`, which may never have come."""
        if name not in self.sums:
            return np.zeros(self.labels.width)
        return cast(Floats, self.sums[name][..., WEIGHT, :])

    def cases(self, *names: str) -> Floats:
        """Return by label how many rows of equal weight would tell as much as those of some cells.

        That is Kish's effective size, from the sums that a first pass adds for intervals.
        """
        weight, count = np.sum([self.sums[name] for name in names], axis=0)
        concentration = np.zeros_like(weight)
        for name, scale in product(names, SCALES):
            if (key := f"{name} squared {scale}") in self.sums:
                with np.errstate(all="ignore"):
                    root = np.sqrt(self.weights(key))
                    concentration += np.where(root > 0, root / np.ldexp(weight, -scale), 0) ** 2
        # Rounded, so that the last bits do not decide which labels are rare.
        cases: Floats = np.divide(1, concentration, out=count, where=concentration > 0)
        return cases.round(9)

    def undefined_in(self, metric: Metric | None) -> str | float:
        """Return the rule for one metric's undefined values, which a convention may set."""
        if metric is None or self.settings.convention is None:
            return self.settings.undefined
        return self.settings.rule_of(metric).undefined

    def row_mean(self, metric: Metric, row_sums: Floats) -> Any:
        """Return the mean of one metric's values by row, from its sums."""
        self.count_rows(metric, row_sums)
        sums = row_sums.tolist() if row_sums.ndim == 1 else row_sums.T
        if isinstance(undefined := self.undefined_in(metric), str):
            return ratio(sums[TOTAL], sums[DEFINED])
        filled = sums[TOTAL] + _weighed(undefined, sums[UNDEFINED])
        return ratio(filled, sums[DEFINED] + sums[UNDEFINED])

    def count_rows(self, metric: Metric, row_sums: Floats) -> None:
        if row_sums.ndim == 1 and row_sums[N_UNDEFINED]:
            self.n_undefined[metric] = (int(row_sums[N_UNDEFINED]), "row")

    def label_mean(self, metric: Metric, values: Floats, support: Floats) -> Any:
        """Average per-label values, in which NaN means undefined, as the metric says."""
        weights: Any = 1.0 if self.labels.repeats is None else self.labels.repeats
        if self.settings.macro_labels == "relevant" and metric.average not in _NOT_MACRO:
            weights = weights * (support > 0)
        missing = np.isnan(values)
        if values.ndim == 1 and missing.any():
            self._count_labels(metric, missing * weights)
        if metric.average == "weighted":
            weights = weights * support
        skips = isinstance(self.undefined_in(metric), str)
        weights = np.where(missing & skips, 0.0, weights)
        self.by_label[metric] = LabelValues(values, support, weights)
        if metric.average == PER_LABEL:
            return self.fill(values)
        total = _weighed(self.fill(values, metric), weights).sum(axis=-1)
        return self.single(metric, ratio(total, weights.sum(axis=-1)))

    def predicted_only(self) -> dict[Metric, Floats]:
        """Return, for the means that have such labels, which counted only for being predicted."""
        return {
            metric: counted
            for metric, (_, support, weights) in self.by_label.items()
            if self.undefined == "skip" and not self.settings.convention
            if metric.definition.counts_predicted_labels
            if (counted := weights * (support == 0)).any()
        }

    def _count_labels(self, metric: Metric, n_missing: Floats) -> None:
        if not n_missing.any():
            return
        self.n_undefined[metric] = (int(n_missing.sum()), "label")
        if self.undefined == "raise":
            label = int(self.labels.expand(n_missing > 0).argmax())
            name = f" ({self.labels.names[label]!r})" if self.labels.names else ""
            refuse_undefined(metric, f"label {label}{name}")

    def single(self, metric: Metric, value: Any) -> Any:
        """Apply the rule to a value of the data as a whole."""
        if self.undefined == "raise" and np.ndim(value) == 0 and value != value:
            refuse_undefined(metric, "the data as a whole")
        return self.fill(value, metric)

    def fill(self, values: Any, metric: Metric | None = None) -> Any:
        """Put the user's number, if there is one, in place of NaN."""
        if isinstance(undefined := self.undefined_in(metric), str):
            return values
        return np.where(np.isnan(values), undefined, values)[()]


def _weighed(values: Any, weights: Any) -> Any:
    """Multiply, such that a NaN of weight 0 counts for nothing."""
    return np.where(weights == 0, 0.0, values) * weights
