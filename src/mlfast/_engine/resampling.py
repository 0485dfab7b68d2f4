"""Draws of the rows, and sums under them.

Rows are ranked and scores are located once. A resample then only says how often each row counts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from mlfast._engine.labels import LabelAxis
from mlfast._inputs.dense import copy_in_c_order
from mlfast._kernels import Array, Bytes, Floats, Ints, resample
from mlfast._kernels.bits import SLACK
from mlfast._kernels.sums import add_at

# Of some cells: their sums, their rows, and what each adds when its row is drawn once (None: 1).
Entries: TypeAlias = tuple[Ints, Ints, Floats | None]


class Population(NamedTuple):
    """The rows that are drawn from."""

    n_rows: int
    first_rows: list[int]  # of each block
    weights: Floats | None
    labels: LabelAxis


class Draws(NamedTuple):
    """How often each row is drawn in each of `n` resamples, which are at most `LANES`."""

    counts: Bytes  # (n_rows, LANES)
    n: int

    @classmethod
    def of(cls, n_rows: int, seed: int, resamples: range) -> Draws:
        """Each resample has a random stream of its own."""
        lanes = np.zeros((resample.LANES, n_rows), np.uint8)
        for lane, number in zip(lanes, resamples, strict=False):
            rows = np.random.default_rng([seed, number]).integers(n_rows, size=n_rows)
            lane[:] = np.bincount(rows, minlength=n_rows)  # 256 draws of a row: odds below 1e-500
        # Start on a cache line, so that no row's lanes straddle two.
        memory = np.empty(lanes.size + 64, np.uint8)
        counts = memory[-memory.ctypes.data % 64 :][: lanes.size].reshape(n_rows, resample.LANES)
        copy_in_c_order(lanes.T, counts)
        return cls(counts, len(resamples))


class RowLists(NamedTuple):
    """The rows that add to each of some sums."""

    starts: Ints
    rows: Array
    amounts: Floats | None

    @classmethod
    def of(cls, n_sums: int, entries: Callable[[], Iterable[Entries]]) -> RowLists:
        """Sort what `entries` yields. It is called twice, so that one part is held at a time."""
        sizes, has_amounts = np.zeros(n_sums + 1), False
        for targets, _, amounts in entries():
            add_at(sizes[1:], targets, None)
            has_amounts |= amounts is not None
        starts = np.cumsum(sizes, dtype=np.int64)
        rows = np.zeros(starts[-1] + SLACK, np.int32)
        lists = cls(starts, rows, np.empty(starts[-1]) if has_amounts else None)
        ends = starts.copy()
        for targets, own, amounts in entries():
            amounts = np.ones(len(own)) if has_amounts and amounts is None else amounts
            resample.file_rows(targets, own, amounts, ends, lists.rows, lists.amounts)
        return lists

    def sums(self, draws: Draws) -> Floats:
        """Return each sum in each resample, with shape (draws.n, n_sums)."""
        return resample.sum_groups(draws.counts, draws.n, *self)
