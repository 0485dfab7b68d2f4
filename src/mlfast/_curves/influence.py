"""The areas without each fold, from the closed form for leaving out one cell.

Finding a score among a long curve's thresholds is slow, and a variance needs few rows. So of large
data a sample is taken, which keeps the rows of rare labels, and each row in it stands for others.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._curves import exact
from mlfast._curves.positives import keep_positives
from mlfast._engine.folds import N_FOLDS, Folds
from mlfast._engine.passes import LEFT_OUT, SecondPass
from mlfast._engine.statistics import COUNT
from mlfast._engine.totals import Totals, ratio
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.cells import ListCells
from mlfast._inputs.subsets import LabelSubset, take_rows
from mlfast._kernels import Floats, Ints, influence
from mlfast._kernels.curves import ThresholdIndex
from mlfast._kernels.sums import add_at

if TYPE_CHECKING:
    from mlfast._curves.passes import AreaPass

SAMPLE_CELLS = 1 << 21
SAMPLE_ROWS = (1 << 13, 1 << 17)  # the fewest and the most, whatever the number of labels
SAMPLE_POSITIVES = 100  # of each label, if it has as many


class _Tables(NamedTuple):
    threshold_index: ThresholdIndex
    subset: LabelSubset | None
    of_positive: Floats
    of_negative: Floats
    of_unstored: Floats
    least_pr: Floats
    units: Floats  # by curve, the mean weight of its positives
    folds: Folds
    probability: float  # that a row is in the sample
    probabilities: tuple[Ints, Floats]  # the labels that raise that for their rows, and to what


class InfluencePass(SecondPass):
    """Follows an `AreaPass`, and yields its areas with a leading axis of folds left out."""

    retain = staticmethod(keep_positives)

    def __init__(self, areas: AreaPass) -> None:
        self.areas = areas

    def prepare(self, retained: Sequence[Any], totals: Totals, workers: int | None) -> _Tables:
        assert totals.folds is not None
        curves, subset = totals.sums[f"{self.areas.name} curves"]
        support = totals.sums["support"]
        units = np.nan_to_num(ratio(*self.areas.by_curve(support, totals)))
        index = curves.threshold_index
        tables = influence.leave_one_out(
            index.starts, curves.positives, curves.negatives, curves.unstored, units
        )
        n_rows = np.clip(SAMPLE_CELLS // totals.n_labels, *SAMPLE_ROWS)
        probability = min(1.0, n_rows / totals.sums["rows"][COUNT])
        rare = np.flatnonzero(
            (support[COUNT] > 0) & (support[COUNT] * probability < SAMPLE_POSITIVES)
        )
        probabilities = totals.labels.labels_of(rare), SAMPLE_POSITIVES / support[COUNT, rare]
        units = np.where(units > 0, units, np.inf)
        return _Tables(index, subset, *tables, units, totals.folds, probability, probabilities)

    def map(self, prepared: _Tables, blocks: Blocks, workers: int | None) -> Floats:
        """Return by area, fold and curve how much the area falls without the fold."""
        falls, firsts = np.zeros((2, N_FOLDS, len(prepared.units))), blocks.positions()
        probabilities = np.zeros(blocks.n_labels)
        probabilities[prepared.probabilities[0]] = prepared.probabilities[1]
        fold_weights = np.zeros(N_FOLDS)

        def work(number: int) -> tuple[Ints, Floats, Floats]:
            block, folds, weights = _sample(
                prepared, probabilities, blocks.read(number), firsts[number]
            )
            if not len(folds):
                return folds, np.zeros((0, 2)), np.zeros(N_FOLDS)
            own = block if prepared.subset is None else prepared.subset.block(block)
            rows, curves, amounts = _falls(prepared, own, self.areas.pooled)
            amounts *= (weights[rows] / prepared.units[curves])[:, None]
            per_row = own.n_labels if self.areas.pooled else 1
            is_sparse = own.scores.stored is not None
            unstored = np.bincount(folds, weights * (per_row * is_sparse), N_FOLDS).astype(float)
            return folds[rows] * len(prepared.units) + curves, amounts, unstored

        def fold(found: tuple[Ints, Floats, Floats]) -> None:
            for area, amounts in zip(falls, found[1].T, strict=True):
                add_at(area.ravel(), found[0], amounts.copy())
            fold_weights[:] += found[2]

        _parallel.run(len(blocks.sizes), work, fold, workers)
        # Every cell of a sparse row was first taken for a negative without a score.
        of_negative = prepared.of_unstored[:, 1].T[:, None]
        return falls + fold_weights[:, None] / prepared.units * of_negative

    def finish(self, prepared: _Tables, mapped: Floats, totals: Totals) -> dict[str, Any]:
        name = self.areas.name
        areas = np.repeat(totals.sums[name][None], N_FOLDS, axis=0)
        areas[:, :2] -= mapped.transpose(1, 0, 2) * (N_FOLDS / (N_FOLDS - 1))
        return {LEFT_OUT + name: areas, f"{name} least": prepared.least_pr}


def _sample(
    tables: _Tables, by_label: Floats, block: Block, first: int
) -> tuple[Block, Ints, Floats]:
    """Return some rows, their folds, and weights under which their variance is that of all rows."""
    folds, weights = tables.folds.of(first, block.n_rows), block.row_weights()
    if tables.probability == 1:
        return block, folds, weights
    probabilities = np.full(block.n_rows, tables.probability)
    if len(tables.probabilities[0]):
        truth = block.truth.as_lists()
        np.maximum.at(probabilities, truth.rows(), by_label[truth.columns].clip(max=1))
    rows = np.flatnonzero(tables.folds.uniform(first, block.n_rows) < probabilities)
    sample = take_rows(block, rows) if len(rows) else block
    return sample, folds[rows], weights[rows] / np.sqrt(probabilities[rows])


def _falls(tables: _Tables, block: Block, pooled: bool) -> tuple[Ints, Ints, Floats]:
    """Return the row, the curve and the two falls of each cell that changes an area."""
    bins, relevant = exact.locate(tables.threshold_index, block, pooled), exact.flag_relevant(block)
    falls = tables.of_negative.take(bins, axis=0)
    falls[relevant] = tables.of_positive.take(bins[relevant] >> 1, axis=0)
    falls[bins < 0] = 0
    rows, curves = exact.rows_of(block), exact.labels_of(block) * (not pooled)
    if (stored := block.scores.stored) is not None:
        truth = block.truth.as_lists()
        missed = truth.select(stored.find(truth) < 0)
        unknown = (block.unknown or ListCells.empty(block.n_rows, block.n_labels)).as_lists()
        more = np.concatenate((missed.columns, unknown.columns)) * (not pooled)
        own = tables.of_unstored[more, 0]
        own[missed.total :] = 0
        rows, curves = np.r_[rows, missed.rows(), unknown.rows()], np.r_[curves, more]
        falls = np.concatenate((falls, own)) - tables.of_unstored[curves, 1]
    return rows, curves, falls
