"""What a family finds in one block, and how each kind of statistic becomes a sum.

Every sum is linear in the row weights. So batches merge by addition, a group is some of the rows,
and a bootstrap resample is the same statistics under other weights.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from mlfast._engine.resampling import Draws, Entries, Population, RowLists
from mlfast._engine.sums import GroupArrays, Scatter
from mlfast._inputs.cells import BitCells, Cells
from mlfast._kernels import Floats, Ints, grouped, lists, resample, sums

TOTAL, DEFINED, UNDEFINED, N_UNDEFINED = range(4)  # the sums of each metric in `RowValues`
WEIGHT, COUNT = range(2)  # the sums of `RowCount` and `LabelCounts`

Resampler: TypeAlias = Callable[[Draws], Floats]
# Sets of cells, each with the amount that its cells get: one number, or one for each row.
Shares: TypeAlias = list[tuple[Cells, Floats | float]]

_ROWS_PER_GROUP = 64  # from which summing the bits of a group or a block beats listing the cells


class BlockGroups:
    """The groups of a block's rows."""

    def __init__(self, codes: Ints, n_groups: int) -> None:
        self.codes = codes
        self.present, self.places = (
            (np.arange(n_groups), codes)
            if n_groups * _ROWS_PER_GROUP <= len(codes)
            else np.unique(codes, return_inverse=True)
        )

    @cached_property
    def rows(self) -> tuple[Ints, Ints]:
        """Where each group that is present starts, among the rows ordered by group; that order."""
        return lists.group(self.places, len(self.present))

    @property
    def are_small(self) -> bool:
        return len(self.present) * _ROWS_PER_GROUP > len(self.codes)

    def sum_bits(self, cells: BitCells, weights: Floats | None) -> Floats:
        """Return the weight of each label's cells, for each group that is present."""
        return grouped.sum_columns(cells.words, weights, *self.rows)[:, : cells.n_labels]


class BlockStatistic:
    """Something found in the rows of a block."""

    __slots__ = ()

    def reduce(self, weights: Floats | None) -> Floats | Scatter:
        """Return the sum over the rows."""
        raise NotImplementedError

    def reduce_groups(
        self, weights: Floats | None, groups: BlockGroups
    ) -> GroupArrays | Scatter | None:
        """Return the sum over each group's rows, or None if groups do without this one."""
        return None

    @classmethod
    def resampler(
        cls, parts: Sequence[tuple[int, Self]], population: Population
    ) -> Resampler | None:
        """Return what gives the sum in each resample, or None if resamples do without this one.

        `parts` holds the statistic of each block that has it, beside that block's first row.
        """
        return None


class RowValues(BlockStatistic):
    """Values of shape (n_metrics, n_rows), NaN where undefined.

    Rows that share their values may give them once: `shared` then holds each row's column.
    """

    __slots__ = ("_shared", "_table")

    def __init__(self, values: Floats, shared: Ints | None = None) -> None:
        self._table, self._shared = values, shared
        if shared is not None and 4 * values.shape[1] > len(shared):  # too few share to gain by it
            self._table, self._shared = self.values, None

    @property
    def values(self) -> Floats:
        return self._table if self._shared is None else self._table.take(self._shared, axis=1)

    def reduce(self, weights: Floats | None) -> Floats:
        if self._shared is not None and weights is None:
            return sums.sum_shared_rows(self._table, self._shared)
        return sums.sum_rows(self.values, weights)

    def reduce_groups(self, weights: Floats | None, groups: BlockGroups) -> GroupArrays:
        n_groups = len(groups.present)
        found = grouped.sum_rows(self._table, self._shared, weights, groups.places, n_groups)
        return GroupArrays(groups.present, found)

    @classmethod
    def resampler(cls, parts: Sequence[tuple[int, Self]], population: Population) -> Resampler:
        values = np.concatenate([part.values for _, part in parts], axis=1)
        return lambda draws: resample.sum_rows(draws.counts, values, population.weights)[: draws.n]


class RowCount(BlockStatistic):
    """The rows themselves."""

    __slots__ = ("n_rows",)

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows

    def reduce(self, weights: Floats | None) -> Floats:
        return np.array((self.n_rows if weights is None else weights.sum(), self.n_rows), float)

    def reduce_groups(self, weights: Floats | None, groups: BlockGroups) -> GroupArrays:
        found = [np.bincount(groups.places, w, len(groups.present)) for w in (weights, None)]
        return GroupArrays(groups.present, np.stack(found, axis=1, dtype=float))

    @classmethod
    def resampler(cls, parts: Sequence[tuple[int, Self]], population: Population) -> Resampler:
        ones, weights = np.ones((1, population.n_rows)), population.weights

        def resampled(draws: Draws) -> Floats:
            found = np.full((draws.n, 2), float(population.n_rows))
            if weights is not None:
                found[:, WEIGHT] = resample.sum_rows(draws.counts, ones, weights)[: draws.n, 0, 0]
            return found

        return resampled


class LabelAmounts(BlockStatistic):
    """An amount for each listed cell, to be summed by label. None stands for ones."""

    __slots__ = ("amounts", "cells")

    def __init__(self, cells: Cells, amounts: Floats | None) -> None:
        self.cells = cells
        self.amounts = amounts

    def _weighted(self, weights: Floats | None) -> Floats | None:
        if weights is None:
            return self.amounts
        spread = self.cells.as_lists(keep=False).spread(weights)
        return spread if self.amounts is None else spread * self.amounts

    def _scatter(self, weights: Floats | None) -> Scatter:
        cells = self.cells.as_lists()
        return Scatter((cells.n_labels,), cells.columns, (self._weighted(weights),))

    def scatter(self, weights: Floats | None, groups: BlockGroups | None = None) -> Scatter:
        whole, cells = self._scatter(weights), self.cells.as_lists()
        if groups is None:
            return whole
        places = grouped.places(cells.starts, cells.columns, groups.codes, whole.size)
        return whole._replace(places=places)

    def reduce(self, weights: Floats | None) -> Floats | Scatter:
        return self.scatter(weights)

    def reduce_groups(self, weights: Floats | None, groups: BlockGroups) -> GroupArrays | Scatter:
        return self.scatter(weights, groups)

    @classmethod
    def resampler(cls, parts: Sequence[tuple[int, Self]], population: Population) -> Resampler:
        return _rows_by_label(lambda: parts, population).sums


def _rows_by_label(
    parts: Callable[[], Iterable[tuple[int, LabelAmounts]]], population: Population
) -> RowLists:
    def entries() -> Iterable[Entries]:
        for first, part in parts():
            cells, weights = part.cells.as_lists(keep=False), population.weights
            own = None if weights is None else weights[first : first + len(cells.starts) - 1]
            labels = population.labels.renumber(cells.columns)
            yield labels, first + cells.rows(), part._weighted(own)

    return RowLists.of(population.labels.width, entries)


class LabelCounts(LabelAmounts):
    """Cells, to be weighed and counted by label. The count tells an exact 0 from rounding."""

    __slots__ = ()

    def __init__(self, cells: Cells) -> None:
        super().__init__(cells, None)

    def _scatter(self, weights: Floats | None) -> Scatter:
        cells = self.cells.as_lists()
        return Scatter((2, cells.n_labels), cells.columns, (self._weighted(weights), None))

    def reduce(self, weights: Floats | None) -> Floats | Scatter:
        if not isinstance(self.cells, BitCells):
            return self._scatter(weights)
        counts = self.cells.by_label(None)
        return np.array((counts if weights is None else self.cells.by_label(weights), counts))

    def reduce_groups(self, weights: Floats | None, groups: BlockGroups) -> GroupArrays | Scatter:
        if groups.are_small or not isinstance(self.cells, BitCells):
            return super().reduce_groups(weights, groups)
        counts = groups.sum_bits(self.cells, None)
        weighed = counts if weights is None else groups.sum_bits(self.cells, weights)
        return GroupArrays(groups.present, np.stack((weighed, counts), axis=1))

    @classmethod
    def resampler(cls, parts: Sequence[tuple[int, Self]], population: Population) -> Resampler:
        rows = _rows_by_label(lambda: parts, population)

        def resampled(draws: Draws) -> Floats:
            weighed = rows.sums(draws)
            counts = weighed if rows.amounts is None else rows._replace(amounts=None).sums(draws)
            return np.stack((weighed, counts), axis=1)

        return resampled


class LabelShares(BlockStatistic):
    """`LabelAmounts` that are the same within a row, and so need no list of dense cells."""

    __slots__ = ("shares",)

    def __init__(self, shares: Shares) -> None:
        self.shares = shares

    def _listed(self) -> list[LabelAmounts]:
        listed = [(cells.as_lists(keep=False), share) for cells, share in self.shares]
        if len(listed) == 1 and isinstance(share := listed[0][1], float) and share == 1:
            return [LabelAmounts(listed[0][0], None)]
        return [LabelAmounts(cells, cells.spread(share)) for cells, share in listed]

    def _sum_bits(
        self, weights: Floats | None, by_label: Callable[[BitCells, Floats | None], Floats]
    ) -> Floats:
        parts = [
            by_label(cells.as_bits(), weights) * share
            if isinstance(share, float)
            else by_label(cells.as_bits(), share if weights is None else share * weights)
            for cells, share in self.shares
        ]
        return sum(parts[1:], parts[0])

    def reduce(self, weights: Floats | None) -> Floats | Scatter:
        cells = self.shares[0][0]
        if isinstance(cells, BitCells) and len(cells.words) >= _ROWS_PER_GROUP:
            return self._sum_bits(weights, BitCells.by_label)
        return Scatter.concatenate([part.scatter(weights) for part in self._listed()])

    def reduce_groups(self, weights: Floats | None, groups: BlockGroups) -> GroupArrays | Scatter:
        if isinstance(self.shares[0][0], BitCells) and not groups.are_small:
            return GroupArrays(groups.present, self._sum_bits(weights, groups.sum_bits))
        return Scatter.concatenate([part.scatter(weights, groups) for part in self._listed()])

    @classmethod
    def resampler(cls, parts: Sequence[tuple[int, Self]], population: Population) -> Resampler:
        def listed() -> Iterable[tuple[int, LabelAmounts]]:
            return ((first, one) for first, part in parts for one in part._listed())

        return _rows_by_label(listed, population).sums


class Diagnostics(BlockStatistic):
    """Plain counts for checks and notes on the input as a whole, which weights do not touch."""

    __slots__ = ("counts",)

    def __init__(self, counts: Sequence[int]) -> None:
        self.counts = counts

    def reduce(self, weights: Floats | None) -> Floats:
        return np.array(self.counts, float)
