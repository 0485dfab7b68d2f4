"""The family of metrics that look for relevant labels at the top of each row's ranking."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.family import BlockView, Family
from mlfast._engine.statistics import TOTAL, BlockStatistic, Diagnostics, RowValues
from mlfast._engine.totals import Totals, ratio
from mlfast._inputs.dataset import Dataset
from mlfast._kernels.retrieval import MEASURES, retrieval_rows


class Retrieval(Family):
    """The metrics at k, plain and propensity-scored, reciprocal rank and R-precision."""

    name = "retrieval"
    needs = "ranking"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.attainable: dict[Metric, int] = {}  # the index of what a normalised metric divides by
        wanted: list[tuple[int, int]] = []
        for metric in sorted(set(metrics), key=lambda metric: (metric.k, metric.name)):
            self.metric_index[metric] = len(wanted)
            wanted.append((MEASURES.index(metric.name), metric.k))
            if metric.definition.requires and settings.normalize:
                self.attainable[metric] = len(wanted)
                wanted.append((MEASURES.index(f"best_{metric.name}"), metric.k))
        self.wanted = np.array(wanted, np.int64)
        self.outputs = len(wanted)

        scored = [metric.key for metric in metrics if metric.definition.requires]
        self.gains = settings.inverse_propensity if scored else None
        if scored and self.gains is None:
            raise ValueError(f"{scored[0]} needs inverse_propensity=, from the training labels.")
        if self.attainable and settings.undefined not in ("skip", "raise", 0):
            raise ValueError(
                f"{scored[0]} is a ratio of sums, in which no row can stand for "
                f"{settings.undefined}. Use undefined='skip' or 0."
            )

    def check(self, dataset: Dataset) -> None:
        if self.gains is not None and len(self.gains) != dataset.n_labels:
            raise ValueError(
                f"inverse_propensity has {len(self.gains)} numbers for {dataset.n_labels} labels. "
                "Compute it from training labels with the same columns."
            )
        if self.gains is not None:
            dataset.check_order(self.settings.propensity_names, "inverse_propensity")

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        block, ranks = view.block, view.ranks
        gains = None if self.gains is None else self.gains.take(block.truth.as_lists().columns)
        values, shared, ties = retrieval_rows(
            ranks, view.settings.tie_rule, self.wanted, block.scores.width, gains
        )
        return {self.name: RowValues(values, shared), "ties": Diagnostics(ties)}

    def value(self, metric: Metric, totals: Totals) -> Any:
        if metric not in self.attainable:
            return super().value(metric, totals)
        row_sums = self.row_sums(metric, totals)
        totals.count_rows(metric, row_sums)
        attainable = totals.sums[self.name][..., self.attainable[metric], :]
        return totals.single(metric, ratio(row_sums.T[TOTAL], attainable.T[TOTAL]))
