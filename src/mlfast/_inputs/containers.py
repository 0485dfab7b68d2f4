"""Public containers for data that no array type describes."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlfast._inputs.arrays import materialise


def as_count(value: Any, name: str) -> int:
    """Return `value` as an int of at least 1, or say why it is not one."""
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__") or np.ndim(value):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    count = operator.index(value)
    if count < 1:
        raise ValueError(f"{name} must be at least 1, not {count}.")
    return count


def as_names(names: Iterable[Any], what: str, count: int | None = None) -> tuple[str, ...]:
    """Return label names as text, checking their number when `count` is known."""
    if isinstance(names, str | bytes | set | frozenset) or not isinstance(names, Iterable):
        raise TypeError(f"{what} must be a list of names in column order, not {names!r}.")
    if isinstance(names, Mapping) and list(names.values()) != list(range(len(names))):
        raise TypeError(
            f"{what} must be a list of names in column order, and the keys of this mapping are "
            "not that. Make a list from it."
        )
    texts = tuple(map(str, names))
    if count is not None and len(texts) != count:
        raise ValueError(
            f"{what} has {len(texts)} names for {count} labels. Give one name per column."
        )
    return texts


class LabelSets:
    """Truth or predictions given as one collection of labels per row.

    Parameters
    ----------
    rows : iterable of iterables
        The labels of each row, as names or as column numbers from 0. A repeat counts once.
    labels : int or sequence
        The number of labels, or their names in column order.

    Attributes
    ----------
    shape : tuple of int
        ``(n_samples, n_labels)``.
    label_names : tuple of str or None
        The names, if any were given.

    Examples
    --------
    >>> from mlfast import LabelSets
    >>> LabelSets([["cat"], ["cat", "dog"], []], labels=["cat", "dog", "eel"]).shape
    (3, 3)
    """

    def __init__(self, rows: Iterable[Iterable[Hashable]], labels: int | Iterable[Any]) -> None:
        columns: dict[Hashable, int] = {}
        self.label_names: tuple[str, ...] | None = None
        if isinstance(labels, Iterable):
            names = list(labels) if iter(labels) is labels else labels
            self.label_names = as_names(names, "labels")
            columns = {name: column for column, name in enumerate(names)}
            if len(columns) != len(self.label_names):
                raise ValueError("labels repeats a name. Name each label once.")
            n_labels = as_count(len(columns), "The number of labels")
        else:
            n_labels = as_count(labels, "labels")
        # Where the names are numbers themselves, a number cannot also mean a column.
        n_ids = 0 if any(isinstance(name, int | np.integer) for name in columns) else n_labels

        indices: list[int] = []
        indptr = [0]
        for number, row in enumerate(_as_python(rows)):
            if isinstance(row, str | bytes) or not isinstance(row, Iterable):
                raise TypeError(
                    f"Row {number} of LabelSets is {row!r}, not a collection of labels. "
                    f"Write [{row!r}] for a row with one label."
                )
            if isinstance(row, dict) and not all(row.values()):
                raise TypeError(
                    f"Row {number} of LabelSets maps labels to values, some of them 0. "
                    "List only the labels that apply."
                )
            for label in _as_python(row):
                if label in columns:
                    indices.append(columns[label])
                elif _is_id(label) and 0 <= label < n_ids:
                    indices.append(label)
                else:
                    known = "one of labels=" if columns else f"an id from 0 to {n_labels - 1}"
                    raise ValueError(
                        f"Row {number} of LabelSets holds {label!r}, which is not {known}. "
                        "Make labels= cover every label that occurs."
                    )
            indptr.append(len(indices))
        self.shape = (len(indptr) - 1, n_labels)
        self._indptr = np.array(indptr, dtype=np.int64)
        self._indices = np.array(indices, dtype=np.int64)

    def __repr__(self) -> str:
        return f"<LabelSets: {self.shape[0]} rows, {self.shape[1]} labels>"


def _as_python(items: Any) -> Any:
    """Return the items of an array, a tensor or a frame's column as Python's own objects."""
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(items, method):
            return getattr(items, method)()
    return items


def _is_id(label: object) -> bool:
    return isinstance(label, int | np.integer) and not isinstance(label, bool)


class TopK:
    """Scores given as each row's few best labels, as retrieval models emit them.

    A label that is not listed was not predicted, as in a sparse matrix of scores.

    Parameters
    ----------
    indices : array-like of int, shape (n_samples, k)
        Label ids from 0. -1 pads a short row. A row may not repeat an id.
    scores : array-like, shape (n_samples, k), optional
        The score of each listed label, in any order. Without scores, rows are taken as ranked
        best first, and serve only the metrics that rank within a row.
    n_labels : int
        The number of labels in all.

    Attributes
    ----------
    shape : tuple of int
        ``(n_samples, n_labels)``.

    Examples
    --------
    >>> from mlfast import TopK
    >>> TopK([[7, 2], [5, -1]], [[0.9, 0.4], [0.8, 0.0]], n_labels=1000).shape
    (2, 1000)
    """

    def __init__(self, indices: Any, scores: Any = None, *, n_labels: int) -> None:
        self._indices = materialise(indices)
        self._scores = materialise(scores)
        self.shape = (len(self._indices), as_count(n_labels, "n_labels"))

    def __repr__(self) -> str:
        return f"<TopK: {self.shape[0]} rows, {self.shape[1]} labels>"


class LabelMatrix:
    """A matrix of truth, predictions or scores, with what its file said about it.

    Every function of mlfast takes one in place of an array.

    Parameters
    ----------
    values : ndarray or SciPy sparse array, shape (n_samples, n_labels)
        The cells.
    label_names : sequence of str, optional
        One name per column. When both sides have names, columns are matched by name.
    row_ids : sequence of str, optional
        One id per row. When both sides have ids, rows are matched by id.
    unknown : ndarray or SciPy sparse array of bool, shape (n_samples, n_labels), optional
        True where the truth is not known; `values` holds 0 there.
    weights : ndarray, shape (n_samples,), optional
        One weight per row. Those of the truth are used wherever `sample_weight` is not given.

    Examples
    --------
    >>> import numpy as np
    >>> from mlfast.io import LabelMatrix
    >>> LabelMatrix(np.eye(2), label_names=["cat", "dog"])
    <LabelMatrix: 2 rows, 2 labels>
    """

    def __init__(
        self,
        values: Any,
        *,
        label_names: Sequence[str] | None = None,
        row_ids: Sequence[str] | NDArray[Any] | None = None,
        unknown: Any = None,
        weights: NDArray[Any] | None = None,
    ) -> None:
        if len(getattr(values, "shape", ())) != 2:
            raise ValueError("values must be a 2-D array with a row per instance.")
        n_rows, n_labels = values.shape
        if row_ids is not None and len(row_ids) != n_rows:
            raise ValueError(f"row_ids has {len(row_ids)} ids for {n_rows} rows. Give one each.")
        if unknown is not None and unknown.shape != values.shape:
            raise ValueError(f"unknown has shape {unknown.shape}; give it {values.shape}.")
        if weights is not None and len(weights) != n_rows:
            raise ValueError(f"weights has {len(weights)} items for {n_rows} rows. Give one each.")
        self.values = values
        self.label_names = (
            None if label_names is None else as_names(label_names, "label_names", n_labels)
        )
        self.row_ids = row_ids
        self.unknown = unknown
        self.weights = weights

    @property
    def shape(self) -> tuple[int, int]:
        """``(n_samples, n_labels)``."""
        n_rows, n_labels = self.values.shape
        return n_rows, n_labels

    def __repr__(self) -> str:
        return f"<LabelMatrix: {self.shape[0]} rows, {self.shape[1]} labels>"
