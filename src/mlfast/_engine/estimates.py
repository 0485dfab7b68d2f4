"""A value with its sampling error, from which intervals, differences and p-values follow."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mlfast._engine.folds import N_FOLDS
from mlfast._kernels import Array, Floats, Ints

RARE = 20  # a label with fewer cases shows too little of its own variance
_PRIOR_CASES = 2  # the degrees of freedom that the other labels lend it
_MOST_LOGITS = 1.5  # by which an interval on the logit scale reaches out, where it is trusted
_LEAST_P = 1e-16
_ROUNDING = 1e-12  # a relative difference this small is none


def jackknife_variance(deviations: Array) -> Any:
    """Return the variance of a value, given how far it is from that without each fold."""
    return (N_FOLDS - 1) * deviations.var(axis=0, dtype=np.float64)


def _around(value: Any, error: Any, level: float, is_share: bool) -> tuple[Any, Any]:
    """Return Student's interval. That of a share near 0 or 1 reaches further towards the middle."""
    from scipy.special import expit, logit, stdtrit

    half = stdtrit(N_FOLDS - 1, (1 + level) / 2) * error
    with np.errstate(all="ignore"):
        low, high = value - half, value + half
        if is_share:
            reach = np.minimum(half / np.multiply(value, 1 - value), _MOST_LOGITS)
            low = np.fmin(low, np.where(value < 1, expit(logit(value) - reach), low))
            high = np.fmax(high, np.where(value > 0, expit(logit(value) + reach), high))
    return low, high


def _minus(a: Any, b: Any) -> Any:
    with np.errstate(invalid="ignore"):
        return np.where((a == b) | (np.abs(a - b) < _ROUNDING * np.abs(a)), 0.0, a - b)[()]


def wilson(share: Floats, n: Floats, level: float) -> tuple[Floats, Floats]:
    """Return Wilson's interval for a share of n cases. Without cases it is from 0 to 1."""
    from scipy.special import ndtri

    z2 = ndtri((1 + level) / 2) ** 2
    centre, half = share * n + z2 / 2, np.sqrt(z2 * (share * (1 - share) * n + z2 / 4))
    low, high = (centre - half) / (n + z2), (centre + half) / (n + z2)
    return np.clip(low, 0, share), np.clip(high, share, 1)


class LabelEstimates(NamedTuple):
    """The values of the labels that the truth holds."""

    labels: Ints
    values: Floats
    deviations: Array  # (N_FOLDS, len(labels)): each value, less that without a fold
    cases: Floats  # how many rows each value rests on
    positives: Floats  # and how many of those are relevant
    below: Floats  # how far the population's value may be for reasons other than chance
    above: Floats  # negative where the value is known to be too high

    def variances(self) -> tuple[Floats, Floats]:
        """Return each label's variance, and what a rare one adds by being like the others."""
        own, cases = jackknife_variance(self.deviations), np.maximum(self.cases, 1)
        # Rare labels are most like each other, so they weigh more than common ones.
        weights = np.where(cases < RARE, np.minimum(cases - 1, 4), 1) * (self.values == self.values)
        pooled = np.sum(weights * own * cases) / weights.sum() if weights.any() else 0.25
        shrunk = ((cases - 1) * own + _PRIOR_CASES * pooled / cases) / (cases - 1 + _PRIOR_CASES)
        return own, np.where((cases < RARE) & (self.cases > 0), np.maximum(shrunk - own, 0), 0)

    def interval(self, level: float, is_share: bool = False) -> tuple[Floats, Floats]:
        low, high = _around(self.values, np.sqrt(np.add(*self.variances())), level, is_share)
        return low - self.below, high + self.above.clip(0)

    def minus(self, other: LabelEstimates) -> LabelEstimates:
        labels, a, b = np.intersect1d(self.labels, other.labels, True, return_indices=True)
        ends = _range_of_difference(self.below[a], self.above[a], other.below[b], other.above[b])
        return LabelEstimates(
            labels,
            _minus(self.values[a], other.values[b]),
            self.deviations[:, a] - other.deviations[:, b],
            np.minimum(self.cases[a], other.cases[b]),
            self.positives[a],
            *ends,
        )


def _range_of_difference(below: Any, above: Any, other_below: Any, other_above: Any) -> Any:
    """What pulls both values the same way cancels."""
    lower, higher = below - other_below, np.maximum(above, 0) - np.maximum(other_above, 0)
    return (
        np.maximum(lower, 0) + np.maximum(-higher, 0),
        np.maximum(-lower, 0) + np.maximum(higher, 0),
    )


class Estimate(NamedTuple):
    """A metric's value, with its values in the resamples, without each fold, or both."""

    value: float
    resamples: Floats | None
    left_out: Floats | None
    by_label: LabelEstimates | None = None  # of a mean over labels
    shares: Floats | None = None  # of those labels in the mean
    below: float = 0.0  # as in `LabelEstimates`
    above: float = 0.0

    @property
    def has_rare_labels(self) -> bool:
        if self.by_label is None or self.shares is None:
            return False
        fewest = np.minimum(self.by_label.cases, self.by_label.positives)
        return bool(np.any((fewest < RARE) & (self.shares > 0)))

    def _percentiles(self) -> Floats | None:
        """Return the resamples that have a value, unless rare labels make them unfit for use."""
        if self.resamples is None or self.has_rare_labels:
            return None
        return np.asarray(self.resamples[self.resamples == self.resamples])

    def _standard_error(self) -> float:
        assert self.left_out is not None
        if np.isinf(self.value):  # the other end of its interval is then NaN, as is a p-value
            return np.inf
        deviations = np.where(np.isnan(self.left_out), 0, _minus(self.left_out, self.value))
        with np.errstate(invalid="ignore"):
            variance = jackknife_variance(deviations)
        if self.by_label is not None and self.shares is not None:
            variance += np.sum(self.shares**2 * self.by_label.variances()[1])
        return float(np.sqrt(variance))

    def interval(self, level: float, is_share: bool = False) -> tuple[float, float]:
        if (values := self._percentiles()) is None:
            low, high = _around(self.value, self._standard_error(), level, is_share)
            return float(low - self.below), float(max(high + self.above, self.value))
        if not len(values):
            return np.nan, np.nan
        method: Any = "linear" if np.isfinite(values).all() else "nearest"
        low, high = np.quantile(values, ((1 - level) / 2, (1 + level) / 2), method=method)
        return float(low), float(high)

    def minus(self, other: Estimate) -> Estimate:
        """Return the paired difference. Both must rest on the same resamples and folds."""
        by_label = shares = None
        if self.by_label and other.by_label and self.shares is not None:
            by_label = self.by_label.minus(other.by_label)
            shares = self.shares[self.by_label.labels.searchsorted(by_label.labels)]
        resamples, left_out = (
            None if ours is None or theirs is None else _minus(ours, theirs)
            for ours, theirs in ((self.resamples, other.resamples), (self.left_out, other.left_out))
        )
        ends = _range_of_difference(self.below, self.above, other.below, other.above)
        value = float(_minus(self.value, other.value))
        return Estimate(value, resamples, left_out, by_label, shares, *ends)

    def p_value(self) -> float:
        """Return the two-sided p-value of the population's value being 0. It is never 0."""
        if (values := self._percentiles()) is None:
            from scipy.special import stdtr

            gap = float(max(self.value - self.below, -self.value - self.above))
            t = gap / max(self._standard_error(), 1e-300) if gap > 0 else 0 * gap
            return float(np.clip(2 * stdtr(N_FOLDS - 1, -t), _LEAST_P, 1))
        if not len(values):
            return np.nan
        # Twice the share of resamples on the rarer side of 0, counting one more there.
        rarer = min(np.count_nonzero(values <= 0), np.count_nonzero(values >= 0))
        return float(min(1, 2 * (rarer + 1) / (len(values) + 1)))
