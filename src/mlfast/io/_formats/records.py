"""Tables whose cells have types: what JSON, Parquet and Feather share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlfast.io._errors import show
from mlfast.io._formats.columns import SAMPLE_ROWS, Column, FileTable, Kind, TableCells, fault_at
from mlfast.io._formats.numbers import as_value, as_values
from mlfast.io._matrix import narrow
from mlfast.io._options import File


def describe_column(name: str | None, cells: Sequence[Any]) -> Column:
    """Judge a column by its first cells."""
    sample = cells[:SAMPLE_ROWS]
    if not {list, dict}.isdisjoint(map(type, sample)):
        return Column(name, Kind.LISTS, sample)
    return Column.of_text(name, as_texts(sample))


class RecordTable(FileTable):
    """A table in memory. `cells` returns a column, as a numeric array or as a list."""

    def __init__(
        self,
        columns: list[Column],
        cells: Callable[[int], Any],
        lines: Sequence[int] | None,
        file: File,
    ) -> None:
        self.columns = columns
        self._cells = cells
        self._lines = lines
        self._file = file

    def load(self, numbers: list[int], others: list[int]) -> TableCells:
        """Take the columns out."""
        matrix = np.stack(list(map(self._numbers, numbers))).T if numbers else None
        return TableCells(matrix, {place: self._cells(place) for place in others}, self._lines)

    def _numbers(self, place: int) -> Any:
        cells = self._cells(place)
        if isinstance(cells, np.ndarray) and cells.ndim == 1:
            return cells
        cells = as_list(cells)
        if (numbers := as_values(cells)) is None:
            row = list(map(as_value, cells)).index(None)
            cause = f"{show(cells[row])} in {show(self.columns[place].name)} is not a number."
            raise fault_at(cause, row, self._lines)
        return numbers if self._file.scores else narrow(numbers)


def as_list(cells: Any) -> Any:
    """Return a column as a list."""
    return cells.tolist() if isinstance(cells, np.ndarray) else cells


def as_text(cell: Any) -> str:
    """Return a cell as stripped text."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    return "" if cell is None else str(cell).strip()


def as_texts(cells: Sequence[Any]) -> list[str]:
    """Return many cells as stripped text."""
    are_plain = {bytes, type(None)}.isdisjoint(map(type, cells))
    return list(map(str.strip, map(str, cells)) if are_plain else map(as_text, cells))
