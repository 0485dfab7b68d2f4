"""Folds for cross-validation that keep each label's frequency."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlfast._definitions.settings import check_seed
from mlfast._engine.diagnostics import check_label_encoding
from mlfast._inputs.containers import as_count
from mlfast._inputs.dataset import Dataset, check_ignore
from mlfast._kernels import Ints, folds


class IterativeKFold:
    """Split rows into folds that each hold a like share of every label.

    This is the iterative stratification of Sechidis, Tsoumakas and Vlahavas (2011): take the label
    with the fewest unplaced rows, and give each of them to the fold that has least of that label,
    or among equals to the smallest. Labels come before size, so the folds' sizes may differ, but no
    fold is empty. It serves as ``cv=`` in scikit-learn.

    Parameters
    ----------
    n_splits : int
        The number of folds, from 2 to the number of rows.
    seed : int
        Shuffles the rows and breaks ties. The same seed and truth give the same folds, whatever
        holds the truth.
    ignore : number, optional
        The truth value that marks an unknown cell. Such cells count for no label.

    Examples
    --------
    >>> import mlfast, numpy as np
    >>> y_true = np.array([[1, 0]] * 6 + [[1, 1]] * 3)
    >>> for train, test in mlfast.IterativeKFold(3).split(y_true, y_true):
    ...     print(len(train), y_true[test].sum(axis=0))
    6 [3 1]
    6 [3 1]
    6 [3 1]
    """

    __module__ = "mlfast"  # which pickles name

    def __init__(self, n_splits: int = 5, *, seed: int = 0, ignore: float | None = None) -> None:
        self.n_splits = as_count(n_splits, "n_splits")
        if self.n_splits < 2:
            raise ValueError("n_splits must be at least 2: one fold leaves no rows to train on.")
        self.seed = check_seed(seed)
        self.ignore = check_ignore(ignore)

    def __repr__(self) -> str:
        ignore = "" if self.ignore is None else f", ignore={self.ignore}"
        return f"IterativeKFold(n_splits={self.n_splits}, seed={self.seed}{ignore})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the ascending numbers of each fold's training rows and test rows.

        Parameters
        ----------
        X : array-like of n_samples rows, or None
            Only its length is used.
        y : labels of shape (n_samples, n_labels)
            The truth, dense or sparse, in any container that `evaluate` takes.
        groups : None
            Refused, since the rows of a group would not be kept together.
        """
        if y is None:
            raise TypeError("IterativeKFold needs the truth. Call split(X, y), or split(None, y).")
        if groups is not None:
            raise ValueError(
                "IterativeKFold does not keep the rows of a group together. "
                "Leave out groups, or use a splitter that does, such as GroupKFold."
            )
        dataset = Dataset(y, ignore=self.ignore)
        n_rows = dataset.n_rows
        if X is not None and (found := X.shape[0] if hasattr(X, "shape") else len(X)) != n_rows:
            raise ValueError(f"X has {found:,} rows and y has {n_rows:,}. They must be the same.")
        if self.n_splits > n_rows:
            raise ValueError(f"{n_rows:,} rows cannot fill {self.n_splits:,} folds. Ask for fewer.")
        rng = np.random.default_rng(self.seed)
        fold_of = folds.assign(*_relevant_cells(dataset), dataset.n_labels, self.n_splits, rng)
        return (
            (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
            for fold in range(self.n_splits)
        )


def _relevant_cells(dataset: Dataset) -> tuple[Ints, Ints]:
    """Return the whole truth as ragged rows of columns."""
    dataset.weights = None  # a file's rows of weight 0 need a fold too
    blocks = dataset.blocks().collect(lambda block: (block.truth.as_lists(), block.encoding), 1)
    check_label_encoding(np.sum([encoding for _, encoding in blocks], axis=0), "in different rows")
    sizes = np.concatenate([np.diff(cells.starts) for cells, _ in blocks])
    return np.append(0, sizes.cumsum()), np.concatenate([cells.columns for cells, _ in blocks])
