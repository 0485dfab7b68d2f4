"""Parquet and Feather, as a file or a folder of shards, through PyArrow."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfast._extras import require
from mlfast.io._columns import SAMPLE_ROWS, TRUTH_VALUES, Kind
from mlfast.io._errors import BadFile, check_shape, decoding, show, show_some, warn
from mlfast.io._matrix import FileMatrix, narrow
from mlfast.io._pandas_index import levels_of, restore_index
from mlfast.io._records import describe_column, read_records
from mlfast.io._request import Request
from mlfast.io._shards import Shard, find_shards
from mlfast.io._source import Source

_names_ids = re.compile(r"(?i)label|tag|class|top|rank|ind(ex|ices)|(\b|_)id[sx]?\b").search
_names_scores = re.compile(r"(?i)score|logit|prob|conf|vote|rating").search


def read_parquet(source: Source, request: Request) -> FileMatrix:
    """Read a Parquet table."""
    require("pyarrow.parquet", "pyarrow", "Reading Parquet")
    with decoding("Parquet"):
        file = _buffer(source)
        _check_size([_parquet_size(file)])
        return _read_tables([_parquet_table(file)], [], request)


def read_feather(source: Source, request: Request) -> FileMatrix:
    """Read a Feather table, or an Arrow stream."""
    require("pyarrow.ipc", "pyarrow", "Reading Feather")
    with decoding("Feather"):
        file = _buffer(source)
        _check_size([_feather_size(file)])
        return _read_tables([_feather_table(file)], [], request)


def read_folder(path: str, request: Request) -> FileMatrix:
    """Read the Parquet or Arrow files of a folder as one table."""
    shards = find_shards(path)
    require("pyarrow.parquet", "pyarrow", "Reading a folder of Parquet files")
    _check_size([_from_shard(shard, _parquet_size, _feather_size) for shard in shards])
    tables = [_from_shard(shard, _parquet_table, _feather_table) for shard in shards]
    columns = [{*table.column_names} - {*levels_of(table)} for table in tables]
    for shard, names in zip(shards, columns, strict=True):
        if odd := sorted(names ^ columns[0]):
            raise BadFile(
                f"only one of {show(shards[0].name, 80)} and {show(shard.name, 80)} has the "
                f"column {show_some(odd)}. Keep only the shards of one table in the folder."
            )
    partitions = list(shards[0].partition)
    with decoding("Parquet"):
        matrix = _read_tables(list(map(_with_partition, tables, shards)), partitions, request)
    if matrix.row_ids is None and any(shard.partition != shards[0].partition for shard in shards):
        warn(
            f"{path} groups its rows by {show_some(partitions)} and has no key column, so they "
            "may not be in the order in which they were written. Save it with an id column."
        )
    return matrix


def _from_shard(
    shard: Shard, if_parquet: Callable[[Any], Any], if_feather: Callable[[Any], Any]
) -> Any:
    import pyarrow

    is_feather = shard.name.lower().endswith((".arrow", ".feather"))
    with decoding(show(shard.name, 80)), pyarrow.OSFile(shard.path) as file:
        return (if_feather if is_feather else if_parquet)(file)


def _buffer(source: Source) -> Any:
    # Arrow's threads must not call back into a Python file: that can abort at exit.
    import pyarrow

    if source.is_plain:
        return pyarrow.OSFile(source.path)
    copy = pyarrow.BufferOutputStream()
    copy.write(source.binary().read())
    return pyarrow.BufferReader(copy.getvalue())


def _parquet_table(file: Any) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(file).read()


def _parquet_size(file: Any) -> tuple[int, int]:
    """Return the rows and cells that the footer declares. Each item of a list is a cell."""
    from pyarrow import parquet

    footer = parquet.ParquetFile(file).metadata
    groups = map(footer.row_group, range(footer.num_row_groups))
    n_cells = sum(
        group.column(at).num_values for group in groups for at in range(group.num_columns)
    )
    return footer.num_rows, max(n_cells, footer.num_rows * footer.num_columns)


def _open_feather(file: Any, **options: Any) -> Any:
    from pyarrow import ipc

    file.seek(0)
    opener = ipc.open_file if file.read(6) == b"ARROW1" else ipc.open_stream
    file.seek(0)
    return opener(file, options=ipc.IpcReadOptions(**options))


def _feather_table(file: Any) -> Any:
    return _open_feather(file).read_all()


def _feather_size(file: Any) -> tuple[int, int]:
    """Return the rows and cells. No footer counts the rows, so the narrowest column is read."""
    widths = [_width(field.type) for field in _open_feather(file).schema]
    if not widths:
        return 0, 0
    reader = _open_feather(file, included_fields=[widths.index(min(widths))])
    is_file = hasattr(reader, "get_batch")
    n_rows = 0
    for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
        n_rows += batch.num_rows
        check_shape(n_rows, sum(widths), dense=True)
    return n_rows, n_rows * sum(widths)


def _width(kind: Any) -> int:
    return int(getattr(getattr(kind, "storage_type", kind), "list_size", 1))


def _check_size(sizes: Sequence[tuple[int, int]]) -> None:
    n_rows, n_cells = map(sum, zip(*sizes, strict=True))
    if not n_rows:
        raise BadFile("it holds no rows.")
    check_shape(n_rows, n_cells // n_rows, dense=True)


def _with_partition(table: Any, shard: Shard) -> Any:
    import pyarrow

    for name, text in shard.partition.items():
        if name not in table.column_names:  # Polars keeps it in the file too
            cells = pyarrow.repeat(pyarrow.scalar(text, pyarrow.string()), table.num_rows)
            table = table.append_column(name, cells)
    return table


def _read_tables(tables: list[Any], partitions: list[str], request: Request) -> FileMatrix:
    import pyarrow

    tables = [table for table in tables if table.num_rows]  # an empty shard may lack types
    for table in tables:
        table.validate(full=True)
    tables, index = restore_index(list(map(_with_plain_types, tables)), request.id_column)
    table = tables[0]
    if len(tables) > 1:
        table = pyarrow.concat_tables(tables, promote_options="permissive")

    names = table.column_names
    columns = [
        describe_column(name, column[:SAMPLE_ROWS].to_pylist())
        for name, column in zip(names, table.columns, strict=True)
    ]
    key = index.key(table, columns) if request.id_column is None else []
    if key:
        request = replace(request, id_column=names.index(key[0]))
    for name, column in zip(names, columns, strict=True):
        # An index that is called an id stays one when it repeats, so that this is reported.
        is_id = index.named == [name] and column.is_id(first=False)
        if name in (*index.levels, *partitions) and not is_id and name.lower() != "id":
            column.kind = Kind.BLANK  # which is a label only if the caller names it

    def load(place: int) -> Any:
        if len(key) > 1 and place == request.id_column:
            parts = (map(str, table[name].to_pylist()) for name in key)
            return list(map(", ".join, zip(*parts, strict=True)))
        return _cells(table.column(place), names[place], request)

    matrix = read_records(columns, load, None, request)
    if key:
        matrix.counted_rows = index.only_counts(table, key)
    return matrix


def _with_plain_types(table: Any) -> Any:
    """Decode dictionaries, which differ between shards, and see tensors as the lists they are."""
    from pyarrow import types

    for place, field in enumerate(table.schema):
        kind = field.type.value_type if types.is_dictionary(field.type) else field.type
        if _is_list(storage := getattr(kind, "storage_type", kind)):
            kind = storage
        if kind != field.type:
            table = table.set_column(place, field.name, table.column(place).cast(kind))
    return table


def _is_list(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _is_numeric(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind))


def _cells(column: Any, name: str, request: Request) -> Any:
    """Return a column as numbers, as a matrix if it holds a value per label, or as a list."""
    from pyarrow import compute, types

    kind = column.type
    if column.null_count:
        return column.to_pylist()
    if _is_numeric(kind):
        return column.to_numpy()
    if _is_list(kind) and _is_numeric(kind.value_type):
        lengths = compute.list_value_length(column).unique().to_pylist()
        items = compute.list_flatten(column)
        is_float = types.is_floating(kind.value_type)
        if len(lengths) == 1 and lengths[0] > 1 and (is_float or not items.null_count):
            values = items.to_numpy().reshape(len(column), -1)
            if is_float:
                return values
            if np.isin(values, list(TRUTH_VALUES)).all():
                return values if request.scores else narrow(values)
            is_fixed = types.is_fixed_size_list(kind)
            if request.scores and _are_scores(values, name, is_fixed, request):
                return values
    return column.to_pylist()


def _are_scores(values: Any, name: str, is_fixed: bool, request: Request) -> bool:
    """Tell rows of integers that score each label from those that list the best labels' ids."""
    if request.labels:
        return bool(values.shape[1] == request.labels.count)
    ordered = np.sort(values, axis=1)
    if ordered.min() < 0 or (ordered[:, 1:] == ordered[:, :-1]).any():
        return True
    return bool(_names_scores(name)) or (is_fixed and not _names_ids(name))
