"""Settling between files what none says by itself."""

from __future__ import annotations

from mlfast._inputs.containers import LabelMatrix
from mlfast.io._matching.labels import share_labels, with_comment_names
from mlfast.io._matching.rows import choose_keys, other_with_ids
from mlfast.io._matrix import FileMatrix
from mlfast.io._read import emit_warnings


def align(*matrices: LabelMatrix) -> tuple[LabelMatrix, ...]:
    """Put matrices that were read one by one into one label space. `read_files` does more.

    A file of label lists knows only the labels that occur in it. Here it takes the labels of
    the first matrix that declares its own, preferring one with names. If none does, all take
    the labels that occur in any. The order of the arguments does not otherwise matter.

    Rows take their ids from the columns whose values the files share. An unnamed column that only
    counts the rows stops being an id when another matrix with as many rows has other ids. The rows
    are then matched by position, with a warning.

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
    aligned = with_comment_names(list(map(_as_read, matrices)), ())
    if aligned:
        first = min(aligned, key=lambda matrix: matrix.role != "truth")
        alike = [m for m in aligned if m is not first and m.shape[0] == first.shape[0]]
        keyed = dict(zip(map(id, [first, *alike]), choose_keys(first, alike), strict=True))
        aligned = [keyed.get(id(matrix), matrix) for matrix in aligned]
    aligned = share_labels([_without_counter(matrix, aligned) for matrix in aligned])
    return tuple(
        emit_warnings(matrix) if isinstance(given, FileMatrix) else given
        for given, matrix in zip(matrices, aligned, strict=True)
    )


def _as_read(matrix: LabelMatrix) -> FileMatrix:
    if isinstance(matrix, FileMatrix):
        is_as_read = matrix.row_ids is (matrix.key and matrix.key.cells)
        return matrix if is_as_read else matrix.changed(key=None, keys=())
    return FileMatrix(matrix.values).changed(**vars(matrix), path="the other matrix")


def _without_counter(matrix: FileMatrix, matrices: list[FileMatrix]) -> FileMatrix:
    other = other_with_ids(matrix, matrices)
    if other is None or other.counted_rows:
        return matrix if other is None else matrix.keyed(None)
    return matrix.keyed(None).with_warnings(
        f"it only numbers its rows, and {other.path} has other ids, so rows are matched by "
        "position."
    )
