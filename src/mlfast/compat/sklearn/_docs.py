"""The parts that the docstrings of scikit-learn's functions share."""

from __future__ import annotations

from mlfast._definitions import docstrings
from mlfast._definitions.docstrings import F

_PARTS = {
    "y_true": """y_true : array-like or sparse matrix, shape (n_samples, n_labels)
        Truth, as bool, 0/1 or -1/+1. Columns are matched by position.""",
    "y_pred": """y_pred : array-like or sparse matrix, shape (n_samples, n_labels)
        Predictions, as bool, 0/1 or -1/+1.""",
    "y_score": """y_score : array-like, shape (n_samples, n_labels)
        Finite scores.""",
    "sample_weight": """sample_weight : array-like, shape (n_samples,), optional
        Finite weights of at least 0, not all 0.""",
    "labels": """labels : array-like of int, optional
        The columns to use, in the order of the result. All by default.""",
    "pos_label": """pos_label : number or str, default 1
        The positive class of binary input. Leave it alone for multi-label input.""",
    "average": """average : {"micro", "macro", "weighted", "samples", None}
        None gives a value per label. "binary", where that is the default, is for binary input.""",
    "zero_division": """zero_division : {"warn", 0, 1, nan}, default "warn"
        What stands in for 0 / 0. "warn" is 0 with an ``UndefinedMetricWarning``, and NaN is left
        out of averages.""",
    "beta": """beta : float
        How many times as important recall is as precision.""",
    "averaged": """float, or ndarray of shape (n_labels,) for ``average=None``""",
    "one_column": """Binary and multi-class input, which has one column, goes to scikit-learn.""",
}


def documented(function: F) -> F:
    """Fill in the `$parts` of a docstring."""
    return docstrings.documented(function, _PARTS)
