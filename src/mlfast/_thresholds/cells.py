"""Scored cells in groups, for the searches that need more than the scores of the positives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.cells import BitCells, Cells
from mlfast._kernels import Array, Floats, Ints, Reals, lists
from mlfast._kernels.curves import distribute, sort_groups
from mlfast._kernels.cuts import argmax_by_group, cumsum_by_group, distribute_columns
from mlfast._kernels.sums import add_at


class ScoredCells(NamedTuple):
    """Cells in groups, by row or by label, each with its highest score first."""

    starts: Ints
    scores: Reals
    weights: Floats  # where relevance matters, negated for irrelevant cells

    def spread(self, per_group: Array) -> Array:
        return np.repeat(per_group, np.diff(self.starts))

    def cumsum(self, amounts: Floats) -> Floats:
        return cumsum_by_group(self.starts, amounts)

    def ends_of_ties(self) -> Ints:
        """Return the position of the last of each run of equal scores in a group."""
        is_last = np.ones(len(self.scores), bool)
        is_last[:-1] = self.scores[:-1] != self.scores[1:]
        is_last[self.starts[1:][np.diff(self.starts) > 0] - 1] = True
        return np.flatnonzero(is_last)

    def best_prefix(self, objective: Floats) -> Ints:
        """Return the last cell of each group's shortest best prefix that splits no tie.

        A prefix whose objective is NaN is ruled out, and a group that has no other gives -1.
        """
        allowed, ends = np.full(len(objective), np.nan), self.ends_of_ties()
        allowed[ends] = objective[ends]
        return argmax_by_group(self.starts, allowed, True)


def _descending_order(starts: Ints, scores: Reals) -> Ints:
    sizes = np.diff(starts)
    if (sizes == sizes[0]).all():
        return np.ravel((-scores).reshape(len(sizes), sizes[0]).argsort(axis=1) + starts[:-1, None])
    order = np.argsort(-scores)
    return order[lists.group(np.arange(len(sizes)).repeat(sizes)[order], len(sizes))[1]]


def ranked_rows(block: Block) -> tuple[ScoredCells, Ints]:
    """Return by row the cells that can be predicted, with signed weights, and their labels."""
    cells = block.scores.above(np.array(-np.inf)).as_lists()
    cells = cells if block.scores.stored is None else cells.tidy()
    scores = block.scores.take(cells)
    weights = np.where(cells.flag(block.truth.as_lists()), 1.0, -1.0)
    if block.weights is not None:
        weights *= cells.spread(block.weights)
    order = _descending_order(cells.starts, scores)
    return ScoredCells(cells.starts, scores[order], weights[order]), cells.columns[order]


def add_by_label(sums: Floats, cells: Cells, weights: Floats | None) -> None:
    if isinstance(cells, BitCells):
        sums += cells.by_label(weights)
    else:
        add_at(sums, cells.columns, None if weights is None else cells.spread(weights))


class ScoresByLabel(NamedTuple):
    """Some scores of each label, unsorted. They may be most of the input, so no row is kept."""

    starts: Ints
    scores: Reals
    weights: Floats | None

    @classmethod
    def of(
        cls, blocks: Blocks, selected: Sequence[Cells], dtype: np.dtype, workers: int | None
    ) -> ScoresByLabel:
        """Collect the scores of some cells of each block."""
        sizes = np.zeros(blocks.n_labels)
        for cells in selected:
            add_by_label(sizes, cells, None)
        starts = np.append(0, sizes.cumsum(dtype=np.int64))
        scores, ends = np.empty(starts[-1], dtype), np.stack((starts, starts))
        weights = np.empty(starts[-1]) if blocks.weighted else None

        def read(number: int) -> tuple[Cells, Reals, Floats]:
            block, cells = blocks.read(number), selected[number]
            if isinstance(cells, BitCells):
                matrix = block.rescan().matrix
                return cells, matrix, np.broadcast_to(block.row_weights()[:, None], matrix.shape)
            return cells, block.rescan().take(cells), cells.spread(block.row_weights())

        def append(found: tuple[Cells, Reals, Floats]) -> None:
            cells, *values = found
            for own, own_ends, out in zip(values, ends, (scores, weights), strict=True):
                if out is None:
                    continue
                if isinstance(cells, BitCells):
                    distribute_columns(cells.words, own, own_ends, out)
                else:
                    distribute(cells.columns, own, own_ends, out)

        _parallel.run(len(selected), read, append, workers)
        return cls(starts, scores, weights)

    def pooled(self) -> ScoresByLabel:
        return self._replace(starts=self.starts[[0, -1]])

    def of_labels(
        self, labels: slice, dtype: type | None = None
    ) -> tuple[Ints, Array, Floats | None]:
        """Return the starts, the scores and the weights of some labels."""
        starts = self.starts[labels.start : labels.stop + 1]
        own = slice(starts[0], starts[-1])
        weights = None if self.weights is None else self.weights[own]
        return starts - starts[0], np.asarray(self.scores[own], dtype), weights

    def descending(self, labels: slice) -> ScoredCells:
        """Return the cells of some labels, sorted."""
        starts, scores, weights = self.of_labels(labels)
        if weights is not None:
            order = _descending_order(starts, scores)
            return ScoredCells(starts, scores[order], weights[order])
        negated = -scores
        sort_groups(negated, starts)
        return ScoredCells(starts, -negated, np.ones(len(negated)))
