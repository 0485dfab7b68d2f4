"""The area under the start of the ROC curve, for dense scores without unknown cells."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from mlfast._curves import exact
from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.family import View
from mlfast._engine.statistics import BlockStatistic, RowValues, Tally
from mlfast._inputs.block import Block
from mlfast._inputs.dataset import Blocks
from mlfast._kernels import Floats
from mlfast._kernels.sums import add_at
from mlfast._metrics.auc import AREA_SUMS, Areas


class PartialAreas(Areas):
    """ROC AUC up to a false positive rate, rescaled so that chance is 0.5 and the best is 1."""

    def __init__(self, metric: Metric, settings: Settings, max_fpr: float) -> None:
        super().__init__([metric], settings)
        self.max_fpr = max_fpr

    def observe(self, view: View) -> dict[str, BlockStatistic]:
        if self.poolings:
            return self.observe_curves(view)
        return {self.name: RowValues(self._areas(_row_curves(view.block)))}

    def complete(self, tally: Tally, blocks: Blocks, workers: int | None) -> dict[str, Floats]:
        return {
            AREA_SUMS[pooled]: self._areas(exact.trace(tally, blocks, pooled, workers))
            for pooled in self.poolings
        }

    def _areas(self, traced: exact.Curves) -> Floats:
        """Return `traced.areas()`, with the partial area wherever the whole one is defined."""
        areas = traced.areas()
        for curve, (start, stop) in enumerate(pairwise(traced.ladders.starts.tolist())):
            if not np.isnan(areas[0, curve]):
                negatives = traced.negatives[2 * start : 2 * stop]
                areas[0, curve] = _area(traced.positives[start:stop], negatives, self.max_fpr)
        return areas


def _area(positives: Floats, negatives: Floats, max_fpr: float) -> float:
    """A level's positives are found evenly while its tied negatives pass, and stay found."""
    shares = negatives[::-1] / negatives.sum()
    tied = shares[::2]
    room = max_fpr - np.concatenate(([0], np.cumsum(shares)[1:-1:2]))
    rising = np.clip(room, 0, tied)
    found = np.maximum(room - tied, 0) + rising * rising / np.where(tied > 0, 2 * tied, 1)
    height = np.average(found, weights=positives[::-1]) / max_fpr
    return float((1 + height - max_fpr) / (2 - max_fpr))


def _row_curves(block: Block) -> exact.Curves:
    """Return a curve for each row of a block."""
    truth, scores = exact.positives_of(block)
    rows = truth.rows()
    ladders, positives = exact.build_ladders(
        [exact.Positives(rows, scores, None)], block.n_rows, False, 1
    )
    slots = ladders.locate(block.scores.values, np.arange(block.n_rows).repeat(block.n_labels))
    slots[rows * block.n_labels + truth.columns] = -1
    negatives = np.zeros(2 * len(positives))
    add_at(negatives, slots, None)
    return exact.Curves(ladders, positives, negatives, np.zeros((2, block.n_rows)))
