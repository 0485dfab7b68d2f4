"""Confidence intervals from a bootstrap over the rows."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._definitions.settings import is_number
from mlfast._definitions.table import Metric
from mlfast._engine.accumulate import Plan
from mlfast._engine.progress import bar
from mlfast._engine.statistics import BlockStatistic, Retained
from mlfast._engine.totals import Totals
from mlfast._evaluation.resampling import Resampler
from mlfast._inputs.block import Block
from mlfast._inputs.containers import as_count
from mlfast._kernels import Flags, Floats
from mlfast._kernels.resample import LANES
from mlfast._reporting import notes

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
        return cls(float(ci), as_count(n_resamples, "n_resamples"), operator.index(seed))

    def interval(self, values: Floats) -> tuple[float, float]:
        """Return the percentile interval of the resamples that have a value."""
        values = values[values == values]
        if not len(values):
            return np.nan, np.nan
        low, high = np.quantile(values, ((1 - self.ci) / 2, (1 + self.ci) / 2))
        return float(low), float(high)


def keep_facts(block: Block, facts: dict[str, BlockStatistic]) -> None:
    facts["facts"] = Retained((block.weights, dict(facts)))


class ResampledTotals(Totals):
    """Averages over the same labels in every resample.

    A label that a resample leaves without positives, or without a value, keeps the value that it
    has in the full data. Dropping it, or scoring it 0, would change what is being averaged.
    """

    def __init__(self, sums: dict[str, Floats], full: Totals) -> None:
        super().__init__(sums, full.undefined, full.n_labels)
        self.full = full
        self.held: dict[Metric, Flags] = {}

    def label_mean(self, metric: Metric, values: Floats, support: Floats) -> Any:
        full_values, full_support = self.full.by_label[metric]
        lost = (np.isnan(values) | ((support == 0) & (full_support > 0))) & ~np.isnan(full_values)
        if metric.average != "weighted":  # there a lost label has no weight anyway
            self.held[metric] = lost.any(axis=-1)
        return super().label_mean(metric, np.where(lost, full_values, values), support)


def resample_values(
    plan: Plan,
    resampler: Resampler,
    full: Totals,
    bootstrap: Bootstrap,
    workers: int | None,
    progress: bool,
) -> tuple[dict[str, Floats], list[str]]:
    """Return each metric's value in each resample, and notes on them."""
    plan.values(full)  # which notes each label's value
    step = max(
        1,
        min(
            LANES, _LABEL_SUMS // full.n_labels if resampler.by_label or resampler.curves else LANES
        ),
    )
    batches = [
        range(bootstrap.n_resamples)[first : first + step]
        for first in range(0, bootstrap.n_resamples, step)
    ]
    values: dict[Metric, list[Floats]] = {}
    held: dict[Metric, list[Flags]] = {}

    with bar(progress, bootstrap.n_resamples, "Resampling", "resamples") as advance:

        def work(index: int) -> tuple[dict[Metric, Floats], dict[Metric, Flags]]:
            totals = ResampledTotals(resampler.sums(bootstrap.seed, batches[index]), full)
            advance(len(batches[index]))
            return plan.values(totals), totals.held

        def fold(result: tuple[dict[Metric, Floats], dict[Metric, Flags]]) -> None:
            for metric, part in result[0].items():
                values.setdefault(metric, []).append(part)
            for metric, flags in result[1].items():
                held.setdefault(metric, []).append(flags)

        _parallel.run(len(batches), work, fold, workers)
    joined = {metric: np.concatenate(parts) for metric, parts in values.items()}
    remarks = _notes(joined, {metric: np.concatenate(parts) for metric, parts in held.items()})
    return {metric.key: part for metric, part in joined.items()}, list(remarks)


def _notes(values: dict[Metric, Floats], held: dict[Metric, Flags]) -> Iterator[str]:
    total = len(next(iter(values.values())))
    if affected := [metric for metric, flags in held.items() if flags.any()]:
        count = np.any([held[metric] for metric in affected], axis=0).sum()
        yield (
            f"In {count:,} of {total:,} resamples a rare label lost its positives or its value. "
            f"It kept its full-data value there, so intervals of {notes.listed(affected)} may be "
            "too narrow or off centre."
        )
    missing = {metric: np.isnan(part).sum() for metric, part in values.items()}
    if gappy := [metric for metric, count in missing.items() if 0 < count < total]:
        yield (
            f"Up to {max(map(missing.__getitem__, gappy)):,} of {total:,} resamples had no value "
            f"for {notes.listed(gappy)}, and were left out of those intervals."
        )
    if coverage := [metric for metric in values if metric.name == "labels_hit@"]:
        yield (
            f"A resample holds about 63% of the distinct rows, so intervals of "
            f"{notes.listed(coverage)}, which grows with the rows, lean low."
        )
