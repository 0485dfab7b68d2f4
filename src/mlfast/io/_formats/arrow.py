"""Parquet and Feather, as a file or a folder of shards, through PyArrow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from mlfast._extras import require
from mlfast.io._errors import BadFile, check_shape, decoding, show, show_some
from mlfast.io._formats.columns import SAMPLE_ROWS, Column, Kind
from mlfast.io._formats.pandas_index import levels_of, restore_index
from mlfast.io._formats.records import RecordTable, describe_column
from mlfast.io._formats.shards import Shard, find_shards
from mlfast.io._options import File
from mlfast.io._text.source import OpenFile


def read_parquet(source: OpenFile, file: File) -> RecordTable:
    """Read a Parquet table."""
    require("pyarrow.parquet", "pyarrow", "Reading Parquet")
    with decoding("Parquet"):
        stream = _buffer(source)
        _check_size([_parquet_size(stream)])
        return _read_tables([_parquet_table(stream)], [], file)


def read_feather(source: OpenFile, file: File) -> RecordTable:
    """Read a Feather table, or an Arrow stream."""
    require("pyarrow.ipc", "pyarrow", "Reading Feather")
    with decoding("Feather"):
        stream = _buffer(source)
        _check_size([_feather_size(stream)])
        return _read_tables([_feather_table(stream)], [], file)


def read_folder(path: str, file: File) -> RecordTable:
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
        whole = _read_tables(list(map(_with_partition, tables, shards)), partitions, file)
    if any(shard.partition != shards[0].partition for shard in shards):
        whole.warning_without_key = (
            f"it groups its rows by {show_some(partitions)} and has no key column, so they may "
            "not be in the order in which they were written. Save it with an id column."
        )
    return whole


def _from_shard(
    shard: Shard, if_parquet: Callable[[Any], Any], if_feather: Callable[[Any], Any]
) -> Any:
    import pyarrow

    is_feather = shard.name.lower().endswith((".arrow", ".feather"))
    with decoding(show(shard.name, 80)), pyarrow.OSFile(shard.path) as stream:
        return (if_feather if is_feather else if_parquet)(stream)


def _buffer(source: OpenFile) -> Any:
    # Arrow's threads must not call back into a Python file: that can abort at exit.
    import pyarrow

    if source.is_plain:
        return pyarrow.OSFile(source.path)
    copy = pyarrow.BufferOutputStream()
    copy.write(source.binary().read())
    return pyarrow.BufferReader(copy.getvalue())


def _parquet_table(stream: Any) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(stream).read()


def _parquet_size(stream: Any) -> tuple[int, int]:
    """Return the rows and cells that the footer declares. Each item of a list is a cell."""
    from pyarrow import parquet

    footer = parquet.ParquetFile(stream).metadata
    groups = map(footer.row_group, range(footer.num_row_groups))
    n_cells = sum(
        group.column(at).num_values for group in groups for at in range(group.num_columns)
    )
    return footer.num_rows, max(n_cells, footer.num_rows * footer.num_columns)


def _open_feather(stream: Any, **options: Any) -> Any:
    from pyarrow import ipc

    stream.seek(0)
    opener = ipc.open_file if stream.read(6) == b"ARROW1" else ipc.open_stream
    stream.seek(0)
    return opener(stream, options=ipc.IpcReadOptions(**options))


def _feather_table(stream: Any) -> Any:
    return _open_feather(stream).read_all()


def _feather_size(stream: Any) -> tuple[int, int]:
    """Return the rows and cells. No footer counts the rows, so the narrowest column is read."""
    widths = [_width(field.type) for field in _open_feather(stream).schema]
    if not widths:
        return 0, 0
    reader = _open_feather(stream, included_fields=[widths.index(min(widths))])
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


def _read_tables(tables: list[Any], partitions: list[str], file: File) -> RecordTable:
    import pyarrow

    tables = [table for table in tables if table.num_rows]  # an empty shard may lack types
    for table in tables:
        table.validate(full=True)
    tables, index = restore_index(list(map(_with_plain_types, tables)), file.id_column)
    table = tables[0]
    if len(tables) > 1:
        table = pyarrow.concat_tables(tables, promote_options="permissive")

    names = table.column_names
    columns = [
        describe_column(name, column[:SAMPLE_ROWS].to_pylist())
        for name, column in zip(names, table.columns, strict=True)
    ]
    key = index.key(table, columns) if file.id_column is None else []
    for name, kind, column in zip(names, table.schema.types, columns, strict=True):
        # An index that is called an id stays one when it repeats, so that this is reported.
        is_id = name.lower() == "id" or (index.named == [name] and column.is_id(first=False))
        column.is_index = name in (*index.levels, *partitions) and not is_id
        column.has_fixed_size = hasattr(kind, "list_size")
    if len(key) > 1:
        columns.append(Column(", ".join(key), Kind.TEXT, [], is_index=True))

    def cells(place: int) -> Any:
        with decoding("Arrow"):
            if place < len(names):
                return _cells(table.column(place))
            parts = (map(str, table[name].to_pylist()) for name in key)
            return list(map(", ".join, zip(*parts, strict=True)))

    whole = RecordTable(columns, cells, None, file)
    if key:
        whole.own_key = names.index(key[0]) if len(key) == 1 else len(names)
        whole.own_key_counts = index.only_counts(table, key)
    return whole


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


def _cells(column: Any) -> Any:
    """Return a column as numbers, as a matrix if it holds lists of one length, or as a list."""
    from pyarrow import compute, types

    kind = column.type
    if column.null_count:
        return column.to_pylist()
    if _is_numeric(kind):
        return column.to_numpy()
    if _is_list(kind) and _is_numeric(kind.value_type):
        lengths = compute.list_value_length(column).unique().to_pylist()
        items = compute.list_flatten(column)
        is_whole = types.is_floating(kind.value_type) or not items.null_count
        if len(lengths) == 1 and lengths[0] > 1 and is_whole:
            return items.to_numpy().reshape(len(column), -1)
    return column.to_pylist()
