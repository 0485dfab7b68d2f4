"""Reading one file by itself."""

from __future__ import annotations

from mlfast._files import PathLike
from mlfast._messages import warn
from mlfast.io._errors import naming
from mlfast.io._load import load
from mlfast.io._matching.labels import with_comment_names, with_vocabulary
from mlfast.io._matrix import FileMatrix
from mlfast.io._options import File, LabelsArgument


def read_labels(
    path: PathLike,
    *,
    labels: LabelsArgument = None,
    column: str | int | None = None,
    id_column: str | int | bool | None = None,
    header: bool | None = None,
    variable: str | None = None,
    transpose: bool | None = None,
    format: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    label_separator: str | None = None,
    blank: float | str | None = None,
    progress: bool = False,
) -> FileMatrix:
    r"""Read truth or hard predictions from a file.

    Files that belong together are better read by `read_files`, where each helps to read the others.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed with gzip, bzip2, xz or ZIP; or a folder of Parquet files.
    labels : int, sequence, str or path, optional
        The labels: their number, their names, a file with a name on each line, or Mulan's XML.
        Names choose among named columns, and otherwise name the columns or ids in order.
        As text it may also be ``"28"``, ``"cat,dog"``, or ``"1..28"`` for ids that start at 1.
    column : str or int, optional
        The column of a table that lists each row's labels, by name or by number from 0.
        ``"2.."`` says that each cell from column 2 on is one label.
    id_column : str, int or False, optional
        The column of a table that identifies rows. By default it is recognised; False means none.
    header : bool, optional
        Whether delimited text has a header. By default this is recognised.
    variable : str, optional
        The matrix, sheet or member to read from a file that holds several.
    transpose : bool, optional
        True if the file has a row per label. If this is not given, a MATLAB matrix with more
        columns than rows is read as it stands, with a warning.
    format : str, optional
        One of npy, npz, parquet, feather, mat, hdf5, csv, tsv, xlsx, json, jsonl, arff, libsvm, xmc
        and fasttext; by default it is recognised from the name and the content. "long" is any
        table with a line for each row key and label, and perhaps its value.
    delimiter, encoding : str, optional
        Those of a text file, where they cannot be told.
    label_separator : str, optional
        What joins the labels in one cell.
    blank : 0 or nan, optional
        What an empty cell or an absent key means; nan marks it as unknown.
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
    file = File(
        path,
        "truth",
        labels=labels,
        column=column,
        id_column=id_column,
        header=header,
        variable=variable,
        transpose=transpose,
        format=format,
        delimiter=delimiter,
        encoding=encoding,
        label_separator=label_separator,
        blank=blank,
    )
    return _read(file, progress)


def read_scores(
    path: PathLike,
    *,
    labels: LabelsArgument = None,
    column: str | int | None = None,
    id_column: str | int | bool | None = None,
    header: bool | None = None,
    variable: str | None = None,
    transpose: bool | None = None,
    format: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    label_separator: str | None = None,
    ranked: bool = False,
    progress: bool = False,
) -> FileMatrix:
    r"""Read scores from a file.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed with gzip, bzip2, xz or ZIP; or a folder of Parquet files.
    labels, column, id_column, header, variable, transpose, format
        As for `read_labels`.
    delimiter, encoding, label_separator, progress
        As for `read_labels`.
    ranked : bool, default False
        In lists without scores, order is rank. Each label gets the score 0.5 + 0.5 / rank.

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
    file = File(
        path,
        "scores",
        labels=labels,
        column=column,
        id_column=id_column,
        header=header,
        variable=variable,
        transpose=transpose,
        format=format,
        delimiter=delimiter,
        encoding=encoding,
        label_separator=label_separator,
        ranked=ranked,
    )
    return _read(file, progress)


def _read(file: File, progress: bool) -> FileMatrix:
    (matrix,) = with_comment_names(load([file], progress=progress), file.label_names or ())
    if file.vocabulary:
        with naming(file.name, file.role):
            matrix = with_vocabulary(matrix, file.vocabulary)
    return emit_warnings(matrix)


def emit_warnings(matrix: FileMatrix) -> FileMatrix:
    """Warn of the other readings that a file admits, once."""
    for warning in matrix.warnings:
        warn(matrix.message(warning))
    return matrix.changed(warnings=()) if matrix.warnings else matrix
