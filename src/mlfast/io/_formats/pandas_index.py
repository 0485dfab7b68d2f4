"""The index that pandas and Dask describe in the metadata of an Arrow table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlfast.io._formats.columns import Column

_UNNAMED = "__index_level_0__"
_is_unnamed = re.compile(r"__index_level_\d+__|__null_dask_index__").fullmatch


@dataclass
class PandasIndex:
    """The columns that hold the index's levels, and whether the file stored only their range."""

    levels: list[str]
    is_range: bool = False

    @property
    def named(self) -> list[str]:
        """The levels that the user gave a name."""
        return [name for name in self.levels if not _is_unnamed(name)]

    def key(self, table: Any, columns: Sequence[Column]) -> list[str]:
        """Return the levels that tell the rows apart, unless a column has a better claim."""
        ids = [
            column.heading.lower()
            for place, column in enumerate(columns)
            if column.name not in self.levels and column.is_id(first=place == 0)
        ]
        if "id" in ids or (ids and not self.named):
            return []
        singles = [[name] for name in sorted(self.named, key=lambda name: name.lower() != "id")]
        for names in (*singles, self.named, *([name] for name in self.levels), self.levels):
            if names and table.group_by(names).aggregate([]).num_rows == table.num_rows:
                return names
        return []

    def only_counts(self, table: Any, key: list[str]) -> bool:
        """Tell whether the key merely numbers the rows."""
        if len(key) > 1 or key[0] in self.named:
            return False
        cells = table[key[0]].to_numpy()
        return self.is_range or (
            cells.dtype.kind in "iu" and cells[0] in (0, 1) and bool((np.diff(cells) == 1).all())
        )


def restore_index(shards: Sequence[Any], asked: object) -> tuple[list[Any], PandasIndex]:
    """Give the shards of a table a column for each level that was stored as a range.

    The default index, an unnamed 0, 1, 2, ..., says nothing, and is left out unless `asked` for.
    """
    tables = list(map(_with_ranges, shards))
    index = PandasIndex([])
    for name in dict.fromkeys(name for shard in shards for name in levels_of(shard)):
        is_whole = all(name in table.column_names for table in tables)
        if is_whole and name == _UNNAMED and all(name not in s.column_names for s in shards):
            index.is_range = True
            cells = np.concatenate([table[name].to_numpy() for table in tables])
            is_whole = asked == name or not np.array_equal(cells, np.arange(len(cells)))
        if is_whole:
            index.levels.append(name)
        else:
            tables = [t.drop_columns(name) if name in t.column_names else t for t in tables]
    return tables, index


def levels_of(table: Any) -> dict[str, range | None]:
    """Return the column name of each level, and its range if no more of it is stored."""
    levels: dict[str, range | None] = {}
    for place, level in enumerate((table.schema.pandas_metadata or {}).get("index_columns", [])):
        if isinstance(level, str):
            levels[level] = None
            continue
        name = f"__index_level_{place}__" if level["name"] is None else str(level["name"])
        if name not in table.column_names:  # as it is after set_index(drop=False)
            levels[name] = range(level["start"], level["stop"], level["step"])
    return levels


def _with_ranges(table: Any) -> Any:
    for name, span in levels_of(table).items():
        # A table that was filtered or partitioned keeps the range of the whole frame.
        if span is not None and len(span) == table.num_rows:
            table = table.append_column(name, [np.arange(span.start, span.stop, span.step)])
    return table
