"""Pairs of a relevant label and a wrongly predicted one, beside what chance would give."""

from __future__ import annotations

from typing import NamedTuple, TypeGuard

import numpy as np

from mlfast._inputs.cells import BitCells, Cells, ListCells
from mlfast._kernels import Flags, Floats, Ints
from mlfast._kernels.diagnosis import PairSums
from mlfast._metrics.confusion import ConfusionCounts

MOST_PAIRS = 40_000_000  # which take about 4 GB by the time that they are a sorted table
_ROWS_PER_LABEL = 16  # in a block, from which summing bits repays clearing a line for each


class TooManyPairsError(ValueError):
    """More pairs of labels occur than `MOST_PAIRS`."""


class Confusions(NamedTuple):
    """The columns of the table of confusions, with labels as column numbers."""

    relevant: Ints
    predicted: Ints
    weight: Floats
    share: Floats
    chance: Floats  # the relevant label's share of the rows where the predicted one is irrelevant

    def lift(self) -> Floats:
        return self.share / self.chance

    def excess(self) -> Floats:
        """Return the count above chance."""
        return self.weight - self.weight / self.lift()

    def take(self, pairs: Ints | Flags) -> Confusions:
        return Confusions._make(column[pairs] for column in self)

    def in_order(self) -> Confusions:
        """Put the largest excess first."""
        return self.take(np.lexsort((self.predicted, self.relevant, -self.excess())))


def _add_pairs(sums: PairSums, truth: ListCells, cells: Cells, weights: Floats | None) -> bool:
    """Pair each row's relevant labels with its `cells`. Tell if the sums are within their limit."""
    if sums.is_matrix and is_crowded(cells) and truth.total >= _ROWS_PER_LABEL * truth.n_labels:
        sums.add_bits(truth.starts, truth.columns, cells.words, weights)
        return True
    listed = cells.as_lists()
    if (truth.row_counts() * listed.row_counts()).max() > MOST_PAIRS:
        return False  # before that one row fills the memory
    return sums.add(truth.starts, truth.columns, listed.starts, listed.columns, weights)


def is_crowded(cells: Cells) -> TypeGuard[BitCells]:
    """Tell whether there are so many cells that work on their bits beats listing them."""
    return isinstance(cells, BitCells) and cells.total > 2 * cells.words.size


class PairCounter:
    """Counts, block by block, the pairs that confusions and their chance rates need."""

    def __init__(self, n_labels: int) -> None:
        self.n_labels = n_labels
        self.confused = PairSums(n_labels, MOST_PAIRS)
        self.excluded = PairSums(n_labels, MOST_PAIRS)  # a is relevant, and b relevant or unknown

    def add(
        self, truth: ListCells, wrong: Cells, unknown: Cells | None, weights: Floats | None
    ) -> None:
        for sums, cells in (self.confused, wrong), (self.excluded, truth), (self.excluded, unknown):
            if cells is not None and not _add_pairs(sums, truth, cells, weights):
                cause = "false positives" if cells is wrong else "relevant or unknown labels"
                remedy = "Raise the threshold, or pass" if cells is wrong else "Pass"
                raise TooManyPairsError(
                    f"The rows' {cause} form more than {MOST_PAIRS:,} distinct pairs with their "
                    f"relevant labels, which is the limit. {remedy} fewer rows or labels."
                )

    def confusions(self, counts: ConfusionCounts, most: int = MOST_PAIRS) -> Confusions:
        """Return the `most` pairs with the largest counts, in no order."""
        keys, weight = self.confused.items()
        if len(keys) > most:
            largest = weight.argpartition(-most)[-most:]
            keys, weight = keys[largest], weight[largest]
        a, b = np.divmod(keys, self.n_labels)
        # Rounding must not leave fewer rows with a and without b than those that were counted.
        possible = np.maximum((counts.tp + counts.fn)[a] - self.excluded.get(keys), weight)
        chance = np.minimum(possible / (counts.fp + counts.tn)[b], 1)
        return Confusions(a, b, weight, np.minimum(weight / counts.fp[b], 1), chance)
