"""Metrics of the top of each row's ranking."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Settings, Ties, Undefined, check_ks, is_single, settings
from mlfast._definitions.table import Metric
from mlfast._engine.functions import compute
from mlfast._metrics.hits import Retrieval


def _at_k(
    name: str,
    k: Any,
    chosen: Settings,
    y_true: Any,
    y_score: Any,
    sample_weight: Any,
    per_sample: bool,
    workers: int | None,
) -> Any:
    if chosen.inverse_propensity is not None:
        name = f"ps_{name}"
        if per_sample and chosen.normalize:
            raise ValueError(
                "The normalised propensity-scored form is a ratio of sums, with no value per row. "
                "Pass normalize=False with per_sample=True."
            )
    family = Retrieval([Metric(name, k=one) for one in check_ks(k)], chosen)
    values = compute(family, y_true, y_score, None, sample_weight, per_sample, workers)
    return values[0] if is_single(k) else np.array(values).T


@documented
def precision_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int | Sequence[int],
    inverse_propensity: Any = None,
    normalize: bool = True,
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the share of each row's top k labels that are relevant.

    It always divides by k, also when a row has fewer labels or stored scores. It is defined for
    every row that has a known cell.

    Parameters
    ----------
    $y_true
    $y_score
    $k
    $propensity
    $ties
    $options

    Returns
    -------
    $mean_at_k

    Examples
    --------
    >>> import mlfast
    >>> mlfast.precision_at_k([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]], k=[1, 2])
    array([1. , 0.5])
    """
    chosen = settings(ties, undefined, ignore, inverse_propensity, normalize=normalize)
    return _at_k("precision@", k, chosen, y_true, y_score, sample_weight, per_sample, workers)


@documented
def recall_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int | Sequence[int],
    inverse_propensity: Any = None,
    normalize: bool = True,
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the share of each row's relevant labels that are in its top k.

    It is undefined for a row without relevant labels.

    Parameters
    ----------
    $y_true
    $y_score
    $k
    $propensity
    $ties
    $options

    Returns
    -------
    $mean_at_k

    Examples
    --------
    >>> import mlfast
    >>> mlfast.recall_at_k([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]], k=[1, 2])
    array([0.75, 0.75])
    """
    chosen = settings(ties, undefined, ignore, inverse_propensity, normalize=normalize)
    return _at_k("recall@", k, chosen, y_true, y_score, sample_weight, per_sample, workers)


@documented
def ndcg_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int | Sequence[int],
    inverse_propensity: Any = None,
    normalize: bool = True,
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the normalised discounted cumulative gain of each row's top k.

    A hit earns 1 / log2(rank + 1), and the sum is divided by that of a perfect ranking. It is
    undefined for a row without relevant labels.

    Parameters
    ----------
    $y_true
    $y_score
    $k
    $propensity
    $ties
    $options

    Returns
    -------
    $mean_at_k

    Examples
    --------
    >>> import mlfast
    >>> mlfast.ndcg_at_k([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]], k=[1, 2])
    array([1.        , 0.80657...])
    """
    chosen = settings(ties, undefined, ignore, inverse_propensity, normalize=normalize)
    return _at_k("ndcg@", k, chosen, y_true, y_score, sample_weight, per_sample, workers)


@documented
def hit_rate_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int | Sequence[int],
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the share of rows that have a relevant label in their top k.

    It is undefined for a row without relevant labels.

    Parameters
    ----------
    $y_true
    $y_score
    $k
    $ties
    $options

    Returns
    -------
    $mean_at_k

    Examples
    --------
    >>> import mlfast
    >>> mlfast.hit_rate_at_k([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]], k=1)
    1.0
    """
    chosen = settings(ties, undefined, ignore)
    return _at_k("hit_rate@", k, chosen, y_true, y_score, sample_weight, per_sample, workers)


@documented
def map_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int | Sequence[int],
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the mean average precision of each row's top k, as Kaggle computes it.

    A row's value is the sum of the precisions at its hits, over the lesser of k and its number of
    relevant labels; trec_eval divides by the latter. It is undefined for a row without any. The
    top k is an order, so ``ties="grouped"`` is ``"worst"`` here.

    Parameters
    ----------
    $y_true
    $y_score
    $k
    $ties
    $options

    Returns
    -------
    $mean_at_k

    Examples
    --------
    >>> import mlfast
    >>> mlfast.map_at_k([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]], k=[2, 3])
    array([0.75      , 0.91666...])
    """
    chosen = settings(ties, undefined, ignore)
    return _at_k("map@", k, chosen, y_true, y_score, sample_weight, per_sample, workers)


@documented
def r_precision_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int | Sequence[int],
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the hits in each row's top k, over the most that it could have.

    That is the lesser of k and the number of relevant labels, so a perfect ranking scores 1.
    Papers call it RP@k. It is undefined for a row without relevant labels.

    Parameters
    ----------
    $y_true
    $y_score
    $k
    $ties
    $options

    Returns
    -------
    $mean_at_k

    Examples
    --------
    >>> import mlfast
    >>> mlfast.r_precision_at_k([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]], k=2)
    0.75
    """
    chosen = settings(ties, undefined, ignore)
    return _at_k("r_precision@", k, chosen, y_true, y_score, sample_weight, per_sample, workers)


@documented
def reciprocal_rank(
    y_true: Any,
    y_score: Any,
    *,
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the mean of 1 / the rank of each row's first relevant label.

    A row none of whose relevant labels has a stored score gets 0. It is undefined for a row without
    relevant labels.

    Parameters
    ----------
    $y_true
    $y_score
    $ties
    $options

    Returns
    -------
    $mean

    Examples
    --------
    >>> import mlfast
    >>> mlfast.reciprocal_rank([[0, 1, 0]], [[0.9, 0.4, 0.1]])
    0.5
    """
    family = Retrieval([Metric("reciprocal_rank")], settings(ties, undefined, ignore))
    return compute(family, y_true, y_score, None, sample_weight, per_sample, workers)[0]


@documented
def r_precision(
    y_true: Any,
    y_score: Any,
    *,
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the precision of each row's top R labels, R being its number of relevant labels.

    It is undefined for a row without relevant labels.

    Parameters
    ----------
    $y_true
    $y_score
    $ties
    $options

    Returns
    -------
    $mean

    Examples
    --------
    >>> import mlfast
    >>> mlfast.r_precision([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    0.75
    """
    family = Retrieval([Metric("r_precision")], settings(ties, undefined, ignore))
    return compute(family, y_true, y_score, None, sample_weight, per_sample, workers)[0]
