"""Scored cells in groups, for the searches that need more than the scores of the positives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlfast._inputs.block import Block
from mlfast._inputs.cells import ListCells
from mlfast._kernels import Array, Floats, Ints, Reals, lists
from mlfast._kernels.cuts import argmax_by_group, cumsum_by_group


class ScoredCells(NamedTuple):
    """Cells grouped by row or by label. A relevant one weighs above 0, an irrelevant one below."""

    starts: Ints
    scores: Reals
    weights: Floats

    @classmethod
    def of(cls, block: Block, cells: ListCells) -> ScoredCells:
        """Return some ascending cells of a block that have a score, by row."""
        weights = np.where(cells.flag(block.truth.as_lists()), 1.0, -1.0)
        if block.weights is not None:
            weights *= cells.spread(block.weights)
        return cls(cells.starts, block.scores.take(cells), weights)

    @classmethod
    def gather(cls, parts: Sequence[tuple[Ints, Reals, Floats]], n_groups: int) -> ScoredCells:
        """Group parts that give the group, the score and the weight of each cell."""
        starts, order = lists.group(np.concatenate([part[0] for part in parts]), n_groups)
        scores = np.concatenate([part[1] for part in parts])[order]
        return cls(starts, scores, np.concatenate([part[2] for part in parts])[order])

    def spread(self, per_group: Array) -> Array:
        return np.repeat(per_group, np.diff(self.starts))

    def cumsum(self, amounts: Floats) -> Floats:
        return cumsum_by_group(self.starts, amounts)

    def order(self) -> Ints:
        """Return the order that puts each group's highest score first."""
        sizes = np.diff(self.starts)
        if (sizes == sizes[0]).all():
            matrix = -self.scores.reshape(len(sizes), sizes[0])
            return np.ravel(matrix.argsort(axis=1) + self.starts[:-1, None])
        order = np.argsort(-self.scores)
        return order[lists.group(self.spread(np.arange(len(sizes)))[order], len(sizes))[1]]

    def take(self, order: Ints) -> ScoredCells:
        return ScoredCells(self.starts, self.scores[order], self.weights[order])

    def descending(self, groups: slice) -> ScoredCells:
        """Return some of the groups, each with its highest score first."""
        starts = self.starts[groups.start : groups.stop + 1]
        own = slice(starts[0], starts[-1])
        part = ScoredCells(starts - starts[0], self.scores[own], self.weights[own])
        return part.take(part.order())

    def ends_of_ties(self) -> Ints:
        """Return the position of the last of each run of equal scores in a sorted group."""
        is_last = np.ones(len(self.scores), bool)
        is_last[:-1] = self.scores[:-1] != self.scores[1:]
        is_last[self.starts[1:][np.diff(self.starts) > 0] - 1] = True
        return np.flatnonzero(is_last)

    def best_prefix(self, objective: Floats) -> Ints:
        """Return the last cell of each sorted group's shortest best prefix that splits no tie.

        A prefix whose objective is NaN is ruled out, and a group that has no other gives -1.
        """
        allowed, ends = np.full(len(objective), np.nan), self.ends_of_ties()
        allowed[ends] = objective[ends]
        return argmax_by_group(self.starts, allowed, True)


def ranked_rows(block: Block) -> tuple[ScoredCells, Ints]:
    """Return by row, best first, the cells that can be predicted, and their labels."""
    listed = block.scores.above(np.array(-np.inf)).as_lists()
    listed = listed if block.scores.stored is None else listed.tidy()
    cells = ScoredCells.of(block, listed)
    order = cells.order()
    return cells.take(order), listed.columns[order]
