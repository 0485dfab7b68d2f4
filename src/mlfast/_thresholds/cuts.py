"""Cuts computed from scores: between two of them, by row, and under bounds on a row's labels.

An array "by cell" broadcasts against `cell_scores(scores)`, whether the scores are dense or sparse.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._inputs.cells import BitCells, Cells
from mlfast._inputs.scores import Scores
from mlfast._kernels import Array, Flags, Floats, Reals
from mlfast._kernels.cuts import next_lower_in_rows
from mlfast._kernels.selection import kth_scores


def just_below(scores: Reals) -> Floats:
    """Return the highest cut that each score passes: inf for NaN, and -inf for -inf."""
    with np.errstate(over="ignore", under="ignore"):
        return np.where(scores == scores, np.nextafter(scores, -np.inf, dtype=np.float64), np.inf)


def between(lower: Reals, upper: Reals) -> Floats:
    """Return cuts that `upper` passes and `lower` does not: midway, or beside the finite one."""
    with np.errstate(invalid="ignore", under="ignore"):
        middle = np.divide(lower, 2, dtype=np.float64) + np.divide(upper, 2, dtype=np.float64)
    cuts = np.where((lower <= middle) & (middle < upper), middle, lower)
    return np.where(lower == -np.inf, just_below(upper), cuts) + 0.0  # not -0.0


def cell_scores(scores: Scores) -> Reals:
    return scores.matrix if scores.stored is None else scores.values


def by_row(scores: Scores, per_row: Array) -> Array:
    return per_row[:, None] if scores.stored is None else scores.stored.spread(per_row)


def by_label(scores: Scores, per_label: Array) -> Array:
    return per_label if scores.stored is None else per_label[scores.stored.columns]


def as_cells(scores: Scores, flags: Flags) -> Cells:
    return BitCells.from_flags(flags) if scores.stored is None else scores.stored.select(flags)


def top_k(scores: Scores, k: int) -> Floats:
    """Return each row's lowest cut that at most k labels pass."""
    return _cut_above(scores, scores.values, np.fmax(_kth(scores, scores.values, k + 1), -np.inf))


def max_gap(scores: Scores) -> Floats:
    """Return the middle of each dense row's widest gap: the highest of equals."""
    ranked = -np.sort(-scores.matrix, axis=1)  # descending, with unknown cells last
    # The top score stands twice, so that a row without a gap is cut there.
    ranked = np.column_stack((ranked[:, 0], ranked)).astype(np.float64)
    with np.errstate(over="ignore"):
        widest = np.fmax(ranked[:, :-1] - ranked[:, 1:], 0).argmax(axis=1)
    rows = np.arange(len(ranked))
    return between(ranked[rows, widest + 1], ranked[rows, widest])


class LinearCut(NamedTuple):
    """The cut is `weights @ scores + intercept`, with its label's mean for an unknown score."""

    weights: Floats
    intercept: float
    means: Floats

    def apply(self, matrix: Reals) -> Floats:
        # Not a matrix product, whose bits would depend on the other rows of the block.
        with np.errstate(all="ignore"):
            terms = np.where(matrix == matrix, matrix, self.means) * self.weights
            cuts = terms.sum(axis=1) + self.intercept
        if not np.isfinite(cuts).all():
            raise ValueError("y_score is too large for a linear cut to be computed. Scale it down.")
        return np.asarray(cuts)


def at_least(scores: Scores, cuts: Floats, count: int) -> Floats:
    """Lower cuts by cell until `count` labels pass in each row, the highest scores first."""
    passed = cell_scores(scores) > cuts
    is_short = as_cells(scores, passed).row_counts() < count
    ranked = np.where(passed, np.inf, cell_scores(scores)).ravel()
    last = np.fmax(_kth(scores, ranked, count), -np.inf)
    limits = between(next_lower_in_rows(ranked, scores.starts, scores.width, last), last)
    return np.fmin(cuts, by_row(scores, np.where(is_short, limits, np.inf)))


def at_most(scores: Scores, cuts: Floats, count: int) -> Floats:
    """Raise cuts by cell until at most `count` labels pass in each row, the highest scores."""
    ranked = np.where(cell_scores(scores) > cuts, cell_scores(scores), np.nan).ravel()
    first_out = _kth(scores, ranked, count + 1)  # NaN where the row is within the bound
    return np.fmax(cuts, by_row(scores, _cut_above(scores, ranked, first_out)))


def _kth(scores: Scores, values: Reals, k: int) -> Reals:
    return kth_scores(values, scores.starts, scores.width, min(k, scores.width + 1))


def _cut_above(scores: Scores, values: Reals, lower: Reals) -> Floats:
    return between(lower, -next_lower_in_rows(-values, scores.starts, scores.width, -lower))
