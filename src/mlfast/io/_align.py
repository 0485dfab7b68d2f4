"""Settling between files what each one leaves open."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from mlfast._inputs.containers import LabelMatrix
from mlfast.io._errors import naming, option, warn
from mlfast.io._matrix import FileMatrix, close, ids_are_names, used_labels


def align(*matrices: LabelMatrix) -> tuple[LabelMatrix, ...]:
    """Put matrices that were read from files into one label space.

    A file of label lists knows only the labels that occur in it. Here it takes the labels of
    the first matrix that declares its own, preferring one with names. If none does, all take
    the labels that occur in any. The order of the arguments does not otherwise matter.

    An unnamed column that only counts the rows stops being an id when another matrix with as
    many rows has other ids. The rows are then matched by position, with a warning.

    Parameters
    ----------
    *matrices : LabelMatrix
        Truth, predictions, scores or training labels, as the readers return them.

    Returns
    -------
    tuple of LabelMatrix
        One per argument, in order. The arguments are not changed.

    Raises
    ------
    ValueError
        If a listed label has no column, or names cannot be tied to unnamed columns.

    Examples
    --------
    >>> from pathlib import Path
    >>> from mlfast.io import align, read_labels, read_scores
    >>> _ = Path("truth.jsonl").write_text('{"labels": ["eel", "cat"]}')
    >>> _ = Path("scores.jsonl").write_text('{"cat": 0.9, "dog": 0.2, "eel": 0.7}')
    >>> truth, scores = align(read_labels("truth.jsonl"), read_scores("scores.jsonl"))
    >>> truth.label_names, truth.values.toarray().tolist()
    (('cat', 'dog', 'eel'), [[1, 0, 1]])
    """
    for matrix in matrices:
        if not isinstance(matrix, LabelMatrix):
            raise TypeError(
                f"align takes what the readers return, not {type(matrix).__name__}. "
                "Wrap an array in LabelMatrix."
            )
    aligned = [_without_counter(matrix, matrices) for matrix in matrices]
    if not any(map(_is_open, aligned)):
        return tuple(aligned)
    declared = [matrix for matrix in aligned if not _is_open(matrix)]
    if declared:
        model = min(declared, key=lambda matrix: matrix.label_names is None)
        count, names, origin = model.shape[1], model.label_names, _path(model)
    else:
        count, names, origin = _union(aligned)
    for number, matrix in enumerate(aligned):
        if isinstance(matrix, FileMatrix) and matrix.open_labels:
            with naming(matrix.path):
                aligned[number] = close(matrix, count, names, origin)
            by_position = matrix.label_names is None and not ids_are_names(names)
            if declared and by_position and matrix.values.nnz and matrix.values.indices.min():
                warn(
                    f"{matrix.path} never lists label 0, yet its ids were taken to count from 0. "
                    f"Set {option('labels')} to {count} if they do, or to '1..{count}' if not."
                )
    return tuple(aligned)


def _is_open(matrix: LabelMatrix) -> bool:
    return isinstance(matrix, FileMatrix) and matrix.open_labels


def _path(matrix: LabelMatrix) -> str:
    return matrix.path if isinstance(matrix, FileMatrix) else "the other matrix"


def _union(matrices: Sequence[LabelMatrix]) -> tuple[int, tuple[str, ...] | None, str]:
    named = [matrix for matrix in matrices if matrix.label_names is not None]
    if not named:
        return max(matrix.shape[1] for matrix in matrices), None, "the other files"
    names = {name for matrix in named for name in matrix.label_names or ()}
    for matrix in matrices:
        if matrix.label_names is None and matrix.values.nnz:
            listed = used_labels(matrix)[1]
            if names.isdisjoint(listed):
                raise ValueError(
                    f"{_path(matrix)} lists labels by id and {_path(named[0])} by name. "
                    f"Give the names in the order of their ids with {option('labels')}."
                )
            names.update(listed)
    return len(names), tuple(sorted(names)), "the other files"


def _without_counter(matrix: LabelMatrix, others: Sequence[LabelMatrix]) -> LabelMatrix:
    if not (isinstance(matrix, FileMatrix) and matrix.counted_rows) or matrix.row_ids is None:
        return matrix
    for other in others:
        if other is matrix or other.row_ids is None or other.shape[0] != matrix.shape[0]:
            continue
        if set(other.row_ids) != set(matrix.row_ids):
            if not (isinstance(other, FileMatrix) and other.counted_rows):
                warn(
                    f"{matrix.path} only numbers its rows, and {_path(other)} has other ids, "
                    "so rows are matched by position."
                )
            matrix = copy.copy(matrix)
            matrix.row_ids = None
            break
    return matrix
