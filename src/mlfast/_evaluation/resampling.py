"""A block's facts, filed so that their sums can be taken under any draw of the rows.

Rows are ranked and scores are located once. A resample then only says how often each row counts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from mlfast._curves import exact
from mlfast._engine.statistics import (
    BlockStatistic,
    LabelAmounts,
    LabelCounts,
    RowCount,
    RowValues,
    Tally,
)
from mlfast._inputs.dataset import Blocks
from mlfast._inputs.dense import copy_in_c_order
from mlfast._kernels import Array, Bytes, Floats, Ints, resample
from mlfast._kernels.bits import SLACK
from mlfast._kernels.sums import add_at
from mlfast._metrics.auc import AREA_SUMS

# Of some cells: their groups, their rows, and what each adds when its row is drawn once (None: 1).
Entries: TypeAlias = tuple[Ints, Ints, Floats | None]


def draw(n_rows: int, seed: int, resamples: range) -> Bytes:
    """Return how often each row is drawn, by row and lane. Each resample has its own stream."""
    lanes = np.zeros((resample.LANES, n_rows), np.uint8)
    for lane, number in zip(lanes, resamples, strict=False):
        rows = np.random.default_rng([seed, number]).integers(n_rows, size=n_rows)
        lane[:] = np.bincount(rows, minlength=n_rows)  # 256 draws of one row: odds below 1e-500
    # Start on a cache line, so that no row's lanes straddle two.
    memory = np.empty(lanes.size + 64, np.uint8)
    draws = memory[-memory.ctypes.data % 64 :][: lanes.size].reshape(n_rows, resample.LANES)
    copy_in_c_order(lanes.T, draws)
    return draws


class Groups(NamedTuple):
    """The rows that add to each of some sums."""

    starts: Ints
    rows: Array
    amounts: Floats | None

    @classmethod
    def of(cls, n_groups: int, entries: Callable[[], Iterable[Entries]]) -> Groups:
        """File what `entries` yields. It is called twice, so that one part is held at a time."""
        sizes, has_amounts = np.zeros(n_groups + 1), False
        for groups, _, amounts in entries():
            add_at(sizes[1:], groups, None)
            has_amounts = amounts is not None
        starts = np.cumsum(sizes, dtype=np.int64)
        rows = np.zeros(starts[-1] + SLACK, np.int32)
        filed = cls(starts, rows, np.empty(starts[-1]) if has_amounts else None)
        ends = starts.copy()
        for part in entries():
            resample.file_rows(*part, ends, filed.rows, filed.amounts)
        return filed


class Resampler:
    """Gives the sums of a tally, with a leading axis of resamples."""

    def __init__(
        self,
        tally: Tally,
        blocks: Blocks,
        poolings: Sequence[bool],
        workers: int | None,
    ) -> None:
        kept: list[tuple[Floats | None, dict[str, BlockStatistic]]] = tally.kept["facts"]
        self.n_rows, self.n_labels = sum(blocks.sizes), blocks.n_labels
        if self.n_rows >= 2**31:
            raise ValueError(
                "Intervals are limited to 2**31 rows. Take a sample, or leave out ci=."
            )
        self.firsts = np.cumsum([0, *blocks.sizes]).tolist()
        self.weights: Floats | None = None
        if kept[0][0] is not None:
            weights = np.concatenate([part for part, _ in kept if part is not None])
            # A power of two changes no ratio, and keeps products of weights in range.
            self.exponent = int(np.frexp(weights.max())[1])
            self.weights = np.ldexp(weights, -self.exponent)

        self.row_counts: list[str] = []
        self.row_values: dict[str, Floats] = {}
        self.by_label: dict[str, tuple[Groups, bool]] = {}
        for name in tally.sums:
            parts = [
                (first, facts[name])
                for first, (_, facts) in zip(self.firsts, kept, strict=False)
                if name in facts
            ]
            self._file(name, parts)
        self.curves = {
            pooled: self._file_curves(tally, blocks, pooled, workers) for pooled in poolings
        }

    def _file(self, name: str, parts: list[tuple[int, BlockStatistic]]) -> None:
        def entries() -> Iterable[Entries]:
            for first, fact in parts:
                assert isinstance(fact, LabelCounts | LabelAmounts)
                cells = fact.cells.as_lists(keep=False)
                amounts = self._weights_of(rows := first + cells.rows())
                if isinstance(fact, LabelAmounts):
                    amounts = fact.amounts if amounts is None else amounts * fact.amounts
                yield cells.columns, rows, amounts

        match parts[0][1]:
            case RowCount():
                self.row_counts.append(name)
            case RowValues():
                lines = [fact.values for _, fact in parts if isinstance(fact, RowValues)]
                self.row_values[name] = np.concatenate(lines, axis=1)
            case LabelCounts() | LabelAmounts() as fact:
                self.by_label[name] = (
                    Groups.of(self.n_labels, entries),
                    isinstance(fact, LabelCounts),
                )

    def _weights_of(self, rows: Ints) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def _file_curves(
        self, tally: Tally, blocks: Blocks, pooled: bool, workers: int | None
    ) -> tuple[Ints, Groups]:
        ladders, _ = exact.build_ladders(tally.kept["positives"], self.n_labels, pooled, workers)
        n_groups = 3 * len(ladders.levels)

        def entries() -> Iterable[Entries]:
            for index, first in enumerate(self.firsts[:-1]):
                block = blocks.read(index)
                slots, rows = exact.locate(ladders, block, pooled), first + exact.rows_of(block)
                groups = n_groups - 1 - (slots + (slots >> 1) + exact.flag_relevant(block))
                if block.unknown is not None:
                    groups, rows = groups[slots >= 0], rows[slots >= 0]
                yield groups, rows, self._weights_of(rows)

        return ladders.starts, Groups.of(n_groups, entries)

    def sums(self, seed: int, resamples: range) -> dict[str, Floats]:
        """Return the sums of at most `LANES` resamples."""
        draws, n = draw(self.n_rows, seed, resamples), len(resamples)
        weight = np.full(n, float(self.n_rows))
        if self.weights is not None:
            weight = resample.sum_rows(draws, self.weights[None], None)[:n, 0, 0]
        sums = dict.fromkeys(self.row_counts, np.stack((weight, np.full(n, self.n_rows)), axis=1))
        for name, values in self.row_values.items():
            sums[name] = resample.sum_rows(draws, values, self.weights)[:n]
        for name, (groups, counted) in self.by_label.items():
            weighed = counts = resample.sum_groups(draws, n, *groups)
            if counted and groups.amounts is not None:
                counts = resample.sum_groups(draws, n, groups.starts, groups.rows, None)
            sums[name] = np.stack((weighed, counts), axis=1) if counted else weighed
            if name.startswith("log_") and self.weights is not None:
                sums[name] = np.ldexp(weighed, self.exponent)  # an exponent: its scale does matter
        for pooled, (starts, groups) in self.curves.items():
            unstored = exact.unstored_of(sums, self.n_labels, pooled)
            unstored = np.broadcast_to(unstored, (n, *unstored.shape[-2:]))
            sums[AREA_SUMS[pooled]] = resample.areas(draws, starts, *groups, unstored)
        return sums
