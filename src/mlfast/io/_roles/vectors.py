"""Rows of one length, which may hold a value for each label or list the ids of some."""

from __future__ import annotations

import re
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlfast._messages import option
from mlfast.io._context import Context
from mlfast.io._formats.columns import Column, is_score_name
from mlfast.io._formats.numbers import are_marks, as_values
from mlfast.io._matrix import FileMatrix, narrow
from mlfast.io._options import File

_is_name = re.compile(r"0[0-9]|[a-zA-Z]$").match  # a code such as 00.66, or the letter y
_names_ids = re.compile(r"(?i)label|tag|class|top|rank|ind(ex|ices)|(\b|_)id[sx]?\b").search
_names_counts = re.compile(r"(?i)vote|rating").search


def as_vectors(rows: Any, column: Column, file: File, context: Context) -> FileMatrix | None:
    """Return rows, as lists or an array, as a matrix if they hold a value per label."""
    if isinstance(rows, np.ndarray):
        values, are_fractions = rows, rows.dtype.kind == "f"
    elif (numbers := _as_numbers(rows)) is None:
        return None
    else:
        values, are_fractions = numbers, _are_fractions(rows, numbers, file, context)
    matrix = FileMatrix(
        values if file.scores or (rows is values and are_fractions) else narrow(values)
    )
    if are_fractions:
        return matrix
    if file.scores and file.ranked and could_list_ids(values):
        return None
    if are_marks(values):
        return matrix
    if not file.scores or (values != np.trunc(values)).any():
        return None
    if not _are_scores(values, column, file, context):
        return None
    if not could_list_ids(values) or values.max() >= values.shape[1]:
        return matrix
    return matrix.with_warnings(
        "its rows were read as a score for each label. If they list label ids, best first, set "
        f"{option('ranked', True)}."
    )


def could_list_ids(values: NDArray[Any]) -> bool:
    """Tell whether no row of whole numbers repeats one, except for -1 as padding."""
    ordered = np.sort(values, axis=1)
    repeats = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != -1)
    return bool(ordered.min() >= -1 and (values == np.trunc(values)).all() and not repeats.any())


def _as_numbers(rows: list[Any]) -> NDArray[np.float64] | None:
    if not all(isinstance(row, list) and len(row) == len(rows[0]) > 1 for row in rows):
        return None
    items = list(chain.from_iterable(rows))
    if any(map(_is_name, {item for item in items if isinstance(item, str)})):
        return None
    numbers = as_values(items)
    return None if numbers is None else numbers.reshape(len(rows), -1)


def _are_fractions(rows: list[Any], values: NDArray[Any], file: File, context: Context) -> bool:
    items = list(chain.from_iterable(rows))
    if not all(isinstance(item, str) for item in items):
        return any(isinstance(item, float) for item in items)
    known = values[~np.isnan(values)]
    if (known == np.trunc(known)).all() or set(file.label_names or ()).issuperset(items):
        return False
    if all(map(context.declares, items)):
        return False
    # Among truth, codes such as 401.9 are names.
    return bool(file.scores or known.min() < 0 or known.max() <= 1)


def _are_scores(values: NDArray[Any], column: Column, file: File, context: Context) -> bool:
    """Tell rows of integers that score each label from those that list the best labels' ids."""
    if widths := {file.vocabulary.count} if file.vocabulary else context.widths:
        return values.shape[1] in widths
    if values.min() < 0 or not could_list_ids(values):
        return True
    name = column.heading
    is_named = is_score_name(name) or _names_counts(name)
    return bool(is_named or (column.has_fixed_size and not _names_ids(name)))
