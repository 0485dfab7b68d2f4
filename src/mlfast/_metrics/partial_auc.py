"""The area under the start of the ROC curve, for dense scores without unknown cells."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from mlfast._curves import exact
from mlfast._curves.index import build_index
from mlfast._curves.passes import AreaPass, CurveAverage, Thresholds
from mlfast._curves.positives import Positives, positives_of
from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.family import BlockView
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block
from mlfast._kernels import Array, Floats
from mlfast._kernels.sums import add_at
from mlfast._metrics.auc import Areas


class PartialAreas(Areas):
    """ROC AUC up to a false positive rate, rescaled so that chance is 0.5 and the best is 1."""

    def __init__(self, metric: Metric, settings: Settings, max_fpr: float) -> None:
        super().__init__([metric], settings)
        self.max_fpr = max_fpr
        self.passes = [_PartialAreaPass(average, max_fpr) for average in self.curve_averages]

    def row_areas(self, view: BlockView) -> Floats:
        return _areas(_row_curves(view.block), self.max_fpr)


class _PartialAreaPass(AreaPass):
    def __init__(self, average: CurveAverage, max_fpr: float) -> None:
        super().__init__(average)
        self.max_fpr = max_fpr

    def areas(self, prepared: Thresholds, mapped: Array, totals: Totals) -> Floats:
        return _areas(self.curves(prepared, mapped, totals), self.max_fpr)


def _areas(curves: exact.Curves, max_fpr: float) -> Floats:
    """Return `curves.areas()`, with the partial area wherever the whole one is defined."""
    areas = curves.areas()
    for curve, (start, stop) in enumerate(pairwise(curves.threshold_index.starts.tolist())):
        if not np.isnan(areas[0, curve]):
            negatives = curves.negatives[2 * start : 2 * stop]
            areas[0, curve] = _area(curves.positives[start:stop], negatives, max_fpr)
    return areas


def _area(positives: Floats, negatives: Floats, max_fpr: float) -> float:
    """A threshold's positives are found evenly while its tied negatives pass, and stay found."""
    shares = negatives[::-1] / negatives.sum()
    tied = shares[::2]
    room = max_fpr - np.concatenate(([0], np.cumsum(shares)[1:-1:2]))
    rising = np.clip(room, 0, tied)
    found = np.maximum(room - tied, 0) + rising * rising / np.where(tied > 0, 2 * tied, 1)
    height = np.average(found, weights=positives[::-1]) / max_fpr
    return float((1 + height - max_fpr) / (2 - max_fpr))


def _row_curves(block: Block) -> exact.Curves:
    """Return a curve for each row of a block."""
    truth, scores = positives_of(block)
    rows = truth.rows()
    index, positives = build_index([Positives(rows, scores, None)], block.n_rows, False, 1)
    bins = index.locate(block.scores.values, np.arange(block.n_rows).repeat(block.n_labels))
    bins[rows * block.n_labels + truth.columns] = -1
    negatives = np.zeros(2 * len(positives))
    add_at(negatives, bins, None)
    return exact.Curves(index, positives.astype(float), negatives, np.zeros((2, block.n_rows)))
