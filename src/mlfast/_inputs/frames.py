"""The columns of pandas, Polars and Arrow, as NumPy arrays.

A struct gives a column per field, lists of one length give a matrix, and null becomes NaN or None.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from mlfast._inputs.arrays import is_a
from mlfast._inputs.sparse import Compressed, from_coordinates
from mlfast._kernels import Array

NamedArrays: TypeAlias = Iterator[tuple[Any, Array]]


def columns_of(value: Any) -> list[tuple[Any, Array]] | None:
    """Return the names and arrays of a frame's columns. A series has one, with the name None."""
    arrays: Callable[[Any, Any], NamedArrays]
    named: Iterable[tuple[Any, Any]] = [(None, value)]
    if is_a(value, "pandas", "DataFrame") or is_a(value, "pandas", "Series"):
        arrays, named = _pandas_arrays, value.items() if value.ndim == 2 else named
    elif is_a(value, "polars", "DataFrame"):
        arrays, named = _polars_arrays, zip(value.columns, value.get_columns(), strict=True)
    elif is_a(value, "polars", "Series"):
        arrays = _polars_arrays
    elif is_a(value, "pyarrow", "Table") or is_a(value, "pyarrow", "RecordBatch"):
        arrays, named = _arrow_arrays, zip(value.column_names, value.columns, strict=True)
    elif is_a(value, "pyarrow", "Array") or is_a(value, "pyarrow", "ChunkedArray"):
        arrays = _arrow_arrays
    else:
        return None
    return [pair for label, column in named for pair in arrays(label, column)]


def holds_lists(column: Array) -> bool:
    """Tell whether each cell of a column is a list."""
    if column.dtype != object or column.ndim > 1:
        return column.ndim > 1
    first = next((cell for cell in column if cell is not None), None)
    return isinstance(first, list | tuple) or getattr(first, "ndim", 0) > 0


def _polars_arrays(name: Any, series: Any) -> NamedArrays:
    kind = series.dtype
    if not kind.is_nested():
        yield name, series.to_numpy()
    elif hasattr(kind, "fields"):
        fields = [(field.name, field) for field in series.struct.unnest().get_columns()]
        yield from _fields(name, fields, _polars_arrays)
    elif series.null_count() or (kind.inner.is_nested() and not hasattr(kind.inner, "size")):
        yield name, _boxed(series.to_list())
    elif hasattr(kind, "size"):  # an Array, whose lists have one length
        yield name, series.to_numpy()
    elif len(lengths := series.list.len().unique()) == 1 and lengths[0]:
        yield name, series.list.to_array(lengths[0]).to_numpy()
    else:
        yield name, _boxed(series.to_list())


def _arrow_arrays(name: Any, column: Any) -> NamedArrays:
    from pyarrow import compute, types

    kind = column.type
    if types.is_dictionary(kind):  # whose own conversion turns nulls into values
        yield from _arrow_arrays(name, column.cast(kind.value_type))
    elif hasattr(kind, "storage_type") and types.is_nested(kind.storage_type):
        yield from _arrow_arrays(name, column.cast(kind.storage_type))
    elif types.is_struct(kind):
        fields = zip((field.name for field in kind), column.flatten(), strict=True)
        yield from _fields(name, list(fields), _arrow_arrays)
    elif types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        lengths = compute.list_value_length(column).unique().to_pylist()
        if len(lengths) != 1 or not lengths[0] or types.is_struct(kind.value_type):
            yield name, _boxed(column.to_pylist())
        else:
            ((_, items),) = _arrow_arrays(name, compute.list_flatten(column))
            yield name, items.reshape(len(column), lengths[0], *items.shape[1:])
    else:
        yield name, np.asarray(column)


def _pandas_arrays(name: Any, series: Any) -> NamedArrays:
    if hasattr(series.dtype, "pyarrow_dtype"):
        import pyarrow

        yield from _arrow_arrays(name, pyarrow.array(series))
    else:
        yield name, series.to_numpy()


def _fields(
    name: Any, fields: list[tuple[str, Any]], arrays: Callable[[Any, Any], NamedArrays]
) -> NamedArrays:
    for field, column in fields:
        yield from arrays(field if len(fields) > 1 or name is None else name, column)


def _boxed(rows: list[Any]) -> Array:
    return np.fromiter(rows, object, len(rows))


def from_sparse_frame(frame: Any, name: str) -> Compressed | None:
    """Return the stored cells of a pandas frame, if it is sparse and omits what SciPy would.

    That is 0, or the NaN that pandas shows for the omitted cells of a SciPy matrix of floats.
    Truth that stores an irrelevant cell means by NaN an unknown one, and is read as it is shown.
    """
    kinds = [kind for kind in frame.dtypes if hasattr(kind, "fill_value")]
    if not kinds or any(kind.subtype.kind not in "biuf" for kind in kinds):
        return None
    fills = np.array([_as_float(kind.fill_value) for kind in kinds])
    if np.nan_to_num(fills).any():
        return None
    rows, values = zip(*_stored(series for _, series in frame.items()), strict=True)
    data = np.concatenate(values)
    if data.dtype.kind not in "biuf":
        return None
    if name != "y_score" and np.isnan(fills).any() and (data != 1).any():
        return None
    columns = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return from_coordinates(np.concatenate(rows), columns, data, frame.shape, name)


def _as_float(fill: Any) -> float:
    return float(fill) if isinstance(fill, int | float | np.number | np.bool_) else np.nan


def _stored(columns: Iterable[Any]) -> Iterator[tuple[Array, Array]]:
    for series in columns:
        if hasattr(cells := series.array, "sp_index"):
            yield cells.sp_index.to_int_index().indices, cells.sp_values
        else:
            yield np.arange(len(series)), series.to_numpy()
