"""Metrics of each row's whole ranking."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Settings, Ties, Undefined, settings
from mlfast._definitions.table import PER_LABEL, Metric
from mlfast._engine.family import BlockView, Family, rank
from mlfast._engine.functions import compute
from mlfast._engine.statistics import (
    BlockStatistic,
    Diagnostics,
    LabelAmounts,
    LabelCounts,
    RowValues,
)
from mlfast._engine.totals import Totals, ratio
from mlfast._inputs.cells import BitCells
from mlfast._inputs.scores import Scores
from mlfast._kernels import Bits, Floats, Reals, bits, ranks
from mlfast._kernels.ranking import METRICS, cell_precisions, look_up, ranking_rows

PATTERN_ROWS = 4096  # a block this long repays a table of patterns


class Ranking(Family):
    """Coverage, ranking loss, average precision and one-error by row, and lwlrap by label."""

    name = "ranking"
    needs = "ranking"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.metric_index = {m: METRICS.index(m.name) for m in metrics if m.name in METRICS}
        self.by_label = len(self.metric_index) < len(metrics)

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        statistics: dict[str, BlockStatistic] = {}
        if self.metric_index:
            values, *ties = self._by_row(view)
            statistics[self.name] = RowValues(values)
        if self.by_label:
            precisions, *ties = cell_precisions(view.ranks, view.settings.tie_rule)
            statistics["lwlrap"] = LabelAmounts(view.block.truth, precisions)
            statistics["support"] = LabelCounts(view.block.truth)
        statistics["ties"] = Diagnostics(ties)
        return statistics

    def value(self, metric: Metric, totals: Totals) -> Any:
        if metric in self.metric_index:
            return super().value(metric, totals)
        precisions, support = totals.sums["lwlrap"], totals.weights("support")
        if metric.average == PER_LABEL:
            return totals.label_mean(metric, ratio(precisions, support), support)
        return totals.single(metric, ratio(*map(totals.labels.total, (precisions, support))))

    def per_label(self, totals: Totals) -> dict[str, Floats]:
        if not self.by_label:
            return {}
        support = totals.weights("support")
        return {"support": support, "lwlrap": totals.fill(ratio(totals.sums["lwlrap"], support))}

    def _by_row(self, view: BlockView) -> tuple[Floats, int, int]:
        block = view.block
        is_short = block.n_labels <= ranks.SHORT and block.n_rows >= PATTERN_ROWS
        return (
            is_short and block.unknown is None and block.scan(partial(self._by_pattern, view))
        ) or view.ranking

    def _by_pattern(self, view: BlockView, scores: Scores) -> tuple[Floats, int, int] | None:
        """Look short rows up: untied, their values depend only on which ranks are relevant."""
        if scores.stored is not None:
            return None
        words, matrix = view.block.truth.as_bits().words, scores.matrix
        if np.count_nonzero(ranks.patterns(matrix[:128], words)[0] >= 0) < 32:
            return None  # mostly ties, by the first rows
        patterns, found = ranks.patterns(matrix, words)
        if found & bits.HAS_NAN:
            return None
        scores.found = found
        values, left = look_up(_pattern_table(scores.width), patterns)
        if not len(left):
            return values, 0, 0
        values[:, left], n_tied, _ = _values_of(matrix[left], words[left], view.settings)
        return values, n_tied, 0


def _values_of(matrix: Reals, relevant: Bits, chosen: Settings) -> tuple[Floats, int, int]:
    n_labels = matrix.shape[1]
    truth = BitCells(relevant, n_labels).as_lists()
    ranked = rank(Scores(matrix.ravel(), n_labels), truth, None, chosen.ties)
    return ranking_rows(ranked, chosen.tie_rule)


@lru_cache(maxsize=4)
def _pattern_table(n_labels: int) -> Floats:
    """Return the values of every set of relevant labels, when column order is rank order."""
    every_set = np.arange(1 << n_labels, dtype=np.uint64)[:, None]
    falling = np.tile(-np.arange(n_labels, dtype=np.float32), (len(every_set), 1))
    return _values_of(falling, every_set, settings())[0].T.copy()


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
def lwlrap(
    y_true: Any,
    y_score: Any,
    *,
    per_label: bool = False,
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Any:
    """Return the label-weighted label-ranking average precision.

    It is the mean, over all relevant cells, of the precision at their rank within their row. So
    each cell counts the same, where in `average_precision` each row does. It is undefined where
    nothing is relevant.

    Parameters
    ----------
    $y_true
    $y_score
    per_label : bool, default False
        Return the mean over each label's relevant cells.
    $ties
    $undefined
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    float or ndarray of shape (n_labels,)

    Examples
    --------
    >>> import mlfast
    >>> mlfast.lwlrap([[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]])
    0.888...
    """
    metric = Metric("lwlrap", PER_LABEL if per_label else None)
    family = Ranking([metric], settings(ties, undefined, ignore))
    return compute(family, y_true, y_score, None, sample_weight, False, workers)[0]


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
