"""The data that a rule is fitted on, and the passes over them that methods share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from mlfast._curves import exact
from mlfast._curves.index import build_index
from mlfast._curves.passes import CurvePass
from mlfast._curves.sweep import OperatingPoints
from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.accumulate import accumulate, compute_totals
from mlfast._engine.decide import Decide
from mlfast._engine.diagnostics import cautions
from mlfast._engine.family import BlockView, Family
from mlfast._engine.passes import Retained, run_passes
from mlfast._engine.plan import Plan
from mlfast._engine.statistics import BlockStatistic, LabelCounts
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block
from mlfast._inputs.cells import Cells, without
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import Floats, Ints, Reals
from mlfast._kernels.curves import ThresholdIndex
from mlfast._kernels.cuts import next_lower_in_columns
from mlfast._metrics.confusion import ConfusionCounts, Sets, label_counts
from mlfast._thresholds.cells import ScoresByLabel, add_by_label
from mlfast._thresholds.cuts import between

T = TypeVar("T")


class _CurveInputs(Family):
    name = "curve_inputs"
    needs = "scores"

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        return {**exact.observe_unstored(view.block), "support": LabelCounts(view.block.truth)}


class ValidationData:
    """Truth and scores, with the results of the passes made so far."""

    def __init__(self, dataset: Dataset, settings: Settings, workers: int | None) -> None:
        self.dataset = dataset
        self.settings = settings
        self.workers = workers
        self.n_labels = dataset.n_labels
        assert dataset.scores is not None
        self.dtype = dataset.scores.dtype
        self.blocks = dataset.blocks()
        if not self.blocks.sizes:
            raise ValueError("sample_weight is 0 for every row, so there is nothing to fit on.")
        self._curves: dict[bool, exact.Curves] = {}

    def each(self, work: Callable[[Block], T], fold: Callable[[T], object]) -> None:
        """Work on every block, on any thread, and fold the results in order."""
        self.blocks.each(work, fold, self.workers)

    @cached_property
    def _first_pass(self) -> tuple[Totals, Retained]:
        plan = Plan.of(_CurveInputs([], self.settings), self.dataset)
        first = accumulate(plan, self.blocks, self.workers, retain=[CurvePass.retain])
        return plan.totals(first.sums, first.dense), first.retained

    @property
    def support(self) -> Floats:
        """The weight of each label's positives."""
        return self._first_pass[0].weights("support")

    @property
    def n_supported(self) -> int:
        return int(np.count_nonzero(self.support))

    @property
    def n_positives(self) -> Floats:
        """Each label's support, or its number of positives if that is more."""
        return np.asarray(self._first_pass[0].sums["support"].max(axis=0))

    @cached_property
    def _pooled_index(self) -> ThresholdIndex:
        parts = [part._replace(weights=None) for part in self._first_pass[1][CurvePass.retain]]
        return build_index(parts, self.n_labels, True, self.workers)[0]

    @property
    def thresholds(self) -> Reals:
        """The distinct scores of all positives, ascending, and then NaN."""
        return self._pooled_index.thresholds

    def candidates(self, scores: Reals) -> Ints:
        """Return the number of the highest of `thresholds` that each score reaches, or -1."""
        bins = self._pooled_index.locate(scores, None)
        bins -= 1
        bins >>= 1
        return bins

    def curves(self, pooled: bool) -> exact.Curves:
        if pooled not in self._curves:
            (totals, retained), one = self._first_pass, CurvePass("micro" if pooled else "macro")
            found = run_passes([one], retained, totals, self.blocks, self.workers)
            self._curves[pooled] = found[one.name]
        return self._curves[pooled]

    def points(self, pooled: bool) -> OperatingPoints:
        return OperatingPoints.of(self.curves(pooled))

    def scores_of(self, selected: Sequence[Cells]) -> ScoresByLabel:
        """Return the scores of some cells of each block."""
        return ScoresByLabel.of(self.blocks, selected, self.dtype, self.workers)

    def scores_between(self, low: Floats, high: Floats) -> tuple[ScoresByLabel, Floats]:
        """Return the scores that pass the cuts `low` and not `high`: one, or one per label.

        With them comes the weight of each label's higher scores.
        """
        selected: list[Cells] = []
        above = np.zeros(self.n_labels)

        def select(block: Block) -> tuple[Cells, Cells, Floats | None]:
            scores = block.rescan().in_column_order()
            higher = scores.above(high)
            return without(scores.above(low), higher), higher, block.weights

        def keep(found: tuple[Cells, Cells, Floats | None]) -> None:
            selected.append(found[0])
            add_by_label(above, *found[1:])

        self.each(select, keep)
        return self.scores_of(selected), above

    def cuts_below(self, thresholds: Reals) -> Floats:
        """Return the cuts between each label's threshold and its next lower score.

        One threshold stands for all labels and gives one cut. NaN gives inf.
        """
        limits = np.broadcast_to(thresholds, self.n_labels).copy()
        lower = np.full_like(limits, -np.inf)

        def work(block: Block) -> tuple[Ints, Reals]:
            scores = block.rescan()
            if scores.stored is None:
                return np.arange(len(limits)), next_lower_in_columns(scores.matrix, limits)
            is_below = scores.values < limits[scores.stored.columns]
            return scores.stored.columns.compress(is_below), scores.values.compress(is_below)

        self.each(work, lambda found: np.maximum.at(lower, *found))
        return between(lower.max(keepdims=True) if len(thresholds) == 1 else lower, thresholds)

    def counts(self, cuts: Floats) -> ConfusionCounts:
        """Return the counts by label that one cut, or one per label, gives."""
        sets = Sets([Metric("f1", "micro")], self.settings)
        return label_counts(self._totals(sets, lambda scores: scores.above(cuts)))

    def measure(self, metric: Metric, decide: Decide) -> float:
        """Return the figure that `evaluate` gives for these predictions, with its warnings."""
        sets = Sets([metric], self.settings)
        totals = self._totals(sets, decide)
        value = float(sets.value(metric, totals))
        cautions(totals, {metric: value})
        return value

    def _totals(self, sets: Sets, decide: Decide) -> Totals:
        return compute_totals(Plan.of(sets, self.dataset, decide), self.blocks, self.workers)[0]
