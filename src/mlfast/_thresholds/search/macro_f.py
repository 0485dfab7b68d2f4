"""The one threshold with the best macro F score.

The exact score of every candidate needs each label's scores sorted. So bounds first rule out most
candidates, and only the scores among those that are left are sorted.
"""

from __future__ import annotations

import numpy as np

from mlfast import _parallel
from mlfast._curves.sweep import chunks_of
from mlfast._kernels import Floats, Ints, Reals
from mlfast._kernels.cuts import QuantileBins, f_changes
from mlfast._kernels.sums import add_at
from mlfast._thresholds.cuts import just_below
from mlfast._thresholds.search.mean_f import f_or_zero, from_top, mean_of, strictest_best
from mlfast._thresholds.validation import ValidationData

_SLACK = 1e-9  # far more than the rounding of a bound
_PASS_COST = 1 / 10  # sorting this share of all scores takes about as long as a pass over them
ROWS_PER_BIN = 16  # which keeps the histograms far smaller than the scores


def best_threshold(data: ValidationData) -> Reals:
    """Return the threshold with the best mean over labels, or NaN to predict nothing."""
    search = _MacroFSearch(data)
    possible = search.possible_by_curves()
    if len(possible) == 1:
        return data.thresholds[possible]
    runs = [possible]
    if data.blocks.dense and search.share_among(possible) > _PASS_COST:
        possible = search.possible_by_histograms(possible)
        gaps = np.diff(possible) > max(1, _PASS_COST * len(data.thresholds))
        runs = np.split(possible, np.flatnonzero(gaps) + 1)
    values = np.full(len(data.thresholds), -np.inf)
    for run in runs:
        values[run[0] : run[-1] + 1] = search.exact_values(run[0], run[-1])
    return data.thresholds[[strictest_best(values)]]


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
            return self._mean(self._sum_from_top(changes), false_alarms)

        lower = bound(most_fp, self.data.n_labels - self.data.n_supported)
        return np.flatnonzero(bound(points.fp, 0) >= lower.max() - _SLACK)

    def share_among(self, possible: Ints) -> float:
        """Estimate the share of all negatives that lie between the first and last candidate."""
        is_inside = (possible[0] <= self.candidates) & (self.candidates < possible[-1])
        inside = -np.diff(self.points.fp, append=0.0)[is_inside].sum()
        return float(inside and inside / self.data.curves(pooled=False).negatives.sum())

    def possible_by_histograms(self, possible: Ints) -> Ints:
        """Return fewer candidates, where the score hardly changes from one to the next.

        A histogram of each label's scores gives the exact mean at the top of each bin. Within the
        bin it is at most that, plus what the positives gain.
        """
        data, points = self.data, self.points
        thresholds = data.thresholds[possible[possible < len(data.thresholds) - 1]]  # but NaN
        bins = QuantileBins(thresholds.astype(np.float64), sum(data.blocks.sizes) // ROWS_PER_BIN)
        own_bins = np.append(bins.locate(data.thresholds[:-1]), bins.size)
        f_sum, false_alarms = self._sums_above(bins, own_bins[self.candidates])

        tp_before = np.append(points.tp[1:], 0)
        gains = self._f_at_points(points.tp, points.fp) - self._f_at_points(tp_before, points.fp)
        gained = self._sum_from_top(gains)
        above = np.minimum(own_bins[possible], bins.size - 1)
        first_above = own_bins.searchsorted(above, "right")
        upper = f_sum[above] + gained[possible] - gained[first_above]
        lower = self._mean(f_sum, false_alarms).max()
        return possible.compress(self._mean(upper, false_alarms[above]) >= lower - _SLACK)

    def _sums_above(self, bins: QuantileBins, point_bins: Ints) -> Floats:
        """Return the sum of F scores, and the false alarms, from predicting above each bin."""
        data, points = self.data, self.points
        is_exact = not data.blocks.weighted and sum(data.blocks.sizes) <= 2**24
        counts = np.zeros((data.n_labels, bins.size + 1), np.float32 if is_exact else np.float64)
        sums = np.zeros((2, bins.size))
        data.each(
            lambda block: (block.rescan().matrix, block.row_weights()),
            lambda found: bins.count(*found, counts),
        )
        # A point's tp holds above every bin from that of the point before it up to its own.
        repeats = np.diff(point_bins, prepend=0)
        repeats[points.starts[:-1]] = point_bins[points.starts[:-1]]
        for labels in chunks_of(bins.size * np.arange(data.n_labels + 1)):
            own = slice(points.starts[labels.start], points.starts[labels.stop])
            tp = points.tp[own].repeat(repeats[own]).reshape(-1, bins.size)
            fp = np.maximum(from_top(counts[labels, 1:]) - tp, 0)
            sums += self._sums(tp, fp, points.support[labels, None])
        return sums

    def exact_values(self, first: int, last: int) -> Floats:
        """Return the mean at each candidate from `first` to `last`."""
        data, points = self.data, self.points
        low, high = (just_below(data.thresholds[[end]]).reshape(()) for end in (first, last))
        scores = data.scores_between(low, high)
        start = points.argmax(lambda at: np.where(at.thresholds > high, 0, np.nan), lowest=True)
        tp, fp = points.tp[start], np.maximum(scores.above - points.tp[start], 0)
        before = np.stack((data.support, scores.above, f_or_zero(tp, fp, data.support, self.beta)))
        changes = np.zeros((2, last + 1))
        changes[:, last] = self._sums(tp, fp, data.support)
        chunks = chunks_of(scores.starts)

        def work(task: int) -> tuple[Ints, Floats, Ints]:
            labels = chunks[task]
            cells = scores.descending(labels)
            curves = points.starts[labels.start : labels.stop + 1], points.thresholds, points.tp
            candidates = data.candidates(cells.scores)
            # A label without positives stops being undefined at its first prediction.
            undefined = (before[:2, labels] == 0).all(axis=0) & (np.diff(cells.starts) > 0)
            own = f_changes(*cells, *curves, before[:, labels], self.beta)
            return candidates, own, candidates[cells.starts[:-1][undefined]]

        def add(found: tuple[Ints, Floats, Ints]) -> None:
            add_at(changes[0], *found[:2])
            add_at(changes[1], found[2], None)

        _parallel.run(len(chunks), work, add, data.workers)
        return self._mean(*from_top(changes[:, first:]))

    def _sums(self, tp: Floats, fp: Floats, support: Floats) -> Floats:
        by_label = f_or_zero(tp, fp, support, self.beta), (support == 0) & (fp > 0)
        return np.array([own.sum(axis=0) for own in by_label])

    def _f_at_points(self, tp: Floats, fp: Floats) -> Floats:
        return f_or_zero(tp, fp, self.points.spread(self.points.support), self.beta)

    def _sum_from_top(self, by_point: Floats) -> Floats:
        sums = np.zeros(len(self.data.thresholds))
        add_at(sums, self.candidates, by_point)
        return from_top(sums)

    def _mean(self, f_sum: Floats, false_alarms: Floats | int) -> Floats:
        return mean_of(f_sum, false_alarms, self.data.n_supported, self.data.settings.undefined)
