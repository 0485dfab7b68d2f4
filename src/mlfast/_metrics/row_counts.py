"""The confusion counts of each row."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlfast._definitions.settings import settings
from mlfast._definitions.table import Metric
from mlfast._engine.family import BlockView, Family
from mlfast._engine.functions import measure_rows
from mlfast._engine.statistics import BlockStatistic, RowValues
from mlfast._inputs.cells import overlap
from mlfast._metrics.confusion import ConfusionCounts


class _RowCounts(Family):
    name = "row_counts"
    needs = "predictions"

    def __init__(self) -> None:
        super().__init__([Metric(name) for name in ConfusionCounts._fields], settings())
        self.metric_index = {metric: index for index, metric in enumerate(self.metrics)}

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        block = view.block
        tp, fp, fn = (cells.row_counts() for cells in overlap(block.truth, view.predicted))
        return {self.name: RowValues(np.array((tp, fp, fn, block.known() - tp - fp - fn), float))}


def row_counts(y_true: Any, y_pred: Any) -> ConfusionCounts:
    """Return the four counts as int64, one value per row."""
    _, by_row = measure_rows(_RowCounts(), y_true, None, y_pred, None, None)
    return ConfusionCounts(*(counts.astype(np.int64) for counts in by_row.values()))
