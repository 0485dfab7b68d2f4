"""The evaluation of Dask arrays."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

from mlfast._engine.dask import ALL_ROWS, ChunkedPasses, OpenChunk, Tasks
from mlfast._engine.totals import Totals
from mlfast._evaluation.in_memory import Run
from mlfast._evaluation.layout import InputLayout
from mlfast._evaluation.request import Request
from mlfast._evaluation.results import Reporter, by_group
from mlfast._inputs.align import Alignment
from mlfast._inputs.chunks import cut_into_chunks
from mlfast._reporting.report import Report


def evaluate_chunks(request: Request, inputs: Mapping[str, Any], run: Run) -> Report:
    """Evaluate the arguments of a `Dataset`, at least one of which is a Dask array."""
    from tqdm.dask import TqdmCallback

    if run.bootstrap:
        raise ValueError("ci= needs the data in one process. Call compute() on the Dask arrays.")
    alignment, remarks = Alignment(), list[str]()
    chunks = cut_into_chunks({n: alignment.match_rows(v, n, remarks) for n, v in inputs.items()})
    tasks = Tasks(partial(_open, request), run.workers or 1)  # Dask already runs a task per core
    with TqdmCallback(desc="Evaluating") if run.progress else nullcontext():
        passes = ChunkedPasses(tasks, chunks)
        (layout, notes), first = passes.accumulate()
        plan, groups = request.plan(layout), first.groups
        totals: dict[Hashable, Totals] = {ALL_ROWS: plan.totals(first.sums, first.dense)}
        if groups is not None and plan.passes:
            totals |= {v: plan.totals(groups.of(n), first.dense) for v, n in groups.numbers.items()}
        passes.complete(plan, totals)

    reporter = Reporter(request, layout, plan)
    report = reporter.report(totals[ALL_ROWS], remarks + notes)
    if groups is not None:
        values = list(groups.numbers)

        def report_of(group: int) -> Report:
            own = totals.get(values[group]) or plan.totals(groups.of(group), first.dense)
            return reporter.report(own, warns=False)

        report.groups = by_group(groups.numbers, report_of)
    return report


def _open(request: Request, **chunk: Any) -> OpenChunk[tuple[InputLayout, list[str]]]:
    dataset = request.dataset(**chunk)
    plan = request.plan(layout := InputLayout.of(dataset))
    if dataset.scores and plan.passes:
        dataset.scores.require_floats("A curve across chunks")
    return OpenChunk(request.bind(plan, dataset), plan.blocks(dataset), (layout, dataset.notes))
