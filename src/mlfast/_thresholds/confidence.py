"""A monotone map per label from its score to the probability that it is relevant."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._curves.exact import Curves, locate
from mlfast._inputs.block import Block
from mlfast._kernels import Floats, Ints, Reals
from mlfast._kernels.curves import ThresholdIndex
from mlfast._thresholds.evidence import ValidationData


class Maps(NamedTuple):
    """Each label's knots, and the probability at each. Between knots a map is a straight line."""

    knots: ThresholdIndex
    chances: Floats  # 0 beside each ladder's closing NaN

    @classmethod
    def of(cls, sizes: Ints, knots: Floats, chances: Floats) -> Maps:
        """Build maps from the number of knots of each label, and all of them in a row."""
        ends = np.cumsum(sizes)
        starts = np.append(0, np.cumsum(sizes + 1))
        return cls(
            ThresholdIndex(starts, np.insert(knots, ends, np.nan)), np.insert(chances, ends, 0.0)
        )

    def apply(self, values: Reals, labels: Ints) -> Floats:
        """Return the probability for each score of these labels. Beyond its knots a map is flat."""
        scores, knots = values.astype(np.float64, copy=False), self.knots.thresholds
        slots = self.knots.locate(scores, labels)
        upper, lower = slots >> 1, (slots - 1) >> 1  # the same, at a knot
        lower = np.where(np.isnan(knots[lower]), upper, lower)
        upper = np.where(np.isnan(knots[upper]), lower, upper)
        with np.errstate(all="ignore"):
            along = (scores / 2 - knots[lower] / 2) / (knots[upper] / 2 - knots[lower] / 2)
        # A line to an infinite knot keeps the value of its finite end.
        along = np.where(knots[lower] == -np.inf, 1, np.fmax(along, 0))
        least, most = self.chances[lower], self.chances[upper]
        chances = np.minimum(least + np.minimum(along, 1) * (most - least), most)
        return np.where(slots < 0, np.nan, chances)


def fit(evidence: ValidationData) -> Maps:
    """Fit plateaus by isotonic regression, with a knot at either end of each."""
    starts, bottoms, chances = _plateaus(evidence.curves(pooled=False))
    ladders = ThresholdIndex(starts, bottoms)
    tops = np.full(len(bottoms), np.nan, bottoms.dtype)  # the highest score below each bottom

    def work(block: Block) -> tuple[Ints, Reals]:
        return (locate(ladders, block, pooled=False) + 1) >> 1, block.scores.values

    evidence.each(work, lambda found: np.fmax.at(tops, *found))
    # The plateau below a label's first positive has the closing 0 of the label before.
    knots = np.column_stack((tops, bottoms)).ravel().astype(np.float64) + 0.0
    chances = np.column_stack((np.roll(chances, 1), chances)).ravel()
    is_new = (knots == knots) & (knots != np.roll(knots, 1))
    sizes = np.add.reduceat(is_new, 2 * starts[:-1], dtype=np.int64)
    return Maps.of(sizes, knots[is_new], chances[is_new])


def _plateaus(curves: Curves) -> tuple[Ints, Reals, Floats]:
    """Return ladders of the lowest scores of the plateaus above 0, and their heights.

    Negatives never start a plateau, so they can be pooled with the level below them beforehand.
    """
    from scipy.optimize import isotonic_regression

    starts, levels, positives = (
        curves.threshold_index.starts,
        curves.threshold_index.thresholds,
        curves.positives,
    )
    weights = positives + curves.negatives[1::2] + np.roll(curves.negatives[::2], -1)
    is_level = levels == levels
    heights = np.divide(positives, weights, out=np.zeros_like(weights), where=is_level)
    for label in np.flatnonzero(np.diff(starts) > 2).tolist():
        own = slice(starts[label], starts[label + 1] - 1)
        heights[own] = isotonic_regression(heights[own], weights=weights[own]).x
    heights = np.minimum(heights, 1)
    is_kept = ~is_level | (heights != np.roll(heights, 1))
    return np.append(0, np.cumsum(is_kept))[starts], levels[is_kept], heights[is_kept]
