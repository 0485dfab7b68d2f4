"""The one pass that finds everything a diagnosis holds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._diagnosis.confusions import PairCounter, is_crowded
from mlfast._diagnosis.mistakes import CellScores, ExtremeCells, Mistakes, WorstRows, row_numbers
from mlfast._engine.decide import Decide
from mlfast._engine.diagnostics import DIAGNOSTICS, check_label_encoding, observe_input
from mlfast._engine.family import BlockView
from mlfast._engine.labels import LabelAxis
from mlfast._engine.statistics import RowCount, RowValues
from mlfast._engine.sums import Scatter, Sums
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.cells import BitCells, Cells, ListCells, overlap
from mlfast._inputs.source import Rows
from mlfast._inputs.subsets import take_rows
from mlfast._kernels import Floats
from mlfast._metrics.confusion import ConfusionCounts, Sets, label_counts
from mlfast._metrics.ranking import Ranking

AVERAGE_PRECISION = Metric("average_precision")


class Errors(NamedTuple):
    """What the pass finds, with rows and labels as numbers and scores as the blocks hold them."""

    totals: Totals
    counts: ConfusionCounts
    pairs: PairCounter
    false_positives: Mistakes
    misses: Mistakes
    worst_rows: WorstRows


class _BlockErrors(NamedTuple):
    rows: Rows
    weights: Floats | None
    sums: dict[str, Floats | Scatter]
    truth: ListCells
    wrong: Cells
    unknown: Cells | None
    false_positives: CellScores
    misses: CellScores
    worst_rows: WorstRows


def _scored(block: Block, cells: Cells) -> CellScores:
    listed = cells.as_lists()
    if not block.has_scores:
        return CellScores(listed, np.full(listed.total, np.nan, np.float32))
    if block.scores.stored is not None:
        listed = listed.tidy()  # sparse scores are looked up in column order
    return CellScores(listed, block.scores.take(listed))


class _ErrorPass:
    def __init__(
        self, n_labels: int, settings: Settings, decide: Decide | None, top: int, count_pairs: bool
    ) -> None:
        self.settings, self.decide, self.top, self.count_pairs = settings, decide, top, count_pairs
        self.sets = Sets([Metric("f1", "micro")], settings)
        self.ranking = Ranking([AVERAGE_PRECISION], settings)
        self.sums = Sums()
        self.pairs = PairCounter(n_labels)
        self.false_positives = ExtremeCells(n_labels, top, 1)
        self.misses = ExtremeCells(n_labels, top, -1)
        self.worst_rows = WorstRows(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))

    def observe(self, block: Block) -> _BlockErrors:
        view = BlockView(block, self.settings, self.decide)
        block.predicted = view.predicted
        statistics = {"rows": RowCount(block.n_rows), **self.sets.observe(view)}
        _, wrong, missed = overlap(block.truth, block.predicted)
        # What earlier blocks have left so far only spares work here: it cannot change the result.
        highest = wrong
        if self.decide and is_crowded(wrong):
            above = block.scores.above(self.false_positives.floor_scores.copy())
            highest = BitCells(wrong.words & above.as_bits().words, block.n_labels)
        scored = _scored(block, highest), _scored(block, missed)
        statistics[DIAGNOSTICS] = observe_input(block)
        return _BlockErrors(
            block.rows,
            block.weights,
            {name: statistic.reduce(block.weights) for name, statistic in statistics.items()},
            block.truth.as_lists(),
            wrong,
            block.unknown,
            *scored,
            self._worst_rows(block, wrong.row_counts() + missed.row_counts()),
        )

    def _worst_rows(self, block: Block, errors: Floats) -> WorstRows:
        rows = self.worst_rows.contenders(errors, self.top)
        precision = np.full(len(rows), np.nan)
        if block.has_scores and len(rows):
            view = BlockView(take_rows(block, rows), self.settings, None)
            by_row = self.ranking.observe(view)[self.ranking.name]
            assert isinstance(by_row, RowValues)
            precision = by_row.values[self.ranking.metric_index[AVERAGE_PRECISION]]
        return WorstRows(row_numbers(block.rows, rows), errors[rows], precision)

    def add(self, block: _BlockErrors) -> None:
        for name, part in block.sums.items():
            self.sums.add(name, part)
        where = f"one of them before row {block.rows.start}, the other from there"
        check_label_encoding(self.sums.arrays[DIAGNOSTICS], where)
        if self.count_pairs:
            self.pairs.add(block.truth, block.wrong, block.unknown, block.weights)
        self.false_positives.add(block.rows, block.false_positives)
        self.misses.add(block.rows, block.misses)
        self.worst_rows = self.worst_rows.merged(block.worst_rows, self.top)


def find_errors(
    blocks: Blocks,
    settings: Settings,
    decide: Decide | None,
    top: int,
    workers: int | None,
    count_pairs: bool = True,
) -> Errors:
    """Read the blocks once. `decide` predicts from the scores where they hold no predictions."""
    top = min(top, sum(blocks.sizes))
    state = _ErrorPass(blocks.n_labels, settings, decide, top, count_pairs)
    blocks.each(state.observe, state.add, workers)
    labels = LabelAxis(blocks.n_labels)
    totals = Totals(state.sums.on(labels), settings, labels)
    return Errors(
        totals,
        label_counts(totals),
        state.pairs,
        state.false_positives.select(),
        state.misses.select(),
        state.worst_rows,
    )
