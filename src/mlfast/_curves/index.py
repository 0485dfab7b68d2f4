"""From the positives to the thresholds of each curve, and their weight at each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from mlfast import _parallel
from mlfast._curves import dense
from mlfast._curves.positives import Positives, runs_of
from mlfast._kernels import Array, Floats, Ints, Reals
from mlfast._kernels import curves as kernel
from mlfast._kernels.bits import SLACK
from mlfast._kernels.curves import ThresholdIndex
from mlfast._kernels.sums import add_at


def build_index(
    parts: Sequence[Positives], n_labels: int, pooled: bool, workers: int | None
) -> tuple[ThresholdIndex, Array]:
    """Return the thresholds of the curves, and the weight of the positives at each."""
    pooled |= n_labels == 1
    if pooled:
        starts = np.array([0, sum(len(part.scores) for part in parts) + 1])
    else:
        starts = _group_starts([part.labels for part in parts], n_labels)

    def by_curve(values: Iterable[Reals], dtype: DTypeLike) -> Array:
        if pooled:
            return np.concatenate([*values, np.zeros(1 + SLACK)], dtype=dtype)
        return _grouped([part.labels for part in parts], values, starts, dtype)

    scores = by_curve(_scores(parts), np.result_type(*{part.scores.dtype for part in parts}))
    weighted, ascending = any(part.weights is not None for part in parts), parts[0].ascending
    if not ascending:
        runs = runs_of(starts)
        _parallel.run(
            len(runs), lambda i: kernel.sort_groups(scores, starts[runs[i]], 1), None, workers
        )
    if weighted and ascending:
        amounts = by_curve(_weights(parts), np.float64)
    elif starts[-1] <= dense.MOST_COUNT:
        amounts = np.empty(starts[-1], np.uint32)
    else:
        amounts = np.ones(starts[-1])  # counted as weights, which have more digits
    kernel.keep_distinct(scores, starts, amounts)
    amounts = amounts[: starts[-1]]
    if 2 * len(amounts) < len(scores):  # free the room that ties took
        scores, amounts = scores[: len(amounts) + SLACK].copy(), amounts.copy()
    index = ThresholdIndex(starts, scores)
    if weighted and not ascending:
        return index, _weigh_positives(index, parts, pooled, workers)
    return index, amounts


def _scores(parts: Sequence[Positives]) -> Iterable[Reals]:
    return (part.scores for part in parts)


def _weights(parts: Sequence[Positives]) -> Iterable[Floats]:
    return (np.ones(len(part.scores)) if part.weights is None else part.weights for part in parts)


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
    scores = _grouped(groups, _scores(parts), starts, dtype)
    weights = _grouped(groups, _weights(parts), starts, np.float64)
    runs, sums = runs_of(starts), np.zeros(len(index.thresholds))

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
