"""The five functions of the MATLAB lineage, for code that was written against them.

Scores come first and truth second; rows are instances. Ties fall as in a stable sort, so ports
that use an unstable ``argsort`` agree with these on untied scores only.
"""

from __future__ import annotations

from typing import Any

import mlfast

__all__ = [
    "compute_average_precision",
    "compute_coverage",
    "compute_hamming_loss",
    "compute_one_error",
    "compute_ranking_loss",
]


def compute_average_precision(outputs: Any, test_target: Any) -> float:
    """Return the average precision, the higher column winning a tie.

    Parameters
    ----------
    outputs : array-like, shape (n_samples, n_labels)
        Scores.
    test_target : array-like, shape (n_samples, n_labels)
        Truth, as -1/+1 or 0/1. Rows that are all relevant or all irrelevant are skipped.

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.classic import compute_average_precision
    >>> compute_average_precision([[0.5, 0.5]], [[1, -1]])
    0.5
    """
    return float(mlfast.average_precision(test_target, outputs, ties="last"))


def compute_coverage(outputs: Any, test_target: Any) -> float:
    """Return the coverage, the higher column winning a tie.

    Parameters
    ----------
    outputs : array-like, shape (n_samples, n_labels)
        Scores.
    test_target : array-like, shape (n_samples, n_labels)
        Truth, as -1/+1 or 0/1. A row without relevant labels counts as -1.

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.classic import compute_coverage
    >>> compute_coverage([[0.5, 0.5], [0.9, 0.1]], [[1, -1], [-1, -1]])
    0.0
    """
    return float(mlfast.coverage(test_target, outputs, ties="last", undefined=-1))


def compute_one_error(outputs: Any, test_target: Any) -> float:
    """Return the one-error, the lower column winning a tie.

    Parameters
    ----------
    outputs : array-like, shape (n_samples, n_labels)
        Scores.
    test_target : array-like, shape (n_samples, n_labels)
        Truth, as -1/+1 or 0/1. Rows that are all relevant or all irrelevant are skipped.

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.classic import compute_one_error
    >>> compute_one_error([[0.5, 0.5]], [[1, -1]])
    0.0
    """
    return float(mlfast.one_error(test_target, outputs, ties="first"))


def compute_ranking_loss(outputs: Any, test_target: Any) -> float:
    """Return the ranking loss, a tied pair counting as wrong.

    Parameters
    ----------
    outputs : array-like, shape (n_samples, n_labels)
        Scores.
    test_target : array-like, shape (n_samples, n_labels)
        Truth, as -1/+1 or 0/1. Rows that are all relevant or all irrelevant are skipped.

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.classic import compute_ranking_loss
    >>> compute_ranking_loss([[0.5, 0.5, 0.1]], [[1, -1, -1]])
    0.5
    """
    return float(mlfast.ranking_loss(test_target, outputs))


def compute_hamming_loss(pre_labels: Any, test_target: Any) -> float:
    """Return the share of cells that are predicted wrongly.

    Parameters
    ----------
    pre_labels : array-like, shape (n_samples, n_labels)
        Predictions, as -1/+1 or 0/1.
    test_target : array-like, shape (n_samples, n_labels)
        Truth, as -1/+1 or 0/1.

    Returns
    -------
    float

    Examples
    --------
    >>> from mlfast.compat.classic import compute_hamming_loss
    >>> compute_hamming_loss([[1, 1]], [[1, -1]])
    0.5
    """
    return float(mlfast.hamming_loss(test_target, pre_labels))
