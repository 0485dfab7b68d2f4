"""Areas under the ROC and precision-recall curves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._curves import exact
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Average, Settings, Undefined, check_average, settings
from mlfast._definitions.table import Metric
from mlfast._engine.accumulate import compute
from mlfast._engine.family import Family, View
from mlfast._engine.statistics import BlockStatistic, RowValues, Tally
from mlfast._engine.totals import Totals
from mlfast._inputs.dataset import Blocks, Dataset
from mlfast._kernels import Floats
from mlfast._kernels.ranking import METRICS, ranking_rows
from mlfast._kernels.ranks import TIES

AREAS = ("roc_auc", "pr_auc")  # lines of the sums below; a third holds the support
AREA_SUMS = {False: "areas_by_label", True: "areas_pooled"}


class Areas(Family):
    """ROC AUC and PR AUC. Within rows they follow from the ranks; across rows, from curves."""

    name = "auc"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.lines = {m: AREAS.index(m.name) for m in metrics if m.average == "samples"}
        self.poolings = sorted({m.average == "micro" for m in metrics if m not in self.lines})

    def check(self, dataset: Dataset) -> None:
        if dataset.scores and dataset.scores.ranked_only:
            dataset.scores.require_floats(self.metrics[0].key)

    def observe(self, view: View) -> dict[str, BlockStatistic]:
        facts = self.observe_curves(view) if self.poolings else {}
        if self.lines:
            facts[self.name] = RowValues(_row_areas(view))
        return facts

    def observe_curves(self, view: View) -> dict[str, BlockStatistic]:
        return exact.observe(view.block)

    def complete(self, tally: Tally, blocks: Blocks, workers: int | None) -> dict[str, Floats]:
        # Building a ladder is mostly serial, so two are built side by side.
        built: list[exact.Built] = []
        inner = workers if len(self.poolings) == 1 else 1
        parts = tally.kept.get("positives", [])
        _parallel.run(
            len(self.poolings),
            lambda i: exact.build_ladders(parts, blocks.n_labels, self.poolings[i], inner),
            built.append,
            workers if len(blocks.sizes) > 1 else 1,
        )
        return {
            AREA_SUMS[pooled]: exact.trace(tally, blocks, pooled, workers, built.pop()).areas()
            for pooled in reversed(self.poolings)
        }

    def value(self, metric: Metric, totals: Totals) -> Any:
        if metric in self.lines:
            return super().value(metric, totals)
        areas = totals.sums[AREA_SUMS[metric.average == "micro"]]
        values = areas[..., AREAS.index(metric.name), :]
        if metric.average == "micro":
            return totals.single(metric, values.T[0])
        return totals.label_mean(metric, values, areas[..., 2, :])

    def per_label(self, totals: Totals) -> dict[str, Floats]:
        if False not in self.poolings:
            return {}
        roc, pr, support = totals.sums[AREA_SUMS[False]]
        return {"support": support, "roc_auc": totals.fill(roc), "pr_auc": totals.fill(pr)}


class SplitAreas(Areas):
    """For data that comes in batches, whose owner keeps what the curves need."""

    def check(self, dataset: Dataset) -> None:
        super().check(dataset)
        if dataset.scores and self.poolings:
            dataset.scores.require_floats("An AUC across batches")

    def observe_curves(self, view: View) -> dict[str, BlockStatistic]:
        return exact.observe_unstored(view.block)


def _row_areas(view: View) -> Floats:
    """A row's ROC AUC is 1 - its expected ranking loss; its PR AUC, grouped average precision."""
    expected = ranking_rows(view.ranks, TIES.index("expected"))[0]
    grouped = ranking_rows(view.ranks, TIES.index("grouped"))[0]
    precision = grouped[METRICS.index("average_precision")]
    is_full = np.isnan(precision) & ~np.isnan(grouped[METRICS.index("coverage")])
    return np.array((1 - expected[METRICS.index("ranking_loss")], np.where(is_full, 1, precision)))


@documented
def roc_auc(
    y_true: Any,
    y_score: Any,
    *,
    average: Average,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the exact area under the ROC curve.

    That is the chance that a relevant cell scores above an irrelevant one, a tie counting half. It
    is undefined without both kinds. Sparse cells without a score tie below all others.

    Parameters
    ----------
    $y_true
    $y_score
    $average
    $options

    Returns
    -------
    $averaged

    Examples
    --------
    >>> import mlfast
    >>> mlfast.roc_auc([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]], average="micro")
    0.777...
    """
    metric = Metric("roc_auc", check_average(average, per_sample))
    family = Areas([metric], settings(undefined=undefined, ignore=ignore))
    return compute(family, y_true, y_score, None, sample_weight, per_sample, workers)[0]


@documented
def pr_auc(
    y_true: Any,
    y_score: Any,
    *,
    average: Average,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the exact, step-wise area under the precision-recall curve.

    A group of tied scores is one step. The macro average is "mAP". It is undefined where nothing is
    relevant. Sparse cells without a score tie below all others.

    Parameters
    ----------
    $y_true
    $y_score
    $average
    $options

    Returns
    -------
    $averaged

    Examples
    --------
    >>> import mlfast
    >>> mlfast.pr_auc([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]], average="micro")
    0.866...
    """
    metric = Metric("pr_auc", check_average(average, per_sample))
    family = Areas([metric], settings(undefined=undefined, ignore=ignore))
    return compute(family, y_true, y_score, None, sample_weight, per_sample, workers)[0]
