"""The cells in each row's top k, and how labels that tie for its last places share them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlfast._engine.family import BlockView
from mlfast._engine.statistics import Shares
from mlfast._inputs.cells import BitCells, Cells, ListCells, overlap
from mlfast._inputs.scores import Scores
from mlfast._kernels import Floats, Ints, Reals, selection
from mlfast._kernels.scan import Scan


class TopCells(NamedTuple):
    """A block's top k."""

    k: int
    truth: Cells
    inside: Cells  # in the top k under any tie rule
    hits: Cells  # the relevant ones of those
    tied: Cells | None  # competing for the places left, if any are

    def shares(self, ties: str) -> tuple[Shares, Shares]:
        """Return the relevant cells that get a place or a share of one, and all cells that do."""
        if self.tied is None:
            return [(self.hits, 1.0)], [(self.inside, 1.0)]
        left = self.k - self.inside.row_counts()
        tied = self.tied
        if ties == "first":
            tied = _split(tied, left)[0]
        elif ties == "last":
            tied = _split(tied, tied.row_counts() - left)[1]
        relevant, irrelevant, _ = overlap(self.truth, tied)
        n_relevant, n_irrelevant = relevant.row_counts(), irrelevant.row_counts()
        # The tied labels that a rule cannot tell apart share equally what those before them leave.
        if ties == "expected":
            of_relevant = of_irrelevant = _share(left, n_relevant + n_irrelevant)
        elif ties == "best":
            of_relevant = _share(left, n_relevant)
            of_irrelevant = _share(left - n_relevant, n_irrelevant)
        else:
            of_irrelevant = _share(left, n_irrelevant)
            of_relevant = _share(left - n_irrelevant, n_relevant)
        tied_hits: Shares = [(relevant, of_relevant)] if (of_relevant * n_relevant).any() else []
        return (
            [(self.hits, 1.0), *tied_hits],
            [(self.inside, 1.0), *tied_hits, (irrelevant, of_irrelevant)],
        )


def _share(places: Floats, n_labels: Floats) -> Floats:
    return np.clip(places / np.maximum(n_labels, 1), 0, 1)


def _split(cells: Cells, counts: Floats) -> list[Cells]:
    """Return each row's cells in the lowest columns, as many as its count, and its other cells."""
    if isinstance(cells, BitCells):
        return [
            BitCells(part, cells.n_labels) for part in selection.split_bits(cells.words, counts)
        ]
    cells = cells.tidy()
    is_first = np.arange(cells.total) < cells.spread(cells.starts[:-1] + counts)
    return [cells.select(is_first), cells.select(~is_first)]


def top_cells(view: BlockView, ks: Ints) -> list[TopCells]:
    """Return the top k for each of the ascending `ks`: bits for dense scores, else lists."""
    truth = view.block.truth

    def find(scores: Scores) -> list[TopCells]:
        if scores.stored is not None:
            return list(_sparse(scores, scores.stored, truth.as_lists(), ks))
        with view.light_jobs(scores) as scan:
            return list(_dense(scores, truth.as_bits(), ks, scan))

    return view.block.scan(find)


def _dense(scores: Scores, truth: BitCells, ks: Ints, scan: Scan) -> Iterator[TopCells]:
    matrix = scores.matrix
    all_cuts, bits, totals = selection.top_bits(matrix, truth.words, ks, scan)
    for k, cuts, (words, hits), total in zip(ks.tolist(), all_cuts, bits, totals, strict=True):
        inside, tied = BitCells(words, scores.width, total), None
        if (contested := _contested(inside, k, cuts)) is not None:
            tied = BitCells(selection.equal_bits(matrix, contested), scores.width)
        yield TopCells(k, truth, inside, BitCells(hits, scores.width), tied)


def _sparse(scores: Scores, stored: ListCells, truth: ListCells, ks: Ints) -> Iterator[TopCells]:
    def cut(values: Reals, cells: ListCells, cuts: Reals, equal: bool = False) -> ListCells:
        kept = selection.cut_lists(values, cells.starts, cells.columns, cuts, equal)
        return ListCells(*kept, cells.n_labels)

    values, of_truth = scores.values, scores.take(truth)
    all_cuts = selection.find_cuts(values, stored.starts, scores.width, ks)
    for k, cuts in zip(ks.tolist(), all_cuts, strict=True):
        inside, tied = cut(values, stored, cuts), None
        if (contested := _contested(inside, k, cuts)) is not None:
            tied = cut(values, stored, contested, equal=True)
            tied = tied if tied.total else None
        yield TopCells(k, truth, inside, cut(of_truth, truth, cuts), tied)


def _contested(inside: Cells, k: int, cuts: Reals) -> Reals | None:
    """Return the cuts of the rows with places left and NaN for the others, or None if all are."""
    if inside.total == k * len(cuts):
        return None
    return np.where(inside.row_counts() < k, cuts, np.nan)
