"""What the engine asks of a family of metrics, and the work on a block that families share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Literal

import numpy as np

from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.decide import Above, Decide
from mlfast._engine.passes import SecondPass
from mlfast._engine.statistics import BlockStatistic
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block
from mlfast._inputs.cells import BitCells, Cells, ListCells
from mlfast._inputs.dataset import Dataset
from mlfast._inputs.scores import Scores
from mlfast._kernels import Floats, lists, ranks
from mlfast._kernels.ranking import ranking_rows
from mlfast._kernels.ranks import Ranks
from mlfast._kernels.scan import Scan


class BlockView:
    """A block, with what more than one family derives from it."""

    __slots__ = ("_decide", "_predicted", "_ranking", "_ranks", "_takes", "block", "settings")

    def __init__(
        self, block: Block, settings: Settings, decide: Decide | None, takes: bool = False
    ) -> None:
        self.block = block
        self.settings = settings  # whose tie rule a convention may have changed for this view
        self._decide = decide
        self._takes = takes  # whether the block may be asked for its relevant scores
        self._predicted = block.predicted
        self._ranks: Ranks | None = None
        self._ranking: tuple[Floats, int, int] | None = None

    @property
    def ranks(self) -> Ranks:
        """The ranks of the relevant labels."""
        if self._ranks is None:
            self._ranks = self.block.scan(self._rank)
        return self._ranks

    @property
    def ranking(self) -> tuple[Floats, int, int]:
        """What `ranking_rows` finds in the ranks."""
        if self._ranking is None:
            self._ranking = ranking_rows(self.ranks, self.settings.tie_rule)
        return self._ranking

    @property
    def predicted(self) -> Cells:
        """The cells of `y_pred`, or else those that pass the threshold."""
        if self._predicted is not None:
            return self._predicted
        assert self._decide is not None
        return self.block.scan(self._decide)

    @contextmanager
    def light_jobs(self, scores: Scores) -> Iterator[Scan]:
        """Give a kernel the jobs on dense scores that later families would read them again for."""
        decide = self._decide if self._predicted is None else None
        cuts = decide.cuts if isinstance(decide, Above) else None
        scan = scores.plan_scan(cuts, self.block.truth.as_lists() if self._takes else None)
        yield scan
        scores.found = scan.found
        if cuts is not None:
            self._predicted = BitCells(scan.words, scores.width, scan.total)
        if self._takes:
            self.block.taken = scan.taken

    def _rank(self, scores: Scores) -> Ranks:
        return rank(scores, self.block.truth.as_lists(), self.block.unknown, self.settings.ties)


def rank(scores: Scores, truth: ListCells, unknown: Cells | None, ties: str) -> Ranks:
    """Rank the relevant cells. The result serves this tie rule, and all that ignore columns."""
    by_column = ties in ("first", "last")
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
    if ties == "last":
        ranks.reverse_ties(ranked)
    return ranked


class Family:
    """Metrics that are computed together: `observe` each block, then ask for each `value`.

    A mean over rows only has to put its values in a `RowValues` under the family's name, and say in
    `metric_index` which are its own. Sums by label are averaged by `Totals.label_mean`, and pooled
    by `LabelAxis.total`. The names and shapes of the sums are stored in evaluators' states.
    """

    name: ClassVar[str]
    # "ranking" is any y_score. "scores" also compare across rows, which a bare TopK's do not.
    # "predictions" are y_pred, or else such scores and a threshold.
    needs: ClassVar[Literal["truth", "ranking", "scores", "predictions"]]
    needs_floats: ClassVar[bool] = False  # whether it reads the scores' values, beyond their order
    passes: Sequence[SecondPass] = ()
    paired_columns: Sequence[str] = ()  # of the per-label table, with intervals in `compare`
    outputs = 0  # numbers per row, where that is enough to call for smaller blocks

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        self.metrics = metrics
        self.settings = settings
        self.metric_index: dict[Metric, int] = {}

    def is_row_means(self) -> bool:
        """Tell whether the sums of the values by row are all that `value` needs."""
        return len(self.metric_index) == len(self.metrics) and not self.passes

    def check(self, dataset: Dataset) -> None:
        """Refuse a data set that these metrics cannot use."""
        scores = dataset.scores
        if self.needs == "scores" and scores and (scores.ranked_only or self.needs_floats):
            scores.require_floats(self.metrics[0].key)

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        """Return a block's statistics. Families that use the same name mean the same thing."""
        raise NotImplementedError

    def value(self, metric: Metric, totals: Totals) -> Any:
        return totals.row_mean(metric, self.row_sums(metric, totals))

    def row_sums(self, metric: Metric, totals: Totals) -> Floats:
        sums: Floats = totals.sums[self.name][..., self.metric_index[metric], :]
        return sums

    def notes(self, totals: Totals) -> Iterable[str]:
        """Return sentences on the values, for the report."""
        return ()

    def per_label(self, totals: Totals) -> dict[str, Floats]:
        """Return the family's columns of the per-label table."""
        return {}

    def passes_of(self, metric: Metric) -> Sequence[SecondPass]:
        """Return the second passes that one of the metrics needs."""
        return () if metric in self.metric_index else self.passes

    def resamples_poorly(self, metric: Metric) -> bool:
        """Tell whether a metric's intervals must always come from the jackknife."""
        return any(one.resamples_poorly for one in self.passes_of(metric))

    def slope(self, metric: Metric, value: float) -> float:
        """Return how fast a metric that has this value moves with its mean over labels."""
        return 1.0

    def label_ranges(self, metric: Metric, totals: Totals) -> tuple[Floats, Floats, Floats]:
        """Return by label the cases behind a value, and the least and the most that it suggests.

        Those differ from the value where it is biased, which widens the interval of its mean.
        """
        values = totals.by_label[metric].values
        return totals.cases("support"), values, values

    def label_intervals(self, totals: Totals, level: float) -> dict[str, Floats]:
        """Return the ends, of shape (2, n_labels), for columns that have intervals of their own."""
        return {}
