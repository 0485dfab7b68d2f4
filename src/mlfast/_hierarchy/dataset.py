"""A data set whose blocks are closed upwards before anything else sees them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from mlfast._hierarchy.closure import Propagation
from mlfast._inputs.align import some
from mlfast._inputs.block import Block
from mlfast._inputs.cells import Cells, union, without
from mlfast._inputs.dataset import BLOCK_CELLS, Dataset
from mlfast._inputs.source import Rows
from mlfast._inputs.sparse import Sparse


def open_dataset(propagation: Propagation | None, *arguments: Any, **options: Any) -> Dataset:
    """Return the `Dataset` of these arguments, closed if there is a hierarchy."""
    if propagation is None:
        return Dataset(*arguments, **options)
    return ClosedDataset(propagation, *arguments, **options)


class ClosedDataset(Dataset):
    """`n_labels` and `label_names` are those of the closed blocks, and `columns` the input's."""

    counts_violations = False

    def __init__(self, propagation: Propagation, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.closure = propagation.fit(*self.columns)
        self.n_labels, self.label_names = self.closure.n_labels, self.closure.names
        self.notes += self.closure.notes
        if self.scores and propagation.propagate == "fill":  # it looks for scores of 0
            self.scores.require_floats("propagate='fill'")

    def check_order(self, names: tuple[str, ...] | None, option: str) -> None:
        n_columns, keys = self.closure.n_columns, self.closure.keys
        super().check_order(names and names[:n_columns], option)
        if names and names[n_columns:] != keys[n_columns:]:
            raise ValueError(
                f"After the columns, {option} is indexed by {some(names[n_columns:]) or 'none'}. "
                f"It needs the ancestors that have no column, in order: {some(keys[n_columns:])}."
            )

    def _bounds(self, outputs: int) -> Iterable[tuple[int, int]]:
        """Cut the blocks further, by how large they can grow."""
        parts = [part for source in self.sources for part in (source, source.unknown) if part]
        entries = [part.entries_before() for part in parts if isinstance(part, Sparse)]
        dense_width = self.closure.n_columns * (len(entries) < len(parts))
        for start, stop in super()._bounds(outputs):
            sizes = np.full(stop - start, dense_width)
            for before in entries:
                sizes = np.maximum(sizes, np.diff(before[start : stop + 1]))
            blocks = self.closure.most_cells(sizes).cumsum() // BLOCK_CELLS
            cuts = start + 1 + np.flatnonzero(np.diff(blocks))
            yield from pairwise([start, *cuts.tolist(), stop])

    def _read(self, rows: Rows) -> Block:
        given, closure = super()._read(rows), self.closure
        truth = closure.close(given.truth)
        unknown: Cells | None = None
        if given.unknown is not None:
            unknown = closure.move(given.unknown)
            if self.truth is not None:
                # An ancestor that nothing known makes relevant depends on the unknown cell.
                unknown = union(without(closure.close(given.unknown), truth), unknown)
            truth = without(truth, unknown)
        scores = closure.close_scores(given.scores, unknown) if given.has_scores else None
        block = Block(rows, truth, unknown if unknown and unknown.total else None, None, scores)
        block.weights, block.groups = given.weights, given.groups
        block.encoding, block.outside_unit = given.encoding, given.outside_unit
        if given.predicted is not None:
            block.predicted = without(closure.close(given.predicted), block.unknown)
        if self.counts_violations:
            block.violations = closure.count_violations(given.scores, given.unknown)
        return block
