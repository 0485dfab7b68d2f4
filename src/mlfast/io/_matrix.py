"""The matrices that readers build."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlfast._inputs.containers import LabelMatrix
from mlfast.io._errors import BadFile, check_shape, option, show_some

is_id = re.compile("0|[1-9][0-9]{0,17}").fullmatch


class FileMatrix(LabelMatrix):
    """A `LabelMatrix` that remembers what its file left open, for `align` to settle."""

    path = "the file"
    open_labels = False  # only the labels that occur are known
    counted_rows = False  # the ids are an unnamed column that counts the rows


def rows_of(values: Any, indices: Any, indptr: Any, n_labels: int) -> Any:
    """Return a sparse matrix. Repeats are kept, since adding them up would invent a value."""
    return sparse.csr_array((values, indices, indptr), shape=(len(indptr) - 1, n_labels))


def sets_of(indices: Any, indptr: Any, n_labels: int, *, scores: bool) -> Any:
    """Return a sparse matrix that holds 1 for each listed label."""
    matrix = rows_of(np.ones(len(indices), dtype=bool), indices, indptr, n_labels)
    matrix.sum_duplicates()
    return matrix.astype(np.float64 if scores else np.int8)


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
    return rows_of(cells.data[order], cells.col[order], indptr, cells.shape[1])


def narrow(values: NDArray[Any]) -> NDArray[Any]:
    """Return truth as int8 if that changes no value."""
    with np.errstate(invalid="ignore"):
        small = values.astype(np.int8, copy=False)
    return small if small is values or np.array_equal(small, values) else values


def used_labels(matrix: LabelMatrix) -> tuple[NDArray[Any], Sequence[str]]:
    """Return the columns that an open matrix uses, and the name or id of each."""
    if matrix.label_names is not None:
        return np.arange(matrix.shape[1]), matrix.label_names
    used = np.unique(matrix.values.indices)
    return used, list(map(str, used.tolist()))


def close(matrix: FileMatrix, count: int, names: Sequence[str] | None, origin: str) -> FileMatrix:
    """Move an open matrix into the label space that `origin` declares."""
    indices = matrix.values.indices
    if matrix.label_names is not None or ids_are_names(names):
        if names is None:
            raise BadFile(
                f"it lists labels by name, and {origin} does not say which column each name is. "
                f"Give the names in column order with {option('labels')}."
            )
        used, listed = used_labels(matrix)
        place = {name: number for number, name in enumerate(names)}
        if missing := [name for name in listed if name not in place]:
            raise BadFile(
                f"it lists {show_some(missing)}, but the labels of {origin} are "
                f"{show_some(names)}. Make them cover every label that occurs."
            )
        places = np.array([place[name] for name in listed], dtype=np.int64)
        indices = places[np.searchsorted(used, indices)]
    elif indices.size and (largest := indices.max()) >= count:
        fix = "Check that the two belong together."
        if largest == count and indices.min() > 0:
            fix = f"If its ids count from 1, set {option('labels')} to '1..{count}'."
        raise BadFile(f"it lists label {largest}, but {origin} has ids 0 to {count - 1}. {fix}")
    values = rows_of(matrix.values.data, indices, matrix.values.indptr, count)
    closed = FileMatrix(values.sorted_indices(), label_names=names, row_ids=matrix.row_ids)
    closed.path, closed.counted_rows = matrix.path, matrix.counted_rows
    return closed


def ids_are_names(names: Sequence[str] | None) -> bool:
    """Tell whether a listed number means the label of that name rather than that column."""
    return names is not None and any(map(is_id, names))
