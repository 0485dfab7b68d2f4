"""Recognises a user's container, without importing the library that it comes from."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfast._inputs.arrays import as_array, as_real, is_a, materialise, stack_rows, to_numpy
from mlfast._inputs.containers import LabelMatrix, LabelSets, TopK, as_names
from mlfast._inputs.dense import Columns, Dense, DeviceTensor, Matrix, tensor_to_numpy
from mlfast._inputs.frames import columns_of, from_sparse_frame, holds_lists
from mlfast._inputs.probabilities import are_class_pairs
from mlfast._inputs.source import Source
from mlfast._inputs.sparse import Compressed, Padded, from_coordinates, from_scipy
from mlfast._kernels import Array


def is_per_label(value: object) -> bool:
    """Tell whether this is a list of matrices, as `predict_proba` returns."""
    return isinstance(value, list | tuple) and bool(value) and getattr(value[0], "ndim", 0) == 2


def as_source(value: Any, name: str) -> Source:
    """Wrap the argument called `name`. Its shape and values are checked later."""
    source = _recognise(value, name)
    if source.shape[2:] == (2,) and isinstance(source, Dense):
        source = _second_class(source, name)
    source.name = name
    return source


def as_vector(value: Any, name: str) -> Array:
    """Return a number or a short list of numbers, from any container, as float64."""
    value = materialise(value)
    if is_a(value, "pyarrow", "Array") or is_a(value, "pyarrow", "ChunkedArray"):
        value = value.to_pylist() if value.null_count else value
    if is_a(value, "torch", "Tensor"):
        value = value.detach().cpu().double().numpy()
    if is_a(value, "numpy.ma", "MaskedArray") and value.mask.any():
        raise ValueError(f"{name} has masked items. Give a number for each.")
    return np.asarray(as_real(as_array(value, name), name), dtype=np.float64, order="C")


def index_names(value: Any) -> tuple[str, ...] | None:
    """Return the index of a pandas series, unless it only counts the items."""
    if not is_a(value, "pandas", "Series") or list(value.index) == list(range(len(value))):
        return None
    return as_names(value.index, "The index")


def _recognise(value: Any, name: str) -> Source:
    if type(value) is np.ndarray:
        return _from_array(value, name)
    if isinstance(value, Source):
        return copy.copy(value)  # a data set names and reorders its sources
    if isinstance(value, LabelMatrix):
        source = _recognise(value.values, name)
        source.label_names, source.row_ids = value.label_names, value.row_ids
        source.weights = value.weights
        if value.unknown is not None:
            source.unknown = as_source(value.unknown, f"{name}.unknown")
        return source
    if isinstance(value, LabelSets):
        ones = np.broadcast_to(np.True_, len(value._indices))
        source = Compressed(value._indptr, value._indices, ones, value.shape)
        source.label_names = value.label_names
        return source
    if isinstance(value, TopK):
        return _from_top_k(value, name)
    value = materialise(value)
    if is_a(value, "torch", "Tensor"):
        return _from_tensor(value, name)
    if is_a(value, "scipy.sparse", "sparray") or is_a(value, "scipy.sparse", "spmatrix"):
        source = from_scipy(value, name)
        as_real(source.data, name)
        return source
    if is_a(value, "dask.array", "Array"):
        return _recognise(value.compute(), name)  # a plain array would lose the masks
    if is_a(value, "pandas", "DataFrame") and (whole := _from_whole_frame(value, name)):
        whole.label_names = as_names(value.columns, name)
        return whole
    if (columns := columns_of(value)) is not None:
        return _from_columns(columns, len(value), name)
    if isinstance(value, list | tuple) and value and getattr(value[0], "ndim", 0) == 1:
        return _recognise(stack_rows(value, name), name)
    if is_a(value, "numpy.ma", "MaskedArray"):
        source = _from_array(np.asarray(value.data), name)
        if value.mask.ndim:
            source.unknown = Matrix(value.mask)
        return source
    if is_per_label(value):
        return _from_probabilities(value, name)
    return _from_array(as_array(value, name), name)


def _from_array(array: Array, name: str) -> Matrix:
    if array.dtype.kind in "biuf":
        return Matrix(array)
    if array.dtype.type.__name__ == "bfloat16":
        return Matrix(array.view(np.uint16), bfloat16=True)
    return Matrix(as_real(array, name))


def _from_tensor(tensor: Any, name: str) -> Source:
    if "sparse" in str(tensor.layout) and tensor.ndim == 2:
        tensor = tensor.detach().cpu().to_sparse_coo()
        if tensor.dense_dim():
            raise TypeError(f"{name} is sparse in its rows only. Call to_dense() on it.")
        (rows, columns), (data, bfloat16) = tensor._indices(), tensor_to_numpy(tensor._values())
        source = from_coordinates(rows.numpy(), columns.numpy(), data, tuple(tensor.shape), name)
        source.bfloat16 = bfloat16
        return source
    if tensor.device.type != "cpu" and not tensor.is_complex():
        return DeviceTensor(tensor)
    array, bfloat16 = tensor_to_numpy(tensor)
    return Matrix(as_real(array, name), bfloat16)


def _from_whole_frame(frame: Any, name: str) -> Source | None:
    """Wrap a pandas frame that is sparse, or is one block of numbers inside."""
    if not frame.size:
        return None
    if sparse := from_sparse_frame(frame, name):
        return sparse
    first = frame.iloc[:1].to_numpy()
    if first.dtype != object and np.shares_memory(first, frame.iloc[:1, 0].to_numpy()):
        return _from_array(frame.to_numpy(), name)
    return None


def _from_columns(named: list[tuple[Any, Array]], n_rows: int, name: str) -> Source:
    columns = []
    for label, column in named:
        where = name if label is None else f"{name}[{label!r}]"
        if holds_lists(column):
            rows = stack_rows(list(column), where) if column.ndim == 1 else column
            if label is None or (len(named) == 1 and rows.shape[1:] != (1,)):
                return _recognise(rows, where)
            if rows.shape[1:] != (1,):
                raise TypeError(
                    f"{where} holds a list in each row, and there are other columns. "
                    "Pass that column alone, or a frame with a column of numbers per label."
                )
            column = np.asarray(rows)[:, 0]
        if label is None and len(named) == 1:
            return _from_array(column, name)  # a series, to be refused with its shape
        columns.append(as_real(column, where))
    source = Columns(columns, n_rows)
    source.label_names = as_names([label for label, _ in named], name)
    return source


def _second_class(source: Dense, name: str) -> Matrix:
    (pairs,) = source.parts()
    if not are_class_pairs(pairs, source.widen):
        raise ValueError(
            f"{name} has shape {source.shape}, so it is read as each label's probabilities of "
            "(irrelevant, relevant), but these do not add up to 1. For logits, subtract the "
            f"first from the second; otherwise choose one, as with {name}[:, :, 1]."
        )
    matrix = Matrix(pairs[:, :, 1], source.bfloat16)
    if source.unknown is not None:
        matrix.unknown = Matrix(np.logical_or.reduce(source.unknown.parts()[0], axis=2))
    return matrix


def _from_probabilities(per_label: Sequence[Any], name: str) -> Columns:
    columns = []
    for label, entry in enumerate(per_label):
        array = as_real(to_numpy(entry), f"{name}[{label}]")
        if array.shape[1:] == (1,):
            raise ValueError(
                f"{name} has one column for label {label}, so the model saw one class there, and "
                "this does not tell which. Build that column from the model's classes_, or use "
                "mlfast.compat.sklearn.scorer, which does."
            )
        if array.shape != (len(per_label[0]), 2):
            raise ValueError(
                f"{name} is read as predict_proba's list of ({len(per_label[0])}, 2) arrays, but "
                f"label {label} has shape {array.shape}. If these are batches, concatenate them."
            )
        if name in ("y_true", "y_pred") and (array[:, 0] == array[:, 1]).any():
            raise ValueError(
                f"{name} is read as one (n, 2) array per label, but in item {label} the columns "
                "are not each other's opposite. If these are batches, concatenate them."
            )
        columns.append(array[:, 1])
    return Columns(columns, len(columns[0]))


def _from_top_k(top: TopK, name: str) -> Padded:
    indices = as_source(top._indices, f"{name}'s indices")
    scores = None if top._scores is None else as_source(top._scores, f"{name}'s scores")
    if not isinstance(indices, Dense) or len(indices.shape) != 2 or not indices.shape[1]:
        raise ValueError(f"TopK's indices must be a dense (n, k) matrix, not {indices.shape}.")
    if indices.dtype.kind not in "iu" or indices.bfloat16:
        raise TypeError("TopK's indices must be integers. They come first, and the scores second.")
    if scores is not None and (not isinstance(scores, Dense) or scores.shape != indices.shape):
        raise ValueError(
            f"TopK's indices have shape {indices.shape} and its scores {scores.shape}. "
            "Give a dense matrix with one score per index."
        )
    if indices.unknown or (scores and scores.unknown):
        raise TypeError("TopK takes no masked arrays. Pad its indices with -1 instead.")
    return Padded(indices, scores, top.shape[1])
