"""Scored cells in groups, for the searches that the levels of the positives cannot settle."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlfast._inputs.block import Block
from mlfast._inputs.cells import ListCells
from mlfast._kernels import Array, Floats, Ints, Reals, lists

SPAN_ITEMS = 1 << 15  # so that NumPy's temporaries stay in cache


def spans_of(starts: Ints) -> list[slice]:
    """Cut groups into runs of about `SPAN_ITEMS` items."""
    marks = np.searchsorted(starts[:-1], range(0, starts[-1] + 1, SPAN_ITEMS))
    edges = np.unique(np.append(marks, len(starts) - 1)).tolist()
    return list(map(slice, edges, edges[1:]))


class Entries(NamedTuple):
    """Cells grouped by row or by label. A relevant one weighs above 0, an irrelevant one below."""

    starts: Ints
    scores: Reals
    weights: Floats

    @classmethod
    def of(cls, block: Block, cells: ListCells) -> Entries:
        """Return some ascending cells of a block that have a score, by row."""
        weights = np.where(cells.flag(block.truth.as_lists()), 1.0, -1.0)
        if block.weights is not None:
            weights *= cells.spread(block.weights)
        return cls(cells.starts, block.scores.take(cells), weights)

    @classmethod
    def gather(cls, parts: Sequence[tuple[Ints, Reals, Floats]], n_groups: int) -> Entries:
        """Group parts that give the group, the score and the weight of each cell."""
        starts, order = lists.group(np.concatenate([part[0] for part in parts]), n_groups)
        scores = np.concatenate([part[1] for part in parts])[order]
        return cls(starts, scores, np.concatenate([part[2] for part in parts])[order])

    def spread(self, per_group: Array) -> Array:
        return np.repeat(per_group, np.diff(self.starts))

    def groups(self) -> Ints:
        return self.spread(np.arange(len(self.starts) - 1))

    def within(self, span: slice) -> Entries:
        starts = self.starts[span.start : span.stop + 1]
        cells = slice(starts[0], starts[-1])
        return Entries(starts - starts[0], self.scores[cells], self.weights[cells])

    def order(self) -> Ints:
        """Return the order that puts each group's highest score first."""
        sizes = np.diff(self.starts)
        if (sizes == sizes[0]).all():
            matrix = -self.scores.reshape(len(sizes), sizes[0])
            return np.ravel(matrix.argsort(axis=1) + self.starts[:-1, None])
        order = np.argsort(-self.scores)
        return order[lists.group(self.groups()[order], len(sizes))[1]]

    def take(self, order: Ints) -> Entries:
        return Entries(self.starts, self.scores[order], self.weights[order])

    def descending(self) -> Entries:
        return self.take(self.order())

    def ends_of_ties(self) -> Ints:
        """Return the place of the last of each run of equal scores in a sorted group."""
        is_last = np.ones(len(self.scores), bool)
        is_last[:-1] = self.scores[:-1] != self.scores[1:]
        is_last[self.starts[1:][np.diff(self.starts) > 0] - 1] = True
        return np.flatnonzero(is_last)


def ranked_rows(block: Block) -> tuple[Entries, Ints]:
    """Return by row, best first, the cells that some cut lets pass, and their labels."""
    cells = block.scores.above(np.array(-np.inf)).as_lists()
    cells = cells if block.scores.stored is None else cells.tidy()
    entries = Entries.of(block, cells)
    order = entries.order()
    return entries.take(order), cells.columns[order]
