"""The readers, and the steps that every format shares."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mlfast._files import PathLike
from mlfast._inputs.containers import LabelMatrix
from mlfast.io._errors import BadFile, naming, option
from mlfast.io._formats import READERS, TABLES, recognise
from mlfast.io._matrix import FileMatrix, close
from mlfast.io._request import Request, Vocabulary, as_vocabulary
from mlfast.io._source import open_source

Labels: TypeAlias = "int | PathLike | Iterable[Any] | None"


def read_labels(
    path: PathLike,
    *,
    labels: Labels = None,
    column: str | int | None = None,
    id_column: str | int | bool | None = None,
    header: bool | None = None,
    variable: str | None = None,
    transpose: bool | None = None,
    format: str | None = None,
    progress: bool = False,
) -> LabelMatrix:
    r"""Read truth or hard predictions from a file.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed with gzip, bzip2 or xz.
    labels : int, sequence, str or path, optional
        The labels: their number, their names, a file with a name on each line, or Mulan's XML.
        Names choose among named columns, and otherwise name the columns or ids in order.
        As text it may also be ``"28"``, ``"cat,dog"``, or ``"1..28"`` for ids that start at 1.
    column : str or int, optional
        The column of a table that lists each row's labels, by name or by number from 0.
    id_column : str, int or False, optional
        The column of a table that identifies rows. By default it is recognised; False means none.
    header : bool, optional
        Whether delimited text has a header. By default this is recognised.
    variable : str, optional
        The matrix to read from a MATLAB or .npz file that holds several.
    transpose : bool, optional
        True if the file has a row per label. If this is not given, a MATLAB matrix with more
        columns than rows is read as it stands, with a warning.
    format : str, optional
        One of npy, npz, parquet, feather, mat, csv, tsv, jsonl, arff, libsvm and xmc.
        By default it is recognised from the name and the content.
    progress : bool, default False
        Show a bar on standard error during a long read.

    Returns
    -------
    LabelMatrix, shape (n_samples, n_labels)
        Sparse files and label lists stay sparse, and a plain .npy file is memory-mapped. Numbers
        are passed on unchanged, an empty cell as NaN; the metrics check them. A file of label
        lists has only the labels that occur in it, with names sorted: see `align`.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the file, line and cause.

    Examples
    --------
    >>> from pathlib import Path
    >>> from mlfast.io import read_labels
    >>> _ = Path("truth.csv").write_text("id,cat,dog\na,1,0\nb,1,1\n")
    >>> truth = read_labels("truth.csv")
    >>> truth.label_names, truth.row_ids, truth.values.tolist()
    (('cat', 'dog'), ['a', 'b'], [[1, 0], [1, 1]])
    """
    request = Request(
        scores=False,
        labels=as_vocabulary(labels),
        column=column,
        id_column=id_column,
        header=header,
        variable=variable,
        transpose=transpose,
    )
    return _read(path, request, format, progress)


def read_scores(
    path: PathLike,
    *,
    labels: Labels = None,
    column: str | int | None = None,
    id_column: str | int | bool | None = None,
    header: bool | None = None,
    variable: str | None = None,
    transpose: bool | None = None,
    format: str | None = None,
    progress: bool = False,
) -> LabelMatrix:
    r"""Read scores from a file.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed with gzip, bzip2 or xz.
    labels, column, id_column, header, variable, transpose, format, progress
        As for `read_labels`.

    Returns
    -------
    LabelMatrix, shape (n_samples, n_labels)
        Binary files keep their dtype. Text becomes float64, correctly rounded. In a sparse
        result, a label that is not stored was not predicted; one listed without a score has 1.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the file, line and cause.

    Examples
    --------
    >>> from pathlib import Path
    >>> from mlfast.io import read_scores
    >>> _ = Path("scores.csv").write_text("cat;dog\n0,9;0,25\n")
    >>> read_scores("scores.csv").values.tolist()
    [[0.9, 0.25]]
    """
    request = Request(
        scores=True,
        labels=as_vocabulary(labels),
        column=column,
        id_column=id_column,
        header=header,
        variable=variable,
        transpose=transpose,
    )
    return _read(path, request, format, progress)


def read_weights(path: PathLike, truth: LabelMatrix | None = None) -> NDArray[np.float64]:
    """Read one number per row. If it and `truth` have ids, return them in the truth's order."""
    matrix = _read(path, Request(scores=True, weights=True), None, False)
    with naming(matrix.path):
        if 1 not in matrix.shape or not isinstance(matrix.values, np.ndarray):
            n_rows, n_columns = matrix.shape
            raise BadFile(
                f"it holds {n_rows} x {n_columns} numbers. Write one weight on each line, with "
                "a decimal point."
            )
        weights = np.array(matrix.values, dtype=np.float64).ravel()
        if truth is None or truth.row_ids is None or matrix.row_ids is None or matrix.shape[1] > 1:
            return weights
        row_of = {name: row for row, name in enumerate(matrix.row_ids)}
        if len(row_of) == len(weights) == truth.shape[0] and row_of.keys() == set(truth.row_ids):
            return weights[[row_of[name] for name in truth.row_ids]]
        if matrix.counted_rows:
            return weights
        raise BadFile("its ids are not those of the truth. Give each row's id exactly once.")


def _read(path: PathLike, request: Request, format: str | None, progress: bool) -> FileMatrix:
    if format is not None and format not in READERS:
        raise ValueError(f"{option('format')} must be one of {', '.join(READERS)}, not {format!r}.")
    name = os.fsdecode(path)
    with naming(name), open_source(name, progress) as source:
        format = format or recognise(source)
        if request.column is not None and format not in TABLES:
            raise BadFile(f"{option('column')} is for tables, and this is {format}. Leave it out.")
        # The labels of a transposed file are its rows, which the readers know nothing of.
        reader = READERS[format]
        matrix = reader(source, replace(request, labels=None) if request.transpose else request)
        if request.transpose:
            matrix = _transposed(matrix)
        if not matrix.shape[0] or not (matrix.shape[1] or matrix.open_labels):
            raise BadFile("it holds no rows." if not matrix.shape[0] else "it holds no labels.")
        matrix.path = name
        return _with_labels(matrix, request.labels) if request.labels else matrix


def _transposed(matrix: FileMatrix) -> FileMatrix:
    def flip(cells: Any) -> Any:
        return cells.T if isinstance(cells, np.ndarray) else cells.T.tocsr()

    return FileMatrix(
        flip(matrix.values),
        label_names=None if matrix.row_ids is None or matrix.counted_rows else list(matrix.row_ids),
        row_ids=matrix.label_names,
        unknown=None if matrix.unknown is None else flip(matrix.unknown),
    )


def _with_labels(matrix: FileMatrix, labels: Vocabulary) -> FileMatrix:
    if matrix.open_labels:
        return close(matrix, labels.count, labels.names, option("labels"))
    if labels.names and matrix.label_names and set(labels.names) != set(matrix.label_names):
        places = labels.find(matrix.label_names)
        matrix.values = matrix.values[:, places]
        matrix.unknown = None if matrix.unknown is None else matrix.unknown[:, places]
        matrix.label_names = tuple(matrix.label_names[place] for place in places)
    if matrix.shape[1] != labels.count:
        hint = f"use {option('transpose')}" if matrix.shape[0] == labels.count else "check both"
        raise BadFile(
            f"it has {matrix.shape[1]} labels, but {option('labels')} gives {labels.count}; {hint}."
        )
    if matrix.label_names is None and labels.ordered:
        matrix.label_names = labels.names
    return matrix
