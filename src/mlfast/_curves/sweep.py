"""Confusion counts along exact curves, as the threshold falls."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlfast._curves.exact import Curves
from mlfast._engine.totals import ratio
from mlfast._kernels import Floats, Ints, Reals
from mlfast._kernels.cuts import argmax_by_group, cumulative_counts

CHUNK_ITEMS = 1 << 15  # so that NumPy's temporaries stay in cache


def chunks_of(starts: Ints) -> list[slice]:
    """Split groups into runs of about `CHUNK_ITEMS` items."""
    firsts = np.searchsorted(starts[:-1], range(0, starts[-1] + 1, CHUNK_ITEMS))
    edges = np.unique(np.append(firsts, len(starts) - 1)).tolist()
    return list(map(slice, edges, edges[1:]))


class OperatingPoints(NamedTuple):
    """The counts from predicting every score at or above each threshold of each curve.

    The thresholds are the scores of the positives, ascending: any other only adds false positives.
    Each curve ends with a NaN threshold, which predicts nothing.
    """

    starts: Ints
    thresholds: Reals
    tp: Floats  # NaN at a threshold of -inf, as that score is never predicted
    fp: Floats
    support: Floats  # by curve

    @classmethod
    def of(cls, curves: Curves) -> OperatingPoints:
        index, positives, negatives, unstored = curves
        tp, fp, stored = cumulative_counts(index.starts, index.thresholds, positives, negatives)
        return cls(index.starts, index.thresholds, tp, fp, stored + unstored[0])

    def spread(self, per_curve: Floats) -> Floats:
        return np.repeat(per_curve, np.diff(self.starts))

    def fn(self) -> Floats:
        return self.spread(self.support) - self.tp

    def rate(self, name: str) -> Floats:
        """Return the precision or the recall at each point."""
        total = self.tp + self.fp if name == "precision" else self.spread(self.support)
        return np.asarray(ratio(self.tp, total))

    def argmax(self, objective: Callable[[OperatingPoints], Floats], lowest: bool = False) -> Ints:
        """Return each curve's best point: the highest of equals, and the last if all are NaN."""
        best = self.starts[1:] - 1
        for chunk in chunks_of(self.starts):
            starts = self.starts[chunk.start : chunk.stop + 1]
            part = self._select(starts - starts[0], slice(starts[0], starts[-1]), chunk)
            found = argmax_by_group(part.starts, objective(part), lowest)
            np.add(found, starts[0], out=best[chunk], where=found >= 0)
        return best

    def at(self, points: Ints) -> OperatingPoints:
        """Return one point of each curve."""
        return self._select(np.arange(len(points) + 1), points, slice(None))

    def _select(self, starts: Ints, points: Ints | slice, curves: slice) -> OperatingPoints:
        return OperatingPoints(
            starts, self.thresholds[points], self.tp[points], self.fp[points], self.support[curves]
        )


def corners(curves: Curves, which: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return tp, fp, fn and tn at a curve's corners, from nothing predicted to everything.

    Corners come in pairs: just above the score of some positives, and with that score included.
    """
    index, positives, negatives, unstored = curves
    start, stop = index.starts[which : which + 2]
    true, false = np.zeros((2, 2 * (stop - start) + 1))
    # The last threshold is NaN and holds nothing, which gives the corner at the origin.
    true[:-1:2] = positives[start:stop][::-1]
    false[:-1] = negatives[2 * start : 2 * stop][::-1]
    true[-1], false[-1] = unstored[:, which]
    tp, fp = true.cumsum(out=true), false.cumsum(out=false)
    return tp, fp, tp[-1] - tp, fp[-1] - fp
