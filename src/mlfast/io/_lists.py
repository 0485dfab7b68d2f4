"""A column that lists each row's labels, with or without scores."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from mlfast.io._columns import TRUTH_VALUES
from mlfast.io._errors import MAX_LABELS, BadFile, option, show
from mlfast.io._matrix import FileMatrix, ids_are_names, is_id, narrow, rows_of, sets_of
from mlfast.io._numbers import as_number
from mlfast.io._request import Request

Fault = Callable[[str, int], BadFile]

_pieces = re.compile(r"[^\s,;|]+").findall
_is_numbers = re.compile(r"[-+0-9.eE:\s,;|]*").fullmatch
_is_flat_literal = re.compile(r"""[\[({]\s*['"].*[\])}]""", re.DOTALL).fullmatch
_quoted = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s,]+""").findall
_is_padded = re.compile(r"0[0-9]").match
_is_whole = re.compile(r"(0|[1-9][0-9]*)\.0").fullmatch


def read_lists(cells: Sequence[Any], lines: Sequence[int] | None, request: Request) -> FileMatrix:
    """Turn a column into a matrix. A cell is text, a number, a list, a mapping or None."""

    def fault(cause: str, row: int) -> BadFile:
        return BadFile(f"row {row}: {cause}") if lines is None else BadFile(cause, lines[row])

    known = frozenset(request.names or ())
    texts = {cell for cell in cells if isinstance(cell, str)}
    split = _splitter(texts, known)
    parts = {}
    rows = []
    for number, cell in enumerate(cells):
        if isinstance(cell, str):
            if cell not in parts:
                parts[cell] = split(cell.strip())
            cell = parts[cell]
        elif cell is None:
            cell = []
        elif not isinstance(cell, list | dict):
            cell = [cell]
        rows.append(_as_mapping(cell, number, fault))
    if texts and not known:
        _check_one_separator(cells, parts, fault)

    if (vectors := _vectors(rows, request.scores, known)) is not None:
        return FileMatrix(vectors if request.scores else narrow(vectors))
    values = None
    if any(isinstance(row, dict) for row in rows) or (request.scores and _are_pairs(rows)):
        rows, values = _unzip(rows, fault)
    return _matrix(rows, values, request, fault)


def _splitter(texts: set[str], known: frozenset[str]) -> Callable[[str], list[str]]:
    """Choose one separator for the whole column, so that names may hold the weaker ones."""
    numbers = all(_is_numbers(_unbracket(text.strip())) for text in texts)
    separator = next((mark for mark in "|;," if any(mark in text for text in texts)), None)

    def by_vocabulary(text: str, marks: Sequence[str | None]) -> list[str]:
        if text in known or not marks:
            return [text]
        pieces = filter(None, map(str.strip, text.split(marks[0])))
        return [name for piece in pieces for name in by_vocabulary(piece, marks[1:])]

    def split(text: str) -> list[str]:
        if text in known:
            return [text]
        if _is_flat_literal(text) and ":" not in re.sub(r"""'[^']*'|"[^"]*\"""", "", text):
            return [_unquote(piece) for piece in _quoted(text[1:-1])]
        text = _unbracket(text)
        if numbers:
            return _pieces(text)
        if known:
            return by_vocabulary(text, ["|", ";", ",", None])
        return list(filter(None, map(str.strip, text.split(separator))))

    return split


def _unbracket(text: str) -> str:
    if text == "set()":
        return ""
    wrapped = text[:1] + text[-1:] in ("[]", "()", "{}") and text[-1] not in text[1:-1]
    return text[1:-1] if wrapped else text


def _unquote(piece: str) -> str:
    if len(piece) < 2 or piece[0] not in "'\"" or piece[-1] != piece[0]:
        return piece
    if "\\" not in piece:
        return piece[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(piece))
    except (SyntaxError, ValueError):
        return piece[1:-1]


def _check_one_separator(cells: Sequence[Any], parts: dict[str, list[str]], fault: Fault) -> None:
    names = set(chain.from_iterable(parts.values()))
    for text, listed in parts.items():
        if _is_flat_literal(text.strip()):
            continue
        if re.match(r"""\s*(\[\s*[\[({]|\{\s*['"])""", text):
            raise fault(
                f"{show(text)} is a nested structure. Save the table as JSON Lines or Parquet.",
                cells.index(text),
            )
        for name in listed:
            if len(pieces := _pieces(name)) > 1 and names.issuperset(pieces):
                raise fault(
                    f"{show(name)} could be one label or {len(pieces)}. Use one separator "
                    f"throughout, or give the names with {option('labels')}.",
                    cells.index(text),
                )


def _as_mapping(cell: Any, row: int, fault: Fault) -> Any:
    """Turn [{"label": ..., "score": ...}, ...] and [[label, score], ...] into a mapping."""
    if not (isinstance(cell, list) and cell and isinstance(cell[0], dict | list | tuple)):
        return cell
    try:
        mapping = dict(
            (item["label"], item["score"]) if isinstance(item, dict) else item for item in cell
        )
    except (KeyError, TypeError, ValueError):
        raise fault(f"{show(cell)} is not a list of labels or of label-score pairs.", row) from None
    if len(mapping) < len(cell):
        raise fault("a label has two scores. Keep one.", row)
    return mapping


def as_value(item: Any) -> float | None:
    """Read a cell of any type as a number. None stands for one that is not."""
    if isinstance(item, str):
        return as_number(item)
    try:
        return np.nan if item is None else float(item)
    except (OverflowError, TypeError, ValueError):
        return None


def _vectors(rows: list[Any], scores: bool, names: frozenset[str]) -> Any:
    """Return rows of one length as a matrix, if they hold a value per label and not ids."""
    if not all(isinstance(row, list) and len(row) == len(rows[0]) > 1 for row in rows):
        return None
    numbers = []
    for item in chain.from_iterable(rows):
        if (number := as_value(item)) is None or (isinstance(item, str) and _is_padded(item)):
            return None  # a name, or a code such as 00.66
        numbers.append(number)
    values = np.array(numbers).reshape(len(rows), -1)
    known = values[~np.isnan(values)]
    if np.isin(known, list(TRUTH_VALUES)).all():
        return values
    items = list(chain.from_iterable(rows))
    if all(isinstance(item, str) for item in items):
        # Among truth, codes such as 401.9 are names.
        fractions = (known != np.trunc(known)).any() and not names.issuperset(items)
        return values if fractions and (scores or known.min() < 0 or known.max() <= 1) else None
    return values if any(isinstance(item, float) for item in items) else None


def _are_pairs(rows: list[Any]) -> bool:
    first = next(chain.from_iterable(rows), None)
    return (
        isinstance(first, str) and as_number(first.rpartition(":")[2]) is not None and ":" in first
    )


def _unzip(rows: list[Any], fault: Fault) -> tuple[list[Any], list[float]]:
    labels, values = [], []
    for number, row in enumerate(rows):
        pairs = row.items() if isinstance(row, dict) else [str(x).rpartition(":")[::2] for x in row]
        labels.append([label for label, _ in pairs])
        for label, item in pairs:
            if (value := as_value(item)) is None or label == "":
                raise fault(f"{show(item)} is not a label's value. Give each a number.", number)
            values.append(value)
    return labels, values


def _matrix(
    rows: list[Any], values: list[float] | None, request: Request, fault: Fault
) -> FileMatrix:
    first_row: dict[str, int] = {}
    listed = []
    for number, row in enumerate(rows):
        for item in row:
            if type(item) not in (str, int, float) or item != item or item == "":
                raise fault(f"{show(item)} is not a label's name or id.", number)
            name = str(item)
            first_row.setdefault(name, number)
            listed.append(name)
    if values is None and len(first_row) == len(listed) == len(rows) > 50 and not request.labels:
        raise BadFile(
            "every row lists a label of its own, so this column holds ids or text. "
            f"Check {option('column')}, which counts from 0, or give {option('labels')}."
        )

    known = frozenset(request.names or ())
    # A data frame writes a column of single ids with gaps as 3.0, 1.0, ...
    ids = {name: name[:-2] if _is_whole(name) and name not in known else name for name in first_row}
    numbered = all(map(is_id, ids.values())) and not ids_are_names(request.names)
    for name, row in first_row.items():
        if numbered and int(ids[name]) >= MAX_LABELS:
            raise fault(
                f"label id {name} is past the limit of {MAX_LABELS:,}. If the ids are codes, "
                f"list them all with {option('labels')}.",
                row,
            )
        if known and not numbered and ids[name] not in known:
            raise fault(f"{show(name)} is not one of {option('labels')}. Add it there.", row)
        if not known and re.fullmatch("-[0-9]+", name):
            raise fault(f"label id {name} is negative. Leave padding out of the lists.", row)
    if not (known or numbered):
        _check_not_ids(first_row, listed, fault)
        ids = {name: name for name in first_row}
    names = None if numbered else sorted(set(ids.values()))
    column = {name: at for at, name in enumerate(names or ())}
    place = {name: int(ids[name]) if numbered else column[ids[name]] for name in first_row}

    indices = np.array([place[name] for name in listed], dtype=np.int64)
    indptr = np.cumsum([0, *map(len, rows)])
    n_labels = max(place.values(), default=-1) + 1
    if values is None:
        cells = sets_of(indices, indptr, n_labels, scores=request.scores)
    else:
        data = np.array(values, dtype=np.float64)
        cells = rows_of(data if request.scores else narrow(data), indices, indptr, n_labels)
    matrix = FileMatrix(cells, label_names=names)
    matrix.open_labels = True
    return matrix


def _check_not_ids(first_row: dict[str, int], listed: list[str], fault: Fault) -> None:
    """Refuse a stray word among ids, which would otherwise turn them all into names."""
    words = [name for name in first_row if not re.fullmatch("[0-9.]+", name)]
    if len(words) == 1 and len(first_row) > 2 and listed.count(words[0]) == 1:
        raise fault(
            f"{show(words[0])} is the only label that is not a number. Correct it, or give the "
            f"names with {option('labels')}.",
            first_row[words[0]],
        )
