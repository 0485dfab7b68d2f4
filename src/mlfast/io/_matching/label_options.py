"""Labels that are left out on request, and predicted labels that the truth does not have."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

from mlfast._messages import counted, option
from mlfast.io._context import stems
from mlfast.io._errors import naming, show, show_some
from mlfast.io._matching.labels import (
    DROP_OR_KEEP,
    case_advice,
    lists_columns,
    used_labels,
    widened,
    with_labels,
    without,
)
from mlfast.io._matrix import FileMatrix, ids_are_names, is_id
from mlfast.io._vocabulary import Vocabulary


def leave_out(matrix: FileMatrix, names: Collection[str], why: str) -> FileMatrix:
    """Drop labels, and count them in a note."""
    if not names:
        return matrix
    smaller = without(matrix, set(names))
    what = f"{counted(len(names), 'label')} {why}: {show_some(names, 5)}"
    if matrix.lists_labels:
        what += f", listed {counted(matrix.values.nnz - smaller.values.nnz, 'time')}"
    return smaller.with_note(f"left out {what}.")


class DroppedLabels:
    """Carries out `drop_labels`: in lists before they meet other labels, and then in columns."""

    def __init__(self, names: Sequence[str], form: Callable[[str], str]) -> None:
        self._wanted = {form(name): name for name in names}
        self._form = form
        self._found: set[str] = set()

    def covers(self, name: str) -> bool:
        """Tell whether a label is to be dropped."""
        return self._form(name) in self._wanted

    def _among(self, names: Sequence[str]) -> list[str]:
        found = list(filter(self.covers, names))
        self._found.update(map(self._form, found))
        return found

    def from_lists(self, matrix: FileMatrix) -> FileMatrix:
        """Drop the labels from a file of lists."""
        if not (self._wanted and matrix.lists_labels):
            return matrix
        return leave_out(matrix, self._among(used_labels(matrix)[1]), "as asked")

    def from_columns(self, matrices: Sequence[FileMatrix]) -> list[FileMatrix]:
        """Drop the labels' columns, by position from a matrix that goes by no or other names."""
        if not self._wanted:
            return list(matrices)
        model = min(matrices, key=lambda matrix: matrix.label_names is None)
        names = model.label_names or tuple(map(str, range(model.shape[1])))
        dropped = set(self._among(names))
        if not ids_are_names(model.label_names):
            numbers = self._among(
                [name for name in self._wanted if is_id(name) and int(name) < len(names)]
            )
            dropped.update(names[int(number)] for number in numbers)
        kept = [column for column, name in enumerate(names) if name not in dropped]
        result = []
        for matrix in matrices:
            own = matrix.label_names
            if own and not set(own).isdisjoint(names):
                gone = {*self._among(own), *dropped}
                result.append(leave_out(matrix, [name for name in own if name in gone], "as asked"))
            elif matrix.shape[1] == len(names) and dropped:
                result.append(
                    leave_out(matrix.changed(label_names=names), sorted(dropped), "as asked")
                )
                if own or model.label_names:
                    result[-1].label_names = own and tuple(own[column] for column in kept)
            else:
                result.append(matrix)
        if not result[0].shape[1]:
            raise ValueError(result[0].message(f"{option('drop_labels')} leaves no label."))
        if absent := [name for form, name in self._wanted.items() if form not in self._found]:
            result[0] = result[0].with_warnings(
                f"neither it nor another file has {show_some(absent)}, which "
                f"{option('drop_labels')} names. {case_advice(absent, names)}".rstrip()
            )
        return result


def unknown_labels(matrix: FileMatrix, truth: FileMatrix, labels: Vocabulary | None) -> list[str]:
    """Return the labels of a prediction that are outside `labels`, or else outside the truth's."""
    if not matrix.is_prediction or not (labels or truth.role == "truth"):
        return []
    if not (matrix.lists_labels or matrix.label_names):
        return []
    listed = used_labels(matrix)[1]
    names = labels.names if labels else truth.label_names
    if lists_columns(matrix, names) and (labels or not truth.lists_labels):
        count = labels.count if labels else truth.shape[1]
        return [name for name in listed if int(name) >= count]
    if names is None and truth.lists_labels and not labels:
        names = tuple(used_labels(truth)[1])
    known = set(names or ())
    # Files that share no label are matched by position, or refused.
    return [] if known.isdisjoint(listed) else [name for name in listed if name not in known]


def refuse_unknown(matrix: FileMatrix, unknown: list[str], truth: FileMatrix) -> ValueError:
    """Return the error of ``unknown_labels="error"``."""
    return ValueError(
        matrix.message(
            f"it has {counted(len(unknown), 'unknown label')}: {show_some(unknown)}. "
            f"Set {DROP_OR_KEEP}. {case_advice(unknown, truth.label_names or ())}".rstrip()
        )
    )


def warn_of_unknown(matrix: FileMatrix, unknown: list[str], truth: FileMatrix) -> FileMatrix:
    """Warn of listed labels that widen the label set."""
    return matrix.with_warnings(
        f"it lists {counted(len(unknown), 'label')} that {truth.path} never does "
        f"({show_some(unknown, 5)}), which widen the label set and so lower Hamming loss. Set "
        f"{DROP_OR_KEEP}, or declare the labels with {option('labels')}."
    )


def keep_unknown(
    matrices: Sequence[FileMatrix], unknown: list[str], labels: Vocabulary | None
) -> list[FileMatrix]:
    """Add unknown labels to those that `labels` or the truth declare, in every matrix."""
    truth = matrices[0]
    if truth.lists_labels and not labels:
        return list(matrices)
    count, names = (labels.count, labels.names) if labels else (truth.shape[1], truth.label_names)
    if all(map(is_id, unknown)) and not ids_are_names(names):
        unknown = list(map(str, range(count, max(map(int, unknown)) + 1)))
    all_names = names and (*names, *unknown)
    result = []
    for matrix in matrices:
        own = matrix.label_names
        if matrix.lists_labels:
            wanted = None if lists_columns(matrix, names) else all_names
            with naming(matrix.path, matrix.role):
                matrix = with_labels(matrix, count + len(unknown), wanted, truth.path)
        elif own and not set(own).isdisjoint(names or ()):
            lacking = sorted(set(unknown) - set(own))
            matrix = widened(matrix, len(own) + len(lacking), (*own, *lacking))
        elif matrix.shape[1] == count:
            matrix = widened(matrix, count + len(unknown), own and (*own, *unknown))
        result.append(matrix)
    result[0] = result[0].with_note(
        f"added {counted(len(unknown), 'label')} that only predictions have."
    )
    return result


def without_affixes(matrix: FileMatrix, known: Sequence[str], in_order: bool) -> FileMatrix:
    """Match columns such as prob_dog and prob_cat with cat and dog, where their places do not."""
    names = matrix.label_names
    if matrix.lists_labels or not names or len(names) < 2 or set(known) <= set(names):
        return matrix
    if case_advice(names, known):  # that is for `ignore_case` to settle
        return matrix
    own = stems(names)
    ours, theirs = _letters(own), _letters(known)
    if not set(theirs) <= set(ours):
        theirs = _letters(stems(known))
    is_one_to_one = len(set(ours)) == len(ours) and len(set(theirs)) == len(theirs)
    fits_by_position = in_order and ours == theirs and set(names).isdisjoint(known)
    if fits_by_position or not (is_one_to_one and set(theirs) <= set(ours)):
        return matrix
    renamed = tuple(map(dict(zip(theirs, known, strict=True)).get, ours, own))
    old, new = next(pair for pair in zip(names, renamed, strict=True) if pair[0] != pair[1])
    note = f"{show(old)} was read as {show(new)}, and so on."
    return matrix.changed(label_names=renamed).with_note(note)


def _letters(names: Sequence[str]) -> list[str]:
    """Return what survives of names when a tool makes identifiers of them, as R does."""
    return [re.sub(r"[\s._/-]", "", name).casefold() for name in names]
