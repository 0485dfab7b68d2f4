"""Counts the negatives of dense scores into the bins of their curves.

Looking scores up in the order they come would miss the cache every time. So a batch of blocks is
first regrouped, by label or by score, and each group then meets few thresholds. One thread counts a
group, in row order, which keeps weighted sums the same for any `workers`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._inputs.block import Block, Blocks
from mlfast._kernels import Array, Bits, Flags, Floats, Ints, Reals, lists, regroup
from mlfast._kernels.curves import ThresholdIndex

BATCH_CELLS = 1 << 24
TASK_CELLS = 1 << 20
GROUP_THRESHOLDS = 1 << 14  # whose index and counts fit the second-level cache several times
UNFILLED_ROOM = 0.5  # that further threads may add to the pages, for each cell of a batch
MOST_COUNT = 2**32 - 1


def count_negatives(
    index: ThresholdIndex, positives: Array, blocks: Blocks, workers: int | None
) -> Array:
    """Return what `exact.count_negatives` does, of one curve or of one for each label."""
    by_label = len(index.starts) > 2
    if sum(blocks.sizes) * (1 if by_label else blocks.n_labels) > MOST_COUNT:
        blocks = blocks._replace(weighted=True)  # whose sums have more digits
    if by_label:
        counts = _count_by_label(index, blocks, workers)
    elif len(index.thresholds) <= 8 * GROUP_THRESHOLDS:
        counts = _count_in_order(index, blocks, workers)
    elif index.thresholds.dtype == np.float32 and not blocks.weighted:
        counts = _count_by_prefix(index, positives, blocks, workers)
    else:
        counts = _count_by_range(index, blocks, workers)
    counts[1, index.starts[1:] - 1] = 0  # NaN, which stands for the other cells
    return counts


def _no_counts(index: ThresholdIndex, blocks: Blocks) -> Array:
    return np.zeros((2, len(index.thresholds)), np.float64 if blocks.weighted else np.uint32)


def _batches(blocks: Blocks, most_cells: int) -> list[range]:
    """Cut the blocks into the fewest runs of about equal length that are not too large."""
    longest = max(1, most_cells // (max(blocks.sizes) * blocks.n_labels))
    return _parallel.split(range(len(blocks.sizes)), -(-len(blocks.sizes) // longest))


def _scores_and_truth(block: Block, index: ThresholdIndex) -> tuple[Reals, Bits]:
    scores = block.rescan().matrix.astype(index.thresholds.dtype, copy=False)
    return scores, block.truth.as_bits().words


def _count_by_label(index: ThresholdIndex, blocks: Blocks, workers: int | None) -> Array:
    counts, batches = _no_counts(index, blocks), _batches(blocks, BATCH_CELLS)
    offsets = list(accumulate(blocks.sizes, initial=0))
    longest = max(offsets[batch.stop] - offsets[batch.start] for batch in batches)
    # An odd number of cache lines per column keeps the columns out of each other's cache sets.
    padded = longest if longest < 256 else (longest | 31) + 17
    columns = np.empty((blocks.n_labels, padded), index.thresholds.dtype)
    streams = padded > longest and columns.size > 2 * TASK_CELLS
    most_labels = max(1, TASK_CELLS // 2 // longest)
    tasks = _parallel.split(range(blocks.n_labels), -(-blocks.n_labels // most_labels))

    def by_labels(work: Callable[[int, int], None]) -> None:
        _parallel.run(len(tasks), lambda i: work(tasks[i].start, tasks[i].stop), None, workers)

    def count_batch(batch: range) -> None:
        first, n_rows = offsets[batch.start], offsets[batch.stop] - offsets[batch.start]
        weights = np.ones(n_rows) if blocks.weighted else None

        def transpose(task: int) -> None:
            block = blocks.read(batch[task])
            rows = slice(offsets[batch[task]] - first, offsets[batch[task] + 1] - first)
            regroup.transpose_negatives(*_scores_and_truth(block, index), columns[:, rows], streams)
            if weights is not None and block.weights is not None:
                weights[rows] = block.weights

        _parallel.run(len(batch), transpose, None, workers)
        by_labels(partial(index.count, columns[:, :n_rows], weights, counts=counts))

    index.prepare(by_labels)
    for batch in batches:
        count_batch(batch)
    return counts


def _count_in_order(index: ThresholdIndex, blocks: Blocks, workers: int | None) -> Array:
    """Count in one curve that fits the cache, and so needs no regrouping."""
    batches, sums = _batches(blocks, 4 * TASK_CELLS), _no_counts(index, blocks)

    def count(task: int) -> Array:
        counts = _no_counts(index, blocks)
        for block in map(blocks.read, batches[task]):
            scores = regroup.copy_negatives(*_scores_and_truth(block, index))
            weights = block.row_weights().repeat(block.n_labels) if blocks.weighted else None
            index.count(scores.reshape(1, -1), weights, 0, 1, counts)
        return counts

    _parallel.run(len(batches), count, sums.__iadd__, workers)
    return sums


class PagedScores(NamedTuple):
    """The negatives of a batch, in pages that each hold scores of one group."""

    items: Array  # a line per page
    weights: Floats | None
    sizes: Ints
    pages: Ints  # by group, and within a group in row order
    starts: Ints  # of each group's `pages`
    dropped: Ints  # the number of scores in each group that is not kept


def _paged_batches(
    index: ThresholdIndex,
    blocks: Blocks,
    groups: Array | None,
    kept: Flags,
    batch_cells: int,
    workers: int | None,
    all_cells: bool = False,
) -> Iterator[PagedScores]:
    """Yield what `regroup.PageWriter` makes of each batch, in memory that the next takes over."""
    batches = _batches(blocks, batch_cells)
    # Each writer may leave a page of every group nearly empty.
    n_cells, spare = sum(blocks.sizes) * blocks.n_labels // len(batches), int(kept.sum()) + 1
    most_writers = 1 + int(UNFILLED_ROOM * n_cells) // (spare * regroup.PAGE)
    n_writers = min(workers or _parallel.default_workers(), most_writers, *map(len, batches))
    shares = [_parallel.split(batch, n_writers) for batch in batches]
    rows = max(sum(blocks.sizes[part.start : part.stop]) for parts in shares for part in parts)
    n_pages = rows * blocks.n_labels // regroup.PAGE + spare  # for each writer
    shape = (n_writers * n_pages, regroup.PAGE)
    items = np.empty(shape, np.uint16 if groups is None else index.thresholds.dtype)
    weights = np.empty(shape) if blocks.weighted else None
    owners, sizes = np.empty((2, len(items)), np.int64)

    def write(parts: list[range], task: int) -> Ints:
        own = slice(task * n_pages, (task + 1) * n_pages)
        own_weights = None if weights is None else weights[own]
        writer = regroup.PageWriter(groups, kept, items[own], own_weights, owners[own])
        for block in map(blocks.read, parts[task]):
            scores, truth = _scores_and_truth(block, index)
            writer.add_negatives(scores, None if all_cells else truth, block.weights)
        return writer.close(sizes[own])

    for parts in shares:
        owners[:], dropped = len(kept), np.zeros(len(kept), np.int64)  # no group's
        _parallel.run(n_writers, partial(write, parts), dropped.__iadd__, workers)
        starts, pages = lists.group(owners, len(kept) + 1)
        yield PagedScores(items, weights, sizes, pages, starts, dropped)


def _prefix_spans(thresholds: Reals) -> tuple[Ints, Flags]:
    """Return where each prefix's thresholds start and end, and whether it is a number's."""
    sizes, prefixes = regroup.count_prefixes(thresholds[:-1]), np.arange(1 << 16)
    ascending = np.concatenate((prefixes[1 << 15 :][::-1], prefixes[: 1 << 15]))
    ends = np.empty_like(sizes)
    ends[ascending] = np.cumsum(sizes[ascending])
    return np.stack((ends - sizes, ends)), prefixes & 0x7FFF <= 0x7F80


def _count_by_range(index: ThresholdIndex, blocks: Blocks, workers: int | None) -> Array:
    """Count in one curve, through ranges of scores that each meet a part of its index."""
    (starts, _), is_number = _prefix_spans(index.thresholds)
    size, counts = max(GROUP_THRESHOLDS, len(index.thresholds) >> 12), _no_counts(index, blocks)
    firsts = np.unique(starts)
    firsts = firsts[np.diff(firsts // size, prepend=-1) > 0]  # each group's first threshold
    edges = np.append(firsts, len(index.thresholds) - 1)
    groups = (firsts.searchsorted(starts, "right") * is_number).astype(np.uint16)
    kept = np.arange(len(edges)) > 0  # group 0 is NaN's

    def count(paged: PagedScores, some: range, task: int) -> None:
        group = some[task]
        pages = paged.pages[paged.starts[group] : paged.starts[group + 1]]
        first, last = edges[group - 1 : group + 1]
        index.count_pages(paged.items, paged.weights, paged.sizes, pages, first, last, counts)

    for paged in _paged_batches(index, blocks, groups, kept, BATCH_CELLS, workers):
        # Neighbouring groups share the bin between them, so they take turns.
        for some in (range(1, len(kept), 2), range(2, len(kept), 2)):
            _parallel.run(len(some), partial(count, paged, some), None, workers)
    return counts


def _count_by_prefix(
    index: ThresholdIndex, positives: Array, blocks: Blocks, workers: int | None
) -> Array:
    """Count float32 scores in one curve without a search, one prefix at a time."""
    spans, is_number = _prefix_spans(index.thresholds)
    kept = spans[0] < spans[1]
    tasks = np.array_split(np.flatnonzero(kept), min(64, len(index.thresholds) // GROUP_THRESHOLDS))
    counts, above = _no_counts(index, blocks), np.zeros(len(kept), np.int64)

    def count(paged: PagedScores, task: int) -> None:
        pages = (paged.items, paged.sizes, paged.pages, paged.starts)
        regroup.count_suffixes(*pages, tasks[task], index.thresholds, spans, counts, above)

    # Each batch goes through all the thresholds, so it must outnumber them. Places have 32 bits.
    batch_cells = min(2 * BATCH_CELLS + 4 * len(index.thresholds), 2**31 - 1)
    # Subtracting the positives is quicker than hiding them in a copy of the scores. But only the
    # copy makes -0.0 tie with a threshold of 0.0, which would be the first of prefix 0.
    all_cells = blocks.whole and index.thresholds[spans[0, 0]] != 0
    for paged in _paged_batches(index, blocks, None, kept, batch_cells, workers, all_cells):
        _parallel.run(len(tasks), partial(count, paged), None, workers)
        above += paged.dropped
    if all_cells:
        counts[1] -= positives.astype(counts.dtype, copy=False)
    np.add.at(counts[0], spans[1, is_number], above[is_number].astype(counts.dtype))
    return counts
