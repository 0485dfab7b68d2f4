"""The evaluation of a data set that this process can read."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlfast._engine.accumulate import Accumulation, accumulate, complete, compute_totals
from mlfast._engine.bootstrap import Bootstrap, resample
from mlfast._engine.groups import GroupedBlocks, copy_block, read_in_full
from mlfast._engine.progress import with_progress
from mlfast._engine.sums import GroupSums
from mlfast._engine.totals import Totals
from mlfast._evaluation.layout import InputLayout
from mlfast._evaluation.request import Request
from mlfast._evaluation.results import EAGER_GROUPS, Reporter, by_group
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import Floats
from mlfast._reporting import notes
from mlfast._reporting.report import Report


class Run(NamedTuple):
    """How an evaluation is carried out."""

    bootstrap: Bootstrap | None
    workers: int | None
    progress: bool


def evaluate_dataset(
    request: Request, dataset: Dataset, run: Run
) -> tuple[Report, dict[str, Floats]]:
    """Return the report and, with a bootstrap, each metric's value in each resample."""
    layout = InputLayout.of(dataset)
    plan = request.plan(layout)
    blocks = plan.blocks(dataset)
    reporter = Reporter(request, layout, plan := request.bind(plan, dataset))
    keeps = run.bootstrap is not None
    with with_progress(blocks, 1 + len(plan.passes), run.progress) as shown:
        totals, first = compute_totals(plan, shown, run.workers, keep_observations=keeps)
    report = reporter.report(totals, dataset.notes)
    resampled = _add_intervals(report, reporter, first, totals, blocks, run)
    if first.groups is not None:
        held: list[Block] = []
        if plan.passes or run.bootstrap:
            outlives_call = len(first.groups.numbers) > EAGER_GROUPS
            held = blocks.collect(copy_block if outlives_call else read_in_full, run.workers)
        report.groups = group_reports(reporter, first.groups, first.dense, held, run)
    return report, resampled


def group_reports(
    reporter: Reporter, sums: GroupSums, dense: bool, blocks: Sequence[Block], run: Run
) -> Mapping[Hashable, Report]:
    """Return each group's report. Only second passes and intervals need the `blocks`."""
    plan, run = reporter.plan, run._replace(progress=False)
    grouped = GroupedBlocks(blocks, len(sums.numbers), plan.labels.n_labels)

    def report_of(group: int) -> Report:
        own = grouped.of(group)
        totals = complete(plan, plan.totals(sums.of(group), dense), own, run.workers)
        report = reporter.report(totals, warns=False)
        if run.bootstrap:
            first = accumulate(plan, own, run.workers, keep_observations=True)
            _add_intervals(report, reporter, first, totals, own, run)
        return report

    return by_group(sums.numbers, report_of)


def _add_intervals(
    report: Report,
    reporter: Reporter,
    first: Accumulation,
    totals: Totals,
    blocks: Blocks,
    run: Run,
) -> dict[str, Floats]:
    if (bootstrap := run.bootstrap) is None:
        return {}
    found = {}
    if totals.sums:
        found = resample(reporter.plan, first, totals, blocks, bootstrap, run.workers, run.progress)
    nothing = np.full(bootstrap.n_resamples, np.nan)
    for name, own in [*report.label_groups.items(), (None, report)]:
        values = dict.fromkeys(own, nothing)
        if name in found:
            values = {metric.key: part for metric, part in found[name].values.items()}
            own.notes += notes.on_resamples(*found[name])
        own.intervals = {key: bootstrap.interval(values[key]) for key in own}
        own.settings |= bootstrap._asdict()
    return values
