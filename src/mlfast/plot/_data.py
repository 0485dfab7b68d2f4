"""The numbers behind the plots, all from one checked data set."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._curves.sweep import OperatingPoints
from mlfast._definitions.settings import Undefined, settings
from mlfast._definitions.table import Metric
from mlfast._diagnosis.diagnose import scores_as_given
from mlfast._engine.accumulate import compute_totals
from mlfast._engine.decide import as_cuts
from mlfast._engine.plan import Plan
from mlfast._engine.totals import Totals, ratio
from mlfast._evaluation.layout import InputLayout
from mlfast._evaluation.request import Request
from mlfast._hierarchy.closure import Propagation
from mlfast._hierarchy.dataset import ClosedDataset, open_dataset
from mlfast._inputs.block import Block
from mlfast._inputs.cells import Cells
from mlfast._inputs.groups import label_columns
from mlfast._kernels import Floats, Ints, Reals
from mlfast._metrics.confusion import f_beta
from mlfast._metrics.indicators import Indicators
from mlfast._thresholds.validation import ValidationData


def _f1(points: OperatingPoints) -> Floats:
    return np.asarray(f_beta(points.tp, points.fp, points.fn()))


class PlotData:
    """Truth, and perhaps scores or predictions. What several plots need is computed once."""

    def __init__(
        self,
        y_true: Any,
        y_score: Any = None,
        *,
        y_pred: Any = None,
        label_names: Iterable[Any] | None = None,
        logits: bool = False,
        convention: str | None = None,
        propagation: Propagation | None = None,
        undefined: Undefined = "skip",
        ignore: float | None = None,
        sample_weight: Any = None,
        workers: int | None = None,
    ) -> None:
        self.workers = _parallel.check_workers(workers)
        chosen = settings(
            undefined=undefined, ignore=ignore, logits=logits, propagation=propagation
        )
        self.settings = chosen._replace(convention=convention)
        self.dataset = open_dataset(
            propagation,
            y_true,
            y_score,
            y_pred,
            sample_weight=sample_weight,
            ignore=self.settings.ignore,
            label_names=label_names,
        )
        self.n_labels = self.dataset.n_labels
        self.names: Sequence[Any] = self.dataset.label_names or range(self.n_labels)
        self.blocks = self.dataset.blocks()

    @property
    def has_scores(self) -> bool:
        """Whether there are scores that compare across rows."""
        return self.dataset.scores is not None and not self.dataset.scores.ranked_only

    def require_scores(self, purpose: str) -> None:
        """Refuse data without such scores."""
        if self.dataset.scores is None:
            raise TypeError(f"{purpose} needs y_score beside y_true, not None.")
        if not self.has_scores:
            self.dataset.scores.require_floats(purpose)

    def columns(self, labels: Any) -> list[int]:
        """Return the columns of one label or several, given by name or by number."""
        several = isinstance(labels, Iterable) and not isinstance(labels, str)
        named = {name: column for column, name in enumerate(self.dataset.label_names or ())}
        columns = label_columns(labels if several else [labels], named, self.n_labels).tolist()
        if not columns:
            raise ValueError("labels is empty. Name some labels, or leave it out.")
        return list(dict.fromkeys(columns))

    def _require_rows(self) -> None:
        if not self.blocks.sizes:
            raise ValueError("Every row has weight 0, so there is nothing to draw.")

    @cached_property
    def truth_totals(self) -> Totals:
        """The sums "rows" and "support"."""
        family = Indicators([Metric("max_ir")], self.settings)
        return self.totals(Plan.of(family, self.dataset))

    @property
    def support(self) -> Floats:
        """The weight of each label's relevant rows."""
        return self.truth_totals.weights("support")

    @cached_property
    def by_support(self) -> Ints:
        """The columns, commonest label first."""
        return np.argsort(-self.support, kind="stable")

    @cached_property
    def validation(self) -> ValidationData:
        """The exact curves, and their operating points."""
        self._require_rows()
        return ValidationData(self.dataset, self.settings, self.workers)

    @cached_property
    def best_points(self) -> OperatingPoints:
        """Each label's operating point with the highest F1."""
        points = self.validation.points(pooled=False)
        return points.at(points.argmax(_f1))

    @property
    def best_f1(self) -> Floats:
        """Each label's highest F1 under any threshold; NaN for one without relevant rows."""
        return _f1(self.best_points)

    def as_thresholds(self, scores: Reals) -> Floats:
        """Return the blocks' scores on the scale of a user's thresholds."""
        from scipy.special import expit

        given = scores_as_given(scores, self.dataset)
        return expit(given) if self.settings.logits else given

    def in_range(self, thresholds: Floats) -> Floats:
        """Return the nearest thresholds that a user may pass."""
        return thresholds.clip(0, 1) if self.settings.logits else thresholds

    def as_cuts(self, thresholds: Floats) -> Floats:
        """Return what the blocks' scores are compared with, under a user's thresholds."""
        assert self.dataset.scores is not None
        inclusive = (tool := self.settings.tool) is not None and tool.inclusive
        return as_cuts(thresholds, self.dataset.scores, self.settings.logits, inclusive)

    def by_label(self, threshold: Any) -> Floats:
        """Return a threshold, or one per column of the input, as one per label."""
        thresholds = np.array(threshold, float)
        if thresholds.ndim and isinstance(self.dataset, ClosedDataset):
            return self.dataset.closure.select(thresholds, "threshold")
        return np.broadcast_to(thresholds, self.n_labels)

    def set_plan(self, keys: Sequence[str], threshold: Any) -> Plan:
        """Return the plan of some set metrics at a threshold or rule."""
        request = Request(self.settings, threshold, keys, 1, None)
        plan = request.plan(InputLayout.of(self.dataset))._replace(compact=False)
        return request.bind(plan, self.dataset)

    def totals(self, plan: Plan) -> Totals:
        """Make a plan's passes over the data."""
        self._require_rows()
        return compute_totals(plan, plan.blocks(self.dataset), self.workers)[0]

    def cooccurrences(self, columns: Sequence[int], normalize: bool) -> Floats:
        """Return the weight of the rows that have both of two labels.

        `normalize` divides by that of the rows with the first in which the second is known.
        """
        from scipy.sparse import csr_array

        places = np.full(self.n_labels, -1)
        places[columns] = range(len(columns))

        def chosen(cells: Cells, n_rows: int) -> Any:
            listed = cells.as_lists()
            listed = listed.select(places[listed.columns] >= 0)
            entries = (np.ones(listed.total), places[listed.columns], listed.starts)
            return csr_array(entries, shape=(n_rows, len(columns)))

        def work(block: Block) -> Floats:
            relevant = chosen(block.truth, block.n_rows)
            weighed = relevant.T if block.weights is None else relevant.T * block.weights
            known = np.ones((block.n_rows, 1))
            if block.unknown is not None:
                known = known - chosen(block.unknown, block.n_rows).toarray()
            return np.array(np.broadcast_arrays((weighed @ relevant).toarray(), weighed @ known))

        sums = np.zeros((2, len(columns), len(columns)))
        self.blocks.each(work, sums.__iadd__, self.workers)
        matrix: Floats = ratio(*sums) if normalize else sums[0]
        return matrix
