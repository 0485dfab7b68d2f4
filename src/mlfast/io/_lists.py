"""A column that lists each row's labels, with or without scores."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from mlfast._messages import option
from mlfast.io._cells import (
    RowLabels,
    as_labels,
    as_mapping,
    elided,
    is_structure,
    paired,
    parse_structure,
)
from mlfast.io._columns import SAMPLE_ROWS, Column, fault_at
from mlfast.io._context import Context
from mlfast.io._csv_records import RAGGED_SEPARATOR
from mlfast.io._errors import MAX_LABELS, MAX_LINE_CELLS, BadFile, show, too_many_cells
from mlfast.io._matrix import FileMatrix, ids_are_names, is_id, narrow, rows_of, sets_of
from mlfast.io._numbers import TRUTH_VALUES, as_number, as_value, as_values
from mlfast.io._options import File
from mlfast.io._separators import EVIDENCE_CELLS, SPACE, ListSplitter, ListTexts, pieces
from mlfast.io._vectors import as_vectors

_is_whole = re.compile(r"(0|[1-9][0-9]*)\.0").fullmatch
_is_placeholder = re.compile("LABEL_[0-9]+").fullmatch  # as Transformers names a column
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
            matrix = matrix.doubting(*splitter.doubts(islice(texts, 10 * EVIDENCE_CELLS)))
        if (
            any(len(names) > 1 for names in parts.values())
            and splitter.separator != RAGGED_SEPARATOR
        ):
            mark = "spaces" if splitter.separator == SPACE else show(splitter.separator)
            matrix.details = (f"split at {mark}",)
        if file.blank_is_unknown:
            matrix.open_rows = np.array(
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
    if text == "set()":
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
        return _from_pair_texts if are_marks or file.role in ("scores", "pred") else None
    return None


def _alternate(rows: list[Any], file: File) -> bool:
    """Tell "3 0.9 7 0.4" from a value for each label, and from codes such as "250 401.9"."""
    items = list(chain.from_iterable(rows))
    labels, values = items[::2], items[1::2]
    numbers = list(map(as_value, values))
    if file.role not in ("scores", "pred") or None in numbers:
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
                raise BadFile(f"{show(item)} is not a label with its value. Mend it.")
            label, value = found.groups()
        pairs.append((label, value))
    return as_mapping(pairs)


def from_rows(
    rows: Sequence[RowLabels],
    lines: Sequence[int] | None,
    file: File,
    context: Context,
    *,
    is_text: bool = False,
    by_name: bool = False,
) -> FileMatrix:
    """Build the open matrix of lists of labels, or of mappings from label to value.

    Lists that were split from plain text (`is_text`) are checked for stray words. Whole numbers
    are label ids, unless `by_name`.
    """
    items = list(chain.from_iterable(rows))
    indptr = np.cumsum([0, *map(len, rows)])

    def fault(cause: str, entry: int) -> BadFile:
        return fault_at(cause, int(np.searchsorted(indptr, entry, "right")) - 1, lines)

    types = set(map(type, items))
    are_quoted = not is_text and types == {str}
    if not types <= {str, int} or "" in items:
        for entry, item in enumerate(items):
            if type(item) not in (str, int, float) or item != item or item == "":
                raise fault(f"{show(item)} is not a label's name or id.", entry)
    listed = list(map(str, items))
    distinct = dict.fromkeys(listed)
    values = _values(rows, fault) if any(isinstance(row, dict) for row in rows) else None
    is_own = values is None and len(distinct) == len(listed) == len(rows) > 50
    if is_own and is_text and not (file.vocabulary or context.knows(listed[0])):
        raise BadFile(
            "every row lists a label of its own, so this column holds ids or text. "
            f"Check {option('column')}, which counts from 0, or give {option('labels')}."
        )

    def is_name(name: str) -> bool:
        return are_quoted or name in known or context.declares(name)

    known = frozenset(file.label_names or ())
    # A data frame writes a column of single ids with gaps as 3.0, 1.0, ...
    ids = {name: name[:-2] if _is_whole(name) and not is_name(name) else name for name in distinct}
    if context.widths and all(_is_placeholder(name) and not context.knows(name) for name in ids):
        ids = {name: name.removeprefix("LABEL_") for name in ids}
    numbered = not by_name and all(map(is_id, ids.values())) and not ids_are_names(known)
    if numbered and (large := [name for name in ids if int(ids[name]) >= MAX_LABELS]):
        numbered = False
        if not is_name(large[0]):
            raise fault(
                f"label id {large[0]} is past the limit of {MAX_LABELS:,}. If the ids are codes, "
                f"list them all with {option('labels')}.",
                listed.index(large[0]),
            )
    if not (known or numbered):
        if stray := _stray(listed, distinct, is_name):
            raise fault(stray[1], listed.index(stray[0]))
        ids = {name: name for name in distinct}
    names = None if numbered else sorted(set(ids.values()))
    column = {name: at for at, name in enumerate(names or ())}
    place = {name: int(ids[name]) if numbered else column[ids[name]] for name in distinct}

    indices = np.fromiter(map(place.__getitem__, listed), np.int64, len(listed))
    n_labels = max(place.values(), default=-1) + 1
    if values is None:
        cells = sets_of(indices, indptr, n_labels, scores=file.scores, ranked=file.ranked)
    else:
        cells = rows_of(values if file.scores else narrow(values), indices, indptr, n_labels)
    matrix = FileMatrix(cells, label_names=names).changed(open_labels=True, lines=lines)
    if values is not None and (values == 0).any():
        matrix.omits_keys = len(values) < len(rows) * len(distinct)
    matrix.lacks_scores = values is None and file.scores and not file.ranked
    if values is None and file.scores and file.ranked:
        return matrix.noting("each listed label was given the score 0.5 + 0.5 / rank.")
    return matrix


def _values(rows: Sequence[Any], fault: Callable[[str, int], BadFile]) -> Any:
    """Return the value of each entry. Among mappings, a list has labels without one."""
    cells = (row.values() if isinstance(row, dict) else [[item] for item in row] for row in rows)
    items = list(chain.from_iterable(cells))
    if (values := as_values(items)) is None:
        entry = list(map(as_value, items)).index(None)
        raise fault(f"{show(items[entry])} is not a label's value. Give each a number.", entry)
    return values


def _stray(
    listed: list[str], distinct: dict[str, None], is_name: Callable[[str], bool]
) -> tuple[str, str] | None:
    """Find padding or a lone word among ids, which would otherwise turn them all into names."""
    words = [name for name in distinct if name.strip("0123456789.")]
    for name in words:
        if name[0] == "-" and re.fullmatch("-[0-9]+", name) and not is_name(name):
            return name, f"label id {name} is negative. Leave padding out of the lists."
    is_lone = len(words) == 1 and len(distinct) > 2 and listed.count(words[0]) == 1
    if is_lone and not is_name(words[0]):
        return words[0], (
            f"{show(words[0])} is the only label that is not a number. Correct it, or give the "
            f"names with {option('labels')}."
        )
    return None
