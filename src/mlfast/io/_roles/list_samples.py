"""What the first cells of a column show about the labels that it may list."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from mlfast.io._errors import BadFile
from mlfast.io._formats.columns import Column, Kind, is_id_name, is_list_name
from mlfast.io._formats.numbers import as_value
from mlfast.io._formats.structures import (
    RowLabels,
    as_labels,
    is_pair,
    is_structure,
    maps_labels,
    parse_structure,
)
from mlfast.io._roles.separators import MARKS, split_at

EVIDENCE_ROWS = 30

_SCORE = re.compile(r"[:= ]-?[0-9]*\.[0-9]\S*$")


def first_rows(column: Column) -> list[RowLabels]:
    """Return the first cells as lists or mappings, split as each suggests by itself."""
    rows: list[RowLabels] = []
    with suppress(BadFile):  # a fault is met again, with its line, if the column is read
        for cell in column.sample[:EVIDENCE_ROWS]:
            if isinstance(cell, str) and not is_structure(cell):
                text = cell[:10_000].strip("[]")
                rows.append(split_at(text, next((mark for mark in MARKS if mark in text), " ")))
            else:
                rows.append(as_labels(parse_structure(cell) if isinstance(cell, str) else cell))
    return rows


def first_names(column: Column) -> list[str]:
    """Return the labels that the first cells would list, with repeats."""
    return [_SCORE.sub("", str(name)) for name in chain.from_iterable(first_rows(column))]


def mostly(names: Sequence[str], test: Callable[[str], bool]) -> bool:
    """Tell whether more than half of the names pass a test."""
    return 2 * sum(map(test, names)) > len(names)


def could_be_label(column: Column) -> bool:
    """Tell whether a column holds the marks of one label."""
    return column.could_be_truth() and column.holds_values()


def could_list(column: Column) -> bool:
    """Tell whether the cells are of a kind that can list labels."""
    is_ids = column.kind is Kind.NUMBERS and has_several(column)
    return is_ids or column.kind in (Kind.TEXT, Kind.LISTS)


def has_several(column: Column) -> bool:
    """Tell whether some cell holds more than one item."""
    if column.kind is Kind.LISTS:
        return True
    # Among fractions, a comma is a decimal mark.
    marks = " " if column.has_fractions() else " " + MARKS
    return any(map("".join(column.sample).__contains__, marks))


def is_joined(column: Column) -> bool:
    """Tell whether the cells are more than single names."""
    return column.kind is not Kind.TEXT or any(set(cell) & {*MARKS, "["} for cell in column.sample)


def is_listing(column: Column) -> bool:
    """Tell whether a column is named like lists of labels, and could hold them."""
    if not is_list_name(column.heading) or column.kind is Kind.BLANK:
        return False
    if column.kind is not Kind.NUMBERS or not any(column.sample):
        return True
    return any(len(cell.split()) > 1 for cell in column.sample) or column.lists_ids()


def holds_structures(column: Column) -> bool:
    """Tell whether the cells are lists or objects of labels, or the text of such."""
    cells = [cell for cell in column.sample[:EVIDENCE_ROWS] if cell]
    if column.kind is Kind.TEXT:
        return bool(cells) and all(cell[0] + cell[-1] in ("[]", "{}") for cell in cells)
    return column.kind is Kind.LISTS and not any(map(describes_row, cells))


def describes_row(cell: Any) -> bool:
    """Tell an object such as {"id": 7, "source": "web"} from one that holds labels."""
    if not isinstance(cell, dict) or any(isinstance(item, list) for item in cell.values()):
        return False
    return "label" not in cell and (any(map(is_id_name, cell)) or not maps_labels(cell))


def holds_scores(column: Column) -> bool:
    """Tell whether the cells give labels numbers that are neither marks nor ids."""
    if not could_list(column):
        return False
    rows = list(filter(None, first_rows(column)))
    last = [list(row.values() if isinstance(row, dict) else row)[-1] for row in rows]
    values = [as_value(str(item).rpartition(":")[2]) for item in last]
    return None not in values and any(value and value % 1 for value in values)


def holds_one_pair(column: Column) -> bool:
    """Tell whether each cell is one label with its score, as in a frame of a pipeline's output."""
    cells = [cell for cell in column.sample[:EVIDENCE_ROWS] if cell]
    with suppress(BadFile):
        items = [parse_structure(cell) if isinstance(cell, str) else cell for cell in cells]
        return all(isinstance(item, dict) and is_pair(item) for item in items)
    return False


def repeats_lists(column: Column) -> bool:
    """Tell short lists drawn from a few names from prose, and from one category per row."""
    rows = first_rows(column)
    names = first_names(column)
    is_short = len(rows) < len(names) <= 8 * len(rows)
    return is_short and not column.is_distinct and 2 * len(set(names)) <= len(names)


def are_parallel(labels: Column, scores: Column) -> bool:
    """Tell whether each row names as many different labels as it has numbers."""
    pairs = list(zip(first_rows(labels), first_rows(scores), strict=False))
    if not pairs or not all(isinstance(row, list) for pair in pairs for row in pair):
        return False
    if scores.kind is Kind.NUMBERS and not has_several(scores):
        return (
            labels.kind is Kind.TEXT
            and scores.has_fractions()
            and not any(mark in cell for cell in labels.sample for mark in MARKS)
        )
    if any(as_value(item) is None for _, row in pairs for item in row):
        return False
    names = {str(name) for row, _ in pairs for name in row}
    is_vector = names <= {"0", "1", "0.0", "1.0", "True", "False"} or holds_scores(labels)
    return not is_vector and all(len(set(map(str, a))) == len(a) == len(b) for a, b in pairs)
