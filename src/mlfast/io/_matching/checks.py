"""Whether files that were read together fit, and signs that they were misread all the same."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mlfast._evaluation.evaluate import evaluate
from mlfast._inputs.align import some
from mlfast._messages import Message, counted, option
from mlfast.io._context import caseless_form
from mlfast.io._errors import show, show_some
from mlfast.io._formats.numbers import is_missing_word
from mlfast.io._matching.labels import case_advice, move_to, used_labels
from mlfast.io._matching.rows import transpose_advice
from mlfast.io._matrix import FileMatrix, places_of, stored
from mlfast.io._options import File
from mlfast.io._roles.choice import LONG_ADVICE

# On fewer rows, or with a wider error, a weak model cannot be told from shuffled rows.
CHANCE_ROWS = 100
CHANCE_ERROR = 0.04
SAMPLE_ROWS = 2_000
SAMPLE_LABELS = 30


def check_fit(matrices: Sequence[FileMatrix], files: Sequence[File]) -> list[FileMatrix]:
    """Refuse matrices whose shapes or names differ, and add the warnings about what they hold."""
    truth = matrices[0]
    model = next((matrix for matrix in matrices if matrix.label_names), truth)
    checked = [truth]
    for matrix in matrices[1:]:
        _check_shape(truth, matrix)
        matrix = _check_names(model, matrix)
        if matrix.is_prediction and truth.role == "truth":
            matrix = _check_values(truth, matrix)
        checked.append(matrix)
    return [_check_alone(matrix, file) for matrix, file in zip(checked, files, strict=True)]


def check_not_long(matrices: Sequence[FileMatrix]) -> list[FileMatrix]:
    """Refuse a table that may be long, or only warn of it if another file has as many rows."""
    checked = []
    for matrix in matrices:
        if matrix.could_be_long:
            cause = f"its first column repeats, yet each line was read as a row. {LONG_ADVICE}"
            if sum(other.shape[0] == matrix.shape[0] for other in matrices) == 1 and matrix.key:
                advice = f"If each line is a row, set {option('id_column', False)}."
                raise ValueError(matrix.message(f"its key repeats. {LONG_ADVICE} {advice}"))
            matrix = matrix.with_warnings(cause)
        checked.append(matrix)
    return checked


def _size(matrix: FileMatrix) -> str:
    return f"{counted(matrix.shape[0], 'row')} of {counted(matrix.shape[1], 'label')}"


def _check_shape(truth: FileMatrix, matrix: FileMatrix) -> None:
    same_rows = matrix.is_prediction
    if matrix.shape[1] == truth.shape[1] and (matrix.shape[0] == truth.shape[0] or not same_rows):
        return
    if same_rows and matrix.shape == truth.shape[::-1]:
        advice = f"{transpose_advice(truth, matrix)} alone."
    elif matrix.shape[1] != truth.shape[1]:
        advice = _other_labels(truth, matrix)
    else:
        advice = "Give both the same rows."
    raise ValueError(
        Message(f"{truth.path} has {_size(truth)}, but {matrix.path} has {_size(matrix)}. {advice}")
    )


def _other_labels(first: FileMatrix, second: FileMatrix) -> str:
    ours, theirs = first.label_names or (), second.label_names or ()
    shared = set(ours) & set(theirs)
    extra = [name for name in (*ours, *theirs) if name not in shared]
    found = f"Only one has {some(extra)}. " if shared else ""
    return (
        f"{found}Give both the same labels, choose the label columns with {option('labels')}, or "
        f"leave some out with {option('drop_labels')}. {case_advice(theirs, ours)}"
    ).rstrip()


def _check_names(model: FileMatrix, matrix: FileMatrix) -> FileMatrix:
    """Check the names against those of `model`. Other instances' columns take its order."""
    ours, theirs = model.label_names, matrix.label_names
    if not (ours and theirs) or ours == theirs:
        return matrix
    if set(ours) == set(theirs):
        return matrix if matrix.is_prediction else move_to(matrix, ours)
    is_alike = list(map(caseless_form, ours)) == list(map(caseless_form, theirs))
    if not set(ours).isdisjoint(theirs) or (case_advice(theirs, ours) and not is_alike):
        advice = case_advice(theirs, ours) or _other_labels(model, matrix)
        advice = f"{advice} {_encoding_advice([model, matrix])}".rstrip()
        raise ValueError(
            Message(f"The label names of {model.path} and {matrix.path} do not match. {advice}")
        )
    cause = f"it shares no label name with {model.path}, so columns were matched by position."
    if advice := _encoding_advice([model, matrix]):
        return matrix.with_warnings(f"{cause} {advice}")
    return matrix if matrix.is_prediction else matrix.with_warnings(cause)


def _encoding_advice(matrices: Sequence[FileMatrix]) -> str:
    """Name `encoding` if no other file has the accented names that a code page gave."""
    for matrix in filter(lambda matrix: matrix.encoding_is_guess, matrices):
        own = [name for name in matrix.label_names or () if not name.isascii()]
        others = {name for m in matrices if m is not matrix for name in m.label_names or ()}
        if own and others and others.isdisjoint(own):
            return (
                f"If {matrix.path}, which has {show_some(own, 3)}, is not in Windows-1252, name "
                f"its code page with {option('encoding', role=matrix.role)}."
            )
    return ""


def undeclared_warnings(matrices: Sequence[FileMatrix]) -> Iterator[str]:
    """Yield the warnings about labels that are known only from lists."""
    listed = [set(used_labels(matrix)[1]) for matrix in matrices]
    names = sorted(set().union(*listed))
    if all(matrix.label_names is None for matrix in matrices):
        count = max(matrix.shape[1] for matrix in matrices)
        if names and ("0" not in names or 2 * len(names) < count):
            yield (
                f"its numbers were taken as ids from 0, which makes {count:,} labels, of which "
                f"{len(names):,} occur. Give the number of labels with {option('labels')}; or, if "
                f"they are codes or count from 1, list them there, as in {','.join(names[:3])}."
            )
        return
    spellings: dict[str, str] = {}
    for name in names:
        if (other := spellings.setdefault(caseless_form(name), name)) != name:
            yield (
                f"{other!a} and {name!a} count as two labels, though they differ only in case, "
                f"spaces or how a letter is encoded. If they are one, set "
                f"{option('ignore_case', True)}."
            )
            return
    if missing := ",".join(filter(is_missing_word, names)):
        yield (
            f"{show(missing)} was read as a label. If it stands for no label, set "
            f"{option('drop_labels', missing)}."
        )
    if len(names) > 2 and all(len(n) == len(names[0]) and not n.strip("01") for n in names):
        yield f"{show(names[0])} was read as one label. If each digit is one, put spaces between."
    if advice := _encoding_advice(matrices):
        yield f"the files' label names differ. {advice}"
    for matrix, own in zip(matrices, listed, strict=True):
        if own and listed[0] and own.isdisjoint(listed[0]) and not advice:
            yield (
                f"it shares no label with {matrix.path}, which lists {show_some(sorted(own), 3)}. "
                f"Check {option('column', role=matrix.role)} and {option('label_separator')}."
            )


def _check_alone(matrix: FileMatrix, file: File) -> FileMatrix:
    if matrix.lacks_scores and np.diff(matrix.values.indptr).max() > 1:
        matrix = matrix.with_warnings(
            "it lists labels without scores, so those of a row tie. If they stand best first, set "
            f"{option('ranked', True)}."
        )
    if matrix.omits_keys and file.blank is None and matrix.role == "truth":
        matrix = matrix.with_warnings(
            "it gives some labels a 0 and leaves others out, which were taken as 0 too. If those "
            f"are unknown, set {option('blank', 'nan')}; if not, {option('blank', 0)} says so."
        )
    return matrix


def _places(ours: Any, theirs: Any, chosen: Any) -> Any:
    """Return where the `chosen` rows or columns of the truth stand in another matrix."""
    if ours is None or theirs is None or ours == theirs:
        return chosen
    places = places_of((ours[number] for number in chosen), theirs)
    return np.where(places < 0, chosen, places)


def _cells(values: Any, rows: Any, columns: Any, empty: float = 0) -> Any:
    if isinstance(values, np.ndarray):
        return values[np.ix_(rows, columns)]
    entries = values[rows][:, columns].tocoo()
    cells = np.full(entries.shape, empty, np.float64)
    cells[entries.row, entries.col] = entries.data
    return cells


def _check_values(truth: FileMatrix, other: FileMatrix) -> FileMatrix:
    """Warn of predictions that are the truth, or that are unrelated to it."""
    n_rows = truth.shape[0]
    step = max(1, n_rows // SAMPLE_ROWS)
    rows = np.arange(0, n_rows, step)[: max(CHANCE_ROWS, 2_000_000 // _row_size(truth))]
    support = np.asarray((truth.values[rows] == 1).sum(axis=0)).ravel()
    columns = np.flatnonzero(support)
    columns = columns[np.argsort(-support[columns], kind="stable")[:SAMPLE_LABELS]]
    if not columns.size:
        return other
    relevant = _cells(truth.values, rows, columns) == 1
    their_rows = _places(truth.row_ids, other.row_ids, rows)
    their_columns = _places(truth.label_names, other.label_names, columns)
    scores = _cells(other.values, their_rows, their_columns, -np.inf).astype(np.float64)
    if np.array_equal(scores == 1, relevant) and _is_copy(truth, other):
        advice = f"If it carries the truth along, choose the predictions with {option('column')}."
        return other.with_warnings(
            f"it equals {truth.path} in every cell. "
            + (advice if other.unused else "Check that it holds the predictions.")
        )
    if n_rows >= CHANCE_ROWS and (area := _area_at_chance(relevant, scores)):
        return other.with_warnings(
            f"it does no better than chance (ROC AUC {area:.2f} on {len(rows):,} rows), so its "
            f"rows or columns may not be in the order of {truth.path}. Check the key "
            f"({option('id_column')}, {option('by_position', True)}) and the labels' names."
        )
    return other


def _row_size(matrix: FileMatrix) -> int:
    return max(1, int(matrix.values.size) // matrix.shape[0])


def _is_copy(truth: FileMatrix, other: FileMatrix) -> bool:
    """Tell whether a matrix holds only marks, and in just the truth's cells."""
    cells = stored(other.values)
    if ((cells != 1) & (cells != 0) & (cells != -1) & (cells == cells)).any():
        return False
    rows = _places(truth.row_ids, other.row_ids, np.arange(truth.shape[0]))
    columns = _places(truth.label_names, other.label_names, np.arange(truth.shape[1]))
    ours = sparse.csr_array(truth.values == 1)
    theirs = sparse.csr_array(other.values == 1)[rows][:, columns]
    return not (ours != theirs).nnz


def _area_at_chance(relevant: Any, scores: Any) -> float | None:
    """Return the labels' mean ROC AUC, if it is surely near 0.5."""
    n_rows = len(relevant)
    positives = relevant.sum(axis=0)
    varies = (
        (positives < n_rows) & (scores != scores[0]).any(axis=0) & ~np.isnan(scores).any(axis=0)
    )
    if not varies.any():
        return None
    # The inverse of each area's variance under shuffling, from Mann and Whitney's test.
    weights = (12 * positives * (n_rows - positives) / (n_rows + 1))[varies]
    error = weights.sum() ** -0.5
    if error > CHANCE_ERROR:
        return None
    report = evaluate(relevant[:, varies], scores[:, varies], metrics=["roc_auc_macro"], workers=1)
    area = float(np.average(report.per_label["roc_auc"], weights=weights))
    return area if abs(area - 0.5) < min(max(3 * error, 0.02), 2 * CHANCE_ERROR) else None
