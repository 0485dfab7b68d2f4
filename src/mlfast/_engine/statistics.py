"""Facts about the rows of a block, and the mergeable sums that they are reduced to.

Every sum is linear in the row weights. That is what lets batches, machines and bootstrap resamples
share the formulas that turn sums into metrics.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mlfast._inputs.cells import BitCells, Cells
from mlfast._inputs.labels import refuse_mixed
from mlfast._kernels import Floats, Ints, bits, sums

TOTAL, DEFINED, UNDEFINED, N_UNDEFINED = range(4)  # the sums of a line of `RowValues`
WEIGHT, COUNT = range(2)  # the sums of `RowCount` and `LabelCounts`

# The sum "seen", which counts cells and blocks for checks and notes.
TRUE_ZEROS, TRUE_MINUS, PRED_ZEROS, PRED_MINUS, UNKNOWN, SCORED, NOT_BINARY, OUTSIDE = range(8)


class Scatter(NamedTuple):
    """Amounts to add at some labels: far smaller than a sum per label, when labels are many."""

    shape: tuple[int, ...]
    labels: Ints
    amounts: tuple[Floats | None, ...]  # one per line of the sum; None means ones


class RowValues(NamedTuple):
    """Lines of one value per row, NaN where undefined."""

    values: Floats

    def reduce(self, weights: Floats | None) -> Floats:
        return sums.sum_rows(self.values, weights)


class RowCount(NamedTuple):
    """The rows themselves."""

    n_rows: int

    def reduce(self, weights: Floats | None) -> Floats:
        return np.array((self.n_rows if weights is None else weights.sum(), self.n_rows), float)


class LabelCounts(NamedTuple):
    """Cells, to be weighed and counted by label. The count tells an exact 0 from rounding."""

    cells: Cells

    def reduce(self, weights: Floats | None) -> Floats | Scatter:
        cells = self.cells
        if not isinstance(cells, BitCells):
            amounts = None if weights is None else cells.spread(weights)
            return Scatter((2, cells.n_labels), cells.columns, (amounts, None))
        counts = bits.sum_columns(cells.words, None)
        weighed = counts if weights is None else bits.sum_columns(cells.words, weights)
        return np.array((weighed, counts))[:, : cells.n_labels]


class LabelAmounts(NamedTuple):
    """An amount for each listed cell, to be summed by label."""

    cells: Cells
    amounts: Floats

    def reduce(self, weights: Floats | None) -> Scatter:
        cells = self.cells.as_lists()
        amounts = self.amounts if weights is None else self.amounts * cells.spread(weights)
        return Scatter((cells.n_labels,), cells.columns, (amounts,))


class Diagnostics(NamedTuple):
    """Plain counts, which weights do not touch."""

    counts: tuple[int, ...]

    def reduce(self, weights: Floats | None) -> Floats:
        return np.array(self.counts, float)


class Retained(NamedTuple):
    """Something that cannot be summed, and waits for a second pass."""

    item: Any

    def reduce(self, weights: Floats | None) -> Retained:
        return self


BlockStatistic: TypeAlias = (
    RowValues | RowCount | LabelCounts | LabelAmounts | Diagnostics | Retained
)
Reduced: TypeAlias = dict[str, Floats | Scatter | Retained]


class Tally:
    """Named sums, and named lists of what was kept."""

    __slots__ = ("kept", "sums")

    def __init__(self) -> None:
        self.sums: dict[str, Floats] = {}
        self.kept: dict[str, list[Any]] = {}

    def add(self, reduced: Reduced) -> None:
        """Add a block, taking over its arrays."""
        for name, part in reduced.items():
            if isinstance(part, Retained):
                self.kept.setdefault(name, []).append(part.item)
            elif isinstance(part, Scatter):
                if name not in self.sums:
                    self.sums[name] = np.zeros(part.shape)
                for line, amounts in zip(np.atleast_2d(self.sums[name]), part.amounts, strict=True):
                    sums.add_at(line, part.labels, amounts)
            elif name in self.sums:
                self.sums[name] += part
            else:
                self.sums[name] = part

    def merge(self, other: Tally, where: str = "in different batches") -> None:
        """Add another tally, which stays as it is. On an error, so does this one."""
        if self.sums and other.sums:
            check_label_encoding(self.sums["seen"] + other.sums["seen"], where)
        for name, items in other.kept.items():
            self.kept.setdefault(name, []).extend(list(items))
        for name, part in other.sums.items():
            self.sums[name] = self.sums[name] + part if name in self.sums else part.copy()


def check_label_encoding(seen: Floats, where: str) -> None:
    """Refuse input that is 0/1 in one place and -1/+1 in another."""
    if seen[TRUE_MINUS] and seen[TRUE_ZEROS]:
        refuse_mixed("y_true", where)
    if seen[PRED_MINUS] and seen[PRED_ZEROS]:
        refuse_mixed("y_pred", where)
