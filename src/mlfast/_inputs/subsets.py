"""Some rows or some labels of a block, as a block of their own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.cells import BitCells, Cells, ListCells
from mlfast._inputs.scores import Scores
from mlfast._inputs.source import Rows
from mlfast._kernels import Ints


def take_rows(block: Block, rows: Ints) -> Block:
    """Return a copy of some rows, which shares no memory with the user's input."""

    def cells(whole: Cells | None) -> Cells | None:
        return whole and whole.take(rows)

    scores = None
    if block.has_scores and (stored := block.scores.stored) is None:
        scores = Scores(block.scores.matrix.take(rows, axis=0).ravel(), block.n_labels)
    elif block.has_scores and stored is not None:
        starts, entries = stored.entries_of(rows)
        own = ListCells(starts, stored.columns[entries], block.n_labels)
        scores = Scores(block.scores.values[entries], block.n_labels, own)
    weights = None if block.weights is None else block.weights[rows]
    part = Block(Rows(0, len(rows)), block.truth.take(rows), cells(block.unknown), weights, scores)
    part.predicted = cells(block.predicted)
    part.groups = None if block.groups is None else block.groups[rows]
    part.violations = None if block.violations is None else block.violations[rows]
    return part


def concatenate(blocks: Sequence[Block]) -> Block:
    """Return the rows of blocks whose scores, if any, are all dense or all sparse."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    scores = unknown = weights = None
    if first.has_scores:
        stored = [part for block in blocks if (part := block.scores.stored)]
        values = np.concatenate([block.scores.values for block in blocks])
        scores = Scores(values, first.n_labels, _stack(stored).as_lists() if stored else None)
    if any(block.unknown for block in blocks):
        unknown = _stack([b.unknown or ListCells.empty(b.n_rows, b.n_labels) for b in blocks])
    if any(block.weights is not None for block in blocks):
        weights = np.concatenate([block.row_weights() for block in blocks])
    rows = Rows(0, sum(block.n_rows for block in blocks))
    whole = Block(rows, _stack([block.truth for block in blocks]), unknown, weights, scores)
    if first.predicted:
        whole.predicted = _stack([block.predicted for block in blocks if block.predicted])
    if counted := [block.violations for block in blocks if block.violations is not None]:
        whole.violations = np.concatenate(counted)
    return whole


def _stack(parts: Sequence[Cells]) -> Cells:
    n_labels = parts[0].n_labels
    if all(isinstance(part, BitCells) for part in parts):
        return BitCells(np.concatenate([part.as_bits().words for part in parts]), n_labels)
    listed = [part.as_lists() for part in parts]
    sizes = np.concatenate([[0], *(np.diff(part.starts) for part in listed)])
    return ListCells(sizes.cumsum(), np.concatenate([part.columns for part in listed]), n_labels)


class LabelSubset:
    """Ascending columns, renumbered from 0. `width` may leave empty columns after them."""

    def __init__(self, columns: Ints, n_labels: int, width: int | None = None) -> None:
        self.columns = columns
        self.n_labels = n_labels
        self.width = len(columns) if width is None else width

    @cached_property
    def _numbers(self) -> Ints:
        numbers = np.zeros(self.n_labels, np.int64)  # the system maps only the pages that are used
        numbers[self.columns] = np.arange(1, len(self.columns) + 1)
        return numbers

    def renumber(self, labels: Ints) -> Ints:
        """Return the new number of each label, or -1 if it is not in the subset."""
        return self._numbers[labels] - 1

    def cells(self, cells: Cells) -> ListCells:
        listed = cells.as_lists(keep=False)
        numbers = self.renumber(listed.columns)
        return ListCells(listed.starts, numbers, self.width).select(numbers >= 0)

    def block(self, block: Block) -> Block:
        """Return the truth and the scores of these labels."""
        whole = block.scores
        if whole.stored is None:
            scores = Scores(whole.matrix.take(self.columns, axis=1).ravel(), self.width)
        else:
            values = whole.values[self.renumber(whole.stored.columns) >= 0]
            scores = Scores(values, self.width, self.cells(whole.stored))
        unknown = block.unknown and self.cells(block.unknown)
        return Block(block.rows, self.cells(block.truth), unknown, block.weights, scores)

    def blocks(self, blocks: Blocks) -> Blocks:
        return blocks._replace(read=lambda i: self.block(blocks.read(i)), n_labels=self.width)
