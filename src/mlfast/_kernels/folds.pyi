import numpy as np

from mlfast._kernels import Array, Ints

def assign(
    starts: Ints, columns: Ints, n_labels: int, n_folds: int, rng: np.random.Generator
) -> Array: ...
