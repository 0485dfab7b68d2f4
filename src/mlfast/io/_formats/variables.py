"""Picking one matrix from a file that holds several."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mlfast._inputs.probabilities import are_class_pairs
from mlfast._messages import option
from mlfast.io._errors import MAX_CELLS, BadFile, check_shape, show
from mlfast.io._formats.numbers import are_marks
from mlfast.io._matrix import as_matrix, stored
from mlfast.io._options import File


def check_cells(shape: tuple[int, ...]) -> None:
    """Refuse a dense array of any rank by its declared shape, before it is decompressed."""
    if math.prod(shape) > MAX_CELLS:
        raise BadFile(
            f"it declares {' x '.join(f'{size:,}' for size in shape)} cells, which is past the "
            f"limit of {MAX_CELLS:,}. Check that it is not damaged."
        )


def as_variable(array: Any, file: File) -> Any:
    """Check an array. Probabilities of each label's two classes become those of the second."""
    if file.scores and isinstance(array, np.ndarray) and are_class_pairs(array):
        array = array[:, :, 1]
    return as_matrix(array, weights=file.weights)


def choose_variable(
    shapes: Mapping[str, tuple[int, ...]], load: Callable[[str], Any], file: File
) -> Any:
    """Load the variable asked for, or the only one that can be meant. Names are no evidence."""
    matrices = [name for name, shape in shapes.items() if len(shape) == 2]
    if file.variable is not None:
        names = [name for name in [file.variable.removeprefix("/")] if name in shapes]
    elif len(shapes) == 1:
        names = list(shapes)
    else:
        names = [name for name in matrices if min(shapes[name]) > 1] or matrices
        if file.scores:  # or the truth beside (n, L, 2) probabilities would be taken for them
            names += [name for name, shape in shapes.items() if shape[2:] == (2,)]
    for name in set(names).intersection(matrices):
        check_shape(*shapes[name], dense=False)
    if len(names) > 1 and not file.scores:
        names = [name for name in names if _could_be_truth(load(name))]
    if len(names) == 1:
        return as_variable(load(names[0]), file)
    if not shapes:
        raise BadFile("it holds no numeric matrix. Save one outside any cell array or struct.")
    listed = ", ".join(
        f"{show(name)} ({' x '.join(map(str, shape))})" for name, shape in list(shapes.items())[:30]
    )
    cause = "it is not clear which variable to read"
    if file.variable is not None:
        cause = f"it has no numeric variable {show(file.variable)}"
    raise BadFile(f"{cause}. Choose with {option('variable')} from {listed}.")


def _could_be_truth(array: Any) -> bool:
    """Truth with unknown cells must stay a candidate, or its predictions would be taken for it."""
    return array.dtype.kind in "biuf" and are_marks(stored(array))
