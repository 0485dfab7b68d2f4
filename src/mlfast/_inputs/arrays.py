"""Whatever can be had as one array: lists, tensors, lazy results and exchange protocols."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mlfast._extras import require
from mlfast._inputs.dense import Matrix, tensor_to_numpy
from mlfast._kernels import Array


def is_a(value: object, module: str, name: str) -> bool:
    """`isinstance` for optional libraries: what was never imported has no instances."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def materialise(value: Any) -> Any:
    """Compute what is lazy, and open what offers only an exchange protocol. The rest stays."""
    if is_a(value, "polars", "LazyFrame"):
        return value.collect()
    if is_a(value, "dask.dataframe", "DataFrame") or is_a(value, "dask.dataframe", "Series"):
        return value.compute()
    if is_a(value, "pyarrow.dataset", "Dataset"):
        return value.to_table()
    if hasattr(value, "__arrow_c_stream__") and not hasattr(value, "__array__"):
        arrow = require("pyarrow", "pyarrow", f"Reading a {type(value).__name__}")
        return arrow.chunked_array(value)
    if hasattr(value, "__dlpack__") and not is_a(value, "torch", "Tensor"):
        return _from_dlpack(value)
    return value


def _from_dlpack(value: Any) -> Any:
    if hasattr(value, "__array__"):
        with suppress(TypeError):  # as from CuPy, which copies to the host only when told to
            return value if is_a(value, "pyarrow", "Array") else np.asanyarray(value)
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError):
        purpose = f"Reading a {type(value).__name__} that is on a device or of a type NumPy lacks"
        return require("torch", "torch", purpose).from_dlpack(value)


def to_numpy(value: Any) -> Array:
    """Return a tensor or array in a type of NumPy's own. float32 holds the narrow floats."""
    if is_a(value, "torch", "Tensor"):
        value, bfloat16 = tensor_to_numpy(value)
        return Matrix(value, bfloat16).widen(value) if bfloat16 else value
    array: Array = np.asarray(value)
    return array.astype(np.float32) if array.dtype.type.__module__ == "ml_dtypes" else array


def stack_rows(rows: Sequence[Any], name: str) -> Any:
    """Join rows, keeping what NumPy's conversion would drop: masks, and a tensor's float type."""
    if all(is_a(row, "torch", "Tensor") and row.shape == rows[0].shape for row in rows):
        return sys.modules["torch"].stack([row.detach() for row in rows])
    array = as_array(rows, name)
    if any(is_a(row, "numpy.ma", "MaskedArray") for row in rows):
        return np.ma.masked_array(array, list(map(np.ma.getmaskarray, rows)))
    return array


def as_array(value: Any, name: str) -> Array:
    """Convert as NumPy does, and explain rows that are sets or differ in length."""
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


def as_real(array: Array, name: str) -> Array:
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
