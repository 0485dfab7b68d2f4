"""The best k for predicting each row's top k.

A cell's rank is the number of its row's scores that are not below it. It passes from that k on.
"""

from __future__ import annotations

import numpy as np

from mlfast._inputs.block import Block
from mlfast._kernels import Floats, Ints
from mlfast._kernels.sums import add_at
from mlfast._thresholds.cells import ScoredCells, ranked_rows
from mlfast._thresholds.options import ThresholdOptions
from mlfast._thresholds.search.mean_f import (
    Changes,
    MeanF,
    group_changes,
    row_changes,
    strictest_best,
)
from mlfast._thresholds.validation import ValidationData


def best_k(data: ValidationData, options: ThresholdOptions) -> int:
    """Return the smallest k of at least 1 that is best for the metric."""
    if options.metric in ("f1_micro", "hamming_loss"):
        return _best_for_pooled_counts(data, options)
    mean = MeanF(data.n_labels, options.undefined)
    (_add_labels if options.metric == "f1_macro" else _add_rows)(data, mean, options.beta)
    return data.n_labels - strictest_best(mean.values())


def _ranks(cells: ScoredCells) -> Ints:
    ends = cells.ends_of_ties()
    return np.repeat(ends + 1, np.diff(ends, prepend=-1)) - cells.spread(cells.starts[:-1])


def _best_for_pooled_counts(data: ValidationData, options: ThresholdOptions) -> int:
    weights = np.zeros(2 * data.n_labels)

    def work(block: Block) -> tuple[Ints, Floats]:
        cells, _ = ranked_rows(block)
        return 2 * (_ranks(cells) - 1) + (cells.weights < 0), np.abs(cells.weights)

    data.each(work, lambda found: add_at(weights, *found))
    tp, fp = weights.reshape(-1, 2).cumsum(axis=0).T
    values = options.objective(tp, fp, np.maximum(data.support.sum() - tp, 0))
    return 1 + int(np.fmax(values, -np.inf).argmax())


def _add_rows(data: ValidationData, mean: MeanF, beta: float) -> None:
    def work(block: Block) -> tuple[Ints, Changes]:
        cells, _ = ranked_rows(block)
        return data.n_labels - _ranks(cells), row_changes(block, cells, beta)

    data.each(work, lambda found: mean.add(*found))


def _add_labels(data: ValidationData, mean: MeanF, beta: float) -> None:
    n_labels, sums = data.n_labels, SparseSum()

    def work(block: Block) -> tuple[Ints, Floats]:
        cells, labels = ranked_rows(block)
        keys = labels * n_labels + _ranks(cells) - 1
        return _sum_by_key(2 * keys + (cells.weights < 0), cells.weights)

    data.each(work, sums.add)
    keys, weights = sums.total()
    labels, ranks = np.divmod(keys >> 1, n_labels)
    cells = ScoredCells(np.searchsorted(labels, np.arange(n_labels + 1)), -1.0 - ranks, weights)
    mean.supported = data.n_supported
    mean.add(n_labels - 1 - ranks, group_changes(cells, data.support, beta))


class SparseSum:
    """Sums by key, where a table of all keys could be far larger than the data."""

    def __init__(self) -> None:
        self.parts: list[tuple[Ints, Floats]] = []
        self.size = 0

    def add(self, part: tuple[Ints, Floats]) -> None:
        self.parts.append(part)
        self.size += len(part[0])
        if self.size > 4 * len(self.parts[0][0]):  # seldom enough for linear time
            self.parts = [self.total()]
            self.size = len(self.parts[0][0])

    def total(self) -> tuple[Ints, Floats]:
        return _sum_by_key(*map(np.concatenate, zip(*self.parts, strict=True)))


def _sum_by_key(keys: Ints, amounts: Floats) -> tuple[Ints, Floats]:
    distinct, positions = np.unique(keys, return_inverse=True)
    sums = np.zeros(len(distinct))
    add_at(sums, positions, amounts)
    return distinct, sums
