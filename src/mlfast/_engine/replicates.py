"""The metrics' values in replicates of the data: resamples, or all folds but one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._definitions.table import Metric
from mlfast._engine.labels import LabelAxis
from mlfast._engine.plan import Plan
from mlfast._engine.totals import Totals
from mlfast._kernels import Array, Floats
from mlfast._kernels.resample import LANES

_LABEL_SUMS = 1 << 21  # labels x replicates held at once, per sum


class Replicates(NamedTuple):
    """By metric, arrays with a leading axis of replicates."""

    values: dict[Metric, Floats]
    by_label: dict[Metric, Array]  # the full-data value of each label, less the replicate's


class ReplicateTotals(Totals):
    """Averages over the same labels in every replicate.

    A label that a replicate leaves without positives, or without a value, keeps the value that it
    has in the full data. Dropping it, or scoring it 0, would change what is being averaged.
    """

    def __init__(self, sums: dict[str, Any], labels: LabelAxis, full: Totals) -> None:
        super().__init__(sums, full.settings, labels)
        self.full = full

    def label_mean(self, metric: Metric, values: Floats, support: Floats) -> Any:
        full = self.full.by_label[metric]
        lost = (np.isnan(values) | ((support == 0) & (full.support > 0))) & ~np.isnan(full.values)
        support = self.weights("support") if metric.average == "weighted" else full.support
        return super().label_mean(metric, np.where(lost, full.values, values), support)


def replicate(
    plan: Plan,
    fulls: dict[str | None, Totals],
    metrics: Collection[Metric],
    totals_of: Callable[[range], Totals],
    n_replicates: int,
    workers: int | None,
    by_label: Collection[Metric] = (),
) -> dict[str | None, Replicates]:
    """Return the replicates of all labels, under None, and of each group of labels.

    `fulls` holds the totals from which the same metrics have been computed on the full data.
    """
    full, numbers = fulls[None], range(n_replicates)
    step = LANES
    if full.by_label or any(metric.over_labels for metric in metrics):
        step = max(1, min(LANES, _LABEL_SUMS // full.labels.width))
    batches = [numbers[start : start + step] for start in numbers[::step]]

    def work(index: int) -> list[Replicates]:
        whole, found = totals_of(batches[index]), []
        for name, own in fulls.items():
            part = whole if name is None else whole.of_label_group(name)
            totals = ReplicateTotals(part.sums, part.labels, own)
            values = plan.values(totals, [m for m in metrics if name is None or m.over_labels])
            deviations = {m: _deviations(m, totals) for m in by_label if name is None}
            found.append(Replicates(values, deviations))
        return found

    results: list[list[Replicates]] = []
    _parallel.run(len(batches), work, results.append, workers)
    return {
        name: Replicates(*map(_join, zip(*own, strict=True)))
        for name, own in zip(fulls, zip(*results, strict=True), strict=True)
    }


def _deviations(metric: Metric, totals: ReplicateTotals) -> Array:
    held = totals.full.weights("support") > 0
    deviations = totals.full.by_label[metric].values[held] - totals.by_label[metric].values[:, held]
    return np.nan_to_num(deviations).astype(np.float32)


def _join(parts: Sequence[dict[Metric, Any]]) -> dict[Metric, Any]:
    return {metric: np.concatenate([part[metric] for part in parts]) for metric in parts[0]}
