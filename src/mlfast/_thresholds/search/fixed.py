"""The methods whose cuts do not depend on the row: one for each label, or one for all.

A search yields a threshold, the lowest score to predict, or NaN to predict nothing. The cut then
goes between that score and the next lower one.
"""

from __future__ import annotations

import numpy as np

from mlfast import _parallel
from mlfast._curves.sweep import OperatingPoints, chunks_of
from mlfast._engine.totals import ratio
from mlfast._kernels import Flags, Floats, Ints, Reals
from mlfast._metrics.confusion import ConfusionCounts, f_beta
from mlfast._thresholds.cuts import just_below
from mlfast._thresholds.options import Constraint, ThresholdOptions
from mlfast._thresholds.search import macro_f, mean_f
from mlfast._thresholds.validation import ValidationData


def fit(data: ValidationData, options: ThresholdOptions) -> tuple[Floats, Flags, Flags]:
    """Return by label the cut, whether it fell back on the global one, and a missed constraint."""
    none = np.zeros(data.n_labels, bool)
    if options.method in ("global", "cardinality"):
        cut, missed = _global(data, options)
        return cut.repeat(data.n_labels), none, missed | none

    rare = data.n_positives < options.min_support
    cut = _global(data, options)[0].reshape(()) if rare.any() else np.array(np.inf)
    if options.method == "proportion":
        thresholds, missed = _match_frequency(data, pooled=False), none
    else:
        thresholds, missed = _per_label(data, options, rare, cut)
    return np.where(rare, cut, data.cuts_below(thresholds)), rare, missed


def _global(data: ValidationData, options: ThresholdOptions) -> tuple[Floats, Flags]:
    missed = np.zeros(1, bool)
    if options.method == "cardinality":
        threshold = _match_frequency(data, pooled=True)
    elif options.constraint:
        threshold, missed = _maximize_constrained(data.points(pooled=True), options.constraint)
    elif options.metric == "f1_macro":
        threshold = macro_f.best_threshold(data)
    elif options.metric == "f1_samples":
        threshold = mean_f.best_threshold_for_rows(data)
    else:
        threshold = _maximize_each(data.points(pooled=True), options)
    return data.cuts_below(threshold), missed


def _per_label(
    data: ValidationData, options: ThresholdOptions, rare: Flags, fallback: Floats
) -> tuple[Reals, Flags]:
    """`fallback` is the cut that the rare labels will get."""
    points, none = data.points(pooled=False), np.zeros_like(rare)
    if constraint := options.constraint:
        thresholds, missed = _maximize_constrained(points, constraint)
        if rare.any():
            tp, fp, fn, _ = data.counts(fallback)
            rates = ratio(tp, tp + (fp if constraint.rate == "precision" else fn))
            missed[rare] = ~(rates >= constraint.minimum)[rare]
        return thresholds, missed
    if options.metric == "f1_micro":
        fixed = data.counts(fallback) if rare.any() else None
        return _maximize_micro_f(points, options.beta, rare, fixed), none
    return _maximize_each(points, options), none


def _maximize_each(points: OperatingPoints, options: ThresholdOptions) -> Reals:
    return points.thresholds[points.argmax(lambda at: options.objective(at.tp, at.fp, at.fn()))]


def _maximize_micro_f(
    points: OperatingPoints, beta: float, rare: Flags, fixed: ConfusionCounts | None
) -> Reals:
    """Maximise micro F by Dinkelbach's method, given the counts of the rare labels.

    F exceeds f exactly where (1 + beta^2) tp - f predicted exceeds a constant. That is a sum over
    labels, so each can maximise its own term.
    """

    def value(chosen: Ints) -> float:
        tp, fp = points.tp[chosen], points.fp[chosen]
        if fixed is not None:
            tp, fp = np.where(rare, fixed.tp, tp), np.where(rare, fixed.fp, fp)
        return float(f_beta(tp.sum(), fp.sum(), (points.support - tp).sum(), beta))

    def improve(f: float) -> Ints:
        return points.argmax(lambda at: at.tp - f / (1 + beta * beta) * (at.tp + at.fp))

    chosen = improve(0.0)
    while value(better := improve(value(chosen))) > value(chosen):
        chosen = better
    return points.thresholds[better if value(better) == value(chosen) else chosen]


def _maximize_constrained(points: OperatingPoints, constraint: Constraint) -> tuple[Reals, Flags]:
    """Return the best thresholds that meet the constraint, and the curves that have none."""
    rate, minimum, maximized = constraint
    # Of two equally precise thresholds, the lower recalls more.
    best = points.argmax(
        lambda at: np.where(at.rate(rate) >= minimum, at.rate(maximized), np.nan), lowest=True
    )
    missed = ~(points.at(best).rate(rate) >= minimum)
    if rate == "recall":
        best[missed] = points.argmax(lambda at: at.tp)[missed]
    return points.thresholds[best], missed


def _match_frequency(data: ValidationData, pooled: bool) -> Reals:
    """Return the thresholds that predict the weight nearest to that of the positives."""
    points = data.points(pooled)
    # The answer lies from the lowest point that predicts no more than that, to the one below it.
    upper = points.argmax(lambda at: np.where(at.fp <= at.fn(), 0, np.nan), lowest=True)
    thresholds, wanted = points.thresholds[upper], points.at(upper).fn() - points.fp[upper]
    high = just_below(thresholds)
    low = np.where(upper > points.starts[:-1], just_below(points.thresholds[upper - 1]), -np.inf)
    low = np.where(wanted > 0, low, high)
    shape = () if pooled else low.shape
    scores, _ = data.scores_between(low.reshape(shape), high.reshape(shape))
    scores = scores.pooled() if pooled else scores
    chunks = chunks_of(scores.starts)

    def refine(task: int) -> None:
        cells = scores.descending(chunks[task])
        target = cells.spread(wanted[chunks[task]])
        error = np.abs(cells.cumsum(cells.weights) - target)
        last = cells.best_prefix(np.where(error < target, -error, np.nan))
        thresholds[chunks[task]][last >= 0] = cells.scores[last[last >= 0]]

    _parallel.run(len(chunks), refine, None, data.workers)
    return thresholds
