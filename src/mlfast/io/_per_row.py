"""Files with one value for each row of the truth, such as weights."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlfast._files import PathLike
from mlfast._messages import Message, counted
from mlfast.io._errors import BadFile, naming
from mlfast.io._load import load
from mlfast.io._matrix import FileMatrix, places_of
from mlfast.io._options import File


def read_weights(path: PathLike, truth: FileMatrix | None = None) -> NDArray[np.float64]:
    """Read one number per row, in the truth's order."""
    with without_options("Write one weight on each line, alone or after its row's id."):
        (matrix,) = load([File(path, "weights")])
    with naming(matrix.path):
        if 1 not in matrix.shape or not isinstance(matrix.values, np.ndarray):
            n_rows, n_columns = matrix.shape
            raise BadFile(
                f"it holds {n_rows} x {n_columns} numbers. Write one weight on each line, with "
                "a decimal point."
            )
    weights = np.array(matrix.values, dtype=np.float64).ravel()
    if matrix.shape[1] > 1:
        matrix = FileMatrix(weights[:, None]).changed(path=matrix.path)
    return weights if truth is None else weights[rows_for(truth, matrix, "weight")]


def rows_for(truth: FileMatrix, matrix: FileMatrix, unit: str) -> NDArray[Any]:
    """Return the row of a file for each of the truth's: by any key they share, or by position.

    The file may also have the rows that `missing_rows` took out of the truth, and with keys, any.
    """
    kept = np.ones(truth.shape[0], bool) if truth.kept_rows is None else truth.kept_rows
    is_as_long = matrix.shape[0] in (len(kept), truth.shape[0])
    pairs = [(ours, theirs) for ours in (truth.key, *truth.keys) if ours for theirs in matrix.keys]
    for ours, theirs in sorted(pairs, key=lambda pair: pair[0].is_index or pair[1].is_index):
        is_key = ours.is_unique and theirs.is_unique and ours.distinct <= theirs.distinct
        if is_key and (is_as_long or not ours.is_index):
            return places_of(ours.cells, theirs.cells)
    if not is_as_long:
        raise ValueError(
            f"{matrix.path} has {counted(matrix.shape[0], unit)} for {counted(len(kept), 'row')}. "
            f"Give one {unit} per row."
        )
    if truth.key and matrix.key and not matrix.counted_rows:
        raise ValueError(
            f"{matrix.path}: its ids are not those of the truth. Give each row's id exactly once."
        )
    return np.flatnonzero(kept) if matrix.shape[0] == len(kept) else np.arange(truth.shape[0])


@contextmanager
def without_options(advice: str) -> Iterator[None]:
    """Replace the advice of a refusal that names options, since none reaches such a file."""
    try:
        yield
    except ValueError as error:
        text = error.args[0]
        if not isinstance(text, Message) or len(text.parts) == 1:
            raise
        cause = str(text.parts[0]).rpartition(". ")[0] or text.parts[0]
        raise ValueError(f"{cause}. {advice}") from None
