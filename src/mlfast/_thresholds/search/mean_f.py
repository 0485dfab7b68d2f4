"""The mean F score over rows or labels, for every candidate threshold at once.

As the threshold falls, each cell that passes changes the F score of its own row or label. Those
changes are summed by the strictest candidate that predicts the cell, and then from the top down.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._inputs.block import Block
from mlfast._kernels import Floats, Ints, Reals
from mlfast._kernels.sums import add_at
from mlfast._metrics.confusion import f_beta
from mlfast._thresholds.cells import ScoredCells, ranked_rows
from mlfast._thresholds.validation import ValidationData

_ROUNDING = 1e-14  # means that differ by less are equal


class Changes(NamedTuple):
    """What predicting each cell changes in the groups, which are labels or rows."""

    f_sum: Floats
    # The weight of the groups that have a prediction but no positive: once undefined, now 0.
    false_alarms: Floats
    supported: float = 0.0  # the weight of the groups that have a positive


class MeanF:
    """The mean F score of each candidate, the strictest last, built from changes."""

    def __init__(self, n_candidates: int, undefined: str | float) -> None:
        self.f_sum, self.false_alarms = np.zeros((2, n_candidates))
        self.undefined = undefined
        self.supported = 0.0

    def add(self, candidates: Ints, changes: Changes) -> None:
        add_at(self.f_sum, candidates, changes.f_sum)
        add_at(self.false_alarms, candidates, changes.false_alarms)
        self.supported += changes.supported

    def values(self) -> Floats:
        return mean_of(
            from_top(self.f_sum), from_top(self.false_alarms), self.supported, self.undefined
        )


def from_top(changes: Floats) -> Floats:
    """Return the sum of each candidate's changes and those of all stricter ones."""
    return np.cumsum(changes[..., ::-1], axis=-1)[..., ::-1]


def mean_of(
    f_sum: Floats, false_alarms: Floats | int, supported: float, undefined: str | float
) -> Floats:
    """Return numbers that order candidates as their mean F score does."""
    if not supported:
        return np.zeros_like(f_sum)
    if isinstance(undefined, str):
        return f_sum / (supported + false_alarms)
    return (f_sum - undefined * false_alarms) / supported


def strictest_best(values: Floats) -> int:
    return int(np.flatnonzero(values >= values.max() - _ROUNDING)[-1])


def group_changes(cells: ScoredCells, support: Floats, beta: float) -> Changes:
    """Return what each cell changes, given its signed weight."""
    tp, fp = (cells.cumsum(np.maximum(own, 0)) for own in (cells.weights, -cells.weights))
    after = f_or_zero(tp, fp, cells.spread(support), beta)
    used = np.flatnonzero(np.diff(cells.starts))
    firsts = cells.starts[used]
    gains, false_alarms = np.diff(after, prepend=0.0), np.zeros_like(after)
    gains[firsts], false_alarms[firsts] = after[firsts], support[used] == 0
    return Changes(gains, false_alarms)


def row_changes(block: Block, cells: ScoredCells, beta: float) -> Changes:
    """Return what a block's ranked cells change in the weighted mean over rows."""
    sizes, weights = block.truth.row_counts(), np.abs(cells.weights)
    own = group_changes(cells._replace(weights=np.sign(cells.weights)), sizes, beta)
    supported = np.count_nonzero(sizes) if block.weights is None else block.weights[sizes > 0].sum()
    return Changes(own.f_sum * weights, own.false_alarms * weights, float(supported))


def f_or_zero(tp: Floats, fp: Floats, support: Floats, beta: float) -> Floats:
    return np.asarray(np.fmax(f_beta(tp, fp, np.maximum(support - tp, 0), beta), 0))


def best_threshold_for_rows(data: ValidationData) -> Reals:
    """Return the threshold with the best mean over rows, or NaN to predict nothing."""
    mean = MeanF(len(data.thresholds), data.settings.undefined)

    def work(block: Block) -> tuple[Ints, Changes]:
        cells, _ = ranked_rows(block)
        return data.candidates(cells.scores), row_changes(block, cells, data.settings.beta)

    data.each(work, lambda found: mean.add(*found))
    return data.thresholds[[strictest_best(mean.values())]]
