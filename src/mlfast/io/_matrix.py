"""The matrices that readers build."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlfast._inputs.containers import LabelMatrix
from mlfast._messages import Message
from mlfast.io._errors import BadFile, check_shape, show_some
from mlfast.io._options import PREDICTED, File

is_id = re.compile("0|[1-9][0-9]{0,17}").fullmatch


@dataclass(eq=False)
class RowKey:
    """A column that could identify rows, and how strong a claim its own file gives it."""

    title: str
    name: str | None
    cells: Sequence[str]
    is_given: bool = False  # by id_column=
    is_index: bool = False  # it has no name of its own, as a data frame's index
    counts_rows: bool = False  # it is an index that only numbers the rows

    @cached_property
    def distinct(self) -> frozenset[str]:
        """The cells, each once."""
        return frozenset(self.cells)

    @property
    def is_unique(self) -> bool:
        """Whether no cell repeats."""
        return len(self.distinct) == len(self.cells)


class FileMatrix(LabelMatrix):
    """A `LabelMatrix` that says how it was read, and remembers what other files may still settle.

    Attributes
    ----------
    summary : str
        One line: the format, the shape, the first names, and the part that each column played.
    notes : list of str
        Counts of whatever was dropped or filled in.
    extra_columns : mapping
        The cells of the columns that `File` asked for, as text.
    """

    path = "the file"
    role = "truth"
    format = ""
    details: tuple[str, ...] = ()  # for the summary
    raw_notes: tuple[str, ...] = ()  # the notes, with `option` marks
    warnings: tuple[str, ...] = ()  # other readings that the file admits, with `option` marks
    lines: Sequence[int] | None = None  # on which the rows start
    extra_columns: Mapping[str | int, Sequence[str]] = {}

    key: RowKey | None = None  # the one that gave `row_ids`
    keys: tuple[RowKey, ...] = ()  # all that could
    unused: tuple[str, ...] = ()  # the titles of the columns that gave no labels
    kept_rows: NDArray[np.bool_] | None = None  # of the file's rows, if some were dropped
    could_be_long = False  # its keys repeat, each time with another single label
    n_blank_lines = 0  # at the end, which could be rows

    lists_labels = False  # only the labels that occur are known
    partial_rows: NDArray[np.bool_] | None = None  # in these, what is not listed is unknown
    comment_names: tuple[str, ...] | None = None  # which may be the labels' names
    is_in_column_order = True  # and not in that of the alphabet, for want of any other
    omits_keys = False  # mappings that hold zeros also leave labels out
    lacks_scores = False  # lists were read as scores of 1
    encoding_is_guess = False  # any code page would have decoded the names
    has_blanks = False  # cells are empty, and nothing says what that means

    @property
    def is_prediction(self) -> bool:
        """Whether it holds scores or hard predictions."""
        return self.role in PREDICTED

    @property
    def counted_rows(self) -> bool:
        """Whether the ids only number the rows."""
        return self.key is not None and self.key.counts_rows

    @property
    def notes(self) -> list[Message]:
        """Count what was dropped or filled in."""
        notes = list(self.raw_notes)
        if self.partial_rows is not None and self.unknown is not None:
            notes.append(f"{self.unknown.nnz:,} absent or empty cells are unknown in all.")
        return list(map(self.message, notes))

    @property
    def summary(self) -> str:
        """Say what was read."""
        n_rows, n_labels = self.shape
        shape = f"{self.format}, {n_rows:,} x {n_labels:,} (rows x labels)"
        names = f"labels {show_some(self.label_names, 4)}" if self.label_names else "no label names"
        key = f"key {self.key.title}" if self.key else "no key"
        in_key = (self.key.title, *self.key.title.split(" and ")) if self.key else ()
        unused = [title for title in self.unused if title not in in_key]
        if len(unused) > 8:
            unused[8:] = [f"and {len(unused) - 8:,} more"]
        parts = [shape, key, *self.details, names]
        if unused:
            parts.append(f"unused {', '.join(unused)}")
        return f"{self.path}: {'; '.join(parts)}"

    def changed(self, **attributes: Any) -> Self:
        """Return a copy with other attributes."""
        other = copy.copy(self)
        vars(other).update(attributes)
        return other

    def keyed(self, key: RowKey | None) -> Self:
        """Return a copy whose rows this column identifies."""
        return self.changed(key=key, row_ids=key.cells if key else None)

    def with_warnings(self, *warnings: str) -> Self:
        """Return a copy that will warn of other readings."""
        return self.changed(warnings=(*self.warnings, *warnings))

    def with_note(self, note: str) -> Self:
        """Return a copy with one more note."""
        return self.changed(raw_notes=(*self.raw_notes, note))

    def message(self, text: str) -> Message:
        """Make a message about this file, whose options are those that reach it."""
        return Message(f"{self.path}: {text}", self.role)


def as_csr(values: Any, indices: Any, indptr: Any, n_labels: int) -> Any:
    """Return a sparse matrix. Repeats are kept, since adding them up would invent a value."""
    return sparse.csr_array((values, indices, indptr), shape=(len(indptr) - 1, n_labels))


def listed_matrix(
    indices: Any, indptr: Any, n_labels: int, values: NDArray[Any] | None, file: File
) -> FileMatrix:
    """Build the matrix of rows that list labels. Without values, each gets 1 or a rank's score."""
    if values is not None:
        values = values if file.scores else narrow(values)
        return FileMatrix(as_csr(values, indices, indptr, n_labels))
    if file.scores and file.ranked:
        ranks = np.arange(1, len(indices) + 1) - np.repeat(indptr[:-1], np.diff(indptr))
        # All stay above the default threshold, as listed labels do without ranks.
        cells = highest_of_repeats(as_csr(0.5 + 0.5 / ranks, indices, indptr, n_labels))
        return FileMatrix(cells).with_note(
            "each listed label was given the score 0.5 + 0.5 / rank."
        )
    cells = as_csr(np.ones(len(indices), dtype=bool), indices, indptr, n_labels)
    cells.sum_duplicates()
    matrix = FileMatrix(cells.astype(np.float64 if file.scores else np.int8))
    return matrix.changed(lacks_scores=file.scores)


def stored(values: Any) -> Any:
    """Return the cells of a dense matrix, or those that a sparse one stores."""
    return values if isinstance(values, np.ndarray) else values.data


def spread_rows(matrix: Any, present: NDArray[np.bool_]) -> Any:
    """Return a sparse matrix with its rows in the places that are `present`, and others empty."""
    indptr = matrix.indptr[np.append(0, present.cumsum())]
    return as_csr(matrix.data, matrix.indices, indptr, matrix.shape[1])


def highest_of_repeats(matrix: Any) -> Any:
    """Return a sparse matrix in which each cell that is stored several times keeps its maximum."""
    if not matrix.nnz:
        return matrix
    matrix = matrix.sorted_indices()
    is_first = np.append(True, np.diff(matrix.indices) != 0)
    is_first[matrix.indptr[matrix.indptr < matrix.nnz]] = True
    firsts = np.flatnonzero(is_first)
    values = np.maximum.reduceat(matrix.data, firsts)
    indptr = np.searchsorted(firsts, matrix.indptr)
    return as_csr(values, matrix.indices[firsts], indptr, matrix.shape[1])


def select_entries(matrix: Any, keep: NDArray[np.bool_]) -> Any:
    """Return a sparse matrix with only some of its stored entries."""
    indptr = np.append(0, np.cumsum(keep))[matrix.indptr]
    return as_csr(matrix.data[keep], matrix.indices[keep], indptr, matrix.shape[1])


def as_matrix(array: Any, *, weights: bool = False) -> Any:
    """Check an array from a binary file, and return it dense or as compressed rows."""
    if array.dtype.kind not in "biuf":
        raise BadFile(f"it holds values of type {array.dtype}. Save a matrix of real numbers.")
    if weights and array.ndim == 1:
        return array[:, None]
    if array.ndim != 2:
        raise BadFile(
            f"it holds an array of shape {array.shape}. Save a matrix with a row per instance "
            "and a column per label."
        )
    if isinstance(array, np.ndarray):
        return array
    check_shape(*array.shape, dense=False)
    if hasattr(array, "check_format"):
        array.check_format(full_check=True)
        # SciPy does not examine the pointers of a matrix that stores nothing.
        if (np.diff(array.indptr) < 0).any():
            raise BadFile("its sparse matrix is damaged. Save it again.")
    if array.format in ("csr", "csc"):
        return sparse.csr_array(array)
    cells = array.tocoo()
    order = np.argsort(cells.row, kind="stable")
    indptr = np.searchsorted(cells.row[order], np.arange(cells.shape[0] + 1))
    return as_csr(cells.data[order], cells.col[order], indptr, cells.shape[1])


def narrow(values: NDArray[Any]) -> NDArray[Any]:
    """Return truth as int8 if that changes no value."""
    with np.errstate(invalid="ignore"):
        small = values.astype(np.int8, copy=False)
    return small if small is values or np.array_equal(small, values) else values


def ids_are_names(names: Sequence[str] | frozenset[str] | None) -> bool:
    """Tell whether a listed number means the label of that name rather than that column."""
    return names is not None and any(map(is_id, names))


def is_count(cells: Sequence[str]) -> bool:
    """Tell whether cells number their rows, from 0 or from 1."""
    start = 0 if cells[0] == "0" else 1
    numbers = range(start, start + len(cells))
    return cells[-1] == str(numbers[-1]) and list(cells) == list(map(str, numbers))


def places_of(wanted: Iterable[str], among: Iterable[str]) -> NDArray[np.int64]:
    """Return where each wanted key or name stands among others, or -1."""
    place = {name: number for number, name in enumerate(among)}
    return np.fromiter(map(place.get, wanted, repeat(-1)), np.int64)


def select_rows(matrix: FileMatrix, rows: NDArray[np.int64]) -> FileMatrix:
    """Return some rows, and all that goes with them. -1 stands for a row in which nothing is."""
    present = rows >= 0

    def cells(part: Any) -> Any:
        if part is None or present.all():
            return None if part is None else part[rows]
        part = part[rows[present]]
        if isinstance(part, np.ndarray) and matrix.role != "scores":
            whole = np.full((len(rows), part.shape[1]), -1 if (part == -1).any() else 0, part.dtype)
            whole[present] = part
            return whole
        return spread_rows(with_every_cell(part) if isinstance(part, np.ndarray) else part, present)

    def items(column: Any, filler: Any = "") -> Any:
        return None if column is None else [column[row] if row >= 0 else filler for row in rows]

    keys = {key: replace(key, cells=items(key.cells)) for key in (*matrix.keys, matrix.key) if key}
    return matrix.changed(
        values=cells(matrix.values),
        unknown=cells(matrix.unknown),
        weights=None if matrix.weights is None else matrix.weights[rows],
        partial_rows=None if matrix.partial_rows is None else matrix.partial_rows[rows] & present,
        lines=items(matrix.lines, 0),
        row_ids=items(matrix.row_ids),
        key=matrix.key and keys[matrix.key],
        keys=tuple(keys[key] for key in matrix.keys),
        extra_columns={name: items(column) for name, column in matrix.extra_columns.items()},
    )


def with_every_cell(values: NDArray[Any]) -> Any:
    """Return dense numbers as a sparse matrix that stores them all, since 0 is a score too."""
    n_rows, n_labels = values.shape
    values = values.astype(np.float32) if values.dtype == np.float16 else values
    columns, starts = np.tile(np.arange(n_labels), n_rows), np.arange(n_rows + 1) * n_labels
    return as_csr(values.ravel(), columns, starts, n_labels)
