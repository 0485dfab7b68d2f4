"""JSON Lines and whole JSON documents, as tables."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from mlfast._messages import option
from mlfast.io._errors import MAX_NESTING, BadFile, check_line_cells, show, show_some
from mlfast.io._formats.columns import SAMPLE_ROWS, fault_at, has_digit, is_id_name, is_list_name
from mlfast.io._formats.records import RecordTable, describe_column
from mlfast.io._formats.structures import is_pair, maps_labels
from mlfast.io._options import File
from mlfast.io._text.source import OpenFile

_STRINGS = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def holds_one_value(head: bytes) -> bool:
    """Tell a document from JSON Lines, whose first line is whole and has others below it."""
    lines = [line for line in head.split(b"\n", 1000) if line.lstrip()[:1] not in (b"", b"#")]
    return len(lines) < 2 or _depths(lines[0].decode())[-1] > 0


def read_lines(source: OpenFile, file: File) -> RecordTable:
    """Read an object or a list from each line."""
    lines: list[int] = []

    def records() -> Iterator[Any]:
        for number, line in source.lines():
            if line.strip() and (lines or not line.startswith("#")):
                lines.append(number)
                record = _parse(line, number, "Write one whole object on each line.")
                if isinstance(record, list) and len(record) == 1 and _holds_pairs(record[0]):
                    (record,) = record  # a batch of one
                if isinstance(record, list) and record and _is_row(record[0]):
                    raise BadFile(
                        "this line holds many rows. Write one on each line, or set "
                        f"{option('format', 'json')}.",
                        number,
                    )
                yield record

    return _JsonTable(_members(records(), file), lines, file)


def read_value(source: OpenFile) -> Any:
    """Parse a file that holds one value."""
    text = b"".join(source.blocks())
    for row in re.finditer(rb"\[[^\[\]{}]{1000000,}+", text):
        check_line_cells(row[0].replace(b"\n", b""), b",")
    return _parse(re.sub(r"\A(\s*#.*)+", "", text.decode()), 1, "Correct it.")


def read_document(source: OpenFile, file: File) -> RecordTable:
    """Read one value that holds all the rows: a list, or an object of rows or of columns."""
    document = read_value(source)
    if isinstance(document, dict):
        document = _without_wrapper(document)
    if isinstance(document, list):
        return _JsonTable(
            _members(document if _are_rows(document) else [document], file), None, file
        )
    if not isinstance(document, dict) or not document:
        raise BadFile("it holds no rows.")
    if _is_one_row(document):
        return _JsonTable(_members([document], file), None, file)
    is_named = any(is_list_name(name) or name.lower() == "id" for name in document)
    could_be_columns = _could_be_columns(list(document.values()))
    is_long = could_be_columns and _has_more_cells_than_members(document)
    if could_be_columns and (is_named or (is_long and file.transpose is None)):
        table = _JsonTable(_from_columns(document), None, file)
        is_unclear = isinstance(next(iter(document.values())), list) or _has_digits(document)
        if is_unclear and not is_named:
            table.warnings = (
                "each member was read as a label's column. If each is a row, set "
                f"{option('transpose', False)}.",
            )
        return table
    members = _members(document.values(), file)
    return _JsonTable({"id": dict(enumerate(document))} | members, None, file)


class _JsonTable(RecordTable):
    """The members of the rows. Each maps the rows that have it to its value there."""

    def __init__(
        self, members: dict[str, dict[int, Any]], lines: Sequence[int] | None, file: File
    ) -> None:
        if not members:
            raise BadFile("it holds no rows.")
        for name in list(members):
            members |= _inner_members(name, members[name])
        self._members = list(members.values())
        self._n_rows = len(lines or ()) or 1 + max(max(cells, default=0) for cells in self._members)
        columns = [
            describe_column(name, list(islice(cells.values(), SAMPLE_ROWS)))
            for name, cells in members.items()
        ]
        super().__init__(columns, self._column, lines, file)

    def _column(self, place: int) -> list[Any]:
        cells = self._members[place]
        return list(
            cells.values() if len(cells) == self._n_rows else map(cells.get, range(self._n_rows))
        )

    def check_filled(self, places: Iterable[int]) -> None:
        """Refuse an absent member where labels are expected, unless `blank` says what it means."""
        for place in places:
            if len(cells := self._members[place]) < self._n_rows and self._file.blank is None:
                raise fault_at(
                    f"{show(self.columns[place].name)} is missing here, though other rows have "
                    f"it. Say what that means with {option('blank')}, or choose with "
                    f"{option('column')} or {option('labels')}.",
                    next(row for row in range(self._n_rows) if row not in cells),
                    self._lines,
                )


def _members(records: Iterable[Any], file: File) -> dict[str, dict[int, Any]]:
    members: dict[str, dict[int, Any]] = defaultdict(dict)
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            record = {"scores" if file.scores else "labels": record}
        for name, value in record.items():
            members[name][row] = value
    return members


def _inner_members(name: str, cells: dict[int, Any]) -> dict[str, dict[int, Any]]:
    """Make columns such as meta.id from an object that describes the row and holds no labels."""
    first = next(iter(cells.values()), None)
    if not isinstance(first, dict) or is_list_name(name) or is_pair(first):
        return {}
    if maps_labels(first) and not any(map(is_id_name, first)):
        return {}
    inner: dict[str, dict[int, Any]] = defaultdict(dict)
    for row, cell in cells.items():
        if isinstance(cell, dict):
            for member, value in cell.items():
                if not isinstance(value, list | dict):
                    inner[f"{name}.{member}"][row] = value
    return inner


def _holds_pairs(item: Any) -> bool:
    return isinstance(item, list) and all(isinstance(pair, dict) and is_pair(pair) for pair in item)


def _is_row(item: Any) -> bool:
    """Tell an item that is a row from one that is a label, a value, or a label with its score."""
    if isinstance(item, list):
        return not (is_pair(item) and isinstance(item[0], str))
    return isinstance(item, dict) and not ("score" in item or is_pair(item))


def _are_rows(items: list[Any]) -> bool:
    """Tell a list of rows from one row's labels, values or label-score pairs."""
    if not items or not isinstance(items[0], list | dict):
        return not items
    if not all(isinstance(item, dict) and len(item) == 2 and is_pair(item) for item in items):
        return isinstance(items[0], list) or len(items) > 1 or not is_pair(items[0])
    return len({str(item.get("label", place)) for place, item in enumerate(items)}) < len(items)


def _without_wrapper(document: dict[str, Any]) -> Any:
    """Take the rows out of pandas' "split" and "table" forms, or from beside other facts."""
    if {"columns", "data"} <= document.keys() <= {"columns", "index", "data"}:
        names, rows = document["columns"], document["data"]
        try:
            if "index" in document:
                names = ["", *names]
                rows = [[key, *row] for key, row in zip(document["index"], rows, strict=True)]
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        except (TypeError, ValueError):
            raise BadFile("its columns, index and data differ in length. Save it again.") from None
    lists = [name for name, value in document.items() if isinstance(value, list)]
    tables = [name for name in lists if document[name] and _are_rows(document[name])]
    records = [name for name in tables if isinstance(document[name][0], dict)]
    if len(records) > 1 and not any(is_pair(document[name][0]) for name in records):
        raise BadFile(f"{show_some(records)} each hold rows. Save the one that is meant alone.")
    if len(records) == 1 or (len(tables) == len(lists) == 1):
        return document[(records or tables)[0]]
    return _beside_matrix(document, lists, tables[0]) if len(tables) == 1 else document


def _beside_matrix(document: dict[str, Any], lists: list[str], matrix: str) -> Any:
    """Make rows of the lists with an item per row of a matrix. Another may name its columns."""
    rows = document[matrix]
    columns = {name: document[name] for name in lists if len(document[name]) == len(rows)}
    if others := [document[name] for name in lists if name not in columns]:
        names = list(dict.fromkeys(name for name in others[0] if isinstance(name, str)))
        if others != [names] or any(not isinstance(r, list) or len(r) != len(names) for r in rows):
            return document
        columns[matrix] = [dict(zip(names, row, strict=True)) for row in rows]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _is_one_row(document: dict[str, Any]) -> bool:
    values = list(document.values())
    scalars = [
        value for value in values if not isinstance(value, list | dict) and value is not None
    ]
    if len(scalars) == len(values) and all(isinstance(value, str) for value in values):
        return any(map(is_list_name, document)) or maps_labels(document)
    if scalars:
        return True
    return (
        len(values) == 1
        and bool(is_list_name(next(iter(document))))
        and not _holds_lists(values[0])
    )


def _holds_lists(column: Any) -> bool:
    cells = column.values() if isinstance(column, dict) else column or ()
    return any(isinstance(cell, list) for cell in cells)


def _could_be_columns(values: list[Any]) -> bool:
    if all(isinstance(value, dict) for value in values):
        return all(value.keys() == values[0].keys() for value in values)
    return all(isinstance(value, list) and len(value) == len(values[0]) for value in values)


def _has_more_cells_than_members(document: dict[str, Any]) -> bool:
    """Tell whether the members look like columns: data sets mostly have more rows than labels."""
    first = next(iter(document.values()))
    if isinstance(first, dict):  # pandas' default form, whose inner keys are the index
        return _has_digits(first) and len(first) > len(document)
    are_numbers = all(type(cell) in (int, float, bool) for cell in first)
    return are_numbers and len(first) > len(document)


def _has_digits(keys: Iterable[str]) -> bool:
    """Tell whether keys look like ids."""
    return all(map(has_digit, islice(keys, 20)))


def _from_columns(document: dict[str, Any]) -> dict[str, dict[int, Any]]:
    first = next(iter(document.values()))
    if isinstance(first, list):
        return {name: dict(enumerate(cells)) for name, cells in document.items()}
    columns = {name: dict(enumerate(map(cells.get, first))) for name, cells in document.items()}
    return {"": dict(enumerate(first))} | columns


def _depths(text: str) -> Any:
    """Return how deeply the text nests after each bracket, from 0 before the first."""
    brackets = _STRINGS.sub("", text).encode().translate(None, _NOT_BRACKETS)
    steps = np.where(np.isin(np.frombuffer(brackets, np.uint8), list(b"[{")), 1, -1)
    return np.append(0, steps.cumsum())


def _parse(text: str, line: int, advice: str) -> Any:
    if text.count("[") + text.count("{") > MAX_NESTING and _depths(text).max() > MAX_NESTING:
        raise BadFile(f"it nests past the limit of {MAX_NESTING}.", line)
    try:
        return _DECODER.decode(text.rstrip() if "\n" in text else text.strip())
    except ValueError as error:
        cause, line = getattr(error, "msg", str(error)), line + getattr(error, "lineno", 1) - 1
        raise BadFile(f"this is not valid JSON ({cause}). {advice}", line) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("an object repeats a member")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
