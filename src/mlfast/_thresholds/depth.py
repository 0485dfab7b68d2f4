"""The best k for predicting each row's top k.

A cell's depth is the number of its row's scores that are not below it. It passes from that k on.
"""

from __future__ import annotations

import numpy as np

from mlfast._inputs.block import Block
from mlfast._kernels import Floats, Ints
from mlfast._kernels.sums import add_at
from mlfast._thresholds import columns, means
from mlfast._thresholds.entries import Entries, ranked_rows
from mlfast._thresholds.evidence import ValidationData
from mlfast._thresholds.goal import ThresholdOptions


def tune(evidence: ValidationData, goal: ThresholdOptions) -> int:
    """Return the smallest k of at least 1 that is best for the metric."""
    if goal.metric in ("f1_micro", "hamming_loss"):
        return _for_pooled_counts(evidence, goal)
    sweep = means.Sweep(evidence.n_labels, goal.undefined)
    (_sweep_labels if goal.metric == "f1_macro" else _sweep_rows)(evidence, sweep, goal.beta)
    return evidence.n_labels - sweep.best()


def _depths(entries: Entries) -> Ints:
    ends = entries.ends_of_ties()
    return np.repeat(ends + 1, np.diff(ends, prepend=-1)) - entries.spread(entries.starts[:-1])


def _for_pooled_counts(evidence: ValidationData, goal: ThresholdOptions) -> int:
    weights = np.zeros(2 * evidence.n_labels)

    def work(block: Block) -> tuple[Ints, Floats]:
        entries, _ = ranked_rows(block)
        return 2 * (_depths(entries) - 1) + (entries.weights < 0), np.abs(entries.weights)

    evidence.each(work, lambda found: add_at(weights, *found))
    tp, fp = weights.reshape(-1, 2).cumsum(axis=0).T
    merits = columns.merit(tp, fp, np.maximum(evidence.support.sum() - tp, 0), goal)
    return 1 + int(np.fmax(merits, -np.inf).argmax())


def _sweep_rows(evidence: ValidationData, sweep: means.Sweep, beta: float) -> None:
    def work(block: Block) -> tuple[Ints, means.Changes, float]:
        entries, _ = ranked_rows(block)
        return evidence.n_labels - _depths(entries), *means.row_changes(block, entries, beta)

    evidence.each(work, lambda found: sweep.add(*found))


def _sweep_labels(evidence: ValidationData, sweep: means.Sweep, beta: float) -> None:
    n_labels, pile = evidence.n_labels, SparseSum()

    def work(block: Block) -> tuple[Ints, Floats]:
        entries, labels = ranked_rows(block)
        places = labels * n_labels + _depths(entries) - 1
        return _summed(2 * places + (entries.weights < 0), entries.weights)

    evidence.each(work, pile.add)
    keys, weights = pile.summed()
    labels, depths = np.divmod(keys >> 1, n_labels)
    entries = Entries(np.searchsorted(labels, np.arange(n_labels + 1)), -1.0 - depths, weights)
    changes = means.changes(entries, evidence.support, beta)
    sweep.add(n_labels - 1 - depths, changes, evidence.n_supported)


class SparseSum:
    """Sums by key, where a table of all keys could be far larger than the data."""

    def __init__(self) -> None:
        self.parts: list[tuple[Ints, Floats]] = []
        self.size = 0

    def add(self, part: tuple[Ints, Floats]) -> None:
        self.parts.append(part)
        self.size += len(part[0])
        if self.size > 4 * len(self.parts[0][0]):  # seldom enough for linear time
            self.parts = [self.summed()]
            self.size = len(self.parts[0][0])

    def summed(self) -> tuple[Ints, Floats]:
        keys, amounts = map(np.concatenate, zip(*self.parts, strict=True))
        return _summed(keys, amounts)


def _summed(keys: Ints, amounts: Floats) -> tuple[Ints, Floats]:
    distinct, places = np.unique(keys, return_inverse=True)
    sums = np.zeros(len(distinct))
    add_at(sums, places, amounts)
    return distinct, sums
