"""One family on a user's arguments: what the one-metric functions do."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._definitions.table import PER_LABEL, Metric
from mlfast._engine.accumulate import compute_totals
from mlfast._engine.diagnostics import cautions
from mlfast._engine.family import BlockView, Family
from mlfast._engine.labels import LabelAxis
from mlfast._engine.plan import Plan, value_of
from mlfast._engine.totals import Totals
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import Floats


def _dataset(family: Family, y_true: Any, y_score: Any, y_pred: Any, weights: Any) -> Dataset:
    if y_score is None and y_pred is None and family.needs != "truth":
        raise TypeError(f"{family.metrics[0].key} needs a matrix beside y_true, not None.")
    return Dataset(y_true, y_score, y_pred, sample_weight=weights, ignore=family.settings.ignore)


def measure(
    family: Family, y_true: Any, y_score: Any, y_pred: Any, sample_weight: Any, workers: int | None
) -> Totals:
    """Accumulate a family's statistics."""
    workers = _parallel.check_workers(workers)
    dataset = _dataset(family, y_true, y_score, y_pred, sample_weight)
    chosen = family.settings
    is_plain = family.is_row_means() and chosen.undefined != "raise"
    if is_plain and (block := dataset.only_block(family.outputs)):
        # With nothing to merge or to note, accumulating would be most of a small call's time.
        family.check(dataset)
        values = family.observe(BlockView(block, chosen, None))[family.name]
        return Totals({family.name: values.reduce(None)}, chosen, LabelAxis(block.n_labels))
    plan = Plan.of(family, dataset)
    return compute_totals(plan, plan.blocks(dataset), workers)[0]


def measure_rows(
    family: Family, y_true: Any, y_score: Any, y_pred: Any, sample_weight: Any, workers: int | None
) -> tuple[Totals, dict[Metric, Floats]]:
    """Return each row's value of each metric too, NaN for a row of weight 0."""
    workers = _parallel.check_workers(workers)
    dataset = _dataset(family, y_true, y_score, y_pred, sample_weight)
    plan = Plan.of(family, dataset)
    totals, first = compute_totals(plan, plan.blocks(dataset), workers, keep_observations=True)
    by_row = {metric: np.full(dataset.n_rows, np.nan) for metric in family.metrics}
    for rows, _, statistics in first.observations:
        for metric, values in plan.row_values(statistics).items():
            by_row[metric][rows.numbers] = totals.fill(values)
    return totals, by_row


def compute(
    family: Family,
    y_true: Any,
    y_score: Any,
    y_pred: Any,
    sample_weight: Any,
    per_sample: bool,
    workers: int | None,
) -> list[Any]:
    """Return the value of each of a family's metrics: a float, or an array by label or row."""
    values: dict[Metric, Any]
    if per_sample:
        totals, values = measure_rows(family, y_true, y_score, y_pred, sample_weight, workers)
    else:
        totals, values = measure(family, y_true, y_score, y_pred, sample_weight, workers), {}
        for metric in family.metrics:
            value = value_of(family, metric, totals)
            values[metric] = value if metric.average == PER_LABEL else float(value)
    cautions(totals, values)
    return list(map(values.__getitem__, family.metrics))
