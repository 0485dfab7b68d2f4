"""Parquet and Feather, through PyArrow."""

from __future__ import annotations

from typing import Any

from mlfast._extras import require
from mlfast.io._columns import SAMPLE_ROWS
from mlfast.io._errors import BadFile, check_shape, decoding
from mlfast.io._matrix import FileMatrix
from mlfast.io._records import describe_column, read_records
from mlfast.io._request import Request
from mlfast.io._source import Source


def read_parquet(source: Source, request: Request) -> FileMatrix:
    """Read a Parquet table."""
    parquet = require("pyarrow.parquet", "pyarrow", "Reading Parquet")
    with decoding("Parquet"):
        file = parquet.ParquetFile(_buffer(source))
        check_shape(file.metadata.num_rows, file.metadata.num_columns, dense=True)
        return _read_table(file.read(), request)


def read_feather(source: Source, request: Request) -> FileMatrix:
    """Read a Feather table, or an Arrow stream."""
    ipc = require("pyarrow.ipc", "pyarrow", "Reading Feather")
    with decoding("Feather"):
        opener = ipc.open_file if source.start.startswith(b"ARROW1") else ipc.open_stream
        return _read_table(opener(_buffer(source)).read_all(), request)


def _buffer(source: Source) -> Any:
    # Arrow's threads must not call back into a Python file: that can abort at exit.
    import pyarrow

    if source.is_plain:
        return pyarrow.OSFile(source.path)
    copy = pyarrow.BufferOutputStream()
    copy.write(source.binary().read())
    return pyarrow.BufferReader(copy.getvalue())


def _read_table(table: Any, request: Request) -> FileMatrix:
    from pyarrow import compute, types

    table.validate(full=True)
    check_shape(table.num_rows, table.num_columns, dense=True)
    if not table.num_rows:
        raise BadFile("it holds no rows.")

    def load(place: int) -> Any:
        column = table.column(place)
        kind = column.type
        if column.null_count:
            return column.to_pylist()
        if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
            return column.to_numpy()
        is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
        if is_list and types.is_floating(kind.value_type):
            lengths = compute.list_value_length(column).unique().to_pylist()
            if len(lengths) == 1 and lengths[0] > 1:
                return compute.list_flatten(column).to_numpy().reshape(len(column), -1)
        return column.to_pylist()

    columns = [
        describe_column(name, column[:SAMPLE_ROWS].to_pylist())
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return read_records(columns, load, None, request)
