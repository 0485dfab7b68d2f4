"""Recognises a user's container, without importing the library that it comes from."""

from __future__ import annotations

import copy
import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfast._inputs.containers import LabelMatrix, LabelSets, TopK, as_names
from mlfast._inputs.dense import Columns, Dense, DeviceTensor, Matrix, tensor_to_numpy
from mlfast._inputs.source import Source
from mlfast._inputs.sparse import Compressed, Padded, from_coordinates, from_scipy
from mlfast._kernels import Array


def is_a(value: object, module: str, name: str) -> bool:
    """`isinstance` for optional libraries: what was never imported has no instances."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_per_label(value: object) -> bool:
    """Tell whether this is a list of matrices, as `predict_proba` returns."""
    return isinstance(value, list | tuple) and bool(value) and getattr(value[0], "ndim", 0) == 2


def as_source(value: Any, name: str) -> Source:
    """Wrap the argument called `name`. Its shape and values are checked later."""
    source = _recognise(value, name)
    source.name = name
    return source


def as_vector(value: Any, name: str) -> Array:
    """Return a number or a short list of numbers, from any container, as float64."""
    if is_a(value, "torch", "Tensor"):
        value = value.detach().cpu().double().numpy()
    if is_a(value, "numpy.ma", "MaskedArray") and value.mask.any():
        raise ValueError(f"{name} has masked items. Give a number for each.")
    return np.asarray(_real(_as_array(value, name), name), dtype=np.float64, order="C")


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
    if is_a(value, "torch", "Tensor"):
        return _from_tensor(value, name)
    if is_a(value, "scipy.sparse", "sparray") or is_a(value, "scipy.sparse", "spmatrix"):
        source = from_scipy(value, name)
        _real(source.data, name)
        return source
    if is_a(value, "dask.dataframe", "DataFrame") or is_a(value, "dask.array", "Array"):
        return _recognise(value.compute(), name)  # a plain array would lose names and masks
    is_arrow = is_a(value, "pyarrow", "Table") or is_a(value, "pyarrow", "RecordBatch")
    if is_arrow or is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame"):
        source = _from_frame(value, name)
        source.label_names = as_names(value.column_names if is_arrow else value.columns, name)
        return source
    if isinstance(value, list | tuple) and value and getattr(value[0], "ndim", 0) == 1:
        return _recognise(_stack(value, name), name)
    if is_a(value, "numpy.ma", "MaskedArray"):
        source = _from_array(np.asarray(value.data), name)
        if value.mask.ndim:
            source.unknown = Matrix(value.mask)
        return source
    if is_per_label(value):
        return _from_probabilities(value, name)
    return _from_array(_as_array(value, name), name)


def _stack(rows: Sequence[Any], name: str) -> Any:
    """Join rows, keeping what NumPy's conversion would drop: masks, and a tensor's float type."""
    if all(is_a(row, "torch", "Tensor") and row.shape == rows[0].shape for row in rows):
        return sys.modules["torch"].stack([row.detach() for row in rows])
    array = _as_array(rows, name)
    if any(is_a(row, "numpy.ma", "MaskedArray") for row in rows):
        return np.ma.masked_array(array, list(map(np.ma.getmaskarray, rows)))
    return array


def _as_array(value: Any, name: str) -> Array:
    if isinstance(value, list | tuple) and value:
        if is_a(value[0], "torch", "Tensor"):
            value = [row.tolist() if hasattr(row, "tolist") else row for row in value]
        elif any(isinstance(row, set | frozenset) for row in value):
            raise TypeError(f"{name} holds sets. Wrap lists of labels in mlfast.LabelSets.")
    try:
        return np.asarray(value)
    except ValueError as error:
        lengths = [len(row) if hasattr(row, "__len__") else None for row in value]
        odd = next((row for row, length in enumerate(lengths) if length != lengths[0]), None)
        if odd is None:
            raise ValueError(f"{name} is not a matrix of numbers: {error}") from None
        raise ValueError(
            f"{name} is not a matrix: row {odd} is not as long as row 0. "
            "Wrap lists of label ids or names in mlfast.LabelSets; pad a TopK's rows with -1."
        ) from None


def _real(array: Array, name: str) -> Array:
    """Return an array of real numbers, unboxing Python objects; None and NA become NaN."""
    if array.dtype.kind in "biuf" or array.dtype.type.__module__ == "ml_dtypes":
        return array
    if array.dtype != object or not array.ndim:
        what = repr(array.item()) if not array.ndim else f"values of dtype {array.dtype}"
        raise TypeError(
            f"{name} must hold real numbers, not {what[:80]}. Convert them; lists of label names "
            "go in mlfast.LabelSets, and files through mlfast.io."
        )
    items = array.ravel().tolist()
    for place, item in enumerate(items):
        if item is None or is_a(item, "pandas.api.typing", "NAType"):
            items[place] = np.nan
        elif not isinstance(item, numbers.Real | np.bool_):
            cell = ", column ".join(map(str, np.unravel_index(place, array.shape)))
            raise TypeError(
                f"{name} holds {item!r:.80} at row {cell}, which is not a real number. "
                "Keep only the label columns; lists of labels go in mlfast.LabelSets."
            )
    unboxed = np.array(items).reshape(array.shape)
    if unboxed.dtype == object:
        raise TypeError(f"{name} holds numbers that no NumPy type holds exactly. Convert them.")
    return unboxed


def _from_array(array: Array, name: str) -> Matrix:
    if array.dtype.kind in "biuf":
        return Matrix(array)
    if array.dtype.type.__name__ == "bfloat16":
        return Matrix(array.view(np.uint16), bfloat16=True)
    return Matrix(_real(array, name))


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
    return Matrix(_real(array, name), bfloat16)


def _from_frame(frame: Any, name: str) -> Dense:
    if is_a(frame, "polars", "DataFrame"):
        series = [(column.name, column) for column in frame.get_columns()]
    elif not is_a(frame, "pandas", "DataFrame"):  # Arrow's
        series = list(zip(frame.column_names, frame.columns, strict=True))
    elif frame.size and np.shares_memory(frame.iloc[:1].to_numpy(), frame.iloc[:1, 0].to_numpy()):
        return _from_array(frame.to_numpy(), name)  # one block inside, so this is a view
    else:
        series = list(frame.items())
    columns = [_real(_to_numpy(column), f"{name}[{label!r}]") for label, column in series]
    return Columns(columns, len(frame))


def _to_numpy(column: Any) -> Any:
    return np.asarray(column) if is_a(column, "pyarrow", "Array") else column.to_numpy()


def _from_probabilities(per_label: Sequence[Any], name: str) -> Columns:
    columns = []
    for label, entry in enumerate(per_label):
        entry = entry.detach().cpu() if is_a(entry, "torch", "Tensor") else entry
        array = _real(np.asarray(entry), f"{name}[{label}]")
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
