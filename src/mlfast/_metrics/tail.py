"""How each label fares when every row's top k is taken as its prediction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.family import BlockView, Family
from mlfast._engine.statistics import BlockStatistic, LabelAmounts, LabelCounts
from mlfast._engine.totals import Totals
from mlfast._inputs.cells import ListCells
from mlfast._inputs.scores import Scores
from mlfast._kernels import selection
from mlfast._metrics.confusion import f_beta

_SURE = -1e3  # stands for log(0), which a resample's weight of 0 would turn into NaN


def shortlist(scores: Scores, k: int, n_labels: int) -> Scores:
    """Return the scores that are in their row's top k, or tied with its last."""
    starts, places, values = selection.shortlist(scores.values, scores.starts, scores.width, k)
    if scores.stored is not None:
        places = scores.stored.columns.take(
            places + scores.stored.starts[:-1].repeat(np.diff(starts))
        )
    return Scores(values, n_labels, ListCells(starts, places, n_labels))


class Tail(Family):
    """Macro F1 at k, and the share of labels that are ever correctly retrieved at k."""

    name = "tail"
    needs = "ranking"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.ks = sorted({metric.k for metric in metrics}, reverse=True)
        self.outputs = 2 * sum(self.ks)

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        block = view.block
        statistics: dict[str, BlockStatistic] = {"support": LabelCounts(block.truth)}
        top = shortlist(block.scores, self.ks[0], block.n_labels)
        top = top.in_column_order() if view.by_column else top
        assert top.stored is not None
        relevant = top.stored.flag(block.truth.as_lists())
        for k in self.ks:
            shares = selection.shares(
                top.values,
                top.stored.starts,
                relevant.view(np.uint8),
                selection.kth_scores(top.values, top.starts, top.width, k),
                k,
                self.settings.tie_rule,
            )
            taken = shares > 0
            is_hit = taken & relevant
            hits, hit_shares = top.stored.select(is_hit), shares.compress(is_hit)
            if Metric("f1_macro@", k=k) in self.metrics:
                statistics[f"hits@{k}"] = LabelAmounts(hits, hit_shares)
                statistics[f"taken@{k}"] = LabelAmounts(
                    top.stored.select(taken), shares.compress(taken)
                )
            if Metric("labels_hit@", k=k) in self.metrics:
                logs = np.full(hits.total, _SURE)
                if block.weights is not None:  # a sure hit stays sure, however light its row
                    logs /= np.clip(hits.spread(block.weights), 1e-303, 1)
                np.log1p(-hit_shares, where=hit_shares < 1, out=logs)
                statistics[f"log_missed@{k}"] = LabelAmounts(hits, logs)
        return statistics

    def value(self, metric: Metric, totals: Totals) -> Any:
        support = totals.weights("support")
        if metric.name == "labels_hit@":
            hit = -np.expm1(totals.sums[f"log_missed@{metric.k}"])
            return totals.label_mean(metric, np.where(support > 0, hit, np.nan), support)
        hits, taken = totals.sums[f"hits@{metric.k}"], totals.sums[f"taken@{metric.k}"]
        values = f_beta(hits, np.maximum(taken - hits, 0), np.maximum(support - hits, 0))
        return totals.label_mean(metric, values, support)
