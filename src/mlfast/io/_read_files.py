"""Reading the files of one evaluation together."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import numpy as np

from mlfast._files import PathLike
from mlfast._hierarchy.graph import Hierarchy
from mlfast._messages import Message, option
from mlfast.io import _checks, _label_options, _labels, _rows
from mlfast.io._context import caseless_form, exact_form
from mlfast.io._errors import naming
from mlfast.io._load import load
from mlfast.io._matrix import FileMatrix, RowKey
from mlfast.io._options import File, LabelsArgument
from mlfast.io._read import warn_of_doubts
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
    dropped = _as_names(drop_labels)
    matrices = load(
        chosen, form=form, other_names=dropped, keeps_highest=bool(hierarchy), progress=progress
    )
    if not by_position:
        matrices = _checks.check_not_long(matrices)
    try:
        fitted = _fit_labels(
            matrices, chosen, form, unknown_labels, dropped, fallback_labels, hierarchy
        )
        fitted = _fit_rows(fitted, by_position, missing_rows)
        fitted = _checks.check_fit(fitted, chosen)
    except ValueError as refusal:
        raise _with_doubts(refusal, matrices) from None
    return tuple(map(warn_of_doubts, fitted))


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


def _as_names(names: str | Iterable[Any]) -> list[str]:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(map(str, names))


def _fit_labels(
    matrices: list[FileMatrix],
    files: Sequence[File],
    form: Callable[[str], str],
    rule: str | None,
    dropped: Sequence[str],
    fallback: LabelsArgument,
    hierarchy: Hierarchy | None,
) -> list[FileMatrix]:
    """Bring the matrices into one label space."""
    declared = next((file.label_names for file in files if file.label_names), ())
    matrices = _labels.respell(_labels.with_comment_names(matrices, declared), declared, form)
    if first_names := declared or matrices[0].label_names:
        in_order = bool(declared) or not matrices[0].open_labels
        matrices = [_label_options.without_affixes(m, first_names, in_order) for m in matrices]
    dropping = _label_options.DroppedLabels(dropped, form)
    matrices = list(map(dropping.from_lists, matrices))
    is_undeclared = all(m.open_labels for m in matrices) and not any(f.vocabulary for f in files)
    spare = as_vocabulary(fallback) if is_undeclared else None
    if hierarchy and is_undeclared and not spare:  # it tells what listed numbers mean
        matrices = [
            m if m.label_names else _labels.move_to(m, _labels.used_labels(m)[1]) for m in matrices
        ]
    truth, labels = matrices[0], files[0].vocabulary or spare

    kept: dict[str, None] = {}
    fitted: list[FileMatrix] = []
    for matrix, file in zip(matrices, files, strict=True):
        unknown = _label_options.unknown_labels(matrix, truth, file.vocabulary or labels)
        unknown = [name for name in unknown if not dropping.covers(name)]
        related = list(filter(hierarchy._knows, unknown)) if hierarchy and not labels else []
        unknown = list(filterfalse(set(related).__contains__, unknown))
        if unknown and rule == "error":
            raise _label_options.refuse_unknown(matrix, unknown, truth)
        if unknown and rule == "drop":
            why = "that the hierarchy lacks" if hierarchy and not labels else "that the truth lacks"
            matrix = _label_options.leave_out(matrix, unknown, why)
        elif unknown and rule is None and is_undeclared and not spare and not hierarchy:
            matrix = _label_options.doubt_unknown(matrix, unknown, truth)
        if added := related + unknown * (rule == "keep"):
            kept |= dict.fromkeys(added)
        elif vocabulary := file.vocabulary or spare:
            with naming(matrix.path, matrix.role):
                matrix = _labels.with_vocabulary(matrix, vocabulary, may_differ=bool(fitted))
        fitted.append(matrix)
    if kept:
        fitted = _label_options.keep_unknown(fitted, list(kept), labels)
    if is_undeclared and not spare and not hierarchy:
        fitted[0] = _checks.doubt_undeclared(fitted)
    fitted = dropping.from_columns(_labels.share_labels(fitted))
    return [
        matrix.changed(is_in_column_order=not is_undeclared or bool(spare) or not truth.label_names)
        for matrix in fitted
    ]


def _fit_rows(matrices: list[FileMatrix], by_position: bool, missing_rows: str) -> list[FileMatrix]:
    """Tie the rows of scores and predictions to those of the truth."""
    places = [at for at, matrix in enumerate(matrices) if at and matrix.role in ("scores", "pred")]
    if not places:
        return matrices
    group = [matrices[place] for place in (0, *places)]
    n_rows = max(matrix.shape[0] for matrix in group)
    group = [_with_blank_lines(matrix, n_rows) for matrix in group]
    if by_position:
        # The truth's ids still name its rows in messages.
        truth, others = group[0].changed(key=None, keys=()), [m.keyed(None) for m in group[1:]]
    else:
        first = _with_plain_keys(group[0], group[0])
        group = _rows.choose_keys(first, [_with_plain_keys(matrix, first) for matrix in group[1:]])
        truth, *others = (m.keyed(None) if _rows.yields_to(m, group) else m for m in group)
        others = [_rows.doubt_keys(truth, other) for other in others]
        truth, others = _rows.settle_missing(truth, others, missing_rows)
    fitted = dict(zip((0, *places), (truth, *others), strict=True))
    return [fitted.get(place, matrix) for place, matrix in enumerate(matrices)]


def _with_blank_lines(matrix: FileMatrix, n_rows: int) -> FileMatrix:
    """Take blank lines at the end as rows without labels, if another file has rows for them."""
    n_lacking = n_rows - matrix.shape[0]
    if not 0 < n_lacking <= matrix.n_blank_lines:
        return matrix
    return _rows.take_rows(matrix, np.append(np.arange(matrix.shape[0]), [-1] * n_lacking))


def _with_plain_keys(matrix: FileMatrix, truth: FileMatrix) -> FileMatrix:
    """Undo what saving does to ids: the .0 of a data frame, and our guard against formulas."""

    def plain(key: RowKey) -> RowKey:
        if all(cell.endswith(".0") and cell[:-2].isdigit() for cell in key.cells):
            return replace(key, cells=[cell[:-2] for cell in key.cells])
        if (
            key is not matrix.key
            or matrix is truth
            or not any(map("".join(key.cells).count, "'\\"))
        ):
            return key
        originals = [cell for candidate in truth.keys for cell in candidate.cells]
        back = {exact_form(cell): cell for cell in originals} | {cell: cell for cell in originals}
        return replace(key, cells=[back.get(cell, cell) for cell in key.cells])

    keys = {key: plain(key) for key in matrix.keys}
    return matrix.changed(keys=tuple(keys.values())).keyed(matrix.key and keys[matrix.key])


def _with_doubts(refusal: ValueError, matrices: Sequence[FileMatrix]) -> ValueError:
    """Add the files' other readings to a refusal, since one of them may be its cause."""
    doubts = [matrix.message(doubt).marked for matrix in matrices for doubt in matrix.doubts]
    text = refusal.args[0]
    marked = text.marked if isinstance(text, Message) else str(refusal)
    return ValueError(Message(" ".join([marked, *doubts])))
