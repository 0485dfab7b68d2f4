"""The weight of each label's cells that are in none of some sets, such as the true negatives.

Without weights that is a difference of counts. With them a difference would lose the light rows
beside a heavy one. So dense cells are summed directly. Sparse ones cannot be listed, and their
weights are split into digits, whose sums are exact and so can be subtracted.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mlfast._engine.statistics import (
    COUNT,
    WEIGHT,
    BlockGroups,
    BlockStatistic,
    LabelCounts,
    RowCount,
)
from mlfast._engine.sums import GroupArrays, Scatter
from mlfast._inputs.cells import BitCells, Cells, union
from mlfast._kernels import Floats

_DIGIT_BITS = 24  # which leaves float64 room for the sum of 2**29 rows


class Reweighted(BlockStatistic):
    """A statistic under weights of its own. Resamples do without it."""

    __slots__ = ("statistic", "weights")

    def __init__(self, statistic: BlockStatistic, weights: Floats | None) -> None:
        self.statistic = statistic
        self.weights = weights

    def reduce(self, weights: Floats | None) -> Floats | Scatter:
        return self.statistic.reduce(self.weights)

    def reduce_groups(
        self, weights: Floats | None, groups: BlockGroups
    ) -> GroupArrays | Scatter | None:
        return self.statistic.reduce_groups(self.weights, groups)


def _digits(weights: Floats) -> Iterator[tuple[str, Floats]]:
    """Split weights exactly into parts, each a multiple of a fixed power of two, which names it."""
    while (largest := weights.max()) > 0:
        exponent = (int(np.frexp(largest)[1]) - 1) // _DIGIT_BITS * _DIGIT_BITS
        with np.errstate(under="ignore"):
            digit = np.ldexp(np.floor(np.ldexp(weights, -exponent)), exponent)
        yield f"2**{exponent}", digit
        weights = weights - digit


class Complement(NamedTuple):
    """The cells of the `RowCount` named `rows` that are in none of the `LabelCounts` `others`."""

    name: str
    rows: str
    others: tuple[str, ...]

    def observe(
        self, weights: Floats | None, others: Sequence[Cells | None]
    ) -> dict[str, BlockStatistic]:
        """Return what a block needs beside `rows` and `others`, given the cells of those."""
        if weights is None:
            return {}
        taken = reduce(union, filter(None, others))
        if isinstance(taken, BitCells):
            return {self.name: Reweighted(LabelCounts(taken.inverse()), weights)}
        rows, cells = RowCount(len(weights)), LabelCounts(taken)
        return {
            f"{self.name} {part} {digit}": Reweighted(statistic, amounts)
            for digit, amounts in (("count", None), *_digits(weights))
            for part, statistic in (("rows", rows), ("others", cells))
        }

    def weights(self, sums: dict[str, Floats]) -> Floats:
        """Return the weight by label."""
        rough = self._subtract(sums)
        if (exact := self._exact(sums)) is None:
            return rough[..., WEIGHT, :]
        # The rows that `observe` passed over weigh 1 each.
        return exact[..., WEIGHT, :] + (rough[..., COUNT, :] - exact[..., COUNT, :])

    def upgrade(self, sums: dict[str, Floats]) -> None:
        """Make weighted sums that release 0.1.0 stored, with nothing from `observe`, fit to add."""
        if self.others[0] in sums and self._exact(sums) is None:
            rough = self._subtract(sums)
            if (rough[WEIGHT] != rough[COUNT]).any():
                sums[self.name] = rough

    def _subtract(self, sums: dict[str, Floats]) -> Floats:
        left = sums[self.rows][..., None] - sum(sums.get(name, 0.0) for name in self.others)
        weight, count = left[..., WEIGHT, :], left[..., COUNT, :]
        weight[...] = np.where(count > 0, np.maximum(weight, 1e-300), 0.0)
        return left

    def _exact(self, sums: dict[str, Floats]) -> Floats | None:
        exact, prefix = sums.get(self.name), f"{self.name} rows "
        for digit in sorted(name.removeprefix(prefix) for name in sums if name.startswith(prefix)):
            left = sums[prefix + digit][..., None] - sums[f"{self.name} others {digit}"]
            left[..., WEIGHT if digit == "count" else COUNT, :] = 0
            exact = left if exact is None else exact + left
        return exact
