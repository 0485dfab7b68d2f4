"""From the weights at the steps of exact curves to confusion counts along them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mlfast._kernels import Floats, Ints
from mlfast._metrics.confusion import ConfusionCounts, f_beta
from mlfast._metrics.curves import Curves

# A long curve is cut into this many strips, each far narrower than a pixel.
STRIPS = 2048


def corners(curves: Curves, which: int) -> ConfusionCounts:
    """Return the counts at a curve's corners, from nothing predicted to everything.

    Corners come in pairs: just above the score of some positives, and with that score included.
    """
    start, stop = curves.ladders.starts[which : which + 2]
    true, false = np.zeros((2, 2 * (stop - start) + 1))
    # The ladder's last level is NaN and holds nothing, which gives the corner at the origin.
    true[:-1:2] = curves.positives[start:stop][::-1]
    false[:-1] = curves.negatives[2 * start : 2 * stop][::-1]
    true[-1], false[-1] = curves.unstored[:, which]
    tp, fp = true.cumsum(out=true), false.cumsum(out=false)
    return ConfusionCounts(tp, fp, tp[-1] - tp, fp[-1] - fp)


def thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Keep the first, last, lowest and highest point in each strip of an ascending x in [0, 1]."""
    if len(x) <= 4 * STRIPS:
        return x, y
    edges = np.unique([*x.searchsorted(np.arange(STRIPS) / STRIPS), len(x)]).tolist()
    kept = np.unique(
        [
            (start, stop - 1, start + y[start:stop].argmin(), start + y[start:stop].argmax())
            for start, stop in pairwise(edges)
        ]
    )
    return x[kept], y[kept]


def best_f1(curves: Curves, reachable: Floats) -> tuple[Floats, Floats]:
    """Return each curve's best F1 under any threshold, and the lowest score that it then predicts.

    `reachable` holds the score of each level, NaN or -inf if no threshold lets it pass. A curve
    without positives gets NaN for both.
    """
    starts = curves.ladders.starts
    best, lowest = np.full((2, len(starts) - 1), np.nan)
    for which, depth in _of_like_depth(np.diff(starts)):
        # Summing each curve on its own line keeps a light label exact beside heavy ones.
        levels = starts[which + 1, None] - 1 - np.arange(depth)
        inside = levels >= starts[which, None]
        levels *= inside
        tp = (curves.positives[levels] * inside).cumsum(axis=1)
        arriving = curves.negatives[2 * levels + 1]
        arriving[:, 1:] += curves.negatives[2 * levels[:, :-1]]
        fn = tp[:, -1:] + curves.unstored[0, which, None] - tp
        f1 = f_beta(tp, arriving.cumsum(axis=1), fn)
        f1[~(inside & (reachable[levels] > -np.inf))] = 0
        at = np.arange(len(which)), f1.argmax(axis=1)
        best[which] = np.where(fn[:, 0] > 0, f1[at], np.nan)
        lowest[which] = reachable[levels[at]]
    return best, lowest


def _of_like_depth(depths: Ints) -> Iterator[tuple[Ints, int]]:
    """Yield batches of curves that at most double when padded to the batch's depth."""
    classes = np.frexp(depths)[1]
    for size in np.unique(classes).tolist():
        members = np.flatnonzero(classes == size)
        step = max(1, 2**18 >> size)
        for first in range(0, len(members), step):
            which = members[first : first + step]
            yield which, int(depths[which].max())
