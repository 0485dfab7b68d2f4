"""What is to be computed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from mlfast._definitions.settings import Settings
from mlfast._definitions.table import PER_LABEL, Metric
from mlfast._engine.decide import Decide
from mlfast._engine.family import Family
from mlfast._engine.folds import Folds
from mlfast._engine.labels import LabelAxis
from mlfast._engine.passes import SecondPass, share_work
from mlfast._engine.statistics import BlockStatistic, RowValues
from mlfast._engine.sums import Sums
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Blocks
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import Floats, Ints


class Plan(NamedTuple):
    """The families that a call needs, and its options."""

    families: Sequence[Family]
    settings: Settings
    labels: LabelAxis
    decide: Decide | None = None  # predicts from the scores
    label_groups: dict[str, Ints] | Literal["frequency"] | None = None
    compact: bool = False  # whether the labels that never occur may share a column
    folds: Folds | None = None  # for intervals

    @classmethod
    def of(cls, family: Family, dataset: Dataset, decide: Decide | None = None) -> Plan:
        labels = LabelAxis(dataset.n_labels, dataset.label_names)
        return cls([family], family.settings, labels, decide)

    @property
    def metrics(self) -> list[Metric]:
        return [metric for family in self.families for metric in family.metrics]

    @property
    def passes(self) -> list[SecondPass]:
        return [one for family in self.families for one in family.passes]

    @property
    def n_reads(self) -> int:
        """How often the blocks are read, without label groups or intervals."""
        return 1 + len(share_work(self.passes))

    def family_of(self, metric: Metric) -> Family:
        return next(family for family in self.families if family.name == metric.definition.family)

    def passes_of(self, *metrics: Metric) -> list[SecondPass]:
        """Return the second passes that some of the metrics need, each once."""
        return list(dict.fromkeys(one for m in metrics for one in self.family_of(m).passes_of(m)))

    def blocks(self, dataset: Dataset, all_passes: bool = True) -> Blocks:
        """Check a data set and cut it into blocks, for `all_passes` or as one batch or chunk."""
        for family in self.families:
            family.check(dataset)
        outputs = sum(family.outputs for family in self.families)
        return dataset.blocks(outputs, read_again=all_passes and bool(self.passes))

    def totals(self, sums: Sums, dense: bool) -> Totals:
        """Return the totals of the first pass. `dense` scores give every label an entry."""
        labels = self.labels
        if self.compact and not dense:
            labels = labels.compact(sums.active_labels(labels.n_labels))
        totals = Totals(sums.on(labels), self.settings, labels)
        totals.folds = self.folds
        if isinstance(self.label_groups, dict):
            totals.label_groups = self.label_groups
        elif self.label_groups:
            totals.label_groups = _by_frequency(labels.expand(totals.weights("support")))
        return totals

    def values(self, totals: Totals, only: Iterable[Metric] | None = None) -> dict[Metric, Any]:
        """Return the value of each metric, or of some. It is NaN if no row has any weight."""
        pairs = (
            [(family, metric) for family in self.families for metric in family.metrics]
            if only is None
            else [(self.family_of(metric), metric) for metric in only]
        )
        return {metric: value_of(family, metric, totals) for family, metric in pairs}

    def row_values(self, statistics: dict[str, BlockStatistic]) -> dict[Metric, Floats]:
        """Return a block's values of each metric that has one per row."""
        return {
            metric: statistic.values[index]
            for family in self.families
            if isinstance(statistic := statistics.get(family.name), RowValues)
            for metric, index in family.metric_index.items()
        }


def value_of(family: Family, metric: Metric, totals: Totals) -> Any:
    if totals.sums:
        return family.value(metric, totals)
    return np.full(totals.n_labels if metric.average == PER_LABEL else (), np.nan)


def _by_frequency(support: Floats) -> dict[str, Ints]:
    """Cut the labels that the truth holds into thirds. The others join the tail."""
    order = np.argsort(-support, kind="stable")
    n_held = np.count_nonzero(support)
    thirds = np.split(order, (-(-n_held // 3), -(-2 * n_held // 3)))
    named = zip(("head", "middle", "tail"), thirds, strict=True)
    return {name: np.sort(labels) for name, labels in named if len(labels)}
