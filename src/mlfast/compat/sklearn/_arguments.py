"""Which calls go to scikit-learn, and its rules for the arguments of those that do not."""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

import mlfast
from mlfast._extras import require
from mlfast._inputs.adapt import as_source
from mlfast._inputs.align import check_shapes
from mlfast._inputs.arrays import is_a, materialise, to_numpy
from mlfast._inputs.containers import LabelMatrix, LabelSets, TopK
from mlfast._inputs.dataset import check_weights
from mlfast._inputs.dense import Dense
from mlfast._inputs.frames import columns_of, holds_lists
from mlfast._inputs.source import Rows, Source
from mlfast._kernels import Floats
from mlfast.compat.sklearn._errors import refuse

P = ParamSpec("P")
R = TypeVar("R")

_ARRAYS = ("y_true", "y_pred", "y_score", "sample_weight")


def check_choice(name: str, value: Any, choices: tuple[str | None, ...]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        refuse(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        refuse(f"{name} must be True or False; got {value!r}.")


def check_pos_label(pos_label: Any) -> None:
    if not isinstance(pos_label, numbers.Real | str | np.bool_):
        refuse(f"pos_label must be a number or a string; got {pos_label!r}.")


def or_scikit_learn(function: Callable[P, R]) -> Callable[P, R]:
    """Hand a call to the function's namesake when its labels are one column: not multi-label."""
    signature = inspect.signature(function)
    labelled = [name for name in ("y_true", "y_pred") if name in signature.parameters]

    @functools.wraps(function)
    def choose(*args: P.args, **kwargs: P.kwargs) -> R:
        bound = signature.bind(*args, **kwargs)
        given = bound.arguments
        given |= {name: _plain(given[name], name) for name in _ARRAYS if name in given}
        target = function
        if all(_is_one_column(given[name]) for name in labelled):
            purpose = f"{function.__name__} of binary or multi-class input"
            target = getattr(require("sklearn.metrics", "scikit-learn", purpose), function.__name__)
        return target(*bound.args, **bound.kwargs)

    return choose


def _plain(value: Any, name: str) -> Any:
    """Convert the containers that `np.asarray` would refuse or misread, and leave the others."""
    value = materialise(value)
    if isinstance(value, np.ndarray) or is_a(value, "torch", "Tensor"):
        return to_numpy(value)
    if is_a(value, "pandas", "DataFrame") and value.shape[1] > 1:
        return value
    columns = columns_of(value)
    if not columns or not (len(columns) > 1 or holds_lists(columns[0][1])):
        return value
    try:
        source = as_source(value, name)
    except TypeError as error:
        refuse(str(error))
    assert isinstance(source, Dense)
    return source.read(Rows(0, source.shape[0])) if len(source.shape) == 2 else value


def _is_one_column(value: Any) -> bool:
    try:
        shape = tuple(np.shape(value))
    except ValueError:  # ragged, which `_matrix` explains
        return False
    return len(shape) == 1 or shape[1:] == (1,)


def _is_sparse(value: Any) -> bool:
    return is_a(value, "scipy.sparse", "sparray") or is_a(value, "scipy.sparse", "spmatrix")


def _matrix(value: Any, name: str) -> Any:
    """Return a bare array or sparse matrix, since scikit-learn heeds neither names nor masks."""
    if isinstance(value, LabelMatrix | LabelSets | TopK):
        refuse(f"{name} must be an array here. mlfast's own functions take {value!r}.")
    value = _plain(value, name)
    try:
        matrix = value if _is_sparse(value) else np.asarray(value)
    except ValueError:
        raise ValueError(
            f"The rows of {name} differ in length. Give a matrix with a column per label."
        ) from None
    if matrix.dtype.kind in "biuf":
        return matrix
    try:
        source = as_source(matrix, name)
    except TypeError as error:
        refuse(str(error))
    return source.parts()[0] if matrix.dtype == object else matrix  # its numbers, unboxed


def _matched(y_true: Any, other: Any, name: str, sample_weight: Any) -> tuple[Any, Any, Any]:
    y_true, other = _matrix(y_true, "y_true"), _matrix(other, name)
    if y_true.shape != other.shape or y_true.ndim != 2 or 0 in y_true.shape:
        first, second = Source(), Source()  # `as_source` would accept (n, L, 2)
        first.name, first.shape = "y_true", y_true.shape
        second.name, second.shape = name, other.shape
        check_shapes([first, second])
    try:
        weights = check_weights(sample_weight, y_true.shape[0])
    except TypeError as error:
        refuse(str(error))
    if weights is not None and not weights.any():
        raise ValueError("sample_weight is 0 throughout. Give at least one row some weight.")
    return y_true, other, weights


def with_predictions(
    y_true: Any, y_pred: Any, sample_weight: Any, labels: Any = None
) -> tuple[Any, Any, Floats | None]:
    """Return truth and predictions, cut down to `labels`, and the weights."""
    y_true, y_pred, weights = _matched(y_true, y_pred, "y_pred", sample_weight)
    if labels is None:
        return y_true, y_pred, weights
    columns, n_labels = np.asarray(labels), y_true.shape[1]
    if columns.ndim != 1 or not columns.size or columns.dtype.kind not in "iuf":
        refuse(f"labels must list one or more column numbers; got {labels!r:.80}.")
    if (unknown := columns[~np.isin(columns, np.arange(n_labels))]).size:
        raise ValueError(f"labels holds {unknown[0]}. The columns are 0 to {n_labels - 1}.")
    mlfast.hamming_loss(y_true, y_pred)  # checks every cell, and names a bad one by its own column
    y_true, y_pred = (
        (matrix.tocsr() if _is_sparse(matrix) else matrix)[:, columns.astype(np.intp)]
        for matrix in (y_true, y_pred)
    )
    return y_true, y_pred, weights


def with_scores(
    y_true: Any, y_score: Any, sample_weight: Any, min_labels: int = 2
) -> tuple[Any, Any, Floats | None]:
    """Return truth, dense and finite scores, and the weights."""
    if _is_sparse(y_score):
        refuse("y_score must be dense here. mlfast's own functions take sparse scores.")
    y_true, y_score, weights = _matched(y_true, y_score, "y_score", sample_weight)
    if y_true.shape[1] < min_labels:
        raise ValueError("y_true has one column, so there is nothing to rank. Give one per label.")
    if y_score.dtype.kind not in "biu" and not np.isfinite([y_score.min(), y_score.max()]).all():
        row, column = np.argwhere(~np.isfinite(y_score))[0]
        raise ValueError(
            f"y_score holds {y_score[row, column]} at row {row}, column {column}. Scores must be "
            "finite here; mlfast's own functions also rank infinities."
        )
    return y_true, y_score, weights
