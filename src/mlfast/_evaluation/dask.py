"""Dask arrays: the kernels run where the chunks are, and only tallies travel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from mlfast._curves import exact
from mlfast._engine.statistics import Tally
from mlfast._evaluation.request import Layout, Request
from mlfast._inputs.adapt import as_source, as_vector, is_per_label
from mlfast._inputs.align import Alignment, check_shapes
from mlfast._inputs.arrays import is_a, materialise
from mlfast._inputs.containers import LabelMatrix, TopK
from mlfast._inputs.dataset import Dataset
from mlfast._inputs.source import Source
from mlfast._inputs.sparse import Compressed
from mlfast._kernels import Floats
from mlfast._kernels.curves import ThresholdIndex
from mlfast._metrics.auc import AREA_SUMS
from mlfast._reporting.report import Report

_NAMES = ("y_true", "y_score", "y_pred", "sample_weight")
_FAN_IN = 4


def is_dask(value: object) -> bool:
    return is_a(value, "dask.array", "Array")


class Part:
    """The first pass over some chunks."""

    def __init__(self, layout: Layout, tally: Tally, notes: list[str]) -> None:
        self.layout = layout
        self.tally = tally
        self.notes = notes


class Job:
    """The tasks of one evaluation. None changes its arguments, since Dask may run it again."""

    def __init__(self, request: Request, workers: int) -> None:
        self.request = request
        self.workers = workers

    def dataset(self, first_row: int, *inputs: Any) -> Dataset:
        y_true, y_score, y_pred, sample_weight = inputs
        return self.request.dataset(y_true, y_score, y_pred, sample_weight, first_row)

    def tally(self, first_row: int, *inputs: Any) -> Part:
        dataset = self.dataset(first_row, *inputs)
        layout = Layout.of(dataset)
        plan = self.request.plan(layout)
        if dataset.scores and plan.poolings:
            dataset.scores.require_floats("An AUC across chunks")
        decide = self.request.decider(plan, dataset)
        tally = plan.tally(dataset, plan.blocks(dataset), self.workers, decide)
        return Part(layout, tally, dataset.notes)

    def merge(self, *parts: Part) -> Part:
        tally = Tally()
        for part in parts:
            tally.merge(part.tally, "in different chunks")
        return Part(parts[0].layout, tally, parts[0].notes)

    def summary(self, whole: Part) -> tuple[Layout, dict[str, Floats], list[str]]:
        return whole.layout, whole.tally.sums, whole.notes

    def ladders(self, whole: Part, pooled: bool) -> tuple[ThresholdIndex, Floats]:
        positives = whole.tally.kept["positives"]
        return exact.build_ladders(positives, whole.layout.n_labels, pooled, self.workers)

    def negatives(
        self, ladders: ThresholdIndex, pooled: bool, first_row: int, *inputs: Any
    ) -> Floats:
        blocks = self.dataset(first_row, *inputs).blocks()
        return exact.count_negatives(ladders, blocks, pooled, self.workers)

    def add(self, *counts: Floats) -> Floats:
        return sum(counts[1:], counts[0])

    def areas(
        self, whole: Part, built: tuple[ThresholdIndex, Floats], counts: Floats, pooled: bool
    ) -> Floats:
        unstored = exact.unstored_of(whole.tally.sums, whole.layout.n_labels, pooled)
        return exact.Curves(*built, counts, unstored).areas()


def evaluate_chunks(
    request: Request, inputs: Sequence[Any], workers: int | None, progress: bool
) -> Report:
    """Evaluate (y_true, y_score, y_pred, sample_weight), at least one being a Dask array."""
    from dask import delayed
    from tqdm.dask import TqdmCallback

    job = Job(request, workers or 1)  # Dask already runs a task per core
    alignment, remarks = Alignment(), list[str]()
    named = zip(inputs, _NAMES, strict=True)
    chunks = _chunks([alignment.match_rows(value, name, remarks) for value, name in named])
    with TqdmCallback(desc="Evaluating") if progress else nullcontext():
        # Each pass is a graph of its own, so that no chunk is held from one to the next.
        whole = _tree(job.merge, [delayed(job.tally)(*chunk) for chunk in chunks]).persist()
        layout, sums, notes = delayed(job.summary)(whole).compute()
        plan, sums = request.plan(layout), dict(sums)
        for pooled in plan.poolings if sums else ():
            built = delayed(job.ladders)(whole, pooled).persist()
            ladders = built[0]
            counts = [delayed(job.negatives)(ladders, pooled, *chunk) for chunk in chunks]
            areas = delayed(job.areas)(whole, built, _tree(job.add, counts), pooled)
            sums[AREA_SUMS[pooled]] = areas.compute()
    return request.report(plan, layout, sums, remarks + notes)


def _tree(combine: Callable[..., Any], tasks: list[Any]) -> Any:
    from dask import delayed

    while len(tasks) > 1:
        tasks = [delayed(combine)(*tasks[i : i + _FAN_IN]) for i in range(0, len(tasks), _FAN_IN)]
    return tasks[0]


def _chunks(inputs: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Return the first row and the inputs of each chunk, cut where the scores are."""
    from dask import delayed

    inputs = [_sized(value, name) for value, name in zip(inputs, _NAMES, strict=True)]
    shaped = []
    for value, name in zip(inputs[:3], _NAMES, strict=False):
        if value is not None:
            shaped.append(source := Source())
            source.name, source.shape = name, _shape(value, name)
    check_shapes(shaped)
    if inputs[3] is not None and tuple(inputs[3].shape) != shaped[0].shape[:1]:
        raise ValueError(f"sample_weight has shape {inputs[3].shape}. Give one weight per row.")

    leader = next(inputs[i] for i in (1, 2, 0, 3) if is_dask(inputs[i]))
    sizes = tuple(size for size in leader.chunks[0] if size)
    bounds = list(pairwise(accumulate(sizes, initial=0)))

    def cut(value: Any) -> Sequence[Any]:
        if value is None:
            return [None] * len(sizes)
        if is_dask(value):
            return list(value.rechunk((sizes, -1)[: value.ndim]).to_delayed().ravel())
        return [delayed(_rows(value, slice(start, stop)), traverse=False) for start, stop in bounds]

    return list(zip((start for start, _ in bounds), *map(cut, inputs), strict=True))


def _sized(value: Any, name: str) -> Any:
    """Return an input whose shape is known and that `_rows` can cut."""
    if is_dask(value):
        return value.copy().compute_chunk_sizes() if np.isnan(value.shape).any() else value
    if value is None or isinstance(value, TopK):
        return value
    if name == "sample_weight":
        return as_vector(value, name)
    if isinstance(value, LabelMatrix):
        return _relabelled(value, lambda part: _sized(part, name), slice(None))
    value = materialise(value)
    source = as_source(value, name)
    return source if isinstance(source, Compressed) else value


def _shape(value: Any, name: str) -> tuple[int, ...]:
    if is_dask(value) or isinstance(value, LabelMatrix | TopK):
        return tuple(value.shape)
    return as_source(value, name).shape


def _rows(value: Any, rows: slice) -> Any:
    """Return some rows of an input, as an input of the same kind."""
    if isinstance(value, TopK):
        scores = None if value._scores is None else _rows(value._scores, rows)
        return TopK(_rows(value._indices, rows), scores, n_labels=value.shape[1])
    if isinstance(value, LabelMatrix):
        return _relabelled(value, lambda part: _rows(part, rows), rows)
    if isinstance(value, Compressed):
        return value.cut(rows)
    if is_per_label(value):
        return [entry[rows] for entry in value]
    return getattr(value, "iloc", value)[rows]


def _relabelled(matrix: LabelMatrix, change: Callable[[Any], Any], rows: slice) -> LabelMatrix:
    return LabelMatrix(
        change(matrix.values),
        label_names=matrix.label_names,
        row_ids=None if matrix.row_ids is None else matrix.row_ids[rows],
        unknown=None if matrix.unknown is None else change(matrix.unknown),
        weights=None if matrix.weights is None else matrix.weights[rows],
    )
