"""The methods that fix their cuts in advance: one for each label, or one for all.

A search yields the lowest score to predict, or NaN for none. The cut then goes in the gap below.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._engine.totals import ratio
from mlfast._kernels import Flags, Floats, Ints, Reals
from mlfast._kernels.cuts import best, running
from mlfast._metrics.confusion import ConfusionCounts, f_beta
from mlfast._thresholds import means
from mlfast._thresholds.entries import spans_of
from mlfast._thresholds.evidence import Steps, ValidationData
from mlfast._thresholds.goal import ThresholdOptions
from mlfast._thresholds.rows import just_below


class Fixed(NamedTuple):
    """By label: the cut, whether it is the global one for want of data, and a missed floor."""

    cuts: Floats
    fallback: Flags
    unreachable: Flags


def fit(evidence: ValidationData, goal: ThresholdOptions) -> Fixed:
    nowhere = np.zeros(evidence.n_labels, bool)
    if goal.method == "cardinality":
        cut = evidence.cuts_below(_as_many_as_relevant(evidence, pooled=True))
        return Fixed(cut.repeat(evidence.n_labels), nowhere, nowhere)
    if goal.method == "global":
        cut, missed = _global(evidence, goal)
        return Fixed(cut.repeat(evidence.n_labels), nowhere, missed | nowhere)

    rare = evidence.positives < goal.min_support
    cut = _global(evidence, goal)[0] if rare.any() else np.array([np.inf])
    if goal.method == "proportion":
        lowest, missed = _as_many_as_relevant(evidence, pooled=False), nowhere
    else:
        lowest, missed = _per_label(evidence, goal, rare, cut.reshape(()))
    return Fixed(np.where(rare, cut, evidence.cuts_below(lowest)), rare, missed)


def _global(evidence: ValidationData, goal: ThresholdOptions) -> tuple[Floats, Flags]:
    missed = np.zeros(1, bool)
    if goal.floor:
        lowest, missed = _above_floor(evidence.steps(pooled=True), *goal.floor)
    elif goal.metric == "f1_macro":
        lowest = means.best_over_labels(evidence)
    elif goal.metric == "f1_samples":
        lowest = means.best_over_rows(evidence)
    else:
        lowest = _each_at_its_best(evidence.steps(pooled=True), goal)
    return evidence.cuts_below(lowest), missed


def _per_label(
    evidence: ValidationData, goal: ThresholdOptions, rare: Flags, cut: Floats
) -> tuple[Reals, Flags]:
    """`cut` is the one that the rare labels will get."""
    steps, nowhere = evidence.steps(pooled=False), np.zeros_like(rare)
    if goal.floor:
        lowest, missed = _above_floor(steps, *goal.floor)
        if rare.any():
            name, floor = goal.floor
            tp, fp, fn, _ = evidence.counts(cut)
            missed[rare] = ~(ratio(tp, tp + (fp if name == "precision" else fn)) >= floor)[rare]
        return lowest, missed
    if goal.metric == "f1_micro":
        settled = evidence.counts(cut) if rare.any() else None
        return _maximize_micro_f(steps, goal.beta, rare, settled), nowhere
    return _each_at_its_best(steps, goal), nowhere


def _each_at_its_best(steps: Steps, goal: ThresholdOptions) -> Reals:
    return steps.levels[steps.best(lambda part: merit(part.tp, part.fp, part.fn(), goal))]


def merit(tp: Floats, fp: Floats, fn: Floats, goal: ThresholdOptions) -> Floats:
    """Return numbers that rise as the metric of these counts gets better."""
    return tp - fp if goal.metric == "hamming_loss" else f_beta(tp, fp, fn, goal.beta)


def _maximize_micro_f(
    steps: Steps, beta: float, rare: Flags, settled: ConfusionCounts | None
) -> Reals:
    """Maximise micro F by Dinkelbach's method, given the counts of the rare labels.

    F exceeds f exactly where (1 + beta^2) tp - f predicted exceeds a constant. That is a sum over
    labels, so each can maximise its own term.
    """

    def value(places: Ints) -> float:
        tp, fp = steps.tp[places], steps.fp[places]
        if settled is not None:
            tp, fp = np.where(rare, settled.tp, tp), np.where(rare, settled.fp, fp)
        return float(f_beta(tp.sum(), fp.sum(), (steps.support - tp).sum(), beta))

    def improve(f: float) -> Ints:
        return steps.best(lambda part: part.tp - f / (1 + beta * beta) * (part.tp + part.fp))

    places = improve(0.0)
    while value(better := improve(value(places))) > value(places):
        places = better
    return steps.levels[better if value(better) == value(places) else places]


def _above_floor(steps: Steps, name: str, floor: float) -> tuple[Reals, Flags]:
    """Return the best level that holds a rate at its floor, and the curves that have none."""
    sought = "recall" if name == "precision" else "precision"
    # Of two equally precise cuts, the lower recalls more.
    places = steps.best(
        lambda part: np.where(part.rate(name) >= floor, part.rate(sought), np.nan), lowest=True
    )
    missed = ~(steps.at(places).rate(name) >= floor)
    if name == "recall":
        places[missed] = steps.best(lambda part: part.tp)[missed]
    return steps.levels[places], missed


def _as_many_as_relevant(evidence: ValidationData, pooled: bool) -> Reals:
    """Return the lowest score to predict, for the weight nearest to that of the positives."""
    steps = evidence.steps(pooled)
    # The answer lies from the lowest step that predicts no more than that, to the one below it.
    upper = steps.best(lambda part: np.where(part.fp <= part.fn(), 0, np.nan), lowest=True)
    lowest, wanted = steps.levels[upper], steps.at(upper).fn() - steps.fp[upper]
    high = just_below(lowest)
    low = np.where(upper > steps.starts[:-1], just_below(steps.levels[upper - 1]), -np.inf)
    low = np.where(wanted > 0, low, high)
    shape = () if pooled else low.shape
    window = evidence.window(low.reshape(shape), high.reshape(shape), pooled)
    spans = spans_of(window.starts)

    def refine(task: int) -> None:
        span = spans[task]
        entries = window.within(span).descending()
        ends, target = entries.ends_of_ties(), entries.spread(wanted[span])
        off = np.abs(running(entries.starts, np.abs(entries.weights)) - target)
        merits = np.full(len(off), np.nan)
        merits[ends] = np.where(off < target, -off, np.nan)[ends]
        places = best(entries.starts, merits, True)
        lowest[span][places >= 0] = entries.scores[places[places >= 0]]

    _parallel.run(len(spans), refine, None, evidence.workers)
    return lowest
