"""What a family finds in one block, and how each kind of statistic becomes a sum.

Every sum is linear in the row weights. So batches merge by addition, a group is some of the rows,
and a bootstrap resample is the same statistics under other weights.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self, TypeAlias

import numpy as np

from mlfast._engine.resampling import Draws, Entries, Population, RowLists
from mlfast._engine.sums import GroupArrays, Scatter
from mlfast._inputs.cells import BitCells, Cells
from mlfast._kernels import Floats, Ints, bits, grouped, lists, resample, sums

TOTAL, DEFINED, UNDEFINED, N_UNDEFINED = range(4)  # the sums of each metric in `RowValues`
WEIGHT, COUNT = range(2)  # the sums of `RowCount` and `LabelCounts`

Resampler: TypeAlias = Callable[[Draws], Floats]

_ROWS_PER_GROUP = 64  # from which summing each group's bits beats listing the cells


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
    """Values of shape (n_metrics, n_rows), NaN where undefined."""

    __slots__ = ("values",)

    def __init__(self, values: Floats) -> None:
        self.values = values

    def reduce(self, weights: Floats | None) -> Floats:
        return sums.sum_rows(self.values, weights)

    def reduce_groups(self, weights: Floats | None, groups: BlockGroups) -> GroupArrays:
        found = grouped.sum_rows(self.values, weights, groups.places, len(groups.present))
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

    def reduce(self, weights: Floats | None) -> Floats | Scatter:
        return self._scatter(weights)

    def reduce_groups(self, weights: Floats | None, groups: BlockGroups) -> GroupArrays | Scatter:
        whole, cells = self._scatter(weights), self.cells.as_lists()
        places = grouped.places(cells.starts, cells.columns, groups.codes, whole.size)
        return whole._replace(places=places)

    @classmethod
    def _rows_by_label(cls, parts: Sequence[tuple[int, Self]], population: Population) -> RowLists:
        def entries() -> Iterable[Entries]:
            for first, part in parts:
                cells, weights = part.cells.as_lists(keep=False), population.weights
                own = None if weights is None else weights[first : first + len(cells.starts) - 1]
                labels = population.labels.renumber(cells.columns)
                yield labels, first + cells.rows(), part._weighted(own)

        return RowLists.of(population.labels.width, entries)

    @classmethod
    def resampler(cls, parts: Sequence[tuple[int, Self]], population: Population) -> Resampler:
        return cls._rows_by_label(parts, population).sums


class LabelCounts(LabelAmounts):
    """Cells, to be weighed and counted by label. The count tells an exact 0 from rounding."""

    __slots__ = ()

    def __init__(self, cells: Cells) -> None:
        super().__init__(cells, None)

    def _scatter(self, weights: Floats | None) -> Scatter:
        cells = self.cells.as_lists()
        return Scatter((2, cells.n_labels), cells.columns, (self._weighted(weights), None))

    def reduce(self, weights: Floats | None) -> Floats | Scatter:
        if isinstance(self.cells, BitCells):
            return _sum_bits(self.cells, slice(None), weights)
        return self._scatter(weights)

    def reduce_groups(self, weights: Floats | None, groups: BlockGroups) -> GroupArrays | Scatter:
        are_small = len(groups.present) * _ROWS_PER_GROUP > len(groups.codes)
        if are_small or not isinstance(self.cells, BitCells):
            return super().reduce_groups(weights, groups)
        starts, order = groups.rows
        cells, weights = self.cells.take(order), None if weights is None else weights[order]
        found = [_sum_bits(cells, slice(*ends), weights) for ends in pairwise(starts.tolist())]
        return GroupArrays(groups.present, np.array(found))

    @classmethod
    def resampler(cls, parts: Sequence[tuple[int, Self]], population: Population) -> Resampler:
        rows = cls._rows_by_label(parts, population)

        def resampled(draws: Draws) -> Floats:
            weighed = rows.sums(draws)
            counts = weighed if rows.amounts is None else rows._replace(amounts=None).sums(draws)
            return np.stack((weighed, counts), axis=1)

        return resampled


def _sum_bits(cells: BitCells, rows: slice, weights: Floats | None) -> Floats:
    words = cells.words[rows]
    counts = bits.sum_columns(words, None)
    weighed = counts if weights is None else bits.sum_columns(words, weights[rows])
    return np.array((weighed[: cells.n_labels], counts[: cells.n_labels]))


class Diagnostics(BlockStatistic):
    """Plain counts for checks and notes on the input as a whole, which weights do not touch."""

    __slots__ = ("counts",)

    def __init__(self, counts: tuple[int, ...]) -> None:
        self.counts = counts

    def reduce(self, weights: Floats | None) -> Floats:
        return np.array(self.counts, float)
