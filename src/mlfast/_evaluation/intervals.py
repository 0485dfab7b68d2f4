"""The intervals of a report, from the folds and from resamples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mlfast._definitions.table import PER_LABEL, Metric, parse
from mlfast._engine import bootstrap, jackknife
from mlfast._engine.accumulate import Accumulation
from mlfast._engine.estimates import RARE, Estimate, LabelEstimates
from mlfast._engine.family import Family
from mlfast._engine.folds import N_FOLDS
from mlfast._engine.passes import SecondPass, run_passes, with_label_groups
from mlfast._engine.plan import Plan
from mlfast._engine.progress import bar
from mlfast._engine.replicates import Replicates, replicate
from mlfast._engine.statistics import COUNT
from mlfast._engine.totals import Totals
from mlfast._evaluation.run import Run
from mlfast._inputs.block import Blocks
from mlfast._kernels import Array, Floats
from mlfast._reporting.notes import listed
from mlfast._reporting.report import Report


class Estimates(NamedTuple):
    """What a report's intervals come from, which `compare` pairs with another model's."""

    by_key: dict[str, Estimate]
    by_column: dict[str, LabelEstimates]  # of the per-label table


def jackknifed(plan: Plan, run: Run) -> list[Metric]:
    """Return the metrics whose intervals come from the folds."""
    return [m for m in plan.metrics if not run.resamples or plan.family_of(m).resamples_poorly(m)]


def follow_ups(plan: Plan, run: Run, totals: Totals) -> list[SecondPass]:
    """Return the further passes that the jackknife needs."""
    passes = _passes(plan, jackknifed(plan, run), totals)
    return [further for one in passes if (further := one.follow_up())]


def _passes(plan: Plan, metrics: Sequence[Metric], totals: Totals) -> list[SecondPass]:
    return with_label_groups(plan.passes_of(*metrics), totals.label_groups)


def add_intervals(
    report: Report, plan: Plan, first: Accumulation, totals: Totals, blocks: Blocks | None, run: Run
) -> Estimates:
    """Give a report and its label groups intervals.

    Dask has no `blocks`, and so no bootstrap. It has made the `follow_ups` itself.
    """
    assert run.intervals is not None
    assert first.folds is not None
    level = run.intervals.ci
    reports: dict[str | None, Report] = {None: report, **report.label_groups}  # type: ignore[dict-item]
    for own in reports.values():
        own.intervals = dict.fromkeys(own, (np.nan, np.nan))
        own.settings |= run.intervals.settings()
    if not totals.sums:
        return Estimates({}, {})
    if blocks is not None:
        further = follow_ups(plan, run, totals)
        totals.sums |= run_passes(further, first.retained, totals, blocks, run.workers)

    metrics = [metric for metric in plan.metrics if metric.definition.has_interval]
    columns = [Metric(c, PER_LABEL) for family in plan.families for c in family.paired_columns]
    lenient = totals.with_undefined("skip" if totals.undefined == "raise" else totals.undefined)
    fulls = {name: lenient.of_label_group(name) for name in reports}
    for name, full in fulls.items():  # which records each label's value
        plan.values(
            full, metrics + columns if name is None else [m for m in metrics if m.over_labels]
        )

    # A mean over labels is jackknifed too, in case some are rare, unless that takes another pass.
    only_folded = [metric for metric in jackknifed(plan, run) if metric in metrics]
    means = [m for m in metrics if m in fulls[None].by_label]
    means = [m for m in means if m in only_folded or not plan.passes_of(m)]
    folded = list(dict.fromkeys(only_folded + means + columns))
    without = jackknife.leaving_out(first.folds, _passes(plan, folded, totals), totals, blocks)
    by_fold = replicate(plan, fulls, folded, without, N_FOLDS, run.workers, means + columns)
    by_label = {
        metric: _label_estimates(plan.family_of(metric), metric, fulls[None], deviations)
        for metric, deviations in by_fold[None].by_label.items()
    }
    rest = [metric for metric in metrics if metric not in only_folded]
    drawn = _resample(plan, rest, first, totals, fulls, blocks, run) if rest else {}

    def estimate(metric: Metric, name: str | None) -> Estimate:
        value, resamples = reports[name][metric.key], drawn[name].values if drawn else {}
        found = Estimate(value, resamples.get(metric), by_fold[name].values.get(metric))
        if metric not in means:
            return found
        weights = fulls[name].by_label[metric].weights
        slope = plan.family_of(metric).slope(metric, value)
        return _of_mean(found, by_label[metric], weights, slope, totals)

    estimates = {n: {m: estimate(m, n) for m in metrics if m.key in reports[n]} for n in reports}
    for name, own in reports.items():
        for metric, found in estimates[name].items():
            own.intervals[metric.key] = _interval(metric, found, level, plan, totals)
        own.notes += _notes(own, estimates[name])
    by_column = {column.name: by_label[column] for column in columns}
    _add_label_intervals(report, plan, totals, by_column, level)
    return Estimates({metric.key: found for metric, found in estimates[None].items()}, by_column)


def _resample(
    plan: Plan,
    metrics: Sequence[Metric],
    first: Accumulation,
    totals: Totals,
    fulls: dict[str | None, Totals],
    blocks: Blocks | None,
    run: Run,
) -> dict[str | None, Replicates]:
    assert run.intervals is not None
    assert blocks is not None
    n_resamples, passes = run.intervals.n_resamples, _passes(plan, metrics, totals)
    draw = bootstrap.resampler(first, passes, totals, blocks, run.intervals.seed, run.workers)
    with bar(run.progress, n_resamples, "Resampling", "resamples") as advance:

        def counted(resamples: range) -> Totals:
            drawn = draw(resamples)
            advance(len(resamples))
            return drawn

        return replicate(plan, fulls, metrics, counted, n_resamples, run.workers)


def _label_estimates(
    family: Family, metric: Metric, full: Totals, deviations: Array
) -> LabelEstimates:
    held, values = np.flatnonzero(full.weights("support")), full.by_label[metric].values
    cases, least, most = family.label_ranges(metric, full)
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


def _notes(keys: Iterable[str], estimates: dict[Metric, Estimate]) -> Iterator[str]:
    if lacking := [metric for metric in map(parse, keys) if metric not in estimates]:
        yield (
            f"There is no interval for {listed(lacking)}, which grows with the number of rows and "
            "so has no population value to cover."
        )
    if widened := [metric for metric, estimate in estimates.items() if estimate.has_rare_labels]:
        yield (
            f"Some rare labels have fewer than {RARE} cases, which say little about them. The "
            f"intervals of {listed(widened)} were widened for that."
        )
    missing = {m: np.isnan(e.resamples) for m, e in estimates.items() if e.resamples is not None}
    if incomplete := [
        metric for metric, flags in missing.items() if flags.any() and not flags.all()
    ]:
        yield (
            f"Some resamples had no value for {listed(incomplete)}, and were left out of "
            "those intervals."
        )
