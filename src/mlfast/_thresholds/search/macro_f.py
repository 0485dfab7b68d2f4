"""The one threshold with the best macro F score.

The exact score of every candidate needs each label's scores sorted. So bounds first rule out most
candidates, and only the scores among those that are left are sorted.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._curves.sweep import chunks_of
from mlfast._inputs.cells import BitCells
from mlfast._kernels import Floats, Ints, Reals
from mlfast._kernels.curves import ThresholdIndex
from mlfast._kernels.cuts import cumsum_by_group
from mlfast._kernels.macro_f import TILE_COLUMNS, BinnedScores, changes_in_bins, sums_above
from mlfast._kernels.sums import add_at
from mlfast._thresholds.cells import ScoresByLabel
from mlfast._thresholds.cuts import just_below
from mlfast._thresholds.search.mean_f import f_or_zero, from_top, mean_of, strictest_best
from mlfast._thresholds.validation import ValidationData

_SLACK = 1e-9  # far more than the rounding of a bound
_HISTOGRAM_COST = 1 / 10  # sorting this share of all scores takes as long as their histograms
ROWS_PER_BIN = 8  # which keeps the histograms smaller than the scores
_MOST_BINS = 4096  # and in cache


def best_threshold(data: ValidationData) -> Reals:
    """Return the threshold with the best mean over labels, or NaN to predict nothing."""
    search = _MacroFSearch(data)
    possible = search.possible_by_curves()
    if len(possible) == 1:
        return data.thresholds[possible]
    values = np.full(len(data.thresholds), -np.inf)
    values[-1] = 0  # for predicting nothing
    possible = possible[data.thresholds[possible] > -np.inf]  # neither -inf nor NaN
    if len(possible):
        narrow = search.by_histograms if search.is_wide(possible) else search.in_one_bin
        left = narrow(possible)
        values[left.candidates] = search.exact_values(left)
    return data.thresholds[[strictest_best(values)]]


class _Shortlist(NamedTuple):
    """Candidates that may be best, with the scores in their bins, and what lies above those."""

    candidates: Ints
    bin_of: Callable[[Reals], Ints]
    scores: ScoresByLabel
    above: Floats  # (n_labels, n_bins): the weight of each label's scores above each bin
    sums: Floats  # (2, n_bins): the sum of F scores, and the false alarms, from predicting those


class _MacroFSearch:
    """Candidates are numbers in `data.thresholds`, and come in ascending arrays."""

    def __init__(self, data: ValidationData) -> None:
        self.data = data
        self.beta = data.settings.beta
        self.points = data.points(pooled=False)
        self.candidates = data.candidates(self.points.thresholds)

    def possible_by_curves(self) -> Ints:
        """Return the candidates that may be best, to judge by each label's own curve.

        From one of its own thresholds down to the next, its F falls between two known values.
        """
        points = self.points
        most_fp = np.roll(points.fp, 1)
        most_fp[points.starts[:-1]] = np.inf

        def bound(fp: Floats, false_alarms: int) -> Floats:
            changes = -np.diff(self._f_at_points(points.tp, fp), append=0.0)
            return self._mean(from_top(self._by_candidate(changes)), false_alarms)

        lower = bound(most_fp, self.data.n_labels - self.data.n_supported)
        return np.flatnonzero(bound(points.fp, 0) >= lower.max() - _SLACK)

    def is_wide(self, possible: Ints) -> bool:
        """Tell if histograms can be had, for less than sorting all scores among the candidates."""
        data = self.data
        if not data.blocks.dense or data.thresholds[possible[0]] < np.finfo(np.float32).min:
            return False
        is_inside = (possible[0] <= self.candidates) & (self.candidates < possible[-1])
        inside = -np.diff(self.points.fp, append=0.0)[is_inside].sum()
        return bool(inside > _HISTOGRAM_COST * data.curves(pooled=False).negatives.sum())

    def in_one_bin(self, possible: Ints) -> _Shortlist:
        """Keep all candidates, in one bin that runs from the first to the last."""
        data, points = self.data, self.points
        low, high = data.thresholds[possible[[0, -1]]].astype(np.float64)
        scores, above = data.scores_between(just_below(low), high)
        start = points.argmax(lambda at: np.where(at.thresholds > high, 0, np.nan), lowest=True)
        tp = points.tp[start]
        f_sum = f_or_zero(tp, np.maximum(above - tp, 0), points.support, self.beta).sum()
        sums = np.array([[f_sum], [np.count_nonzero(above[points.support == 0])]])
        return _Shortlist(possible, lambda s: np.zeros(len(s), int), scores, above[:, None], sums)

    def by_histograms(self, possible: Ints) -> _Shortlist:
        """Keep fewer candidates, where the mean hardly changes from one to the next.

        A histogram of each label's scores gives the exact mean at the top of each bin. Within the
        bin it is at most that, plus the gains at the labels' own thresholds.
        """
        data, sizes = self.data, self.data.blocks.sizes
        firsts = list(accumulate(sizes, initial=0))
        n_bins = min(firsts[-1] // ROWS_PER_BIN, _MOST_BINS) + 3
        thresholds = data.thresholds[possible].astype(np.float64)
        binned = BinnedScores(thresholds, n_bins, firsts[-1], data.n_labels)
        weights = np.empty(firsts[-1])

        def read(number: int) -> None:
            block = data.blocks.read(number)
            binned.set_rows(firsts[number], block.rescan().matrix)
            weights[firsts[number] : firsts[number + 1]] = block.row_weights()

        _parallel.run(len(sizes), read, None, data.workers)
        bins = np.append(binned.locate(data.thresholds[:-1]), n_bins)  # of every candidate
        above, sums = self._above_bins(binned, weights, bins[self.candidates])

        f_sum, false_alarms = sums[:, bins[possible]]
        f_sum += _within(bins, self._by_candidate(self._gains()))[possible]
        possible = possible[self._mean(f_sum, false_alarms) >= self._mean(*sums).max() - _SLACK]

        wanted = np.zeros(n_bins, np.uint8)
        wanted[bins[possible]] = 1
        selected = [
            BitCells(binned.cells_in(wanted, first, size), data.n_labels)
            for first, size in zip(firsts, sizes, strict=False)
        ]
        return _Shortlist(possible, binned.locate, data.scores_of(selected), above, sums)

    def _gains(self) -> Floats:
        """Return what predicting the scores at each point adds to its label's F score."""
        points, between = self.points, self.data.curves(pooled=False).negatives[::2]
        just_above = self._f_at_points(np.roll(points.tp, -1), np.roll(points.fp + between, -1))
        return self._f_at_points(points.tp, points.fp) - just_above

    def _above_bins(
        self, binned: BinnedScores, weights: Floats, point_bins: Ints
    ) -> tuple[Floats, Floats]:
        """Return a shortlist's `above` and `sums`."""
        points, n_labels = self.points, self.data.n_labels
        above, sums = np.empty((n_labels, binned.n_bins)), np.zeros((2, binned.n_bins))

        def work(tile: int) -> Floats:
            first = tile * TILE_COLUMNS
            curves = points.starts[first:], point_bins, points.tp, points.support[first:]
            own = above[first : first + TILE_COLUMNS]
            return sums_above(binned.histograms(tile, weights), *curves, self.beta, own)

        _parallel.run(-(-n_labels // TILE_COLUMNS), work, sums.__iadd__, self.data.workers)
        return above, sums

    def exact_values(self, left: _Shortlist) -> Floats:
        """Return the mean at each candidate of a shortlist."""
        data, points = self.data, self.points
        thresholds = data.thresholds[np.append(left.candidates, -1)]
        index = ThresholdIndex(np.array([0, len(thresholds)]), thresholds)
        own_bins, chunks = left.bin_of(thresholds[:-1]), chunks_of(left.scores.starts)
        changes = np.zeros((2, len(own_bins)))

        def work(task: int) -> tuple[Ints, Floats]:
            labels = chunks[task]
            cells, first = left.scores.descending(labels), labels.start
            bins, above = left.bin_of(cells.scores), left.above[labels]
            # A change counts for the highest candidate that predicts it, if that shares its bin.
            reached = (index.locate(cells.scores, None) - 1) >> 1
            reached[own_bins[reached] != bins] = -1
            curves = points.starts[first:], points.thresholds, points.tp, points.support[first:]
            own = changes_in_bins(
                bins, cells.starts, cells.scores, cells.weights, *curves, self.beta, above
            )
            return reached, own

        def add(found: tuple[Ints, Floats]) -> None:
            for sums, own in zip(changes, found[1], strict=True):
                add_at(sums, found[0], own)

        _parallel.run(len(chunks), work, add, data.workers)
        return self._mean(*left.sums[:, own_bins] + [_within(own_bins, own) for own in changes])

    def _f_at_points(self, tp: Floats, fp: Floats) -> Floats:
        return f_or_zero(tp, fp, self.points.spread(self.points.support), self.beta)

    def _by_candidate(self, by_point: Floats) -> Floats:
        sums = np.zeros(len(self.data.thresholds))
        add_at(sums, self.candidates, by_point)
        return sums

    def _mean(self, f_sum: Floats, false_alarms: Floats | int) -> Floats:
        return mean_of(f_sum, false_alarms, self.data.n_supported, self.data.settings.undefined)


def _within(bins: Ints, changes: Floats) -> Floats:
    """Return the sum of each candidate's changes and those of the stricter ones in its bin."""
    starts = np.flatnonzero(np.diff(bins[::-1], prepend=-1, append=-1))
    return cumsum_by_group(starts, changes[::-1].copy())[::-1]
