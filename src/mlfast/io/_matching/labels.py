"""Which column of one file is which label of another."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlfast._messages import Message, option
from mlfast.io._context import caseless_form
from mlfast.io._errors import BadFile, check_shape, naming, show, show_some
from mlfast.io._formats.columns import fault_at
from mlfast.io._matrix import (
    FileMatrix,
    as_csr,
    highest_of_repeats,
    ids_are_names,
    places_of,
    select_entries,
    spread_rows,
)
from mlfast.io._vocabulary import Vocabulary, check_distinct

DROP_OR_KEEP = f"{option('unknown_labels', 'drop')} or {option('unknown_labels', 'keep')}"


def lists_columns(matrix: FileMatrix, names: Sequence[str] | None) -> bool:
    """Tell whether a file's listed numbers are columns among these labels, and not their names."""
    return matrix.label_names is None and not ids_are_names(names)


def used_labels(matrix: FileMatrix) -> tuple[NDArray[Any], Sequence[str]]:
    """Return the columns of a named matrix, or the ids that lists use, and the name of each."""
    if matrix.label_names is not None:
        return np.arange(matrix.shape[1]), matrix.label_names
    ids = matrix.values.indices
    used = np.flatnonzero(np.bincount(ids)) if matrix.shape[1] <= len(ids) else np.unique(ids)
    return used, list(map(str, used.tolist()))


def relabel(
    matrix: FileMatrix, old: Any, new: Any, count: int, names: Sequence[str] | None
) -> FileMatrix:
    """Move the columns `old`, which ascend, to the places `new` among `count`, and drop the rest.

    Columns that meet in one place keep their highest values. Nothing is predicted in a new one.
    """
    old, new = np.asarray(old, np.int64), np.asarray(new, np.int64)

    def move(cells: Any, empty: float) -> Any:
        if isinstance(cells, np.ndarray):
            if len(new) == count:
                return cells[:, old[np.argsort(new)]]
            wider = np.full((len(cells), count), empty, np.result_type(cells.dtype, empty))
            wider[:, new] = cells[:, old]
            return wider
        kept = select_entries(cells, np.isin(cells.indices, old))
        moved = as_csr(kept.data, new[np.searchsorted(old, kept.indices)], kept.indptr, count)
        columns_meet = len(np.unique(new)) < len(new)
        return highest_of_repeats(moved) if columns_meet else moved.sorted_indices()

    is_padded = len(new) < count and isinstance(matrix.values, np.ndarray)
    empty = 0.0 if matrix.role == "scores" else False
    if is_padded and (matrix.values < 0).any():
        empty = -np.inf if matrix.role == "scores" else -int(not (matrix.values == 0).any())
    has_own_unknown = matrix.unknown is not None and matrix.partial_rows is None
    return mark_absent(
        matrix.changed(
            values=move(matrix.values, empty),
            unknown=move(matrix.unknown, False) if has_own_unknown else None,
            label_names=None if names is None else tuple(names),
        )
    )


def move_to(matrix: FileMatrix, names: Sequence[str]) -> FileMatrix:
    """Give a matrix these labels, by name."""
    used, listed = used_labels(matrix)
    new = places_of(listed, names)
    return relabel(matrix, used[new >= 0], new[new >= 0], len(names), names)


def without(matrix: FileMatrix, names: Collection[str]) -> FileMatrix:
    """Leave labels out. Ids that a file of lists holds stay what they are."""
    if matrix.label_names is not None:
        return move_to(matrix, [name for name in matrix.label_names if name not in names])
    used, listed = used_labels(matrix)
    kept = used[[name not in names for name in listed]]
    return relabel(matrix, kept, kept, int(kept.max(initial=-1)) + 1, None)


def widened(matrix: FileMatrix, count: int, names: Sequence[str] | None) -> FileMatrix:
    """Add columns at the end, or name those that there are."""
    if isinstance(matrix.values, np.ndarray) or matrix.unknown is not None:
        columns = np.arange(matrix.shape[1])
        return relabel(matrix, columns, columns, count, names)
    cells = matrix.values
    values = as_csr(cells.data, cells.indices, cells.indptr, count).sorted_indices()
    return matrix.changed(values=values, label_names=None if names is None else tuple(names))


def mark_absent(matrix: FileMatrix) -> FileMatrix:
    """Mark as unknown the cells that the `partial_rows` do not store."""
    if matrix.partial_rows is None or not matrix.partial_rows.any():
        return matrix
    rows = np.flatnonzero(matrix.partial_rows)
    with naming(matrix.path):
        check_shape(len(rows), matrix.shape[1], dense=True)
    listed = matrix.values[rows]
    absent = np.ones(listed.shape, bool)
    absent[np.repeat(np.arange(len(rows)), np.diff(listed.indptr)), listed.indices] = False
    return matrix.changed(unknown=spread_rows(sparse.csr_array(absent), matrix.partial_rows))


def with_labels(
    matrix: FileMatrix, count: int, names: Sequence[str] | None, origin: str
) -> FileMatrix:
    """Move a file of lists into the label space that `origin` declares."""
    indices = matrix.values.indices
    if not lists_columns(matrix, names):
        if names is None:
            raise BadFile(
                f"it lists labels by name, and {origin} does not say which column each is. "
                f"Give the names in column order with {option('labels')}."
            )
        known = set(names)
        if missing := [name for name in used_labels(matrix)[1] if name not in known]:
            raise _not_covered(matrix, missing, names, origin)
        return move_to(matrix, names).changed(lists_labels=False)
    if indices.size and (largest := indices.max()) >= count:
        fix = f"Check that the two belong together{_unknown_advice(matrix)}."
        if largest == count and indices.min() > 0:
            fix = f"If its ids count from 1, set {option('labels')} to '1..{count}'."
        raise BadFile(f"it lists label {largest}, but {origin} has ids 0 to {count - 1}. {fix}")
    return widened(matrix, count, names).changed(lists_labels=False)


def _unknown_advice(matrix: FileMatrix) -> str:
    return f", or set {DROP_OR_KEEP}" if matrix.is_prediction else ""


def _not_covered(
    matrix: FileMatrix, missing: list[str], names: Sequence[str], origin: str
) -> BadFile:
    advice = f"leave it out of every file with {option('drop_labels')}{_unknown_advice(matrix)}."
    if match := case_advice(missing, names):
        advice += f" {match}"
    if origin != option("labels"):
        return BadFile(
            f"it lists {show_some(missing)}, but the labels of {origin} are {show_some(names)}. "
            f"Make them cover every label that occurs, or {advice}"
        )
    used, listed = used_labels(matrix)
    entry = np.argmax(matrix.values.indices == used[listed.index(missing[0])])
    row = int(np.searchsorted(matrix.values.indptr, entry, "right")) - 1
    return fault_at(
        f"{show(missing[0])} is not one of {origin}. Add it there, or {advice}", row, matrix.lines
    )


def case_advice(names: Collection[str], others: Collection[str]) -> str:
    """Advise ignore_case if it would make one of `names` one of the `others`."""
    exact = set(others)
    spellings = {caseless_form(name): name for name in others}
    for name in names:
        if name not in exact and (match := spellings.get(caseless_form(name))):
            return f"If {name!a} is {match!a}, set {option('ignore_case', True)}."
    return ""


def with_vocabulary(
    matrix: FileMatrix, labels: Vocabulary, *, may_differ: bool = False
) -> FileMatrix:
    """Apply `labels=`. With `may_differ`, just as many columns may go by wholly other names."""
    if matrix.lists_labels:
        return with_labels(matrix, labels.count, labels.names, option("labels"))
    own = matrix.label_names
    if labels.names and own and set(labels.names) != set(own):
        if may_differ and len(own) == labels.count and set(own).isdisjoint(labels.names):
            return matrix
        matrix = move_to(matrix, [own[place] for place in labels.find(own)])
    if matrix.shape[1] != labels.count:
        hint = f"use {option('transpose')}" if matrix.shape[0] == labels.count else "check both"
        raise BadFile(
            f"it has {matrix.shape[1]} labels, but {option('labels')} gives {labels.count}; {hint}."
        )
    return matrix.changed(label_names=labels.names) if not own and labels.ordered else matrix


def with_comment_names(
    matrices: Sequence[FileMatrix], declared: Collection[str]
) -> list[FileMatrix]:
    """Take the words of a comment above a matrix as its header, if they are known as labels."""

    def is_header(matrix: FileMatrix) -> bool:
        names = matrix.comment_names
        if not names or matrix.label_names or len(set(names)) < len(names):
            return False
        others = (m.label_names or m.comment_names or () for m in matrices if m is not matrix)
        known = {caseless_form(name) for listed in (declared, *others) for name in listed}
        return 2 * sum(caseless_form(name) in known for name in names) > len(names)

    return [m.changed(label_names=m.comment_names) if is_header(m) else m for m in matrices]


def respell(
    matrices: Sequence[FileMatrix], declared: Sequence[str], form: Callable[[str], str]
) -> list[FileMatrix]:
    """Spell names of one `form` alike: as they are `declared`, or as the first file has them."""
    spellings = {form(name): name for name in reversed(declared)}
    settled = set(declared)
    result = []
    for matrix in matrices:
        names = matrix.label_names or ()
        if not settled.issuperset(names):
            if form is caseless_form:
                for name in _by_use(matrix) if matrix.lists_labels else names:
                    spellings.setdefault(form(name), name.strip())
            spelled = [
                name if name in settled else spellings.get(form(name), name) for name in names
            ]
            if spelled != list(names):
                matrix = _renamed(matrix, spelled)
            for name in spelled:
                spellings.setdefault(form(name), name)
            settled.update(spelled)
        result.append(matrix)
    return result


def _by_use(matrix: FileMatrix) -> list[str]:
    uses = np.bincount(matrix.values.indices, minlength=matrix.shape[1])
    return [(matrix.label_names or ())[column] for column in np.argsort(-uses, kind="stable")]


def _renamed(matrix: FileMatrix, names: list[str]) -> FileMatrix:
    if not matrix.lists_labels:
        with naming(matrix.path, matrix.role):
            check_distinct(names)
        return matrix.changed(label_names=tuple(names))
    return move_to(matrix.changed(label_names=tuple(names)), sorted(set(names)))


def share_labels(matrices: Sequence[FileMatrix]) -> list[FileMatrix]:
    """Give the files of lists the labels of the first that declares its own, or those of all."""
    if not any(matrix.lists_labels for matrix in matrices):
        return list(matrices)
    declared = [matrix for matrix in matrices if not matrix.lists_labels]
    if declared:
        model = min(declared, key=lambda matrix: matrix.label_names is None)
        count, names, origin = model.shape[1], model.label_names, model.path
    else:
        (count, names), origin = _union(matrices), "the other files"
    shared = []
    for matrix in matrices:
        if matrix.lists_labels:
            ids = matrix.values.indices
            if declared and lists_columns(matrix, names) and ids.size and ids.min() > 0:
                matrix = matrix.with_warnings(
                    "it never lists label 0, yet its ids were taken to count from 0. Set "
                    f"{option('labels')} to {count} if they do, or to '1..{count}' if not."
                )
            with naming(matrix.path, matrix.role):
                matrix = with_labels(matrix, count, names, origin)
        shared.append(matrix)
    return shared


def _union(matrices: Sequence[FileMatrix]) -> tuple[int, tuple[str, ...] | None]:
    named = [matrix for matrix in matrices if matrix.label_names is not None]
    if not named:
        return max(matrix.shape[1] for matrix in matrices), None
    names = {name for matrix in named for name in matrix.label_names or ()}
    for matrix in matrices:
        if matrix.label_names is None and matrix.values.nnz:
            listed = used_labels(matrix)[1]
            if names.isdisjoint(listed):
                raise ValueError(
                    Message(
                        f"{matrix.path} lists labels by id and {named[0].path} by name. "
                        f"Give the names in the order of their ids with {option('labels')}."
                    )
                )
            names.update(listed)
    return len(names), tuple(sorted(names))
