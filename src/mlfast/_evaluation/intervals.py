"""The options of `ci=`, and the intervals of a report."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from mlfast._definitions.settings import check_seed, is_number
from mlfast._definitions.table import PER_LABEL, Metric
from mlfast._engine import bootstrap, jackknife
from mlfast._engine.accumulate import Accumulation
from mlfast._engine.estimates import Estimate, LabelEstimates
from mlfast._engine.family import Family
from mlfast._engine.folds import N_FOLDS
from mlfast._engine.passes import SecondPass, with_label_groups
from mlfast._engine.plan import Plan
from mlfast._engine.progress import bar
from mlfast._engine.replicates import replicate
from mlfast._engine.statistics import COUNT
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Blocks
from mlfast._inputs.containers import as_count
from mlfast._kernels import Array, Floats
from mlfast._reporting import notes
from mlfast._reporting.report import Report

CiMethod: TypeAlias = Literal["bootstrap", "jackknife"]

MOST_RESAMPLES = 1_000_000


class IntervalOptions(NamedTuple):
    """Checked options."""

    ci: float
    n_resamples: int
    seed: int
    method: str

    @classmethod
    def of(cls, ci: Any, n_resamples: Any, seed: Any, method: Any) -> IntervalOptions:
        if not (is_number(ci) and 0 < ci < 1):
            raise ValueError(f"ci must be a level between 0 and 1, such as 0.95; got {ci!r}.")
        if (n_resamples := as_count(n_resamples, "n_resamples")) > MOST_RESAMPLES:
            raise ValueError(
                f"n_resamples is {n_resamples:,}, and the limit is {MOST_RESAMPLES:,}. "
                "A few thousand settle an interval."
            )
        return cls(float(ci), n_resamples, check_seed(seed), check_method(method))

    @property
    def resamples(self) -> bool:
        return self.method == "bootstrap"

    def settings(self) -> dict[str, Any]:
        own = {"n_resamples": self.n_resamples} if self.resamples else {"ci_method": self.method}
        return {"ci": self.ci, **own, "seed": self.seed}

    def jackknifed(self, plan: Plan) -> list[Metric]:
        """Return the metrics whose intervals come from the folds."""
        return [
            metric
            for family in plan.families
            for metric in family.metrics
            if not self.resamples or family.resamples_poorly(metric)
        ]

    def follow_ups(self, plan: Plan, totals: Totals) -> list[SecondPass]:
        """Return the further passes that the totals need before `add_intervals`."""
        passes = _passes(plan, self.jackknifed(plan), totals)
        return [further for one in passes if (further := one.follow_up())]


def check_method(method: Any) -> str:
    if not isinstance(method, str) or method not in ("bootstrap", "jackknife"):
        raise ValueError(f"ci_method must be 'bootstrap' or 'jackknife'; got {method!r}.")
    return method


def _passes(plan: Plan, metrics: list[Metric], totals: Totals) -> list[SecondPass]:
    needed = [one for m in metrics for one in plan.family_of(m).passes_of(m)]
    return with_label_groups(list(dict.fromkeys(needed)), totals.label_groups)


class Estimates(NamedTuple):
    """What a report's intervals come from, which `compare` pairs with another model's."""

    by_key: dict[str, Estimate]
    by_column: dict[str, LabelEstimates]  # of the per-label table


def add_intervals(
    report: Report,
    plan: Plan,
    first: Accumulation,
    totals: Totals,
    blocks: Blocks | None,
    options: IntervalOptions,
    workers: int | None,
    progress: bool = False,
) -> Estimates:
    """Give a report and its label groups intervals. Dask has no `blocks`, and no bootstrap."""
    reports: dict[str | None, Report] = {None: report, **report.label_groups}  # type: ignore[dict-item]
    for own in reports.values():
        own.intervals = dict.fromkeys(own, (np.nan, np.nan))
        own.settings |= options.settings()
    if not totals.sums:
        return Estimates({}, {})

    metrics = [m for family in plan.families for m in family.metrics if m.definition.has_interval]
    columns = [Metric(c, PER_LABEL) for family in plan.families for c in family.paired_columns]
    lenient = totals.with_undefined("skip" if totals.undefined == "raise" else totals.undefined)
    fulls = {name: lenient.of_label_group(name) for name in reports}
    for name, full in fulls.items():  # which records each label's value
        plan.values(
            full, metrics + columns if name is None else [m for m in metrics if m.over_labels]
        )
    jackknifed = [metric for metric in options.jackknifed(plan) if metric in metrics]
    means = [m for m in metrics if m in fulls[None].by_label and _has_folds(plan, m, jackknifed)]
    folded = list(dict.fromkeys(jackknifed + means + columns))

    assert first.folds is not None
    without = jackknife.leaving_out(first.folds, _passes(plan, folded, totals), totals, blocks)
    by_fold = replicate(plan, fulls, folded, without, N_FOLDS, workers, means + columns)
    drawn = {}
    if rest := [metric for metric in metrics if metric not in jackknifed]:
        assert blocks is not None
        passes = _passes(plan, rest, totals)
        draw = bootstrap.resampler(first, passes, totals, blocks, options.seed, workers)
        with bar(progress, options.n_resamples, "Resampling", "resamples") as advance:
            counted = _counting(draw, advance)
            drawn = replicate(plan, fulls, rest, counted, options.n_resamples, workers)

    by_label = {
        metric: _label_estimates(plan.family_of(metric), metric, fulls[None], deviations)
        for metric, deviations in by_fold[None].by_label.items()
    }
    estimates = {}
    for name, own in reversed(reports.items()):
        resamples = drawn[name].values if drawn else {}
        estimates = {
            m: Estimate(own[m.key], resamples.get(m), by_fold[name].values.get(m))
            for m in metrics
            if m.key in own
        }
        for metric in filter(estimates.__contains__, means):
            weights = fulls[name].by_label[metric].weights
            slope = plan.family_of(metric).slope(metric, own[metric.key])
            estimates[metric] = _of_mean(
                estimates[metric], by_label[metric], weights, slope, totals
            )
        for metric, estimate in estimates.items():
            own.intervals[metric.key] = _interval(metric, estimate, options.ci, plan, totals)
        own.notes += notes.on_intervals(list(own), estimates)
    by_column = {column.name: by_label[column] for column in columns}
    _add_label_intervals(report, plan, totals, by_column, options.ci)
    return Estimates({metric.key: found for metric, found in estimates.items()}, by_column)


def _has_folds(plan: Plan, metric: Metric, jackknifed: list[Metric]) -> bool:
    return metric in jackknifed or not plan.family_of(metric).passes_of(metric)


def _counting(
    draw: Callable[[range], Totals], advance: Callable[[int], object]
) -> Callable[[range], Totals]:
    def counted(resamples: range) -> Totals:
        totals = draw(resamples)
        advance(len(resamples))
        return totals

    return counted


def _label_estimates(
    family: Family, metric: Metric, full: Totals, deviations: Array
) -> LabelEstimates:
    held, values = np.flatnonzero(full.weights("support")), full.by_label[metric].values
    cases, least, most = family.label_evidence(metric, full)
    below, above = (np.nan_to_num(gap[held]) for gap in (values - least, most - values))
    labels, positives = full.labels.labels_of(held), full.cases("support")[held]
    return LabelEstimates(labels, values[held], deviations, cases[held], positives, below, above)


def _of_mean(
    mean: Estimate, labels: LabelEstimates, weights: Floats, slope: float, totals: Totals
) -> Estimate:
    if not weights.any():
        return mean
    shares = slope * weights[totals.weights("support") > 0] / weights.sum()
    below, above = float(shares @ labels.below), float(shares @ labels.above)
    return mean._replace(by_label=labels, shares=shares, below=below, above=above)


def _interval(
    metric: Metric, estimate: Estimate, level: float, plan: Plan, totals: Totals
) -> tuple[float, float]:
    least, most = metric.definition.limits
    low, high = estimate.interval(level, is_share=(least, most) == (0, 1))
    if low == high and (least, most) == (0, 1) and metric in plan.family_of(metric).metric_index:
        # All rows agree, so no replicate differs. Others may yet make up this share of all rows.
        unseen = 1 - ((1 - level) / 2) ** (1 / totals.sums["rows"][COUNT])
        low, high = low - unseen * low, high + unseen * (1 - high)
    if not isinstance(totals.undefined, str):
        least, most = min(least, totals.undefined), max(most, totals.undefined)
    low, high = np.clip((low, high), least, most).tolist()
    return low, high


def _add_label_intervals(
    report: Report, plan: Plan, totals: Totals, by_column: dict[str, LabelEstimates], level: float
) -> None:
    ends = {}
    for name, estimates in by_column.items():
        ends[name] = np.full((2, totals.labels.width), np.nan)
        ends[name][:, totals.labels.renumber(estimates.labels)] = estimates.interval(level, True)
    for family in plan.families:
        ends |= family.label_intervals(totals, level)
    without = report._make_per_label

    def with_intervals() -> dict[str, Array]:
        table = {}
        for name, column in without().items():
            table[name] = column
            for end, bounds in zip(("low", "high"), ends.get(name, ()), strict=False):
                table[f"{name}_{end}"] = totals.labels.expand(bounds.clip(0, 1))
        return table

    report._make_per_label = with_intervals
