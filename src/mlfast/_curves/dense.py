"""Counts dense negatives into their ladders, a slab of blocks at a time.

Looking scores up in the order they come would miss the cache every time. So a slab is first
regrouped, by label or by range of score, and each group then meets one small part of the ladders.
One thread counts a group, in row order, which keeps weighted sums the same for any `workers`.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import accumulate

import numpy as np

from mlfast import _parallel
from mlfast._inputs.block import Blocks
from mlfast._inputs.dense import copy_in_c_order
from mlfast._kernels import Array, Reals, lists
from mlfast._kernels.curves import Counts, ThresholdIndex, partition

SLAB_CELLS = 1 << 24
TASK_CELLS = 1 << 20
RANGE_LEVELS = 3 << 14  # of a pooled ladder, whose counts then fit the second-level cache


def _slabs(blocks: Blocks) -> Iterator[range]:
    step = max(1, SLAB_CELLS // (max(blocks.sizes) * blocks.n_labels))
    for first in range(0, len(blocks.sizes), step):
        yield range(len(blocks.sizes))[first : first + step]


def count_by_label(
    ladders: ThresholdIndex, blocks: Blocks, counts: Counts, workers: int | None
) -> None:
    offsets = list(accumulate(blocks.sizes, initial=0))
    longest = max(offsets[slab.stop] - offsets[slab.start] for slab in _slabs(blocks))
    # An odd number of cache lines per column keeps the columns out of each other's cache sets.
    padded = longest if longest < 256 else (longest | 31) + 17
    columns = np.empty((blocks.n_labels, padded), ladders.thresholds.dtype)

    def count_slab(slab: range) -> None:
        first, n_rows = offsets[slab.start], offsets[slab.stop] - offsets[slab.start]
        weights = np.ones(n_rows)

        def lay_down(task: int) -> None:
            block = blocks.read(slab[task])
            rows = slice(offsets[slab[task]] - first, offsets[slab[task] + 1] - first)
            matrix = block.rescan().matrix.astype(columns.dtype, copy=False)
            copy_in_c_order(matrix.T, columns[:, rows])
            truth = block.truth.as_lists()
            lists.fill(columns[:, rows].T, truth.starts, truth.columns, np.nan)
            weights[rows] = 1 if block.weights is None else block.weights

        _parallel.run(len(slab), lay_down, None, workers)
        step, uneven = max(1, TASK_CELLS // n_rows), None if (weights == 1).all() else weights

        def count(task: int) -> None:
            last = min((task + 1) * step, blocks.n_labels)
            ladders.count(columns[:, :n_rows], uneven, task * step, last, counts)

        _parallel.run(-(-blocks.n_labels // step), count, None, workers)

    for slab in _slabs(blocks):
        count_slab(slab)


def _coarse(scores: Reals) -> Reals:
    """Keep the high 16 bits of each score's float32, which keeps their order but for ties."""
    with np.errstate(over="ignore", under="ignore"):
        bits = scores.astype(np.float32).view(np.uint32)
    return (bits & 0xFFFF0000).view(np.float32)


def _ranges(levels: Reals) -> tuple[Array, list[int]]:
    """Return the group of each 16-bit prefix, 0 being NaN's, and the first level of the others."""
    prefixes = (np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32)
    groups = (prefixes == prefixes).astype(np.uint16)
    step = max(RANGE_LEVELS, len(levels) // 4096)
    if len(levels) <= step + 1:
        return groups, [0]
    edges = np.unique(_coarse(levels[:-1:step]))[1:]
    groups *= edges.searchsorted(prefixes, "right").astype(np.uint16) + 1
    firsts, span = np.zeros(len(edges), np.int64), len(levels) - 1
    while span > 1:  # finds each edge, which is there, coarsening only the levels that it meets
        firsts += span // 2 * (_coarse(levels[firsts + span // 2 - 1]) < edges)
        span -= span // 2
    return groups, [0, *firsts.tolist()]


def count_pooled(
    ladders: ThresholdIndex, blocks: Blocks, counts: Counts, workers: int | None
) -> None:
    levels = ladders.thresholds
    groups, firsts = _ranges(levels)
    lasts = [*firsts[1:], len(levels) - 1]
    shape = (len(next(_slabs(blocks))), max(blocks.sizes) * blocks.n_labels)
    grouped = np.empty(shape, levels.dtype)
    weights = np.empty(shape) if blocks.weighted else None
    ends = np.empty((shape[0], len(firsts) + 1), np.int64)

    def count_slab(slab: range) -> None:
        def lay_down(line: int) -> None:
            block = blocks.read(slab[line])
            negatives, truth = block.rescan().matrix.astype(levels.dtype), block.truth.as_lists()
            lists.fill(negatives, truth.starts, truth.columns, np.nan)
            own = out = None
            if weights is not None:
                own = np.ones(block.n_rows) if block.weights is None else block.weights
                out = weights[line]
            scores = negatives.ravel()
            partition(scores, own, block.n_labels, groups, grouped[line], out, ends[line])

        def count(some: range, task: int) -> None:
            group = some[task]
            spans = ends[: len(slab), group : group + 2]
            ladders.count_range(grouped, weights, spans, firsts[group], lasts[group] + 1, counts)

        _parallel.run(len(slab), lay_down, None, workers)
        # Neighbouring groups share the slot between them, so they take turns.
        for some in (range(0, len(firsts), 2), range(1, len(firsts), 2)):
            _parallel.run(len(some), partial(count, some), None, workers)

    for slab in _slabs(blocks):
        count_slab(slab)
