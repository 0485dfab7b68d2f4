"""The one cut with the best mean F score over labels or over rows.

As the cut falls, each cell that passes changes the score of its own group. Those changes are filed
under the first candidate that lets the cell pass, and summed from the top down.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from mlfast import _parallel
from mlfast._inputs.block import Block
from mlfast._kernels import Floats, Ints, Reals
from mlfast._kernels.cuts import running
from mlfast._kernels.sums import add_at
from mlfast._metrics.confusion import f_beta
from mlfast._thresholds.entries import Entries, ranked_rows, spans_of
from mlfast._thresholds.evidence import ValidationData
from mlfast._thresholds.rows import just_below

# The change in the sum of F scores, and in the weight of the groups that have no positive and yet
# a prediction: those were undefined, and now score 0.
Changes: TypeAlias = tuple[Floats, Floats]
_ROUNDING = 1e-14  # means that differ by less are equal


class Sweep:
    """Changes filed by candidate, the strictest last."""

    def __init__(self, n_candidates: int, undefined: str | float) -> None:
        self.sums = np.zeros((2, n_candidates))
        self.undefined = undefined
        self.defined = 0.0  # the weight of the groups that have a positive

    def add(self, places: Ints, changes: Changes, defined: float = 0.0) -> None:
        for line, amounts in zip(self.sums, changes, strict=True):
            add_at(line, places, amounts)
        self.defined += defined

    def merits(self) -> Floats:
        """Return numbers that order the candidates as the mean does."""
        total, spoiled = np.cumsum(self.sums[:, ::-1], axis=1)[:, ::-1]
        return _merit(total, spoiled, self.defined, self.undefined)

    def best(self) -> int:
        """Return the strictest of the best candidates."""
        merits = self.merits()
        return int(np.flatnonzero(merits >= merits.max() - _ROUNDING)[-1])


def _merit(
    total: Floats, spoiled: Floats | float, defined: float, undefined: str | float
) -> Floats:
    if not defined:
        return np.zeros_like(total)
    if isinstance(undefined, str):
        return total / (defined + spoiled)
    return (total - undefined * spoiled) / defined


def changes(
    entries: Entries,
    support: Floats,
    beta: float,
    tp: Floats | None = None,
    fp: Floats | None = None,
) -> Changes:
    """Return what each cell of sorted groups changes, in groups that may start from `tp`, `fp`."""
    if tp is None or fp is None:
        tp = fp = np.zeros_like(support)
    true = running(entries.starts, np.maximum(entries.weights, 0)) + entries.spread(tp)
    false = running(entries.starts, np.maximum(-entries.weights, 0)) + entries.spread(fp)
    after = _f_or_zero(true, false, entries.spread(support), beta)
    used = np.flatnonzero(np.diff(entries.starts))
    firsts = entries.starts[used]
    gains, spoils = np.diff(after, prepend=0.0), np.zeros_like(after)
    gains[firsts] = after[firsts] - _f_or_zero(tp, fp, support, beta)[used]
    spoils[firsts] = (support[used] == 0) & (fp[used] == 0)
    return gains, spoils


def _f_or_zero(tp: Floats, fp: Floats, support: Floats, beta: float) -> Floats:
    return np.asarray(np.fmax(f_beta(tp, fp, np.maximum(support - tp, 0), beta), 0))


def row_changes(block: Block, entries: Entries, beta: float) -> tuple[Changes, float]:
    """Return what a block's ranked cells change, and the weight of its rows with a positive."""
    sizes = block.truth.row_counts()
    gains, spoils = changes(entries._replace(weights=np.sign(entries.weights)), sizes, beta)
    weights = np.abs(entries.weights)
    defined = np.count_nonzero(sizes) if block.weights is None else block.weights[sizes > 0].sum()
    return (gains * weights, spoils * weights), float(defined)


def _candidates(evidence: ValidationData, scores: Reals) -> Ints:
    """Return the highest level that each score reaches, or -1."""
    return (evidence.ladder.locate(scores, None) - 1) >> 1


def best_over_rows(evidence: ValidationData) -> Reals:
    """Return the lowest score to predict for the best mean over rows, or NaN for none."""
    levels, settings = evidence.ladder.thresholds, evidence.settings
    sweep = Sweep(len(levels), settings.undefined)

    def work(block: Block) -> tuple[Ints, Changes, float]:
        entries, _ = ranked_rows(block)
        return _candidates(evidence, entries.scores), *row_changes(block, entries, settings.beta)

    evidence.each(work, lambda found: sweep.add(*found))
    return levels[[sweep.best()]]


def best_over_labels(evidence: ValidationData) -> Reals:
    """Return the lowest score to predict for the best mean over labels, or NaN for none."""
    levels, support, beta = evidence.ladder.thresholds, evidence.support, evidence.settings.beta
    first, last = _contenders(evidence)
    if first == last:
        return levels[[first]]
    low, high = (just_below(levels[[place]]).reshape(()) for place in (first, last))
    tp, fp, _, _ = evidence.counts(high)
    sweep = Sweep(last - first + 1, evidence.settings.undefined)
    sweep.defined = evidence.n_supported
    sweep.sums[:, -1] = _f_or_zero(tp, fp, support, beta).sum(), np.sum((support == 0) & (fp > 0))
    window = evidence.window(low, high)
    spans = spans_of(window.starts)

    def work(task: int) -> tuple[Ints, Changes]:
        span = spans[task]
        entries = window.within(span).descending()
        places = _candidates(evidence, entries.scores) - first
        return places, changes(entries, support[span], beta, tp[span], fp[span])

    _parallel.run(len(spans), work, lambda found: sweep.add(*found), evidence.workers)
    return levels[[first + sweep.best()]]


def _contenders(evidence: ValidationData) -> tuple[int, int]:
    """Return the first and last level that may be best, so that only cells between need sorting.

    From one of its own levels down to the next, a label's F falls between two known values.
    """
    steps, settings = evidence.steps(pooled=False), evidence.settings
    support, places = steps.spread(steps.support), _candidates(evidence, steps.levels)
    defined = evidence.n_supported
    most_fp = np.roll(steps.fp, 1)
    most_fp[steps.starts[:-1]] = np.inf

    def bound(fp: Floats, spoiled: int) -> Floats:
        scores = _f_or_zero(steps.tp, fp, support, settings.beta)
        gains = np.zeros(len(evidence.ladder.thresholds))
        add_at(gains, places, -np.diff(scores, append=0.0))
        return _merit(np.cumsum(gains[::-1])[::-1], spoiled, defined, settings.undefined)

    assured = bound(most_fp, evidence.n_labels - defined).max()
    contenders = np.flatnonzero(bound(steps.fp, 0) >= assured - 1e-9)
    return int(contenders[0]), int(contenders[-1])
