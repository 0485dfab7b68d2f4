"""Metrics of the top of each row's ranking."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Settings, Ties, Undefined, check_ks, is_single, settings
from mlfast._definitions.table import Metric
from mlfast._engine.family import BlockView, Family
from mlfast._engine.functions import compute
from mlfast._engine.statistics import TOTAL, BlockStatistic, Diagnostics, RowValues
from mlfast._engine.totals import Totals, ratio
from mlfast._inputs.dataset import Dataset
from mlfast._kernels.retrieval import MEASURES, retrieval_rows


class Retrieval(Family):
    """The metrics at k, plain and propensity-scored, reciprocal rank and R-precision."""

    name = "retrieval"
    needs = "ranking"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.attainable: dict[Metric, int] = {}  # the index of what a normalised metric divides by
        wanted: list[tuple[int, int]] = []
        for metric in sorted(set(metrics), key=lambda metric: (metric.k, metric.name)):
            measure = metric.name.rstrip("@")
            self.metric_index[metric] = len(wanted)
            wanted.append((MEASURES.index(measure), metric.k))
            if metric.definition.requires and settings.normalize:
                self.attainable[metric] = len(wanted)
                wanted.append((MEASURES.index(f"best_{measure}"), metric.k))
        self.wanted = np.array(wanted, np.int64)
        self.outputs = len(wanted)

        scored = [metric.key for metric in metrics if metric.definition.requires]
        self.gains = settings.inverse_propensity if scored else None
        if scored and self.gains is None:
            raise ValueError(f"{scored[0]} needs inverse_propensity=, from the training labels.")
        if self.attainable and settings.undefined not in ("skip", "raise", 0):
            raise ValueError(
                f"{scored[0]} is a ratio of sums, in which no row can stand for "
                f"{settings.undefined}. Use undefined='skip' or 0."
            )

    def check(self, dataset: Dataset) -> None:
        if self.gains is not None and len(self.gains) != dataset.n_labels:
            raise ValueError(
                f"inverse_propensity has {len(self.gains)} numbers for {dataset.n_labels} labels. "
                "Compute it from training labels with the same columns."
            )
        if self.gains is not None:
            dataset.alignment.check_order(self.settings.propensity_names, "inverse_propensity")

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        block, ranks = view.block, view.ranks
        gains = None if self.gains is None else self.gains.take(block.truth.as_lists().columns)
        values, shared, *ties = retrieval_rows(
            ranks, self.settings.tie_rule, self.wanted, block.scores.width, gains
        )
        return {self.name: RowValues(values, shared), "ties": Diagnostics(tuple(ties))}

    def value(self, metric: Metric, totals: Totals) -> Any:
        if metric not in self.attainable:
            return super().value(metric, totals)
        row_sums = self.row_sums(metric, totals)
        totals.count_rows(metric, row_sums)
        attainable = totals.sums[self.name][..., self.attainable[metric], :]
        return totals.single(metric, ratio(row_sums.T[TOTAL], attainable.T[TOTAL]))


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
