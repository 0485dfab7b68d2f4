"""Numbers in text cells."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

TRUTH_VALUES = frozenset([0, 1, -1, -100])  # the last two may mark unknown cells
# These are names too often to be numbers anywhere but in a column of values.
TRUTH_LETTERS = {"y": "1", "n": "0", "Y": "1", "N": "0"}
TRUTH_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
MISSING_WORDS = frozenset(["", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"])
_WORDS = TRUTH_WORDS | dict.fromkeys(MISSING_WORDS, math.nan)

# Wider than what `as_number` takes, so that a column of "12%" is refused and not passed over.
_resembles_number = re.compile(r"[-+(\u2212]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%)]?").fullmatch


def as_number(cell: str) -> float | None:
    """Read one cell. A missing value is NaN, and text is None."""
    cell = cell.strip().replace("\u2212", "-")
    # `float` alone would take "1_000", and the digits of every script.
    if cell.isascii() and "_" not in cell:
        try:
            return float(cell)
        except ValueError:
            return _WORDS.get(cell.lower())
    return None


def as_value(item: Any) -> float | None:
    """Read a cell of any type in a column of values. None stands for one that is not a number."""
    if isinstance(item, str):
        return as_number(TRUTH_LETTERS.get(item, item))
    try:
        return math.nan if item is None else float(item)
    except (OverflowError, TypeError, ValueError):
        return None


def as_values(items: Sequence[Any]) -> NDArray[np.float64] | None:
    """Read many cells at once, or return None if one is not a number."""
    if set(map(type, items)) <= {int, float, bool}:
        with suppress(OverflowError):
            return np.array(items, np.float64)
    values = list(map(as_value, items))
    return None if None in values else np.array(values, np.float64)


def numbers_in(cells: Collection[str]) -> list[float]:
    """Return the known values among some cells, whichever decimal mark they have."""
    try:
        numbers: list[Any] = list(map(float, cells))
    except ValueError:
        numbers = [as_number(cell.replace(",", ".")) for cell in cells]
    return [number for number in numbers if number is not None and number == number]


def is_missing_word(cell: str) -> bool:
    """Tell whether a stripped cell stands for no value."""
    return cell.lower() in MISSING_WORDS


def is_numeric(cell: str) -> bool:
    """Tell whether a stripped cell was meant as a value, readable or not."""
    return bool(_resembles_number(cell)) or as_number(cell) is not None


def are_numeric(cells: Collection[str]) -> bool:
    """Tell whether `is_numeric` holds for each. Plain numbers, the usual case, take one pass."""
    with suppress(ValueError):
        if list(map(float, cells)) and "_" not in "".join(cells):
            return True
    return all(map(is_numeric, cells))


def are_marks(values: NDArray[Any]) -> bool:
    """Tell whether each value could mark a label as relevant, irrelevant or unknown."""
    return bool((np.isin(values, list(TRUTH_VALUES)) | np.isnan(values)).all())
