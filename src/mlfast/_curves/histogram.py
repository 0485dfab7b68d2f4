"""AUCs from histograms of fixed size, with bounds that are sure to hold the exact values."""

from __future__ import annotations

import numpy as np

from mlfast._curves import exact
from mlfast._engine.totals import ratio
from mlfast._inputs.block import Block
from mlfast._kernels import Array, Floats, histograms
from mlfast._kernels.curves import areas

BINS = {False: 2048, True: 8192}  # per label, and for all cells pooled
_LOW, _HIGH, _NEGATIVES, _POSITIVES = range(4)


class Histograms:
    """The weight of the positives and the negatives by bin of score, per label or pooled."""

    def __init__(self, n_labels: int, pooled: bool) -> None:
        self.pooled = pooled
        self.shapes = np.zeros((1 if pooled else n_labels, 2), np.int64)
        self.bins = np.zeros((len(self.shapes), BINS[pooled], 4), np.uint64)

    def add(self, block: Block) -> None:
        which = None if self.pooled else exact.labels_of(block)
        relevant = exact.flag_relevant(block).view(np.uint8)
        weights = exact.weights_of(block)
        histograms.add(self.bins, self.shapes, which, block.scores.values, relevant, weights)

    def merge(self, other: Histograms) -> None:
        copy = np.copy if other is self else np.asarray
        histograms.merge(self.bins, self.shapes, copy(other.bins), copy(other.shapes))

    def restore(self, bins: Array, shapes: Array) -> None:
        """Take over stored arrays, checking all that the kernel uses as an index."""
        for ours, theirs in ((self.bins, bins), (self.shapes, shapes)):
            if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
                raise ValueError("its histograms do not fit its labels")
        if not ((shapes >= 0) & (shapes <= (bins.shape[1], 56))).all():
            raise ValueError("its histograms have impossible sizes")
        self.bins, self.shapes = bins, shapes

    def areas(self, unstored: Floats) -> Floats:
        """Return three times what `Curves.areas` does: the estimate, the least and the most."""
        width = max(1, self.shapes[:, 0].max())
        step = max(1, 2**18 // width)
        return np.concatenate(
            [
                self._areas(slice(first, first + step), width, unstored)
                for first in range(0, len(self.bins), step)
            ],
            axis=-1,
        )

    def _areas(self, some: slice, width: int, unstored: Floats) -> Floats:
        bins, unstored = self.bins[some, :width], unstored[:, some].copy()
        negatives, positives = (bins[..., f].view(np.float64) for f in (_NEGATIVES, _POSITIVES))
        # The estimate takes each bin for one group of tied scores.
        by_bin = np.stack((np.zeros(negatives.size), negatives.ravel()))
        starts = np.arange(len(bins) + 1) * width
        estimate = areas(starts, positives.flatten(), by_bin, unstored)

        # That is exact where a bin holds one score. Elsewhere any order is possible.
        mixed = np.where(bins[..., _LOW] < bins[..., _HIGH], positives, 0)
        shares = ratio(mixed, estimate[2, :, None])
        all_false = negatives.sum(axis=1) + unstored[1]
        roc_slack = (shares * ratio(negatives, all_false[:, None])).sum(axis=1) / 2
        true, false = (np.cumsum(w[:, ::-1], axis=1)[:, ::-1] for w in (positives, negatives))
        with np.errstate(all="ignore"):
            tied = true / (true + false)
            first = true / (true + np.maximum(false - negatives, 0))
            # The mean precision as the positives trickle in behind all of the bin's negatives.
            growth = positives / (np.maximum(true - positives, 0) + false)
            last = np.where(false > 0, 1 - false / positives * np.log1p(growth), 1)
        pr_down, pr_up = (
            np.where(mixed > 0, shares * np.abs(other - tied), 0).sum(axis=1)
            for other in (last, first)
        )
        none = np.zeros(len(bins))
        return np.array(
            (estimate, estimate - (roc_slack, pr_down, none), estimate + (roc_slack, pr_up, none))  # noqa: RUF005
        )
