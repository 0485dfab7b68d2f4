"""Isotonic regression: the rising map from score to probability with the least squared error."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._curves.exact import Curves, locate
from mlfast._curves.isotonic import IsotonicFit
from mlfast._inputs.block import Block
from mlfast._kernels import Floats, Ints, Reals
from mlfast._kernels.curves import ThresholdIndex
from mlfast._thresholds.validation import ValidationData


class IsotonicMaps(NamedTuple):
    """Each label's knots, and the probability at each. Between knots a map is a straight line."""

    knots: ThresholdIndex
    probabilities: Floats  # 0 beside each label's closing NaN

    @classmethod
    def of(cls, sizes: Ints, knots: Floats, probabilities: Floats) -> IsotonicMaps:
        """Build maps from the number of knots of each label, and all of them in a row."""
        ends = np.cumsum(sizes)
        starts = np.append(0, np.cumsum(sizes + 1))
        return cls(
            ThresholdIndex(starts, np.insert(knots, ends, np.nan)),
            np.insert(probabilities, ends, 0.0),
        )

    def apply(self, values: Reals, labels: Ints) -> Floats:
        """Return the probability for each score of these labels. Beyond its knots a map is flat."""
        scores, knots = values.astype(np.float64, copy=False), self.knots.thresholds
        bins = self.knots.locate(scores, labels)
        upper, lower = bins >> 1, (bins - 1) >> 1  # the same, at a knot
        lower = np.where(np.isnan(knots[lower]), upper, lower)
        upper = np.where(np.isnan(knots[upper]), lower, upper)
        with np.errstate(all="ignore"):
            along = (scores / 2 - knots[lower] / 2) / (knots[upper] / 2 - knots[lower] / 2)
        # A line to an infinite knot keeps the value of its finite end.
        along = np.where(knots[lower] == -np.inf, 1, np.fmax(along, 0))
        least, most = self.probabilities[lower], self.probabilities[upper]
        probabilities = np.minimum(least + np.minimum(along, 1) * (most - least), most)
        return np.where(bins < 0, np.nan, probabilities)


def fit(data: ValidationData) -> IsotonicMaps:
    """Fit constant pieces by isotonic regression, with a knot at either end of each."""
    starts, lows, probabilities = _constant_pieces(data.curves(pooled=False))
    index = ThresholdIndex(starts, lows)
    highs = np.full(len(lows), np.nan, lows.dtype)  # the highest score below each piece

    def work(block: Block) -> tuple[Ints, Reals]:
        return (locate(index, block, pooled=False) + 1) >> 1, block.scores.values

    data.each(work, lambda found: np.fmax.at(highs, *found))
    # The piece below a label's first positive has the closing 0 of the label before.
    knots = np.column_stack((highs, lows)).ravel().astype(np.float64) + 0.0
    probabilities = np.column_stack((np.roll(probabilities, 1), probabilities)).ravel()
    is_new = (knots == knots) & (knots != np.roll(knots, 1))
    sizes = np.add.reduceat(is_new, 2 * starts[:-1], dtype=np.int64)
    return IsotonicMaps.of(sizes, knots[is_new], probabilities[is_new])


def _constant_pieces(curves: Curves) -> tuple[Ints, Reals, Floats]:
    """Return by label the lowest score and the probability of each piece above 0, then NaN, 0."""
    fit = IsotonicFit.of(curves._replace(unstored=np.zeros_like(curves.unstored)))
    lows, ends = curves.threshold_index.thresholds[fit.firsts], fit.starts[1:]
    starts = fit.starts + np.arange(len(fit.starts))
    return starts, np.insert(lows, ends, np.nan), np.insert(fit.probabilities, ends, 0)
