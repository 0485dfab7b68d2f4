"""The evaluation of Dask arrays."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

from mlfast._engine.dask import ALL_ROWS, ChunkedPasses, OpenChunk, Tasks
from mlfast._engine.diagnostics import DIAGNOSTICS
from mlfast._engine.folds import N_FOLDS
from mlfast._engine.passes import with_label_groups
from mlfast._engine.totals import Totals
from mlfast._evaluation.intervals import add_intervals, follow_ups, jackknifed
from mlfast._evaluation.layout import InputLayout
from mlfast._evaluation.request import Request
from mlfast._evaluation.results import Reporter, by_group
from mlfast._evaluation.run import Run
from mlfast._inputs.align import Alignment
from mlfast._inputs.chunks import cut_into_chunks
from mlfast._reporting.report import Report


def evaluate_chunks(request: Request, inputs: Mapping[str, Any], run: Run) -> Report:
    """Evaluate the arguments of a `Dataset`, at least one of which is a Dask array."""
    from tqdm.dask import TqdmCallback

    if run.resamples:
        raise ValueError(
            "The bootstrap needs the data in one process. Use ci_method='jackknife', or call "
            "compute() on the Dask arrays."
        )
    alignment, remarks = Alignment(), list[str]()
    chunks = cut_into_chunks({n: alignment.match_rows(v, n, remarks) for n, v in inputs.items()})
    tasks = Tasks(partial(_open, request, run), run.workers or 1)  # Dask runs a task per core
    with TqdmCallback(desc="Evaluating") if run.progress else nullcontext():
        passes = ChunkedPasses(tasks, chunks)
        (layout, notes), firsts = passes.accumulate()
        plan, whole = request.plan(layout)._replace(folds=run.folds), firsts[ALL_ROWS]
        totals = {rows: plan.totals(first.sums, first.dense) for rows, first in firsts.items()}
        passes.complete(totals, lambda own: with_label_groups(plan.passes, own.label_groups))
        if run.intervals:
            passes.complete(totals, partial(follow_ups, plan, run))

    def report_of(rows: Hashable, own: Totals, input_notes: list[str]) -> Report:
        report = Reporter(request, layout, plan).report(own, input_notes, warns=rows is ALL_ROWS)
        if run.intervals:
            add_intervals(report, plan, firsts[rows], own, None, run)
        return report

    report = report_of(ALL_ROWS, totals[ALL_ROWS], remarks + notes)
    if (groups := whole.groups) is not None:
        values = list(groups.numbers)

        def group_report(group: int) -> Report:
            own = totals.get(values[group]) or plan.totals(groups.of(group), whole.dense)
            own.sums.pop(DIAGNOSTICS, None)  # only the whole report has notes on the input
            return report_of(values[group], own, [])

        report.groups = by_group(groups.numbers, group_report)
    return report


def _open(request: Request, run: Run, **chunk: Any) -> OpenChunk[tuple[InputLayout, list[str]]]:
    dataset = request.dataset(**chunk)
    plan = request.plan(layout := InputLayout.of(dataset))._replace(folds=run.folds)
    for metric in jackknifed(plan, run) if run.intervals else ():
        if not all(one.follow_up() for one in plan.passes_of(metric)):
            raise ValueError(
                f"An interval for {metric.key} would read the chunks {N_FOLDS} more times. Leave "
                "it out, or call compute() on the Dask arrays."
            )
    if dataset.scores and plan.passes:
        dataset.scores.require_floats("A curve across chunks")
    bound, blocks = request.bind(plan, dataset), plan.blocks(dataset, all_passes=False)
    return OpenChunk(bound, blocks, (layout, dataset.notes))
