"""Exact curves in two passes, with memory that follows the relevant cells.

The first pass keeps the scores of the relevant cells, whose distinct values are the thresholds
at which a curve turns. The second counts every other score into a bin: between two thresholds, or
at one. There is one curve per label, or one for all cells pooled.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mlfast import _parallel
from mlfast._curves import dense
from mlfast._engine.complement import Complement
from mlfast._engine.statistics import BlockStatistic, LabelCounts, RowCount
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.cells import ListCells
from mlfast._kernels import Array, Flags, Floats, Ints, Reals
from mlfast._kernels import curves as kernel
from mlfast._kernels.curves import ThresholdIndex
from mlfast._kernels.sums import add_at

UNSTORED_NEGATIVES = Complement(
    "unstored_negatives", "sparse_rows", ("stored", "unstored_positives", "sparse_unknown")
)


class Positives(NamedTuple):
    """The relevant cells of a block that have a score."""

    labels: Array  # in the narrowest integers that hold them
    scores: Reals
    weights: Floats | None


class Curves(NamedTuple):
    """The weight of the positives and negatives at each step of each curve."""

    threshold_index: ThresholdIndex
    positives: Floats  # by threshold
    negatives: Floats  # by bin: 2 * i for those just below threshold i, + 1 for those at it
    unstored: Floats  # (2, n_curves): the positives and the negatives below every score

    def areas(self) -> Floats:
        """Return each curve's ROC area, PR area and support, as three lines."""
        return kernel.areas(
            self.threshold_index.starts, self.positives, self.negatives, self.unstored
        )


def positives_of(block: Block) -> tuple[ListCells, Reals]:
    """Return the relevant cells that have a score, and those scores."""
    cells = block.truth.as_lists()
    scores = block.scores.take(cells)
    if block.scores.stored is None:
        return cells, scores
    stored = scores == scores
    return cells.select(stored), scores[stored]


def keep_positives(block: Block) -> Positives:
    cells, scores = positives_of(block)
    weights = None if block.weights is None else cells.spread(block.weights)
    labels = cells.columns.astype(np.min_scalar_type(block.n_labels))
    return Positives(labels, scores, weights)


def observe_unstored(block: Block) -> dict[str, BlockStatistic]:
    """Return what the first pass learns of the cells that sparse scores leave out."""
    stored, truth = block.scores.stored, block.truth.as_lists()
    if stored is None:
        return {}
    others = (stored, truth.select(stored.find(truth) < 0), block.unknown)
    return {
        UNSTORED_NEGATIVES.rows: RowCount(block.n_rows),
        **UNSTORED_NEGATIVES.observe(block.weights, others),
        **{
            name: LabelCounts(cells)
            for name, cells in zip(UNSTORED_NEGATIVES.others, others, strict=True)
            if cells is not None
        },
    }


def unstored_by_label(totals: Totals) -> Floats:
    """Return the weight of the positives and of the negatives without a score."""
    if UNSTORED_NEGATIVES.rows not in totals.sums:
        return np.zeros((2, totals.labels.width))
    negatives = UNSTORED_NEGATIVES.weights(totals.sums)
    return np.stack((totals.weights("unstored_positives"), negatives), axis=-2)


def build_index(
    parts: Sequence[Positives], n_labels: int, pooled: bool, workers: int | None
) -> tuple[ThresholdIndex, Floats]:
    """Return the thresholds of the curves, and the weight of the positives at each."""
    dtype = np.result_type(*{part.scores.dtype for part in parts})
    pooled |= n_labels == 1
    if pooled:
        scores = np.concatenate([part.scores for part in parts], dtype=dtype)
        starts = np.array([0, len(scores)])
    else:
        scores, starts = _by_label(parts, n_labels, dtype)

    firsts = np.unique(starts[:-1].searchsorted(range(0, len(scores), dense.TASK_CELLS)))
    tasks = list(pairwise([*firsts, len(starts) - 1]))
    _parallel.run(
        len(tasks), lambda i: kernel.sort_groups(scores, starts, *tasks[i]), None, workers
    )
    curve_starts, thresholds, positives = kernel.distinct(scores, starts)
    index = ThresholdIndex(curve_starts, thresholds)
    if all(part.weights is None for part in parts):
        return index, positives

    def thresholds_of(task: int) -> tuple[Ints, Floats | None]:
        labels, scores, weights = parts[task]
        curves = None if pooled else labels.astype(np.int64)
        return index.locate(scores.astype(dtype, copy=False), curves) >> 1, weights

    positives[:] = 0
    _parallel.run(len(parts), thresholds_of, lambda found: add_at(positives, *found), workers)
    return index, positives


def _by_label(parts: Sequence[Positives], n_labels: int, dtype: DTypeLike) -> tuple[Reals, Ints]:
    """Return the scores in the order of their labels, and where each label's start."""
    sizes = np.zeros(n_labels + 1)
    for part in parts:
        add_at(sizes[1:], part.labels.astype(np.int64), None)
    starts = np.cumsum(sizes, dtype=np.int64)
    scores, ends = np.empty(starts[-1], dtype), starts.copy()
    for labels, own, _ in parts:
        kernel.distribute(labels.astype(np.int64), own.astype(dtype, copy=False), ends, scores)
    return scores, starts


def rows_of(block: Block) -> Ints:
    """Return the row of each of a block's scores."""
    stored = block.scores.stored
    return np.arange(block.n_rows).repeat(block.n_labels) if stored is None else stored.rows()


def labels_of(block: Block) -> Ints:
    stored = block.scores.stored
    return np.tile(np.arange(block.n_labels), block.n_rows) if stored is None else stored.columns


def weights_of(block: Block) -> Floats | None:
    if block.weights is None:
        return None
    stored = block.scores.stored
    return block.weights.repeat(block.n_labels) if stored is None else stored.spread(block.weights)


def flag_relevant(block: Block) -> Flags:
    stored, truth = block.scores.stored, block.truth.as_lists()
    if stored is not None:
        return stored.flag(truth)
    flags = np.zeros((block.n_rows, block.n_labels), bool)
    flags[truth.rows(), truth.columns] = True
    return flags.ravel()


def locate(index: ThresholdIndex, block: Block, pooled: bool) -> Ints:
    """Return the bin of each of a block's scores, or -1 if its cell is unknown."""
    scores = block.scores.values.astype(index.thresholds.dtype, copy=False)
    return index.locate(scores, None if pooled else labels_of(block))


def count_negatives(
    index: ThresholdIndex, blocks: Blocks, pooled: bool, workers: int | None
) -> Floats:
    """Return the weight of the negatives in each bin."""
    if blocks.dense and blocks.sizes:
        return dense.count_negatives(index, blocks, workers)

    counts = np.zeros(2 * len(index.thresholds))

    def negatives(number: int) -> tuple[Ints, Floats | None]:
        block = blocks.read(number)
        bins = locate(index, block, pooled)
        bins[flag_relevant(block)] = -1
        return bins, weights_of(block)

    _parallel.run(len(blocks.sizes), negatives, lambda found: add_at(counts, *found), workers)
    return counts
