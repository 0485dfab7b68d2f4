"""Tables whose cells have types: what JSON Lines, Parquet and Feather share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlfast.io._columns import SAMPLE_ROWS, Column, Kind, plan
from mlfast.io._errors import BadFile, show
from mlfast.io._lists import as_value, read_lists
from mlfast.io._matrix import FileMatrix, narrow
from mlfast.io._request import Request


def describe_column(name: str | None, cells: Sequence[Any]) -> Column:
    """Judge a column by its first cells."""
    sample = cells[:SAMPLE_ROWS]
    if any(isinstance(cell, list | dict) for cell in sample):
        return Column(name, Kind.LISTS, [])
    return Column.of_text(name, [_as_text(cell) for cell in sample])


def read_records(
    columns: Sequence[Column],
    load: Callable[[int], Any],
    lines: Sequence[int] | None,
    request: Request,
) -> FileMatrix:
    """Build the matrix. `load` returns a column, as a numeric array or as a list."""

    def as_list(place: int) -> Any:
        cells = load(place)
        return cells.tolist() if isinstance(cells, np.ndarray) else cells

    def as_array(place: int) -> Any:
        cells = load(place)
        if isinstance(cells, np.ndarray):
            return cells
        numbers = list(map(as_value, cells))
        if None in numbers:
            row = numbers.index(None)
            cause = f"{show(cells[row])} in {show(columns[place].name)} is not a number."
            raise BadFile(f"row {row}: {cause}") if lines is None else BadFile(cause, lines[row])
        return np.array(numbers) if request.scores else narrow(np.array(numbers))

    chosen = plan(columns, request)
    if chosen.lists is None:
        matrix = FileMatrix(np.stack([as_array(place) for place in chosen.matrix]).T)
    elif isinstance(cells := load(chosen.lists), np.ndarray) and cells.ndim == 2:
        matrix = FileMatrix(cells)
    else:
        matrix = read_lists(as_list(chosen.lists), lines, request)
    return chosen.finish(matrix, {at: list(map(_as_text, as_list(at))) for at in chosen.ids})


def _as_text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()
