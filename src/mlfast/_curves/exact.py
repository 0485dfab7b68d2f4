"""Exact curves in two passes, with memory that follows the relevant cells.

The first pass keeps the scores of the relevant cells, whose distinct values become the levels of
a ladder. The second counts every other score between or at those levels. There is one ladder per
label, or one for all cells pooled.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from mlfast import _parallel
from mlfast._curves import dense
from mlfast._engine.complement import Complement
from mlfast._engine.statistics import BlockStatistic, LabelCounts, RowCount
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.cells import ListCells
from mlfast._kernels import Flags, Floats, Ints, Reals
from mlfast._kernels import curves as kernel
from mlfast._kernels.curves import ThresholdIndex
from mlfast._kernels.sums import add_at

Built: TypeAlias = tuple[ThresholdIndex, Floats]  # and the weight of the positives at each level
UNSTORED_NEGATIVES = Complement(
    "unstored_negatives", "sparse_rows", ("stored", "unstored_positives", "sparse_unknown")
)


class Positives(NamedTuple):
    """The relevant cells of a block that have a score."""

    labels: Ints
    scores: Reals
    weights: Floats | None


class Curves(NamedTuple):
    """The weight of the positives and negatives at each step of each curve."""

    threshold_index: ThresholdIndex
    positives: Floats  # by level
    negatives: Floats  # by slot: 2 * level for those just below it, + 1 for those at it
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
    return Positives(cells.columns, scores, weights)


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
) -> Built:
    """Return the ladders, and the weight of the positives at each level."""
    dtype = np.result_type(*{part.scores.dtype for part in parts})
    if pooled:
        scores = np.concatenate([part.scores for part in parts], dtype=dtype)
        starts = np.array([0, len(scores)])
    else:
        sizes = np.zeros(n_labels + 1)
        for part in parts:
            add_at(sizes[1:], part.labels, None)
        starts = np.cumsum(sizes, dtype=np.int64)
        scores, ends = np.empty(starts[-1], dtype), starts.copy()
        for part in parts:
            kernel.distribute(part.labels, part.scores.astype(dtype, copy=False), ends, scores)

    cuts = [
        *np.unique(starts[:-1].searchsorted(range(0, len(scores), dense.TASK_CELLS))),
        len(starts) - 1,
    ]
    _parallel.run(
        len(cuts) - 1, lambda i: kernel.sort_groups(scores, starts, *cuts[i : i + 2]), None, workers
    )
    ladder_starts, levels, positives = kernel.distinct(scores, starts)
    ladders = ThresholdIndex(ladder_starts, levels)
    if all(part.weights is None for part in parts):
        return ladders, positives

    def levels_of(index: int) -> tuple[Ints, Floats | None]:
        labels, scores, weights = parts[index]
        slots = ladders.locate(scores.astype(dtype, copy=False), None if pooled else labels)
        return slots >> 1, weights

    positives[:] = 0
    _parallel.run(len(parts), levels_of, lambda found: add_at(positives, *found), workers)
    return ladders, positives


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


def locate(ladders: ThresholdIndex, block: Block, pooled: bool) -> Ints:
    """Return the slot of each of a block's scores, or -1 if its cell is unknown."""
    scores = block.scores.values.astype(ladders.thresholds.dtype, copy=False)
    return ladders.locate(scores, None if pooled else labels_of(block))


def count_negatives(
    ladders: ThresholdIndex, blocks: Blocks, pooled: bool, workers: int | None
) -> Floats:
    """Return the weight of the negatives in each slot."""
    if blocks.dense and blocks.sizes:
        running = kernel.Counts(ladders.starts)
        (dense.count_pooled if pooled else dense.count_by_label)(ladders, blocks, running, workers)
        return running.close()

    counts = np.zeros(2 * len(ladders.thresholds))

    def negatives(index: int) -> tuple[Ints, Floats | None]:
        block = blocks.read(index)
        slots = locate(ladders, block, pooled)
        slots[flag_relevant(block)] = -1
        return slots, weights_of(block)

    _parallel.run(len(blocks.sizes), negatives, lambda found: add_at(counts, *found), workers)
    return counts
