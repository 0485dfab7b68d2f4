"""Sparse inputs, read as blocks of entries whose columns are known to be in range."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from mlfast._inputs.cells import ListCells
from mlfast._inputs.source import Rows, Source
from mlfast._kernels import Array, Ints, lists


class Sparse(Source):
    """An input that stores only some cells."""

    ranked_only = False  # the scores are made up from the order of the labels
    _inverse: Ints | None = None

    def entries_before(self) -> Array:
        """Return, for each row and for the end, at most how many entries precede it."""
        raise NotImplementedError

    def _slice(self, rows: Rows) -> tuple[ListCells, Array]:
        raise NotImplementedError

    def reorder(self, order: Ints) -> None:
        super().reorder(order)
        assert self.order is not None
        self._inverse = np.argsort(self.order)

    def read(self, rows: Rows) -> tuple[ListCells, Array]:
        """Return the stored cells, in the order stored, and their values."""
        cells, values = self._slice(rows)
        if rows.kept is not None:
            wanted = np.zeros(rows.stop - rows.start, bool)
            wanted[rows.kept] = True
            keep = np.repeat(wanted, np.diff(cells.starts))
            cells, values = cells.select(keep), values[keep]
            cells.starts = np.append(cells.starts[rows.kept], cells.total)
        if (entry := _first_outside(cells.columns, cells.n_labels)) is not None:
            raise ValueError(
                f"{self.name} lists column {cells.columns[entry]} in row "
                f"{self.first_row + rows.number(cells.row_of(entry))}, but its columns run from 0 "
                f"to {cells.n_labels - 1}. Check its indices and its number of labels."
            )
        if self._inverse is not None:
            cells.columns = self._inverse[cells.columns]
        return cells, self.widen(values)


def _first_outside(indices: Ints, size: int) -> int | None:
    unsigned = indices.view(np.uint64)  # negative numbers become huge
    if len(indices) and unsigned.max() >= size:
        return int(np.argmax(unsigned >= size))
    return None


def _as_int64(indices: Array) -> Ints:
    return np.require(indices, np.int64, ["C", "A"])


class Compressed(Sparse):
    """Compressed sparse rows."""

    def __init__(self, indptr: Array, indices: Array, data: Array, shape: tuple[int, ...]) -> None:
        self.indptr = indptr
        self.indices = indices
        self.data = data
        self.shape = shape
        self.dtype = data.dtype

    def parts(self) -> list[Array]:
        return [self.data]

    def entries_before(self) -> Array:
        return self.indptr

    def cut(self, rows: slice) -> Compressed:
        """Return a run of rows that can be pickled without the others."""
        part, starts = copy.copy(self), self.indptr[rows.start : rows.stop + 1]
        part.indptr, part.shape = starts - starts[0], (len(starts) - 1, self.shape[1])
        part.indices, part.data = (a[starts[0] : starts[-1]] for a in (self.indices, self.data))
        return part

    def _slice(self, rows: Rows) -> tuple[ListCells, Array]:
        starts = _as_int64(self.indptr[rows.start : rows.stop + 1])
        entries = slice(starts[0], starts[-1])
        cells = ListCells(starts - starts[0], _as_int64(self.indices[entries]), self.shape[1])
        return cells, self.data[entries]


class Padded(Sparse):
    """The same number of entries in every row, with column -1 where there is none."""

    def __init__(self, indices: Source, scores: Source | None, n_labels: int) -> None:
        self.indices: Any = indices
        self.scores: Any = scores
        self.shape = (indices.shape[0], n_labels)
        self.ranked_only = scores is None
        self.dtype = np.dtype(np.float64) if scores is None else scores.dtype
        self.bfloat16 = scores is not None and scores.bfloat16

    def parts(self) -> list[Array]:
        return [] if self.scores is None else list(self.scores.parts())

    def entries_before(self) -> Array:
        return np.arange(self.shape[0] + 1) * int(self.indices.shape[1])

    def widen(self, values: Array) -> Array:
        return values  # `scores` has done so

    def _slice(self, rows: Rows) -> tuple[ListCells, Array]:
        rows, k = Rows(rows.start, rows.stop), self.indices.shape[1]
        listed = self.indices.read(rows).ravel()
        cells = ListCells(np.arange(rows.size + 1) * k, _as_int64(listed), self.shape[1])
        if self.scores is None:
            values = np.tile(-np.arange(k, dtype=np.float64), rows.size)
        else:
            values = self.scores.read(rows).ravel()
        keep = listed != -1
        return (cells, values) if keep.all() else (cells.select(keep), values[keep])


def from_scipy(matrix: Any, name: str) -> Compressed:
    """Wrap any SciPy format, keeping repeated entries, which SciPy's own conversions would add."""
    shape = tuple(map(int, matrix.shape))
    if len(shape) != 2:
        nothing = np.zeros(0)
        return Compressed(nothing, nothing, nothing, shape)  # to be refused with both shapes
    if matrix.format in ("csr", "csc", "bsr"):
        n_major = shape[matrix.format == "csc"] // getattr(matrix, "blocksize", (1,))[0]
        _check_pointers(matrix, n_major, name)
    if matrix.format == "csr":
        return Compressed(matrix.indptr, matrix.indices, matrix.data, shape)
    if matrix.format == "csc":
        columns = np.repeat(np.arange(shape[1]), np.diff(matrix.indptr))
        stored = len(columns)
        return from_coordinates(matrix.indices[:stored], columns, matrix.data[:stored], shape, name)
    if matrix.format != "coo":
        matrix = matrix.tocoo()
    return from_coordinates(matrix.row, matrix.col, matrix.data, shape, name)


def from_coordinates(
    rows: Array, columns: Array, data: Array, shape: tuple[int, ...], name: str
) -> Compressed:
    if not len(rows) == len(columns) == len(data):
        raise ValueError(f"{name} has unequal numbers of rows, columns and values. Rebuild it.")
    rows = _as_int64(rows)
    if (entry := _first_outside(rows, shape[0])) is not None:
        raise ValueError(
            f"{name} has an entry in row {rows[entry]}, but its rows run from 0 to "
            f"{shape[0] - 1}. Check its indices and its shape."
        )
    starts, order = lists.group(rows, shape[0])
    return Compressed(starts, columns[order], data[order], shape)


def _check_pointers(matrix: Any, n_major: int, name: str) -> None:
    indptr, indices = matrix.indptr, matrix.indices
    stored = min(len(indices), len(matrix.data))
    if indptr.dtype.kind != "i" or indices.dtype.kind not in "iu":
        fault = "its indptr and indices are not integers"
    elif indptr.shape != (n_major + 1,) or indices.ndim != 1:
        fault = f"its indptr has {indptr.size} items, not {n_major + 1}"
    elif indptr[0] != 0 or indptr[-1] > stored:
        fault = f"its indptr runs from {indptr[0]} to {indptr[-1]}, with {stored} entries stored"
    elif (falls := indptr[1:] < indptr[:-1]).any():
        fault = f"its indptr falls after item {falls.argmax()}"
    else:
        return
    raise ValueError(f"{name} is a malformed sparse matrix: {fault}. Rebuild it.")
