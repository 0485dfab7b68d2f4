"""Metrics that read the scores as probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from mlfast._curves import exact
from mlfast._curves.isotonic import IsotonicPass
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import MacroLabels, Settings, Undefined, check_average, settings
from mlfast._definitions.table import Metric
from mlfast._engine.complement import Complement
from mlfast._engine.family import BlockView, Family
from mlfast._engine.functions import compute
from mlfast._engine.passes import SecondPass
from mlfast._engine.statistics import BlockStatistic, Diagnostics, LabelCounts
from mlfast._engine.totals import Totals, ratio
from mlfast._inputs.cells import ListCells
from mlfast._kernels import Floats
from mlfast._metrics.cell_errors import CellErrors, components_of, require_probabilities

CellAverage: TypeAlias = Literal["micro", "macro"] | None

KNOWN = Complement("known", "rows", ("unknown",))
_AVERAGES = ("micro", "macro")


class Probabilities(Family):
    """Means over the known cells. Miscalibration takes from Brier's that of an isotonic fit."""

    name = "probabilities"
    needs = "scores"
    needs_floats = True

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.names = list(dict.fromkeys(metric.name for metric in metrics))
        self.components = components_of(map(_sum_of, self.names))
        if "miscalibration" in self.names:
            self.passes = [IsotonicPass(-np.inf if settings.logits else 0.0)]

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        block = view.block
        errors = CellErrors(block, self.components, self.settings.logits)
        if not self.settings.logits:
            require_probabilities(block, self.metrics[0].key)
        unknown = block.unknown or ListCells.empty(block.n_rows, block.n_labels)
        statistics = {
            self.name: errors,
            "support": LabelCounts(block.truth),
            **KNOWN.observe(block.weights, [unknown]),
            **(exact.observe_unstored(block) if self.passes else {}),
        }
        if block.unknown is not None:
            statistics["unknown"] = LabelCounts(block.unknown)
        if "log_loss" in self.components:
            statistics["clipped"] = Diagnostics((errors.n_clipped,))
        return statistics

    def value(self, metric: Metric, totals: Totals) -> Any:
        if metric.average in ("micro", None):
            return totals.single(metric, self._means(metric.name, totals, pooled=True))
        values = self._means(metric.name, totals, pooled=False)
        return totals.label_mean(metric, values, totals.weights("support"))

    def per_label(self, totals: Totals) -> dict[str, Floats]:
        columns = {name: totals.fill(self._means(name, totals, False)) for name in self.names}
        return {"support": totals.weights("support"), **columns}

    def passes_of(self, metric: Metric) -> Sequence[SecondPass]:
        return self.passes if metric.name == "miscalibration" else ()

    def resamples_poorly(self, metric: Metric) -> bool:
        return metric.name in ("ece", "miscalibration")  # noise raises them, and resamples add more

    def _means(self, name: str, totals: Totals, pooled: bool) -> Any:
        sums = totals.sums[self.name][..., self.components[_sum_of(name)], :]
        known = totals.shared(_known)
        if pooled:
            sums, known = (totals.labels.total(part)[..., None] for part in (sums, known))
        errors = np.abs(sums).sum(axis=-2)
        if name == "miscalibration":
            errors = np.maximum(errors - totals.sums[IsotonicPass.name_of("macro")], 0)
        means = ratio(errors, np.where(known > 0, known, np.nan))
        return means.T[0] if pooled else means


def _sum_of(name: str) -> str:
    return "brier" if name == "miscalibration" else name


def _known(totals: Totals) -> Floats:
    """Return the weight of each label's known cells."""
    return KNOWN.weights(totals.sums) + np.zeros(totals.labels.width)


def _metric(name: str, average: Any) -> Metric:
    checked = check_average(average, choices=_AVERAGES)
    return Metric(name) if checked == "micro" and name != "ece" else Metric(name, checked)


@documented
def log_loss(
    y_true: Any,
    y_score: Any,
    *,
    average: CellAverage = "micro",
    logits: bool = False,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Any:
    """Return the binary cross-entropy: the mean of -ln(the probability given to the truth).

    Every known cell counts, relevant or not. That probability counts as at least 2**-52, so no
    cell costs more than 36.04.

    Parameters
    ----------
    $y_true
    $probabilities
    average : {"micro", "macro", None}, default "micro"
        $cell_average
    $logits
    $label_options

    Returns
    -------
    $over_labels

    Examples
    --------
    >>> import mlfast
    >>> mlfast.log_loss([[1, 0], [0, 1]], [[0.9, 0.2], [0.4, 0.5]])
    0.383...
    """
    chosen = settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels, logits=logits)
    family = Probabilities([_metric("log_loss", average)], chosen)
    return compute(family, y_true, y_score, None, sample_weight, False, workers)[0]


@documented
def brier(
    y_true: Any,
    y_score: Any,
    *,
    average: CellAverage = "micro",
    logits: bool = False,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Any:
    """Return the Brier score: the mean over the known cells of (truth - probability) ** 2.

    Parameters
    ----------
    $y_true
    $probabilities
    average : {"micro", "macro", None}, default "micro"
        $cell_average
    $logits
    $label_options

    Returns
    -------
    $over_labels

    Examples
    --------
    >>> import mlfast
    >>> mlfast.brier([[1, 0], [0, 1]], [[0.9, 0.2], [0.4, 0.5]], average=None)
    array([0.085, 0.145])
    """
    chosen = settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels, logits=logits)
    family = Probabilities([_metric("brier", average)], chosen)
    return compute(family, y_true, y_score, None, sample_weight, False, workers)[0]


@documented
def ece(
    y_true: Any,
    y_score: Any,
    *,
    average: CellAverage,
    logits: bool = False,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Any:
    """Return the expected calibration error.

    The known cells are put in 15 equal bins of probability, of which the last includes 1. Each
    bin's abs(mean truth - mean probability) counts by its share of the cells.

    Parameters
    ----------
    $y_true
    $probabilities
    average : {"micro", "macro", None}
        $cell_average
    $logits
    $label_options

    Returns
    -------
    $over_labels

    Examples
    --------
    >>> import mlfast
    >>> mlfast.ece([[1, 0], [0, 0]], [[0.75, 0.25], [0.75, 0.25]], average="micro")
    0.25
    """
    chosen = settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels, logits=logits)
    family = Probabilities([_metric("ece", average)], chosen)
    return compute(family, y_true, y_score, None, sample_weight, False, workers)[0]


@documented
def miscalibration(
    y_true: Any,
    y_score: Any,
    *,
    average: Literal["macro"] | None = "macro",
    logits: bool = False,
    macro_labels: MacroLabels = "defined",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Any:
    """Return how much lower a label's Brier score would be after its own isotonic fit.

    That is the most that any map which keeps the order of the scores could gain on these rows.
    It needs no bins.

    Parameters
    ----------
    $y_true
    $probabilities
    $label_average
    $logits
    $label_options

    Returns
    -------
    $over_labels

    Examples
    --------
    >>> import mlfast
    >>> mlfast.miscalibration([[1, 0], [0, 1]], [[0.75, 0.5], [0.25, 0.5]], average=None)
    array([0.0625, 0.    ])
    """
    chosen = settings(undefined=undefined, ignore=ignore, macro_labels=macro_labels, logits=logits)
    metric = Metric("miscalibration", check_average(average, choices=["macro"]))
    family = Probabilities([metric], chosen)
    return compute(family, y_true, y_score, None, sample_weight, False, workers)[0]
