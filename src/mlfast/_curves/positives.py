"""The scores of the relevant cells, and the thresholds that they give each curve."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mlfast import _parallel
from mlfast._curves import dense
from mlfast._inputs.block import Block
from mlfast._inputs.cells import ListCells
from mlfast._kernels import Array, Floats, Ints, Reals, radix
from mlfast._kernels import curves as kernel
from mlfast._kernels.bits import SLACK
from mlfast._kernels.curves import ThresholdIndex
from mlfast._kernels.sums import add_at

FEWEST_FOR_RADIX = 1 << 19  # scores, below which NumPy sorts as fast


class Positives(NamedTuple):
    """The relevant cells of a block that have a score."""

    labels: Array  # in the narrowest integers that hold them
    scores: Reals
    weights: Floats | None
    ascending: bool = False  # whether the scores do, and go on to in the next part


def positives_of(block: Block) -> tuple[ListCells, Reals]:
    """Return the relevant cells that have a score, and those scores."""
    cells, scores = block.truth.as_lists(), block.relevant_scores()
    if block.scores.stored is None:
        return cells, scores
    stored = scores == scores
    return cells.select(stored), scores[stored]


def keep_positives(block: Block) -> Positives:
    cells, scores = positives_of(block)
    weights = None if block.weights is None else cells.spread(block.weights)
    labels = cells.columns.astype(np.min_scalar_type(-block.n_labels))
    return Positives(labels, scores, weights)


def sort_together(parts: Sequence[Positives], workers: int | None) -> Sequence[Positives]:
    """Return the positives in ascending order, or as they are unless a radix sort suits them.

    The labels go with their scores, so that the one sort serves the curves of any labels.
    """
    total = sum(len(part.scores) for part in parts)
    if not FEWEST_FOR_RADIX <= total <= dense.MOST_COUNT or not all(map(_suits_radix, parts)):
        return parts
    n_shares = min(workers or _parallel.default_workers(), 1 + total // FEWEST_FOR_RADIX)
    sizes = np.zeros((n_shares, 1 << 16), np.uint32)
    items, labels = np.empty(total, np.uint32), np.empty(total, parts[0].labels.dtype)

    def count(share: int) -> None:
        for part in parts[share::n_shares]:
            radix.count(part.scores, sizes[share])

    _parallel.run(n_shares, count, None, workers)
    starts = np.append(0, sizes.sum(axis=0, dtype=np.int64).cumsum())
    ends, runs = (starts[:-1] + sizes.cumsum(axis=0) - sizes).astype(np.uint32), _runs(starts)

    def distribute(share: int) -> None:
        for part in parts[share::n_shares]:
            radix.distribute(part.scores, part.labels, ends[share], items)

    def finish(task: int) -> Positives:
        edges = starts[runs[task]]
        radix.finish(items, edges, runs[task].start, labels)
        own = slice(edges[0], edges[-1])
        return Positives(labels[own], items[own].view(np.float32), None, ascending=True)

    ordered: list[Positives] = []
    _parallel.run(n_shares, distribute, None, workers)
    _parallel.run(len(runs), finish, ordered.append, workers)
    return ordered


def _suits_radix(part: Positives) -> bool:
    is_plain = part.scores.dtype == np.float32 and part.weights is None
    return is_plain and part.labels.itemsize <= 2 and not part.ascending


def build_index(
    parts: Sequence[Positives], n_labels: int, pooled: bool, workers: int | None
) -> tuple[ThresholdIndex, Array]:
    """Return the thresholds of the curves, and the weight of the positives at each."""
    pooled |= n_labels == 1
    starts, scores = _sorted_by_curve(parts, n_labels, pooled, workers)
    repeats = np.empty(starts[-1], np.uint32 if starts[-1] <= dense.MOST_COUNT else np.float64)
    kernel.keep_distinct(scores, starts, repeats)
    repeats = repeats[: starts[-1]]
    if 2 * len(repeats) < len(scores):  # free the room that ties took
        scores, repeats = scores[: len(repeats) + SLACK].copy(), repeats.copy()
    index = ThresholdIndex(starts, scores)
    if all(part.weights is None for part in parts):
        return index, repeats
    return index, _weigh_positives(index, parts, pooled, workers)


def _sorted_by_curve(
    parts: Sequence[Positives], n_labels: int, pooled: bool, workers: int | None
) -> tuple[Ints, Array]:
    """Return where each curve starts, and its ascending scores, followed by a spare place."""
    dtype = np.result_type(*{part.scores.dtype for part in parts})
    if pooled:
        parts = sort_together([part._replace(weights=None) for part in parts], workers)
        spare = np.zeros(1 + SLACK, dtype)
        scores = np.concatenate([*(part.scores for part in parts), spare], dtype=dtype)
        starts = np.array([0, len(scores) - SLACK])
    else:
        labels = [part.labels for part in parts]
        starts = _group_starts(labels, n_labels)
        scores = _grouped(labels, (part.scores for part in parts), starts, dtype)
    runs = [] if parts[0].ascending else _runs(starts)
    _parallel.run(
        len(runs), lambda i: kernel.sort_groups(scores, starts[runs[i]], 1), None, workers
    )
    return starts, scores


def _weigh_positives(
    index: ThresholdIndex, parts: Sequence[Positives], pooled: bool, workers: int | None
) -> Floats:
    """Return the weight at each threshold. Grouping the scores keeps their lookups in cache."""
    dtype, n_groups = index.thresholds.dtype, len(index.starts) - 1
    if pooled:
        n_groups = min(1 << 12, 1 << (len(index.thresholds) >> 10).bit_length())
        shift = np.finfo(dtype).nmant - 7  # without the sign, so equal scores share a group
        bits = (part.scores.astype(dtype, copy=False).view(f"u{dtype.itemsize}") for part in parts)
        groups = [(own >> shift & n_groups - 1).astype(np.int16) for own in bits]
    else:
        groups = [part.labels for part in parts]
    starts = _group_starts(groups, n_groups)
    scores = _grouped(groups, (part.scores for part in parts), starts, dtype)
    each = (np.ones(len(part.scores)) if part.weights is None else part.weights for part in parts)
    weights = _grouped(groups, each, starts, np.float64)
    runs, sums = _runs(starts), np.zeros(len(index.thresholds))

    def add(task: int) -> None:
        edges = starts[runs[task]]
        own, numbers = slice(edges[0], edges[-1]), runs[task].start + np.arange(len(edges) - 1)
        curves = None if pooled else numbers.repeat(np.diff(edges))
        add_at(sums, index.locate(scores[own], curves) >> 1, weights[own])

    _parallel.run(len(runs), add, None, workers)
    return sums


def _group_starts(groups: Sequence[Array], n_groups: int) -> Ints:
    """Return where each group starts, with a spare place after each."""
    sizes = np.ones(n_groups + 1, np.int64)
    sizes[0] = 0
    for own in groups:
        kernel.count_groups(own, sizes[1:])
    return sizes.cumsum(out=sizes)


def _grouped(
    groups: Sequence[Array], values: Iterable[Reals], starts: Ints, dtype: DTypeLike
) -> Array:
    """Return the values in the order of their groups. Spare places hold NaN, and slack follows."""
    out, ends = np.empty(starts[-1] + SLACK, dtype), starts.copy()
    out[starts[1:] - 1] = out[starts[-1] :] = np.nan
    for own, part in zip(groups, values, strict=True):
        kernel.distribute(own, part.astype(dtype, copy=False), ends, out)
    return out


def _runs(starts: Ints) -> list[slice]:
    """Cut the groups into tasks of about equal size, as slices of `starts` that hold their ends."""
    firsts = np.unique(starts[:-1].searchsorted(range(0, starts[-1], dense.TASK_CELLS // 8)))
    return [slice(first, last + 1) for first, last in pairwise([*firsts, len(starts) - 1])]
