"""How each label fares when every row's top k is taken as its prediction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.family import BlockView, Family
from mlfast._engine.statistics import BlockStatistic, LabelCounts, LabelShares
from mlfast._engine.totals import Totals
from mlfast._kernels import Floats
from mlfast._metrics.confusion import Rate, over_labels
from mlfast._metrics.top_cells import top_cells

_SURE = -1e3  # stands for log(0), which a resample's weight of 0 would turn into NaN


def _log_missed(share: Floats | float, sure: Floats | float) -> Floats | float:
    """Return the log probability that a relevant cell with this share of a place is missed."""
    if isinstance(share, float):
        return sure
    return np.log1p(-share, where=(share > 0) & (share < 1), out=np.where(share < 1, 0, sure))


class Tail(Family):
    """Precision, recall and F1 of the top k, and the share of labels that are ever hit in it."""

    name = "tail"
    needs = "ranking"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.ks = np.array(sorted({metric.k for metric in metrics}), np.int64)
        self.outputs = 2 * sum(self.ks.tolist())
        self.ks_of_rates = {metric.k for metric in metrics if metric.name != "labels_hit@"}
        self.ks_of_hits = {metric.k for metric in metrics if metric.name == "labels_hit@"}

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        block = view.block
        statistics: dict[str, BlockStatistic] = {"support": LabelCounts(block.truth)}
        # A sure hit stays sure, however light its row.
        sure = _SURE if block.weights is None else _SURE / np.clip(block.weights, 1e-303, 1)
        for top in top_cells(view, self.ks):
            k, (hits, taken) = top.k, top.shares(self.settings.ties)
            if k in self.ks_of_rates:
                statistics[f"hits@{k}"] = LabelShares(hits)
                statistics[f"taken@{k}"] = LabelShares(taken)
            if k in self.ks_of_hits:
                missed = [(cells, _log_missed(share, sure)) for cells, share in hits]
                statistics[f"log_missed@{k}"] = LabelShares(missed)
        return statistics

    def value(self, metric: Metric, totals: Totals) -> Any:
        support = totals.weights("support")
        if metric.name == "labels_hit@":
            hit = -np.expm1(totals.sums[f"log_missed@{metric.k}"])
            return totals.label_mean(metric, np.where(support > 0, hit, np.nan), support)
        hits, taken = totals.sums[f"hits@{metric.k}"], totals.sums[f"taken@{metric.k}"]
        fp, fn = np.maximum(taken - hits, 0), np.maximum(support - hits, 0)
        name, average = metric.name.rstrip("@").split("_")
        rate = Rate.of(metric, self.settings, name)
        return over_labels(metric, rate, (hits, fp, fn), average == "micro", totals)
