"""Every metric's value in each resample of the rows."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._definitions.settings import is_number
from mlfast._definitions.table import Metric
from mlfast._engine.accumulate import Accumulation
from mlfast._engine.labels import LabelAxis
from mlfast._engine.passes import with_label_groups
from mlfast._engine.plan import Plan
from mlfast._engine.progress import bar
from mlfast._engine.resampling import Draws, Population
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Blocks
from mlfast._inputs.containers import as_count
from mlfast._kernels import Flags, Floats
from mlfast._kernels.resample import LANES

MOST_RESAMPLES = 1_000_000
_LABEL_SUMS = 1 << 21  # labels x resamples held at once, per sum


class Bootstrap(NamedTuple):
    """Checked options."""

    ci: float
    n_resamples: int
    seed: int

    @classmethod
    def of(cls, ci: Any, n_resamples: Any, seed: Any) -> Bootstrap:
        if not (is_number(ci) and 0 < ci < 1):
            raise ValueError(f"ci must be a level between 0 and 1, such as 0.95; got {ci!r}.")
        if isinstance(seed, bool) or not hasattr(seed, "__index__") or np.ndim(seed) or seed < 0:
            raise ValueError(f"seed must be a whole number of at least 0; got {seed!r}.")
        if (n_resamples := as_count(n_resamples, "n_resamples")) > MOST_RESAMPLES:
            raise ValueError(
                f"n_resamples is {n_resamples:,}, and the limit is {MOST_RESAMPLES:,}. "
                "A few thousand settle an interval."
            )
        return cls(float(ci), n_resamples, operator.index(seed))

    def interval(self, values: Floats) -> tuple[float, float]:
        """Return the percentile interval of the resamples that have a value."""
        values = values[values == values]
        if not len(values):
            return np.nan, np.nan
        low, high = np.quantile(values, ((1 - self.ci) / 2, (1 + self.ci) / 2))
        return float(low), float(high)


class Resamples(NamedTuple):
    """By metric and resample: the value, and whether a label kept its full-data value in it."""

    values: dict[Metric, Floats]
    held: dict[Metric, Flags]


class ResampledTotals(Totals):
    """Averages over the same labels in every resample.

    A label that a resample leaves without positives, or without a value, keeps the value that it
    has in the full data. Dropping it, or scoring it 0, would change what is being averaged.
    """

    def __init__(self, sums: dict[str, Any], labels: LabelAxis, full: Totals) -> None:
        super().__init__(sums, full.settings, labels)
        self.full = full
        self.held: dict[Metric, Flags] = {}

    def label_mean(self, metric: Metric, values: Floats, support: Floats) -> Any:
        full = self.full.by_label[metric]
        lost = (np.isnan(values) | ((support == 0) & (full.support > 0))) & ~np.isnan(full.values)
        if metric.average != "weighted":  # there a lost label has no weight anyway
            self.held[metric] = (lost & (full.weights > 0)).any(axis=-1)
            support = full.support
        return super().label_mean(metric, np.where(lost, full.values, values), support)


def _resampler(
    plan: Plan, first: Accumulation, full: Totals, blocks: Blocks, workers: int | None
) -> Callable[[int, range], Totals]:
    """Return what gives the totals of at most `LANES` resamples."""
    n_rows, first_rows = sum(blocks.sizes), np.cumsum([0, *blocks.sizes[:-1]]).tolist()
    if n_rows >= 2**31:
        raise ValueError("Intervals are limited to 2**31 rows. Take a sample, or leave out ci=.")
    weights = [one.weights for one in first.observations if one.weights is not None]
    population = Population(
        n_rows, first_rows, np.concatenate(weights) if weights else None, full.labels
    )
    parts: dict[str, list[tuple[int, Any]]] = {}
    for first_row, observation in zip(first_rows, first.observations, strict=True):
        for name, statistic in observation.statistics.items():
            parts.setdefault(name, []).append((first_row, statistic))
    statistics = {name: own[0][1].resampler(own, population) for name, own in parts.items()}
    passes = [
        one.resampler(one.prepare(first.retained[one.retain], full, workers), blocks, population)
        for one in with_label_groups(plan.passes, full.label_groups)
    ]

    def resampled(seed: int, resamples: range) -> Totals:
        draws = Draws.of(n_rows, seed, resamples)
        totals = full.with_sums({name: sums(draws) for name, sums in statistics.items() if sums})
        for entries in passes:
            totals.sums |= entries(draws, totals)
        return totals

    return resampled


def resample(
    plan: Plan,
    first: Accumulation,
    full: Totals,
    blocks: Blocks,
    bootstrap: Bootstrap,
    workers: int | None,
    progress: bool,
) -> dict[str | None, Resamples]:
    """Return the resamples of all labels, under None, and of each group of labels."""
    resampler = _resampler(plan, first, full, blocks, workers)
    fulls = {None: full} | {name: full.of_label_group(name) for name in full.label_groups}
    over_labels = any(metric.over_labels for metric in plan.values(full))
    for name in full.label_groups:
        plan.values(fulls[name], over_labels=True)  # which records each label's value
    step = max(1, min(LANES, _LABEL_SUMS // full.labels.width)) if over_labels else LANES
    numbers = range(bootstrap.n_resamples)
    batches = [numbers[start : start + step] for start in numbers[::step]]
    results: list[list[Resamples]] = []

    with bar(progress, len(numbers), "Resampling", "resamples") as advance:

        def work(index: int) -> list[Resamples]:
            whole, found = resampler(bootstrap.seed, batches[index]), []
            for name, own in fulls.items():
                part = whole if name is None else whole.of_label_group(name)
                totals = ResampledTotals(part.sums, part.labels, own)
                found.append(Resamples(plan.values(totals, name is not None), totals.held))
            advance(len(batches[index]))
            return found

        _parallel.run(len(batches), work, results.append, workers)
    return {
        name: Resamples(_join([one.values for one in own]), _join([one.held for one in own]))
        for name, own in zip(fulls, zip(*results, strict=True), strict=True)
    }


def _join(parts: list[dict[Metric, Any]]) -> dict[Metric, Any]:
    return {metric: np.concatenate([part[metric] for part in parts]) for metric in parts[0]}
