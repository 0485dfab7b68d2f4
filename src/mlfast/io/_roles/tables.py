"""From a table whose columns have roles to a matrix."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlfast._messages import option
from mlfast.io._context import Context
from mlfast.io._errors import BadFile, show
from mlfast.io._formats.columns import (
    FileTable,
    Kind,
    fault_at,
    has_digit,
    is_id_list,
    title,
)
from mlfast.io._formats.csv_records import RAGGED_SEPARATOR
from mlfast.io._formats.numbers import are_marks
from mlfast.io._formats.records import as_list, as_text, as_texts
from mlfast.io._matrix import FileMatrix, RowKey, is_count
from mlfast.io._options import File
from mlfast.io._roles.choice import Roles
from mlfast.io._roles.lists import ListColumn
from mlfast.io._roles.long_tables import LongTable
from mlfast.io._roles.separators import ListSplitter, ListTexts
from mlfast.io._roles.vectors import as_vectors
from mlfast.io._vocabulary import check_distinct

_is_total = re.compile(r"(?i)((grand|column) )?(totals?|sums?|all|mean|average|avg):?").fullmatch


class LoadedTable:
    """The columns that have roles, read in full. Lists of labels wait for their separator."""

    def __init__(self, table: FileTable, roles: Roles, file: File, context: Context) -> None:
        self._table = table
        self._roles = roles
        self._file = file
        self._context = context
        valued = [] if roles.scores is None else [roles.scores]
        table.check_filled([*roles.matrix, *roles.lists[:1], *valued])
        others = {*roles.lists, *valued, *roles.ids, *roles.other_keys, *roles.extra}
        self._numbers, self._cells, self._lines = table.load(roles.matrix, sorted(others))
        self._notes: list[str] = []
        self._check_one_header()
        self._drop_total_column()
        self._drop_total_row()
        self._vectors: FileMatrix | None = None
        self._lists: ListColumn | None = None
        self.texts = ListTexts([], [])
        if roles.is_long:
            self.texts = ListTexts([], set(self._texts(roles.lists[0])) - {""})
        elif roles.lists:
            self._load_lists()

    def _check_one_header(self) -> None:
        """Refuse the header of a second file among lists, where it would pass for a row."""
        names = {place: self._table.columns[place].name for place in self._cells}
        if not (self._table.is_text and self._roles.lists and len(names) > 1):
            return
        cells, name = self._cells[self._roles.lists[0]], names[self._roles.lists[0]]
        if name in cells:
            row = cells.index(name)
            if all(self._cells[place][row] == names[place] for place in names):
                raise fault_at("this line repeats the header. Remove it.", row, self._lines)

    def _drop_total_column(self) -> None:
        """Leave out a spreadsheet's last column, if it says that it sums up the others and does."""
        places = self._roles.matrix
        if len(places) < 3 or len(self._numbers) < 3 or self._file.label_names:
            return
        word = self._table.columns[places[-1]].heading
        # A column of marks may be a label, whatever it is called.
        stands_out = _is_total(word) and not are_marks(self._numbers[:, -1])
        if stands_out and _ends_in_sums(self._numbers.T, or_means=False):
            places.pop()
            self._numbers = self._numbers[:, :-1]
            self._notes.append(f"1 column, {show(word)}, sums up the others and was left out.")

    def _drop_total_row(self) -> None:
        """Leave out a spreadsheet's last line, if it says that it sums up the others and does."""
        roles = self._roles
        n_rows = len(self._numbers if roles.matrix else self._cells[roles.lists[0]])
        if n_rows < 3 or self._file.weights:
            return
        last = (as_text(self._cells[place][-1]) for place in (*roles.ids, *roles.other_keys))
        word = next(filter(_is_total, last), "")
        if roles.matrix:
            stands_out = word or not (self._file.scores or are_marks(self._numbers[-1]))
            is_total = stands_out and _ends_in_sums(self._numbers, or_means=bool(word))
        else:
            is_total = self._ends_in_counts(word)
        if not is_total:
            return
        if not word:
            cause = "this row holds the sums of the others. Remove it."
            raise fault_at(cause, n_rows - 1, self._lines)
        self._numbers = self._numbers[:-1] if roles.matrix else None
        self._cells = {place: cells[:-1] for place, cells in self._cells.items()}
        self._lines = None if self._lines is None else self._lines[:-1]
        self._notes.append(f"1 row, {show(word)}, sums up the others and was left out.")

    def _ends_in_counts(self, word: str) -> bool:
        """Tell whether a row called Total has no list, or only numbers below lists of names."""
        if "total" not in word.lower() or not self._table.is_text:
            return False
        *cells, last = self._cells[self._roles.lists[0]]
        return not last or (bool(is_id_list(last)) and not any(map(has_digit, cells)))

    def _load_lists(self) -> None:
        roles, file = self._roles, self._file
        cells = self._cells[roles.lists[0]]
        if isinstance(cells, np.ndarray) and cells.ndim == 2 and roles.scores is None:
            column = self._table.columns[roles.lists[0]]
            self._vectors = as_vectors(cells, column, file, self._context)
            if self._vectors is not None:
                return
        if len(roles.lists) > 1:
            rows = zip(*map(self._texts, roles.lists), strict=True)
            cells = [_as_one_cell(list(filter(None, row))) for row in rows]
        scores = None if roles.scores is None else as_list(self._cells[roles.scores])
        self._lists = ListColumn(as_list(cells), self._lines, file, scores)
        is_ragged = file.ragged_from is not None or len(roles.lists) > 1
        self.texts = self._lists.texts(RAGGED_SEPARATOR if is_ragged else file.label_separator)

    def _texts(self, place: int) -> list[str]:
        cells = as_list(self._cells[place])
        return cells if self._table.is_text else as_texts(cells)

    def matrix(
        self, others: Sequence[ListTexts], declared: frozenset[str], known: frozenset[str]
    ) -> FileMatrix:
        """Build the matrix. The other files' lists and all known names guide the splitting."""
        table, roles, columns = self._table, self._roles, self._table.columns
        if roles.is_long:
            matrix = self._long()
        elif self._lists is not None:
            splitter = ListSplitter(self.texts, others, declared, known, self._context.form)
            matrix = self._lists.matrix(splitter, columns[roles.lists[0]], self._context)
        else:
            matrix = self._vectors or self._dense()
        if not roles.is_long:
            matrix = self._with_keys(matrix.changed(lines=self._lines))
        details = list(table.details)
        if roles.lists:
            onwards = " and after" if self.texts.given == RAGGED_SEPARATOR else ""
            details.append(f"listed in {title(columns, roles.lists[0])}{onwards}")
        details += matrix.details
        if roles.scores is not None:
            details.append(f"values in {title(columns, roles.scores)}")
        used = {*roles.matrix, *roles.lists, roles.scores, *roles.extra}
        unused = [at for at, c in enumerate(columns) if at not in used and c.kind is not Kind.BLANK]
        matrix = matrix.changed(
            details=tuple(details),
            unused=tuple(title(columns, place) for place in unused),
            could_be_long=roles.could_be_long,
        ).with_warnings(*table.warnings, *roles.warnings)
        if table.warning_without_key and matrix.key is None:
            matrix = matrix.with_warnings(table.warning_without_key)
        return matrix.changed(raw_notes=(*matrix.raw_notes, *self._notes))

    def _dense(self) -> FileMatrix:
        places, columns = self._roles.matrix, self._table.columns
        matrix = FileMatrix(self._numbers)
        names = [columns[place].name for place in places]
        if "" in names:
            raise BadFile(
                f"column {places[names.index('')]} (counting from 0) holds numbers and has no "
                f"name. Name it, or choose the columns with {option('labels')}."
            )
        if None not in names:
            matrix.label_names = tuple(map(str, names))
            check_distinct(matrix.label_names)
        elif comment := self._table.comment_names:
            matrix.comment_names = tuple(comment[place] for place in places)
        return matrix

    def _key(self, place: int) -> RowKey:
        table = self._table
        name, cells = table.columns[place].name, self._texts(place)
        is_index = table.columns[place].is_bare_index
        counts = is_index and (table.own_key_counts if place == table.own_key else is_count(cells))
        is_given = self._file.id_column is not None
        return RowKey(title(table.columns, place), name, cells, is_given, is_index, counts)

    def _with_keys(self, matrix: FileMatrix) -> FileMatrix:
        roles = self._roles
        own = list(map(self._key, roles.ids))
        # A column that calls itself an id stays one when it repeats, so that this is reported.
        unique = (key for key in own if key.is_unique)
        key = next(unique, own[0] if roles.n_named_ids else None)
        keys = (*own, *map(self._key, roles.other_keys))
        return matrix.changed(keys=keys, extra_columns=self._extra_columns()).keyed(key)

    def _extra_columns(self) -> dict[str | int, list[str]]:
        return dict(zip(self._file.extra_columns, map(self._texts, self._roles.extra), strict=True))

    def _long(self) -> FileMatrix:
        roles = self._roles
        values = None if roles.scores is None else self._texts(roles.scores)
        table = LongTable(self._key(roles.ids[0]), self._texts(roles.lists[0]), values, self._lines)
        return table.matrix(self._extra_columns(), self._file, self._context)


def _ends_in_sums(numbers: NDArray[Any], *, or_means: bool) -> bool:
    """Tell whether the last row holds the sums of the others, as a spreadsheet rounds them."""
    rows, last = numbers[:-1], numbers[-1]
    with np.errstate(all="ignore"):
        totals = [np.nansum(rows, axis=0, dtype=np.float64)]
        if or_means:
            totals.append(totals[0] / np.maximum((rows == rows).sum(axis=0), 1))
        return any(np.allclose(last, row, rtol=0.01, atol=0.006) for row in totals)


def _as_one_cell(cells: list[str]) -> str:
    """Join cells that each hold a label, or an object of a label and its score."""
    are_objects = bool(cells) and all(cell.startswith("{") for cell in cells)
    return f"[{', '.join(cells)}]" if are_objects else RAGGED_SEPARATOR.join(cells)
