"""Fmax and Smin on their own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Undefined
from mlfast._evaluation.evaluate import evaluate
from mlfast._hierarchy.closure import Propagate


@documented
def fmax(
    y_true: Any,
    y_score: Any,
    *,
    label_weights: Any = None,
    threshold_step: float | None = None,
    hierarchy: Mapping[Any, Any] | None = None,
    propagate: Propagate = "max",
    drop_roots: bool = False,
    label_names: Iterable[Any] | None = None,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> float:
    """Return the best F score that one threshold gives, as the CAFA contests define it.

    A label is predicted when its score is at least the threshold. Precision is averaged over the
    rows that have a prediction, and recall over all. A row without a relevant label is undefined.

    Parameters
    ----------
    $y_true
    $y_score
    $optima
    $hierarchy
    $label_names
    $undefined
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    float
        A note of `evaluate` gives the threshold.

    Examples
    --------
    >>> import mlfast
    >>> mlfast.fmax([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    0.857...
    """
    return evaluate(**locals(), metrics=["fmax"])["fmax"]


@documented
def smin(
    y_true: Any,
    y_score: Any,
    *,
    label_weights: Any = None,
    threshold_step: float | None = None,
    hierarchy: Mapping[Any, Any] | None = None,
    propagate: Propagate = "max",
    drop_roots: bool = False,
    label_names: Iterable[Any] | None = None,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> float:
    """Return the least semantic distance that one threshold gives, as the CAFA contests define it.

    That is the hypotenuse of two means over the rows: the weight of the relevant labels that are
    missed, and of the irrelevant ones that are predicted. The rules are those of `fmax`.

    Parameters
    ----------
    $y_true
    $y_score
    $optima
    $hierarchy
    $label_names
    $undefined
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    float
        A note of `evaluate` gives the threshold.

    Examples
    --------
    >>> import mlfast
    >>> mlfast.smin([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    0.5
    """
    return evaluate(**locals(), metrics=["smin"])["smin"]
