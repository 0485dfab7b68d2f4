"""What the rows are called."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mlfast._inputs.dataset import Dataset
from mlfast._inputs.groups import as_group_items
from mlfast._kernels import Array, Ints


class RowIds:
    """The ids given, or else those that the inputs carry. False stands for the row numbers."""

    def __init__(self, row_ids: Any, dataset: Dataset) -> None:
        if row_ids is None:
            carried = (source.row_ids for source in dataset.sources if source.row_ids is not None)
            row_ids = next(carried, False)
        self.given = row_ids is not False
        if not self.given:
            return
        if isinstance(row_ids, str | bytes | Mapping | set) or not isinstance(row_ids, Iterable):
            raise TypeError(
                f"row_ids must hold one id per row, as a list does; got {row_ids!r:.80}."
            )
        self._ids = ids = as_group_items(row_ids)
        shape = ids.shape if isinstance(ids, np.ndarray) else (len(ids),)
        if shape != (dataset.n_rows,):
            raise ValueError(
                f"row_ids has shape {shape}. Give one id per row: ({dataset.n_rows},)."
            )

    def of(self, rows: Ints) -> Array:
        if not self.given:
            return rows
        if isinstance(self._ids, np.ndarray):
            return self._ids[rows]
        return np.fromiter(map(self._ids.__getitem__, rows.tolist()), object, len(rows))
