"""Dask arrays, and whatever comes beside them, cut into the same chunks of rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from mlfast._inputs.adapt import as_source, as_vector, is_per_label
from mlfast._inputs.align import check_shapes
from mlfast._inputs.arrays import is_a, materialise
from mlfast._inputs.containers import LabelMatrix, TopK
from mlfast._inputs.groups import as_group_items
from mlfast._inputs.source import Source
from mlfast._inputs.sparse import Compressed

_VECTORS = {"sample_weight": "weight", "groups": "value"}  # the arguments with one entry per row


def is_dask(value: object) -> bool:
    return is_a(value, "dask.array", "Array")


def cut_into_chunks(inputs: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the arguments of `Dataset` for each chunk, cut where the scores are."""
    from dask import delayed

    inputs = {name: _sized(value, name) for name, value in inputs.items()}
    given = {name: value for name, value in inputs.items() if value is not None}
    shaped = []
    for name in [name for name in given if name not in _VECTORS]:
        shaped.append(source := Source())
        source.name, source.shape = name, _shape(given[name], name)
    check_shapes(shaped)
    for name in given.keys() & _VECTORS.keys():
        shape = tuple(getattr(given[name], "shape", None) or [len(given[name])])
        if shape != shaped[0].shape[:1]:
            raise ValueError(f"{name} has shape {shape}. Give one {_VECTORS[name]} per row.")

    leader = next(filter(is_dask, (inputs["y_score"], inputs["y_pred"], *inputs.values())))
    sizes = tuple(size for size in leader.chunks[0] if size)
    bounds = list(pairwise(accumulate(sizes, initial=0)))

    def cut(value: Any, name: str) -> Sequence[Any]:
        if value is None:
            return [None] * len(sizes)
        if is_dask(value):
            return list(value.rechunk((sizes, -1)[: value.ndim]).to_delayed().ravel())
        rows_of = _rows if name not in _VECTORS else lambda vector, rows: vector[rows]
        return [delayed(rows_of(value, slice(*ends)), traverse=False) for ends in bounds]

    columns = {name: cut(value, name) for name, value in inputs.items()}
    return [
        {"first_row": start, **{name: parts[index] for name, parts in columns.items()}}
        for index, (start, _) in enumerate(bounds)
    ]


def _sized(value: Any, name: str) -> Any:
    """Return an input whose shape is known and that `_rows` can cut."""
    if is_dask(value):
        return value.copy().compute_chunk_sizes() if np.isnan(value.shape).any() else value
    if value is None or isinstance(value, TopK):
        return value
    if name == "sample_weight":
        return as_vector(value, name)
    if name == "groups":
        return as_group_items(value)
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
