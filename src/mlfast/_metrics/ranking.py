"""Metrics of each row's whole ranking."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mlfast._kernels.ranking import METRICS, ranking_rows
from mlfast._metrics.docs import documented
from mlfast._metrics.family import Family, View
from mlfast._metrics.plan import compute
from mlfast._metrics.settings import Settings, Ties, Undefined, settings
from mlfast._metrics.table import Metric
from mlfast._metrics.tally import Fact, RowValues, Seen


class Ranking(Family):
    """Coverage, ranking loss, average precision and one-error."""

    name = "ranking"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.lines = {metric: METRICS.index(metric.name) for metric in metrics}

    def observe(self, view: View) -> dict[str, Fact]:
        values, n_tied, n_unstored = ranking_rows(view.ranks, self.settings.tie_rule)
        return {self.name: RowValues(values), "ties": Seen((n_tied, n_unstored))}


@documented
def coverage(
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
    """Return how far down the ranking one must go to cover all relevant labels.

    A row's value is the deepest rank of a relevant label, minus 1, so 0 is the best; scikit-learn
    does not subtract. It is undefined for a row without relevant labels.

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
    >>> mlfast.coverage([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    1.0
    """
    family = Ranking([Metric("coverage")], settings(ties, undefined, ignore))
    return compute(family, y_true, y_score, None, sample_weight, per_sample, workers)[0]


@documented
def ranking_loss(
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
    """Return the share of (relevant, irrelevant) label pairs that are in the wrong order.

    Lower is better. By default a tied pair is wrong. It is undefined for a row whose labels are all
    relevant or all irrelevant.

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
    >>> mlfast.ranking_loss([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    0.25
    """
    family = Ranking([Metric("ranking_loss")], settings(ties, undefined, ignore))
    return compute(family, y_true, y_score, None, sample_weight, per_sample, workers)[0]


@documented
def average_precision(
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
    """Return the mean precision at the ranks of each row's relevant labels.

    This ranks the labels within a row ("LRAP"); `pr_auc` ranks the rows within a label. It is
    undefined for a row whose labels are all relevant or all irrelevant. Where relevant labels tie
    with each other, the default rule can exceed ``ties="best"``.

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
    >>> mlfast.average_precision([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    0.9166...
    """
    family = Ranking([Metric("average_precision")], settings(ties, undefined, ignore))
    return compute(family, y_true, y_score, None, sample_weight, per_sample, workers)[0]


@documented
def one_error(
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
    """Return the share of rows whose top label is not relevant.

    Lower is better. It is undefined for a row whose labels are all relevant or all irrelevant.
    A sparse row without any score has no top label, and counts as an error.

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
    >>> mlfast.one_error([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    0.0
    """
    family = Ranking([Metric("one_error")], settings(ties, undefined, ignore))
    return compute(family, y_true, y_score, None, sample_weight, per_sample, workers)[0]
