"""The steps that bring the matrices of a call into one label space, and match their rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import filterfalse

import numpy as np

from mlfast._hierarchy.graph import Hierarchy
from mlfast.io._context import exact_form
from mlfast.io._errors import naming
from mlfast.io._matching.checks import undeclared_warnings
from mlfast.io._matching.label_options import (
    DroppedLabels,
    keep_unknown,
    leave_out,
    refuse_unknown,
    unknown_labels,
    warn_of_unknown,
    without_affixes,
)
from mlfast.io._matching.labels import (
    move_to,
    respell,
    share_labels,
    used_labels,
    with_comment_names,
    with_vocabulary,
)
from mlfast.io._matching.rows import check_keys, choose_keys, other_with_ids, settle_missing
from mlfast.io._matrix import FileMatrix, RowKey, select_rows
from mlfast.io._options import File, LabelsArgument
from mlfast.io._vocabulary import as_vocabulary


def fit_labels(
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
    matrices = respell(with_comment_names(matrices, declared), declared, form)
    if first_names := declared or matrices[0].label_names:
        in_order = bool(declared) or not matrices[0].lists_labels
        matrices = [without_affixes(m, first_names, in_order) for m in matrices]
    dropping = DroppedLabels(dropped, form)
    matrices = list(map(dropping.from_lists, matrices))
    is_undeclared = all(m.lists_labels for m in matrices) and not any(f.vocabulary for f in files)
    default = as_vocabulary(fallback) if is_undeclared else None
    only_listed = is_undeclared and not default
    if hierarchy and only_listed:  # it tells what listed numbers mean
        matrices = [m if m.label_names else move_to(m, used_labels(m)[1]) for m in matrices]
    truth, labels = matrices[0], files[0].vocabulary or default
    widening = None if labels else hierarchy  # whose labels are known too

    kept: dict[str, None] = {}
    fitted: list[FileMatrix] = []
    for matrix, file in zip(matrices, files, strict=True):
        unknown = unknown_labels(matrix, truth, file.vocabulary or labels)
        unknown = [name for name in unknown if not dropping.covers(name)]
        related = list(filter(widening._knows, unknown)) if widening else []
        unknown = list(filterfalse(set(related).__contains__, unknown))
        if unknown and rule == "error":
            raise refuse_unknown(matrix, unknown, truth)
        if unknown and rule == "drop":
            why = "that the hierarchy lacks" if widening else "that the truth lacks"
            matrix = leave_out(matrix, unknown, why)
        elif unknown and rule is None and only_listed and not hierarchy:
            matrix = warn_of_unknown(matrix, unknown, truth)
        if added := related + (unknown if rule == "keep" else []):
            kept |= dict.fromkeys(added)
        elif vocabulary := file.vocabulary or default:
            with naming(matrix.path, matrix.role):
                matrix = with_vocabulary(matrix, vocabulary, may_differ=bool(fitted))
        fitted.append(matrix)
    if kept:
        fitted = keep_unknown(fitted, list(kept), labels)
    if only_listed and not hierarchy:
        fitted[0] = fitted[0].with_warnings(*undeclared_warnings(fitted))
    fitted = dropping.from_columns(share_labels(fitted))
    is_alphabetic = only_listed and bool(truth.label_names)
    return [matrix.changed(is_in_column_order=not is_alphabetic) for matrix in fitted]


def fit_rows(matrices: list[FileMatrix], by_position: bool, missing_rows: str) -> list[FileMatrix]:
    """Tie the rows of scores and predictions to those of the truth."""
    places = [at for at, matrix in enumerate(matrices) if at and matrix.is_prediction]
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
        group = choose_keys(first, [_with_plain_keys(matrix, first) for matrix in group[1:]])
        truth, *others = (m.keyed(None) if other_with_ids(m, group) else m for m in group)
        others = [check_keys(truth, other) for other in others]
        truth, others = settle_missing(truth, others, missing_rows)
    fitted = dict(zip((0, *places), (truth, *others), strict=True))
    return [fitted.get(place, matrix) for place, matrix in enumerate(matrices)]


def _with_blank_lines(matrix: FileMatrix, n_rows: int) -> FileMatrix:
    """Take blank lines at the end as rows without labels, if another file has rows for them."""
    n_lacking = n_rows - matrix.shape[0]
    if not 0 < n_lacking <= matrix.n_blank_lines:
        return matrix
    return select_rows(matrix, np.append(np.arange(matrix.shape[0]), [-1] * n_lacking))


def _with_plain_keys(matrix: FileMatrix, truth: FileMatrix) -> FileMatrix:
    """Undo what saving does to ids: a data frame's .0 or midnight, and our formula guard."""

    def plain(key: RowKey) -> RowKey:
        if all(cell.endswith(".0") and cell[:-2].isdigit() for cell in key.cells):
            return replace(key, cells=[cell[:-2] for cell in key.cells])
        if all(cell.endswith(" 00:00:00") for cell in key.cells):
            return replace(key, cells=[cell[:-9] for cell in key.cells])
        could_be_escaped = key is matrix.key and matrix is not truth
        if not (could_be_escaped and any(mark in "".join(key.cells) for mark in "'\\")):
            return key
        originals = [cell for candidate in truth.keys for cell in candidate.cells]
        back = {exact_form(cell): cell for cell in originals} | {cell: cell for cell in originals}
        return replace(key, cells=[back.get(cell, cell) for cell in key.cells])

    keys = {key: plain(key) for key in matrix.keys}
    return matrix.changed(keys=tuple(keys.values())).keyed(matrix.key and keys[matrix.key])
