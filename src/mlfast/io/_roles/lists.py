"""A column that lists each row's labels, with or without scores."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from mlfast._messages import option
from mlfast.io._context import Context
from mlfast.io._errors import MAX_LINE_CELLS, BadFile, show, too_many_cells
from mlfast.io._formats.columns import SAMPLE_ROWS, Column, fault_at
from mlfast.io._formats.csv_records import RAGGED_SEPARATOR
from mlfast.io._formats.label_lists import from_rows
from mlfast.io._formats.numbers import TRUTH_VALUES, as_number, as_value
from mlfast.io._formats.structures import (
    RowLabels,
    as_labels,
    as_mapping,
    elided,
    is_structure,
    paired,
    parse_structure,
)
from mlfast.io._matrix import FileMatrix, is_id
from mlfast.io._options import File
from mlfast.io._roles.separators import EVIDENCE_CELLS, SPACE, ListSplitter, ListTexts, pieces
from mlfast.io._roles.vectors import as_vectors

_is_tagged = re.compile("(<[^<>|]+>)*").fullmatch  # as Stack Exchange lists tags
_has_mark = re.compile(r"[\s,;|]").search
_pair = re.compile(r"(?s)(.*\S)(?:\s*[:=]\s*|\s+(?=\S*[.e]))(?!0[0-9])(\S+)").fullmatch


class ListColumn:
    """The cells of the column, of which the plain text waits for a separator.

    A cell is text, a number, a structure or None. `scores` may hold a cell beside each.
    """

    def __init__(
        self,
        cells: Sequence[Any],
        lines: Sequence[int] | None,
        file: File,
        scores: Sequence[Any] | None = None,
    ) -> None:
        self.file = file
        self._cells = cells
        self._scores = scores
        self._lines = lines
        self._parsed: dict[str, RowLabels] = {}
        self._plain: dict[str, str] = {}
        self._rows = self._each(self._parse, cells)
        texts = self._plain.values()
        if any("><" in text for text in texts) and all(map(_is_tagged, texts)):
            self._plain = {cell: cell.strip("<> ").replace("><", "|") for cell in self._plain}

    def texts(self, separator: str | None) -> ListTexts:
        """Return what the choice of a separator depends on."""
        rows = (row for row in self._rows[:EVIDENCE_CELLS] if not isinstance(row, str))
        names = {name for name in chain.from_iterable(rows) if isinstance(name, str)}
        return ListTexts(list(filter(None, self._plain.values())), names, separator)

    def _each(self, convert: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
        """Convert every row, and give a fault its place."""
        rows: list[Any] = []
        try:
            rows.extend(map(convert, *columns))
        except BadFile as fault:
            raise fault_at(str(fault), len(rows), self._lines) from None
        return rows

    def _parse(self, cell: Any) -> RowLabels | str:
        if not isinstance(cell, str):
            if isinstance(cell, list) and len(cell) > MAX_LINE_CELLS:
                raise too_many_cells(None)
            return as_labels(cell)
        if cell not in self._plain and cell not in self._parsed:
            text = cell.strip()
            if is_structure(text):
                self._parsed[cell] = as_labels(parse_structure(text))
            else:
                self._plain[cell] = inner = _unbracket(text)
                if inner != text and "..." in pieces(inner):
                    raise elided(text)
        return self._parsed.get(cell, cell)

    def matrix(self, splitter: ListSplitter, column: Column, context: Context) -> FileMatrix:
        """Turn the column into a matrix."""
        file = self.file
        parts = {cell: splitter.split(text) for cell, text in self._plain.items()}
        parts |= {cell: [cell] for cell in parts if cell in (file.label_names or ())}
        rows = [parts[row] if isinstance(row, str) else row for row in self._rows]
        if not (file.label_names or file.label_separator or context.labels):
            self._check_one_separator(parts)
        if self._scores is not None:
            rows = self._each(_with_scores, rows, self._scores)
        elif (pairs := _as_pairs(rows, file, context)) is not None:
            rows = self._each(pairs, rows)
        elif (vectors := as_vectors(rows, column, file, context)) is not None:
            return vectors
        matrix = from_rows(rows, self._lines, file, context, is_text=any(self._plain.values()))
        if matrix.label_names and parts and not any(isinstance(row, dict) for row in rows):
            texts = (parts[cell] for cell in self._rows if isinstance(cell, str))
            matrix = matrix.with_warnings(*splitter.warnings(islice(texts, 10 * EVIDENCE_CELLS)))
        if (
            any(len(names) > 1 for names in parts.values())
            and splitter.separator != RAGGED_SEPARATOR
        ):
            mark = "spaces" if splitter.separator == SPACE else show(splitter.separator)
            matrix.details = (f"split at {mark}",)
        if file.blank_is_unknown:
            matrix.partial_rows = np.array(
                [
                    isinstance(row, dict) or cell is None or cell == ""
                    for row, cell in zip(rows, self._cells, strict=True)
                ]
            )
        return matrix

    def _check_one_separator(self, parts: dict[str, list[str]]) -> None:
        names = set(chain.from_iterable(parts.values()))
        for name in sorted(filter(_has_mark, names)):
            if len(words := pieces(name)) > 1 and names.issuperset(words):
                text = next(text for text, listed in parts.items() if name in listed)
                raise fault_at(
                    f"{show(name)} could be one label or {len(words)}. Use one separator "
                    f"throughout, or say which it is with {option('label_separator')}.",
                    self._rows.index(text),
                    self._lines,
                )


def _unbracket(text: str) -> str:
    if text in ("set()", "frozenset()", "character(0)", "integer(0)"):
        return ""
    wrapped = text[:1] + text[-1:] in ("[]", "()", "{}") and text[-1] not in text[1:-1]
    return text[1:-1].strip() if wrapped else text


def _with_scores(labels: RowLabels, scores: Any) -> RowLabels:
    if isinstance(scores, str):
        text = scores.strip()
        if is_structure(text):
            scores = parse_structure(text)
        else:
            scores = (
                pieces(_unbracket(text))
                if len(labels) != 1
                else [_unbracket(text).replace(",", ".")]
            )
    return paired(labels, scores)


def _as_pairs(rows: list[Any], file: File, context: Context) -> Callable[[Any], Any] | None:
    """Return what turns a row into a mapping, if rows spell out a value for each label."""
    first = list(islice(filter(None, rows), SAMPLE_ROWS))
    if not first or any(isinstance(row, dict) or isinstance(row[0], float) for row in first):
        return None
    items = list(chain.from_iterable(first))
    if all(len(row) % 2 == 0 for row in first) and _alternate(first, file):
        return lambda row: paired(row[::2], row[1::2])
    if not all(isinstance(item, str) for item in items) or context.knows(items[0]):
        return None
    if items[0] in (file.label_names or ()):
        return None
    found = [_pair(item) for item in items]
    fitting = [pair for pair in found if pair and as_number(pair[2]) is not None]
    if not fitting or fitting[0] is not found[0]:
        return None
    if ":" in items[0] and file.scores:
        return _from_pair_texts
    if len(fitting) < len(items):
        return None
    if file.scores or all(is_id(pair[1]) or context.knows(pair[1]) for pair in fitting):
        are_marks = {as_number(pair[2]) for pair in fitting} <= TRUTH_VALUES
        return _from_pair_texts if are_marks or file.is_prediction else None
    return None


def _alternate(rows: list[Any], file: File) -> bool:
    """Tell "3 0.9 7 0.4" from a value for each label, and from codes such as "250 401.9"."""
    items = list(chain.from_iterable(rows))
    labels, values = items[::2], items[1::2]
    numbers = list(map(as_value, values))
    if not file.is_prediction or None in numbers:
        return False
    if not any("." in str(value) for value in values):
        return False
    if not file.scores and not all(0 <= (number or 0) <= 1 for number in numbers):
        return False
    names = set(map(str, labels))
    could_be_values = names <= {"0", "1"} and len(set(map(len, rows))) == 1
    return not could_be_values and all(is_id(n) or as_number(n) is None for n in names)


def _from_pair_texts(row: list[Any]) -> RowLabels:
    pairs = []
    for item in map(str, row):
        label, _, value = item.rpartition(":")
        if not label or " " in item:
            if (found := _pair(item)) is None:
                raise BadFile(f"{show(item)} is not a label with its value. Correct it.")
            label, value = found.groups()
        pairs.append((label, value))
    return as_mapping(pairs)
