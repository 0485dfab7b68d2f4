"""What a family of metrics is, and the work on a block that families share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.decide import Decide
from mlfast._engine.statistics import BlockStatistic, Tally
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block
from mlfast._inputs.cells import Cells, ListCells
from mlfast._inputs.dataset import Blocks, Dataset
from mlfast._inputs.scores import Scores
from mlfast._kernels import Floats, lists, ranks
from mlfast._kernels.ranks import Ranks


class View:
    """A block, with what more than one family derives from it."""

    __slots__ = ("_ranks", "block", "by_column", "decide")

    def __init__(self, block: Block, by_column: bool, decide: Decide | None) -> None:
        self.block = block
        self.by_column = by_column
        self.decide = decide
        self._ranks: Ranks | None = None

    @property
    def ranks(self) -> Ranks:
        """The ranks of the relevant labels."""
        if self._ranks is None:
            self._ranks = self.block.scan(self._rank)
        return self._ranks

    def _rank(self, scores: Scores) -> Ranks:
        return rank(scores, self.block.truth.as_lists(), self.block.unknown, self.by_column)


def rank(scores: Scores, truth: ListCells, unknown: Cells | None, by_column: bool) -> Ranks:
    """Rank the relevant cells; `by_column` prepares for the tie rule "first"."""
    known = unstored_before = None
    if unknown is not None:
        known = truth.n_labels - np.diff(unknown.as_lists().starts)
    if by_column and scores.stored is not None:
        scores = scores.in_column_order()
        unstored_before = truth.columns.copy()
        for taken in filter(None, (scores.stored, unknown)):
            listed = taken.as_lists()
            unstored_before -= lists.count_before(
                listed.starts, listed.columns, truth.starts, truth.columns
            )
    ranked, scores.found = ranks.rank(
        scores.values,
        scores.starts,
        scores.width,
        truth.n_labels,
        truth.starts,
        scores.positions(truth),
        known,
        by_column,
        unstored_before,
    )
    return ranked


class Family:
    """Metrics that are computed together: `observe` each block, then ask for each `value`.

    A metric that is a mean over rows only has to put its values in a `RowValues` under the family's
    name, and say in `lines` which line is its own.
    """

    name: ClassVar[str]
    poolings: Sequence[bool] = ()  # see `Plan.poolings`
    outputs = 0  # numbers per row, where that is enough to call for smaller blocks

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        self.metrics = metrics
        self.settings = settings
        self.lines: dict[Metric, int] = {}

    def is_row_means(self) -> bool:
        """Tell whether the sums of the values by row are all that `value` needs."""
        return len(self.lines) == len(self.metrics) and self.settings.undefined != "raise"

    def check(self, dataset: Dataset) -> None:
        """Refuse a data set that these metrics cannot use."""

    def observe(self, view: View) -> dict[str, BlockStatistic]:
        raise NotImplementedError

    def complete(self, tally: Tally, blocks: Blocks, workers: int | None) -> dict[str, Floats]:
        """Return the sums that need more than one pass."""
        return {}

    def value(self, metric: Metric, totals: Totals) -> Any:
        return totals.row_mean(metric, self.line(metric, totals))

    def line(self, metric: Metric, totals: Totals) -> Floats:
        return totals.sums[self.name][..., self.lines[metric], :]

    def per_label(self, totals: Totals) -> dict[str, Floats]:
        """Return the family's columns of the per-label table."""
        return {}
