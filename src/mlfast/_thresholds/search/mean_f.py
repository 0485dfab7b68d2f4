"""The one threshold with the best mean F score over labels or over rows.

As the threshold falls, each cell that passes changes the F score of its own label or row. Those
changes are summed by the highest candidate that predicts the cell, and then from the top down.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._curves.sweep import chunks_of
from mlfast._inputs.block import Block
from mlfast._kernels import Floats, Ints, Reals
from mlfast._kernels.sums import add_at
from mlfast._metrics.confusion import f_beta
from mlfast._thresholds.cells import ScoredCells, ranked_rows
from mlfast._thresholds.cuts import just_below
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
        """Return numbers that order the candidates as the mean does."""
        f_sum, false_alarms = (
            np.cumsum(own[::-1])[::-1] for own in (self.f_sum, self.false_alarms)
        )
        if not self.supported:
            return np.zeros_like(f_sum)
        if isinstance(self.undefined, str):
            return f_sum / (self.supported + false_alarms)
        return (f_sum - self.undefined * false_alarms) / self.supported

    def best(self) -> int:
        """Return the strictest of the best candidates."""
        values = self.values()
        return int(np.flatnonzero(values >= values.max() - _ROUNDING)[-1])


def group_changes(
    cells: ScoredCells, support: Floats, beta: float, start: tuple[Floats, Floats] | None = None
) -> Changes:
    """Return what each cell of sorted groups changes; `start` is their tp and fp beforehand."""
    tp, fp = start or (np.zeros_like(support),) * 2
    true = cells.cumsum(np.maximum(cells.weights, 0)) + cells.spread(tp)
    false = cells.cumsum(np.maximum(-cells.weights, 0)) + cells.spread(fp)
    after = _f_or_zero(true, false, cells.spread(support), beta)
    used = np.flatnonzero(np.diff(cells.starts))
    firsts = cells.starts[used]
    gains, false_alarms = np.diff(after, prepend=0.0), np.zeros_like(after)
    gains[firsts] = after[firsts] - _f_or_zero(tp, fp, support, beta)[used]
    false_alarms[firsts] = (support[used] == 0) & (fp[used] == 0)
    return Changes(gains, false_alarms)


def row_changes(block: Block, cells: ScoredCells, beta: float) -> Changes:
    """Return what a block's ranked cells change in the weighted mean over rows."""
    sizes, weights = block.truth.row_counts(), np.abs(cells.weights)
    own = group_changes(cells._replace(weights=np.sign(cells.weights)), sizes, beta)
    supported = np.count_nonzero(sizes) if block.weights is None else block.weights[sizes > 0].sum()
    return Changes(own.f_sum * weights, own.false_alarms * weights, float(supported))


def _f_or_zero(tp: Floats, fp: Floats, support: Floats, beta: float) -> Floats:
    return np.asarray(np.fmax(f_beta(tp, fp, np.maximum(support - tp, 0), beta), 0))


def _candidates(data: ValidationData, scores: Reals) -> Ints:
    """Return the highest threshold that each score reaches, or -1."""
    return (data.pooled_index.locate(scores, None) - 1) >> 1


def best_over_rows(data: ValidationData) -> Reals:
    """Return the threshold with the best mean over rows, or NaN to predict nothing."""
    mean = MeanF(len(data.thresholds), data.settings.undefined)

    def work(block: Block) -> tuple[Ints, Changes]:
        cells, _ = ranked_rows(block)
        return _candidates(data, cells.scores), row_changes(block, cells, data.settings.beta)

    data.each(work, lambda found: mean.add(*found))
    return data.thresholds[[mean.best()]]


def best_over_labels(data: ValidationData) -> Reals:
    """Return the threshold with the best mean over labels, or NaN to predict nothing."""
    thresholds, support, beta = data.thresholds, data.support, data.settings.beta
    first, last = _range_of_best(data)
    if first == last:
        return thresholds[[first]]
    low, high = (just_below(thresholds[[end]]).reshape(()) for end in (first, last))
    tp, fp, _, _ = data.counts(high)
    mean = MeanF(last - first + 1, data.settings.undefined)
    mean.supported = data.n_supported
    mean.f_sum[-1] = _f_or_zero(tp, fp, support, beta).sum()
    mean.false_alarms[-1] = np.sum((support == 0) & (fp > 0))
    between = data.cells_between(low, high)
    chunks = chunks_of(between.starts)

    def work(task: int) -> tuple[Ints, Changes]:
        labels = chunks[task]
        cells = between.descending(labels)
        changes = group_changes(cells, support[labels], beta, (tp[labels], fp[labels]))
        return _candidates(data, cells.scores) - first, changes

    _parallel.run(len(chunks), work, lambda found: mean.add(*found), data.workers)
    return thresholds[[first + mean.best()]]


def _range_of_best(data: ValidationData) -> tuple[int, int]:
    """Return the first and last threshold that may be best, so only cells between need sorting.

    From one of its own thresholds down to the next, a label's F falls between two known values.
    """
    points = data.points(pooled=False)
    support, candidates = points.spread(points.support), _candidates(data, points.thresholds)
    most_fp = np.roll(points.fp, 1)
    most_fp[points.starts[:-1]] = np.inf

    def bound(fp: Floats, false_alarms: int) -> Floats:
        mean = MeanF(len(data.thresholds), data.settings.undefined)
        mean.supported, mean.false_alarms[-1] = data.n_supported, false_alarms
        scores = _f_or_zero(points.tp, fp, support, data.settings.beta)
        add_at(mean.f_sum, candidates, -np.diff(scores, append=0.0))
        return mean.values()

    lower_bound = bound(most_fp, data.n_labels - data.n_supported).max()
    possible = np.flatnonzero(bound(points.fp, 0) >= lower_bound - 1e-9)
    return int(possible[0]), int(possible[-1])
