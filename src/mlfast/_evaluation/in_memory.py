"""The evaluation of a data set that this process can read."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

from mlfast._engine.accumulate import Accumulation, accumulate, complete, compute_totals
from mlfast._engine.groups import GroupedBlocks, copy_block
from mlfast._engine.plan import Plan
from mlfast._engine.progress import with_progress
from mlfast._engine.sums import GroupSums
from mlfast._engine.totals import Totals
from mlfast._evaluation.layout import InputLayout
from mlfast._evaluation.request import Request
from mlfast._evaluation.results import EAGER_GROUPS, Reporter, by_group
from mlfast._evaluation.run import Run
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.dataset import Dataset
from mlfast._reporting.report import Report

if TYPE_CHECKING:
    from mlfast._evaluation.intervals import Estimates


def evaluate_dataset(
    request: Request, dataset: Dataset, run: Run
) -> tuple[Report, Estimates | None]:
    """Return the report, and what its intervals, if any, come from."""
    layout = InputLayout.of(dataset)
    plan = request.plan(layout)._replace(folds=run.folds)
    blocks = plan.blocks(dataset)
    reporter = Reporter(request, layout, plan := request.bind(plan, dataset))
    with with_progress(blocks, plan.n_reads, run.progress) as shown:
        totals, first = compute_totals(plan, shown, run.workers, keep_observations=run.resamples)
    report = reporter.report(totals, dataset.notes)
    estimates = _add_intervals(report, plan, first, totals, blocks, run) if run.intervals else None
    if first.groups is not None:
        held: list[Block] = []
        if plan.passes or run.intervals:
            outlives_call = len(first.groups.numbers) > EAGER_GROUPS
            held = blocks.collect(copy_block if outlives_call else Block.read_in_full, run.workers)
        report.groups = group_reports(reporter, first.groups, first.dense, held, run)
    return report, estimates


def group_reports(
    reporter: Reporter, sums: GroupSums, dense: bool, blocks: Sequence[Block], run: Run
) -> Mapping[Hashable, Report]:
    """Return each group's report. Only second passes and intervals need the `blocks`."""
    plan, run = reporter.plan, run._replace(progress=False)
    grouped = GroupedBlocks(blocks, len(sums.numbers), plan.labels.n_labels)

    def report_of(group: int) -> Report:
        own = grouped.of(group)
        first = run.intervals and accumulate(
            plan, own, run.workers, keep_observations=run.resamples
        )
        # Intervals subtract from the totals, which need every label if the group's own sums do.
        every_label = first is not None and first.sums.active_labels(own.n_labels) is None
        totals = plan.totals(sums.of(group), dense or every_label)
        complete(plan, totals, own, run.workers, first.retained if first else None)
        report = reporter.report(totals, warns=False)
        if first:
            _add_intervals(report, plan, first, totals, own, run)
        return report

    return by_group(sums.numbers, report_of)


def _add_intervals(
    report: Report, plan: Plan, first: Accumulation, totals: Totals, blocks: Blocks, run: Run
) -> Estimates:
    from mlfast._evaluation.intervals import add_intervals  # which most programs never need

    return add_intervals(report, plan, first, totals, blocks, run)
