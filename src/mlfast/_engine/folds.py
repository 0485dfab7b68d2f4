"""A random split of the rows, for the jackknife, which leaves out one part at a time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._kernels import Floats, Ints

N_FOLDS = 64


class Folds(NamedTuple):
    """A row's fold follows from its position, so that models and machines agree on it unasked."""

    seed: int

    def uniform(self, first: int, n_rows: int) -> Floats:
        """Return a number in [0, 1) for each row, as if at random."""
        generator = np.random.PCG64([self.seed, N_FOLDS]).advance(first)
        return np.random.Generator(generator).random(n_rows)

    def of(self, first: int, n_rows: int) -> Ints:
        """Return each row's fold. Which rows have a low `uniform` does not depend on it."""
        return (self.uniform(first, n_rows) * 2.0**40).astype(np.int64) % N_FOLDS
