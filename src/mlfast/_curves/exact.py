"""Exact curves in two passes, with memory that follows the relevant cells.

The first pass keeps the scores of the relevant cells, whose distinct values are the thresholds
at which a curve turns. The second counts every other score into a bin: between two thresholds, or
at one. There is one curve per label, or one for all cells pooled.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._curves import dense
from mlfast._engine.complement import Complement
from mlfast._engine.statistics import BlockStatistic, LabelCounts, RowCount
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block, Blocks
from mlfast._kernels import Array, Flags, Floats, Ints
from mlfast._kernels import curves as kernel
from mlfast._kernels.curves import ThresholdIndex
from mlfast._kernels.sums import add_at

UNSTORED_NEGATIVES = Complement(
    "unstored_negatives", "sparse_rows", ("stored", "unstored_positives", "sparse_unknown")
)


class Curves(NamedTuple):
    """The weight of the positives and negatives at each step of each curve."""

    threshold_index: ThresholdIndex
    positives: Floats  # by threshold
    negatives: Floats  # by bin: 2 * i for those just below threshold i, + 1 for those at it
    unstored: Floats  # (2, n_curves): the positives and the negatives below every score

    @classmethod
    def of(
        cls, index: ThresholdIndex, positives: Array, negatives: Array, unstored: Floats
    ) -> Curves:
        """Take the weights as `build_index` and `count_negatives` return them."""
        by_bin = np.stack(tuple(negatives), axis=-1, dtype=np.float64).ravel()
        return cls(index, positives.astype(np.float64, copy=False), by_bin, unstored)

    def areas(self) -> Floats:
        """Return each curve's ROC area, PR area and support, as three lines."""
        negatives = self.negatives.reshape(-1, 2).T
        return kernel.areas(self.threshold_index.starts, self.positives, negatives, self.unstored)


def observe_unstored(block: Block) -> dict[str, BlockStatistic]:
    """Return what the first pass learns of the cells that sparse scores leave out."""
    scores = block.relevant_scores(keep=True)  # first, since that checks all scores on its way
    if (stored := block.scores.stored) is None:
        return {}
    others = (stored, block.truth.as_lists().select(np.isnan(scores)), block.unknown)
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
    index: ThresholdIndex, positives: Array, blocks: Blocks, pooled: bool, workers: int | None
) -> Array:
    """Return the weight of the negatives just below each threshold, and at it, as two lines."""
    if blocks.dense and blocks.sizes:
        return dense.count_negatives(index, positives, blocks, workers)

    counts = np.zeros(2 * len(index.thresholds))

    def negatives(number: int) -> tuple[Ints, Floats | None]:
        block = blocks.read(number)
        bins = locate(index, block, pooled)
        bins[flag_relevant(block)] = -1
        return bins, weights_of(block)

    _parallel.run(len(blocks.sizes), negatives, lambda found: add_at(counts, *found), workers)
    return counts.reshape(-1, 2).T
