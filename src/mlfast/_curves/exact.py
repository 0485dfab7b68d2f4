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
from mlfast._engine.statistics import BlockStatistic, LabelCounts, Retained, RowCount, Tally
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block
from mlfast._inputs.cells import ListCells
from mlfast._inputs.dataset import Blocks
from mlfast._kernels import Flags, Floats, Ints, Reals
from mlfast._kernels import curves as kernel
from mlfast._kernels.curves import ThresholdIndex
from mlfast._kernels.sums import add_at

Built: TypeAlias = tuple[ThresholdIndex, Floats]  # and the weight of the positives at each level


class Positives(NamedTuple):
    """The relevant cells of a block that have a score."""

    labels: Ints
    scores: Reals
    weights: Floats | None


class Curves(NamedTuple):
    """The weight of the positives and negatives at each step of each curve."""

    ladders: ThresholdIndex
    positives: Floats  # by level
    negatives: Floats  # by slot: 2 * level for those just below it, + 1 for those at it
    unstored: Floats  # (2, n_curves): the positives and the negatives below every score

    def areas(self) -> Floats:
        """Return each curve's ROC area, PR area and support, as three lines."""
        return kernel.areas(self.ladders.starts, self.positives, self.negatives, self.unstored)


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


def observe(block: Block) -> dict[str, BlockStatistic]:
    """Return what the first pass learns from a block."""
    return {"positives": Retained(keep_positives(block)), **observe_unstored(block)}


def observe_unstored(block: Block) -> dict[str, BlockStatistic]:
    stored, truth = block.scores.stored, block.truth.as_lists()
    if stored is None:
        return {}
    facts: dict[str, BlockStatistic] = {
        "sparse_rows": RowCount(block.n_rows),
        "stored": LabelCounts(stored),
        "unstored_positives": LabelCounts(truth.select(stored.find(truth) < 0)),
    }
    if block.unknown is not None:
        facts["sparse_unknown"] = LabelCounts(block.unknown)
    return facts


def unstored_of(sums: dict[str, Floats], n_labels: int, pooled: bool) -> Floats:
    """Return the weight of the positives and of the negatives without a score, by curve."""
    if "sparse_rows" not in sums:
        return np.zeros((2, 1 if pooled else n_labels))
    totals = Totals(sums, "skip", n_labels)
    negatives = totals.rest("sparse_rows", "stored", "unstored_positives", "sparse_unknown")
    unstored = np.stack((totals.weights("unstored_positives"), negatives), axis=-2)
    return unstored.sum(axis=-1, keepdims=True) if pooled else unstored


def trace(
    tally: Tally, blocks: Blocks, pooled: bool, workers: int | None, built: Built | None = None
) -> Curves:
    """Make the second pass, given a tally of what `observe` returned."""
    parts = tally.kept["positives"]
    ladders, positives = built or build_ladders(parts, blocks.n_labels, pooled, workers)
    negatives = count_negatives(ladders, blocks, pooled, workers)
    return Curves(ladders, positives, negatives, unstored_of(tally.sums, blocks.n_labels, pooled))


def build_ladders(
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
    scores = block.scores.values.astype(ladders.levels.dtype, copy=False)
    return ladders.locate(scores, None if pooled else labels_of(block))


def count_negatives(
    ladders: ThresholdIndex, blocks: Blocks, pooled: bool, workers: int | None
) -> Floats:
    """Return the weight of the negatives in each slot."""
    if blocks.dense and blocks.sizes:
        running = kernel.Counts(ladders.starts)
        (dense.count_pooled if pooled else dense.count_by_label)(ladders, blocks, running, workers)
        return running.close()

    counts = np.zeros(2 * len(ladders.levels))

    def negatives(index: int) -> tuple[Ints, Floats | None]:
        block = blocks.read(index)
        slots = locate(ladders, block, pooled)
        slots[flag_relevant(block)] = -1
        return slots, weights_of(block)

    _parallel.run(len(blocks.sizes), negatives, lambda found: add_at(counts, *found), workers)
    return counts
