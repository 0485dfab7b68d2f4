"""The scores of the relevant cells, as the first pass keeps them and in ascending order."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._curves import dense
from mlfast._inputs.block import Block
from mlfast._inputs.cells import ListCells
from mlfast._kernels import Array, Floats, Ints, Reals, radix

FEWEST_FOR_RADIX = 1 << 20  # scores, below which NumPy sorts as fast
MOST_CROWDED = 0.5  # of them may share the high half of their keys; NumPy sorts more in less room


class Positives(NamedTuple):
    """The relevant cells of a block that have a score."""

    labels: Array  # in the narrowest integers that hold them
    scores: Reals
    weights: Floats | None
    ascending: bool = False  # whether the scores of all parts, end to end, are sorted


def positives_of(block: Block) -> tuple[ListCells, Reals]:
    """Return the relevant cells that have a score, and those scores."""
    cells, scores = block.truth.as_lists(), block.relevant_scores()
    if block.scores.stored is None:
        return cells, scores
    stored = scores == scores
    return cells.select(stored), scores[stored]


def keep_positives(block: Block) -> Positives:
    cells, scores = positives_of(block)
    labels = block.hold("labels", cells.columns, np.min_scalar_type(-block.n_labels))
    weights = None
    if block.weights is not None:
        weights = block.hold("weights", cells.spread(block.weights), np.float64)
    return Positives(labels, block.hold("scores", scores, scores.dtype), weights)


def sort_together(parts: list[Positives], workers: int | None) -> list[Positives]:
    """Return the positives in ascending order, or as they are unless a radix sort suits them.

    Labels and weights go with their scores, so that the one sort serves the curves of any labels.
    Equal scores stay in row order.
    """
    total = sum(len(part.scores) for part in parts)
    if not FEWEST_FOR_RADIX <= total <= dense.MOST_COUNT or not _suit_radix(parts):
        return parts
    n_shares = min(workers or _parallel.default_workers(), total // FEWEST_FOR_RADIX)
    shares = _parallel.split(range(len(parts)), n_shares)
    sizes = np.zeros((n_shares, 1 << 16), np.uint32)

    def count(share: int) -> None:
        for number in shares[share]:
            radix.count(parts[number].scores, sizes[share])

    _parallel.run(n_shares, count, None, workers)
    starts = np.append(0, sizes.sum(axis=0, dtype=np.int64).cumsum())
    if np.diff(starts).max() > MOST_CROWDED * total:
        return parts
    items, labels = np.empty(total, np.uint32), np.empty(total, parts[0].labels.dtype)
    weights = None if parts[0].weights is None else np.empty(total)
    ends, runs = (starts[:-1] + sizes.cumsum(axis=0) - sizes).astype(np.uint32), runs_of(starts)

    def distribute(share: int) -> None:
        for part in (parts[number] for number in shares[share]):
            radix.distribute(part.scores, part.labels, part.weights, ends[share], items, weights)

    def finish(task: int) -> Positives:
        edges = starts[runs[task]]
        radix.finish(items, weights, edges, runs[task].start, labels)
        own = slice(edges[0], edges[-1])
        own_weights = None if weights is None else weights[own]
        return Positives(labels[own], items[own].view(np.float32), own_weights, ascending=True)

    ordered: list[Positives] = []
    _parallel.run(n_shares, distribute, None, workers)
    _parallel.run(len(runs), finish, ordered.append, workers)
    return ordered


def _suit_radix(parts: Sequence[Positives]) -> bool:
    first = parts[0]
    alike = all((part.weights is None) == (first.weights is None) for part in parts)
    narrow = all(part.scores.itemsize == 4 and part.labels.itemsize <= 2 for part in parts)
    return alike and narrow and not first.ascending


def runs_of(starts: Ints) -> list[slice]:
    """Cut the groups into tasks of about equal size, as slices of `starts` that hold their ends."""
    firsts = np.unique(starts[:-1].searchsorted(range(0, starts[-1], dense.TASK_CELLS // 8)))
    return [slice(first, last + 1) for first, last in pairwise([*firsts, len(starts) - 1])]
