"""Which labels the columns of a sum stand for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlfast._inputs.subsets import LabelSubset
from mlfast._kernels import Array, Floats, Ints


class LabelAxis(NamedTuple):
    """The last axis of the sums by label, and how often each of its columns counts.

    Sparse input may declare millions of labels and touch few. The others all have the same sums,
    so one last column stands for them, and the cost follows the labels that occur.
    """

    n_labels: int
    names: Sequence[str] | None = None
    active: LabelSubset | None = None  # None: a column for every label
    repeats: Floats | None = None  # the number of labels that each column stands for; None: one

    @property
    def width(self) -> int:
        return self.n_labels if self.active is None else self.active.width

    def compact(self, active: Ints | None) -> LabelAxis:
        """Return the axis that has a column for each of these labels, and one for the rest."""
        if active is None or len(active) == self.n_labels:
            return self
        repeats = np.append(np.ones(len(active)), self.n_labels - len(active))
        subset = LabelSubset(active, self.n_labels, len(active) + 1)
        return self._replace(active=subset, repeats=repeats)

    def only(self, labels: Ints) -> LabelAxis:
        """Return the same columns, on which only these distinct labels count."""
        columns = self.renumber(labels) % self.width
        return self._replace(repeats=np.bincount(columns, minlength=self.width).astype(float))

    def renumber(self, labels: Ints) -> Ints:
        """Return the column of each label; -1 is the one that stands for the rest."""
        return labels if self.active is None else self.active.renumber(labels)

    def labels_of(self, columns: Ints) -> Ints:
        """Undo `renumber`, for columns that stand for one label each."""
        return columns if self.active is None else self.active.columns[columns]

    def total(self, by_column: Array) -> Floats:
        """Sum over the labels."""
        counted = by_column if self.repeats is None else by_column * self.repeats
        return counted.sum(axis=-1)  # type: ignore[no-any-return]

    def expand(self, by_column: Array) -> Array:
        """Return a value for every label."""
        if self.active is None:
            return by_column
        by_label = np.full(self.n_labels, by_column[-1])
        by_label[self.active.columns] = by_column[:-1]
        return by_label
