"""Reading the files of one evaluation together."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from mlfast._files import PathLike
from mlfast._hierarchy.graph import Hierarchy
from mlfast._messages import Message, option
from mlfast.io._context import caseless_form, exact_form
from mlfast.io._load import load
from mlfast.io._matching import checks, fit
from mlfast.io._matrix import FileMatrix
from mlfast.io._options import File, LabelsArgument
from mlfast.io._read import emit_warnings
from mlfast.io._vocabulary import Vocabulary, as_vocabulary

MISSING_ROWS = ("error", "empty", "drop")
UNKNOWN_LABELS = ("error", "drop", "keep")


def read_files(
    *files: PathLike | File,
    labels: LabelsArgument = None,
    by_position: bool = False,
    missing_rows: str = "error",
    ignore_case: bool = False,
    unknown_labels: str | None = None,
    drop_labels: str | Iterable[Any] = (),
    fallback_labels: LabelsArgument = None,
    hierarchy: Hierarchy | None = None,
    progress: bool = False,
) -> tuple[FileMatrix, ...]:
    r"""Read files that belong together, and fit their rows and labels to each other.

    What one file shows (a shared column, the same values, the labels' names) decides how the
    others are read. Where they admit another reading, a warning names it and its option.

    Parameters
    ----------
    *files : str, path or File
        The truth, and then scores. A `File` gives another role, or options for that file.
    labels : int, sequence, str or path, optional
        As for `read_labels`, for each file that has none of its own.
    by_position : bool, default False
        Match rows by position, whatever keys there are.
    missing_rows : {"error", "empty", "drop"}, default "error"
        A truth row without a prediction is an error, gets no label, or is left out. The last two
        also leave out predictions without a truth row.
    ignore_case : bool, default False
        Match label names whatever their case, surrounding space and Unicode form. The truth's
        spelling is kept.
    unknown_labels : {"error", "drop", "keep"}, optional
        For a predicted label outside `labels`, or else outside the truth's. By default it is an
        error if the labels are declared, and otherwise it is kept, with a warning.
    drop_labels : sequence or str, optional
        Labels to leave out of every file: names, ids, or text such as ``"other,none"``.
    fallback_labels : int or sequence, optional
        The labels, such as a rule's, in case the files only list those that occur.
    hierarchy : Hierarchy, optional
        The one that the evaluation will use. Unless `labels` is given, a predicted label that it
        has is not unknown. A label that a long table scores twice keeps its highest score.
    progress : bool, default False
        Show a bar on standard error during a long read.

    Returns
    -------
    tuple of LabelMatrix
        One per file, with the same labels. Rows and columns may stand in each file's own order,
        since every function matches them by id and name. Each matrix also has a ``summary`` of
        what was read, and ``notes`` that count what was dropped or filled in.

    Raises
    ------
    ValueError
        If a file is damaged or ambiguous, or the files do not fit. The message names the cause.

    Examples
    --------
    >>> from pathlib import Path
    >>> from mlfast.io import File, read_files
    >>> _ = Path("truth.csv").write_text("film,tags\nUp,sci fi|drama\nIt,horror\n")
    >>> _ = Path("guess.csv").write_text("film,tags\nIt,Horror\nUp,Sci Fi\n")
    >>> truth, guess = read_files("truth.csv", File("guess.csv", "pred"), ignore_case=True)
    >>> guess.label_names, guess.row_ids
    (('drama', 'horror', 'sci fi'), ['It', 'Up'])
    """
    _check_choice("missing_rows", missing_rows, MISSING_ROWS)
    if unknown_labels is not None:
        _check_choice("unknown_labels", unknown_labels, UNKNOWN_LABELS)
    if by_position and missing_rows != "error":
        raise ValueError(
            Message(
                f"{option('missing_rows')} needs keys, and {option('by_position')} sets them aside."
            )
        )
    chosen = _as_files(files, as_vocabulary(labels))
    form = caseless_form if ignore_case else exact_form
    dropped = _split_names(drop_labels)
    matrices = load(
        chosen, form=form, other_names=dropped, keeps_highest=bool(hierarchy), progress=progress
    )
    if not by_position:
        matrices = checks.check_not_long(matrices)
    try:
        fitted = fit.fit_labels(
            matrices, chosen, form, unknown_labels, dropped, fallback_labels, hierarchy
        )
        fitted = fit.fit_rows(fitted, by_position, missing_rows)
        fitted = checks.check_fit(fitted, chosen)
    except ValueError as refusal:
        raise _with_warnings(refusal, matrices) from None
    return tuple(map(emit_warnings, fitted))


def _check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(
            Message(f"{option(name)} must be one of {', '.join(choices)}, not {value!r}.")
        )


def _as_files(files: Sequence[PathLike | File], labels: Vocabulary | None) -> list[File]:
    if not files:
        raise TypeError("read_files needs a file: the truth, and then any scores.")
    chosen = []
    for place, file in enumerate(files):
        if not isinstance(file, File):
            file = File(file, "scores" if place else "truth")
        os.stat(file.path)  # a mistyped name should not wait for a long read
        chosen.append(replace(file, labels=file.vocabulary or labels))
    if chosen[0].role != "truth" and any(file.role == "truth" for file in chosen):
        raise ValueError("The truth comes first.")
    return chosen


def _split_names(names: str | Iterable[Any]) -> list[str]:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(map(str, names))


def _with_warnings(refusal: ValueError, matrices: Sequence[FileMatrix]) -> ValueError:
    """Add the files' other readings to a refusal, since one of them may be its cause."""
    warnings = [
        matrix.message(warning).marked for matrix in matrices for warning in matrix.warnings
    ]
    text = refusal.args[0]
    marked = text.marked if isinstance(text, Message) else str(refusal)
    return ValueError(Message(" ".join([marked, *warnings])))
