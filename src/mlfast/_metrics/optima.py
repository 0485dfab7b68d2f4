"""Fmax and Smin: the best that one threshold for all labels can do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mlfast._curves.row_curves import OPTIMA, RowCurvePass
from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.family import BlockView, Family
from mlfast._engine.passes import SecondPass
from mlfast._engine.statistics import DEFINED, TOTAL, BlockStatistic, RowValues
from mlfast._engine.totals import Totals


class Optima(Family):
    """The first pass only tells which rows count. Each of them then has the value of all."""

    name = "optima"
    needs = "scores"
    needs_floats = True

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        self.metric_index = dict.fromkeys(metrics, 0)
        assert not isinstance(settings.label_weights, dict)
        self.passes = [RowCurvePass(settings.label_weights, settings.threshold_step)]

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        counts = view.block.truth.row_counts()
        return {self.name: RowValues(np.where(counts > 0, 0.0, np.nan)[None])}

    def value(self, metric: Metric, totals: Totals) -> Any:
        best = totals.sums[RowCurvePass.name][..., OPTIMA.index(metric.name), 0]
        sums = self.row_sums(metric, totals).copy()
        sums[..., TOTAL] = np.nan_to_num(best) * sums[..., DEFINED]
        return totals.row_mean(metric, sums)

    def passes_of(self, metric: Metric) -> Sequence[SecondPass]:
        return self.passes

    def notes(self, totals: Totals) -> Iterator[str]:
        for metric in self.metrics:
            value, cut = totals.sums[RowCurvePass.name][OPTIMA.index(metric.name)]
            if value == value:
                predicted = f"scores of {_spell(cut)} or more" if cut == cut else "no label"
                yield f"{metric.key} is reached by predicting {predicted}."


def _spell(score: np.float64) -> str:
    """Return the digits that give the score back, in float32 if it is one."""
    with np.errstate(over="ignore", under="ignore"):
        narrow = np.float32(score)
    return str(narrow if narrow == score else score)
