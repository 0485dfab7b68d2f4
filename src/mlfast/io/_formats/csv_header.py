"""Telling a header from a first row. Throughout, None means that it could be either."""

from __future__ import annotations

import re
from collections.abc import Iterable

from mlfast.io._formats.columns import (
    Column,
    Kind,
    has_digit,
    is_id_list,
    is_id_name,
    is_list_name,
    locate,
)
from mlfast.io._formats.numbers import (
    TRUTH_LETTERS,
    TRUTH_VALUES,
    is_missing_word,
    is_numeric,
    numbers_in,
)
from mlfast.io._options import File

_words = re.compile(r"""[^\s,;|\[\]'"]+""").findall
_names_ids = re.compile(r"(?i)([a-z]+[ _.-])?(id|idx|index)|Unnamed: 0").fullmatch
_is_mistyped = re.compile(r"[-+]?[0-9]*[.,][0-9]+.?").fullmatch


def is_header(columns: list[Column], file: File) -> bool | None:
    """Judge a first row, which stands as the names of the columns below it."""
    if file.header is not None:
        return file.header
    first = _names(columns)
    column = file.column if file.ragged_from is None else file.ragged_from
    if column is None and file.format == "long" and len(columns) > 1:
        column = 1
    keys = [key for key in (column, file.id_column, *file.extra_columns) if isinstance(key, str)]
    if not all(re.fullmatch("-?[0-9]+", key) for key in keys) or _names_ids(first[0]):
        return True
    if file.format == "long" and "id" in map(str.lower, first):
        return True
    if not columns[0].sample:
        return column is None and not any(map(is_numeric, filter(None, first)))
    if column is not None:
        place = locate([None] * len(columns), column, "column")
        verdict = _heads_lists(columns, columns[place], file)
        return _heads_keys(columns[0]) if verdict is None and place else verdict
    numeric = _numeric(columns)
    if not numeric:
        if first == list(map(str, range(len(first)))) and columns[0].sample[0].startswith("{"):
            return True  # a data frame's default names
        return any(map(is_list_name, first)) or any(map(_differs_in_kind, columns))
    numbered = first[1:] == list(map(str, range(len(first) - 1)))
    distinct = len(set(columns[0].sample)) == len(columns[0].sample)
    are_names = numbered or any(map(is_list_name, first))
    if not first[0] and all(first[1:]) and (columns[0].is_key() or (are_names and distinct)):
        return True
    if any(column.is_key() and _differs_in_kind(column) for column in numeric):
        return True
    if len(numeric) == 1 and not file.scores and numeric[0].lists_ids():
        return _heads_lists(columns, numeric[0], file)
    names = _names(numeric)
    if not any(is_numeric(name) or name in TRUTH_LETTERS or _is_mistyped(name) for name in names):
        return True  # whatever stands below, which in a wide table is slow to examine
    cells = {cell for column in numeric for cell in column.sample}
    are_values = all(name in TRUTH_LETTERS or is_missing_word(name) for name in names)
    if are_values and cells <= {"", "0", "1"}:
        return False
    return _heads_numbers(names, cells, file)


def _names(columns: Iterable[Column]) -> list[str]:
    return [column.heading for column in columns]


def _numeric(columns: Iterable[Column]) -> list[Column]:
    return [column for column in columns if column.kind is Kind.NUMBERS and any(column.sample)]


def _differs_in_kind(column: Column) -> bool:
    """Tell whether a word stands above cells that all hold digits, as ids do, or brackets."""
    name, cells = column.heading, list(filter(None, column.sample))
    if not name[:1].isalpha() or len(cells) < 2 or is_missing_word(name):
        return False
    has_digits = column.is_distinct and all(map(has_digit, cells)) and not has_digit(name)
    return has_digits or all(cell[0] in "[{" for cell in cells)


def _heads_keys(keys: Column) -> bool | None:
    """Judge by the first column, where the labels leave it open."""
    name = keys.heading
    if name in keys.sample:
        return False
    if " " in name or not all(map(has_digit, keys.sample)):
        return bool(is_id_name(name)) or None
    return not has_digit(name)


def _heads_lists(columns: list[Column], lists: Column, file: File) -> bool | None:
    name = lists.heading
    seen = {word for cell in (*lists.sample, *(file.label_names or ())) for word in _words(cell)}
    if not seen.isdisjoint(_words(name)):
        return None if is_list_name(name) else False
    if is_id_list(name.removesuffix(".0")) or ":" in name:
        return False
    if is_list_name(name):
        return True
    if file.label_names or all(map(is_id_list, lists.sample)):
        return None if name[0].isdigit() else True
    numeric = _numeric(columns)
    return not all(map(is_numeric, _names(numeric))) if numeric else None


def _heads_numbers(names: list[str], cells: set[str], file: File) -> bool | None:
    """Judge the first cells of the numeric columns by the `cells` below them."""
    below, numbers = numbers_in(cells), numbers_in(names)
    low, high = min([0, *below]), max([1, *below])
    counts = numbers in (list(range(len(names))), list(range(1, len(names) + 1)))
    spelt = any(cell.isalpha() and not is_missing_word(cell) for cell in cells)
    if not spelt and {"yes", "no"} & set(map(str.lower, names)):
        return True
    if words := [name for name in names if not is_numeric(name)]:
        # One mistyped cell must not turn the first row into a header.
        like_a_row = all(low <= number <= high for number in numbers) or any(
            number < 1 and number != 0 for number in numbers
        )
        numbered = len(numbers) > 2 and numbers == list(range(len(numbers)))
        few = len(words) <= len(numbers)
        if all(map(_is_mistyped, words)) or (few and like_a_row and not numbered):
            return None
        return True

    # Only numbers: a data frame's default header, codes as names, or a row.
    if len(set(numbers)) < len(names) or len(names) == 1:
        return False
    if file.label_names and set(names) >= set(file.label_names) and max(numbers) > 1:
        return True
    whole = all(map(str.isdigit, names))
    if set(below) <= TRUTH_VALUES:
        if (counts and len(names) > 2) or sum(number > 1 for number in numbers) > 1:
            return True
        return None if whole and max(numbers) > 1 else False
    if counts and whole:
        fractions = any(number % 1 for number in below)
        return True if fractions and (len(names) > 2 or not any(map(str.isdigit, cells))) else None
    return whole and low >= 0 and high <= 1 < max(numbers)
