"""The isotonic fit of each label's truth to its scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._curves.exact import Curves
from mlfast._curves.passes import CurvePass
from mlfast._kernels import Floats, Ints
from mlfast._kernels.summaries import pool_violators


class IsotonicFit(NamedTuple):
    """The constant pieces of each curve's fit that are above 0, from the lowest scores up."""

    starts: Ints  # of each curve's pieces
    firsts: Ints  # each piece's lowest threshold, or -1 if it begins with the unstored cells
    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, curves: Curves) -> IsotonicFit:
        index, *weights = curves
        return cls(*pool_violators(index.starts, *weights))

    @property
    def probabilities(self) -> Floats:
        return self.positives / (self.positives + self.negatives)

    def squared_errors(self) -> Floats:
        """Return for each curve the weighted sum of (truth - fit) ** 2."""
        n_curves = len(self.starts) - 1
        curves = np.arange(n_curves).repeat(np.diff(self.starts))
        return np.bincount(curves, self.probabilities * self.negatives, n_curves).astype(float)


class IsotonicPass(CurvePass):
    """Yields the squared errors of each label's fit. Unstored cells have the score `lowest`."""

    kind = "isotonic"

    def __init__(self, lowest: float) -> None:
        super().__init__("macro")
        self.lowest = lowest

    def summarize(self, curves: Curves) -> Floats:
        return IsotonicFit.of(_tie_unstored(curves, self.lowest)).squared_errors()


def _tie_unstored(curves: Curves, lowest: float) -> Curves:
    """Count the unstored cells at the first threshold of each curve that starts at `lowest`.

    In any other curve only negatives have that score, and the fit pools those with them anyway.
    """
    index, positives, negatives, unstored = curves
    tied = (index.thresholds[index.starts[:-1]] == lowest) & unstored.any(axis=0)
    if not tied.any():
        return curves
    firsts, positives, negatives = index.starts[:-1][tied], positives.copy(), negatives.copy()
    positives[firsts] += unstored[0, tied]
    negatives[2 * firsts + 1] += unstored[1, tied]
    return Curves(index, positives, negatives, np.where(tied, 0.0, unstored))
