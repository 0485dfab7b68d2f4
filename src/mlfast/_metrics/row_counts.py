"""The confusion counts of each row."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlfast._definitions.settings import settings
from mlfast._definitions.table import Metric
from mlfast._engine.accumulate import measure
from mlfast._engine.family import Family, View
from mlfast._engine.statistics import BlockStatistic, RowValues
from mlfast._inputs.cells import overlap
from mlfast._kernels import Floats
from mlfast._metrics.confusion import ConfusionCounts


class _RowCounts(Family):
    name = "row_counts"

    def __init__(self) -> None:
        super().__init__([Metric(name) for name in ConfusionCounts._fields], settings())
        self.lines = {metric: line for line, metric in enumerate(self.metrics)}

    def observe(self, view: View) -> dict[str, BlockStatistic]:
        block = view.block
        assert block.predicted is not None
        tp, fp, fn = (cells.row_counts() for cells in overlap(block.truth, block.predicted))
        return {self.name: RowValues(np.array((tp, fp, fn, block.known() - tp - fp - fn), float))}


def row_counts(y_true: Any, y_pred: Any) -> ConfusionCounts:
    """Return the four counts as int64, one value per row."""
    by_row: dict[Metric, Floats] = {}
    measure(_RowCounts(), y_true, None, y_pred, None, None, by_row)
    return ConfusionCounts(*(counts.astype(np.int64) for counts in by_row.values()))
