"""From the weights at the steps of exact curves to confusion counts along them."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from mlfast._curves.exact import Curves
from mlfast._kernels import Floats
from mlfast._metrics.confusion import ConfusionCounts

# A long curve is cut into this many strips, each far narrower than a pixel.
STRIPS = 2048


def corners(curves: Curves, which: int) -> ConfusionCounts:
    """Return the counts at a curve's corners, from nothing predicted to everything.

    Corners come in pairs: just above the score of some positives, and with that score included.
    """
    start, stop = curves.threshold_index.starts[which : which + 2]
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
