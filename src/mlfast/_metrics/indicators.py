"""Figures that describe the truth alone."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Settings, Undefined, is_number, settings
from mlfast._definitions.table import Metric
from mlfast._engine.family import BlockView, Family
from mlfast._engine.functions import compute, measure
from mlfast._engine.passes import SecondPass
from mlfast._engine.statistics import DEFINED, TOTAL, WEIGHT, BlockStatistic, LabelCounts, RowValues
from mlfast._engine.totals import Totals, ratio
from mlfast._inputs.block import Block
from mlfast._inputs.cells import ListCells
from mlfast._kernels import Floats
from mlfast._kernels.label_sets import number_sets
from mlfast._kernels.sums import sum_lists, sum_rows
from mlfast._messages import warn

_SIZE, _SHARE, _KNOWN = range(3)  # the values by row


class Indicators(Family):
    """Size, diversity and imbalance of the label sets."""

    name = "indicators"
    needs = "truth"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        index = {"cardinality": _SIZE, "density": _SHARE, "diversity": _SIZE}
        self.metric_index = {
            metric: index[metric.name] for metric in metrics if metric.name in index
        }
        names = {metric.name for metric in metrics}
        self.by_label = not names.isdisjoint(("mean_ir", "max_ir", "cvir", "scumble"))
        if not names.isdisjoint(("diversity", "diversity_density", "scumble")):
            self.passes = [_LabelSetPass()]

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        block = view.block
        known = block.known()
        sizes = _sizes(block)
        statistics: dict[str, BlockStatistic] = {
            self.name: RowValues(np.array((sizes, sizes / known, known)))
        }
        if self.by_label:
            statistics["support"] = LabelCounts(block.truth)
        return statistics

    def value(self, metric: Metric, totals: Totals) -> Any:
        rows = totals.sums[self.name]
        match metric.name:
            case "n_samples":
                return totals.sums["rows"][WEIGHT]
            case "n_labels":
                return float(totals.n_labels)
            case "cardinality":
                return super().value(metric, totals)
            case "density":
                return totals.single(metric, ratio(rows[_SIZE, TOTAL], rows[_KNOWN, TOTAL]))
            case "diversity":
                return float(len(totals.sums["repeats"]))
            case "diversity_density":
                distinct = float(len(totals.sums["repeats"]))
                return totals.single(metric, ratio(distinct, rows[_SIZE, DEFINED]))
            case "scumble":
                return totals.row_mean(metric, totals.sums["scumble"])
        ratios = _imbalance(totals.weights("support"))
        ratios = ratios[ratios == ratios]
        if len(ratios) < (2 if metric.name == "cvir" else 1):
            return totals.single(metric, np.nan)
        if metric.name == "cvir":
            return ratios.std(ddof=1) / ratios.mean()
        return ratios.max() if metric.name == "max_ir" else ratios.mean()

    def per_label(self, totals: Totals) -> dict[str, Floats]:
        support = totals.weights("support")
        share = support / totals.sums["rows"][WEIGHT]
        return {"support": support, "frequency": share, "ir": _imbalance(support)}


class _LabelSetPass(SecondPass):
    """Works on the label sets of all rows at once, and need not read the data again."""

    @staticmethod
    def retain(block: Block) -> tuple[ListCells, Floats, Floats | None]:
        return block.truth.as_lists(), _sizes(block), block.weights

    def prepare(self, retained: Sequence[Any], totals: Totals, workers: int | None) -> Any:
        return retained

    def finish(self, prepared: Any, mapped: Floats, totals: Totals) -> dict[str, Any]:
        cells, *by_row = zip(*prepared, strict=True)
        sizes, weights = (None if p[0] is None else np.concatenate(p) for p in by_row)
        assert sizes is not None
        starts = np.concatenate(([0], np.cumsum(np.nan_to_num(sizes), dtype=np.int64)))
        columns = totals.labels.renumber(np.concatenate([part.columns for part in cells]))
        sets, known = ListCells(starts, columns, totals.labels.width), sizes == sizes
        repeats = np.bincount(
            number_sets(sets.starts, sets.columns)[known],
            None if weights is None else weights[known],
        )
        sums = {"repeats": repeats[repeats > 0].astype(np.float64)}
        if "support" in totals.sums:
            scumble = _scumble(sets, sizes, _imbalance(totals.weights("support")))
            row_sums = sum_rows(np.array((scumble, scumble**2, sizes == 0)), weights)
            sums.update(zip(("scumble", "scumble_squared", "empty"), row_sums, strict=True))
        return sums


def _sizes(block: Block) -> Floats:
    return np.where(block.known() > 0, block.truth.row_counts(), np.nan)


def _imbalance(support: Floats) -> Floats:
    """Return each label's imbalance ratio, NaN if it is unused."""
    ratios: Floats = support.max() / np.where(support > 0, support, np.nan)
    return ratios


def _scumble(cells: ListCells, sizes: Floats, ratios: Floats) -> Floats:
    several = np.maximum(sizes, 1)
    geometric = np.exp(sum_lists(cells.starts, cells.columns, np.log(ratios)) / several)
    arithmetic = np.maximum(sum_lists(cells.starts, cells.columns, ratios) / several, 1)
    return np.where(sizes <= 1, 0.0, np.maximum(1 - geometric / arithmetic, 0))


@documented
def label_cardinality(
    y_true: Any,
    *,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the mean number of relevant labels per row.

    A wholly unknown row is undefined.

    Parameters
    ----------
    $y_true
    $options

    Returns
    -------
    $mean

    Examples
    --------
    >>> import mlfast
    >>> mlfast.label_cardinality([[1, 0, 0], [0, 1, 1]])
    1.5
    """
    family = Indicators([Metric("cardinality")], settings(undefined=undefined, ignore=ignore))
    return compute(family, y_true, None, None, sample_weight, per_sample, workers)[0]


@documented
def label_density(
    y_true: Any,
    *,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    per_sample: bool = False,
    workers: int | None = None,
) -> Any:
    """Return the share of cells that are relevant: the cardinality over the number of labels.

    With unknown cells it pools the known ones; a wholly unknown row is undefined.

    Parameters
    ----------
    $y_true
    $options

    Returns
    -------
    $mean

    Examples
    --------
    >>> import mlfast
    >>> mlfast.label_density([[1, 0, 0], [0, 1, 1]])
    0.5
    """
    family = Indicators([Metric("density")], settings(undefined=undefined, ignore=ignore))
    return compute(family, y_true, None, None, sample_weight, per_sample, workers)[0]


@documented
def label_diversity(
    y_true: Any,
    *,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> int:
    """Return the number of distinct label sets.

    The empty set counts. Unknown cells are not in a row's set, and a wholly unknown row has none.

    Parameters
    ----------
    $y_true
    $undefined
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    int

    Examples
    --------
    >>> import mlfast
    >>> mlfast.label_diversity([[1, 0], [0, 0], [1, 0]])
    2
    """
    family = Indicators([Metric("diversity")], settings(undefined=undefined, ignore=ignore))
    (distinct,) = compute(family, y_true, None, None, sample_weight, False, workers)
    return 0 if math.isnan(distinct) else int(distinct)


@documented
def label_diversity_density(
    y_true: Any,
    *,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> float:
    """Return the number of distinct label sets over the number of rows, or their total weight.

    Wholly unknown rows count for neither.

    Parameters
    ----------
    $y_true
    $undefined
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    float

    Examples
    --------
    >>> import mlfast
    >>> mlfast.label_diversity_density([[1, 0], [0, 0], [1, 0], [1, 0]])
    0.5
    """
    family = Indicators([Metric("diversity_density")], settings(undefined=undefined, ignore=ignore))
    return float(compute(family, y_true, None, None, sample_weight, False, workers)[0])


@documented
def inverse_propensity(
    y_train: Any,
    a: float = 0.55,
    b: float = 1.5,
    *,
    hierarchy: Mapping[Any, Any] | None = None,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Floats:
    """Return what a hit on each label is worth in the propensity-scored metrics.

    For a label that is relevant in n_j of n rows this is ``1 + (ln n - 1) (b + 1)^a (n_j + b)^-a``,
    the model of Jain, Prabhu and Varma (2016). The rarer the label, the more it is worth.

    Parameters
    ----------
    y_train : array-like, sparse matrix or LabelSets, shape (n_samples, n_labels)
        The truth of the training set.
    a, b : float, default 0.55 and 1.5
        The model's constants; `a` is at least 0 and `b` above 0.
    hierarchy : Hierarchy or mapping, optional
        Close the truth upwards first. Values for the ancestors without a column then follow.
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    ndarray of shape (n_labels,)
        In the order of the columns of `y_train`, which the evaluated truth must have too.

    Examples
    --------
    >>> import mlfast
    >>> mlfast.inverse_propensity([[1, 0]] * 99 + [[1, 1]]).round(2)
    array([1.47, 4.61])
    """
    if not (is_number(a) and is_number(b) and 0 <= a < math.inf and 0 < b < math.inf):
        raise ValueError(f"a must be at least 0 and b above 0, both finite; got {a!r} and {b!r}.")
    family = Indicators([Metric("max_ir")], settings(ignore=ignore))
    closure = None
    if hierarchy is None:
        totals = measure(family, y_train, None, None, sample_weight, workers)
    else:
        from mlfast._metrics.hierarchy import measure_closed

        totals, closure = measure_closed(family, y_train, hierarchy, sample_weight, workers)
    if not totals.sums:
        raise ValueError("Every row of y_train has weight 0. Give some a positive weight.")
    n_rows, counts = totals.sums["rows"][WEIGHT], totals.weights("support")
    counts = closure.extend(counts) if closure else counts
    if n_rows < math.e:
        warn(
            f"y_train counts as {n_rows:g} rows, and below 3 the formula makes rare labels worth "
            "less, not more. Weights stand for numbers of rows here, so do not normalise them."
        )
    gains: Floats = 1 + (math.log(n_rows) - 1) * ((b + 1) / (counts + b)) ** a
    return gains
