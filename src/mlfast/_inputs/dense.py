"""Dense inputs, read as C-ordered blocks whatever their layout."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlfast._inputs.source import Rows, Source
from mlfast._kernels import Array, layout

EXACT_INTEGERS = 2**53  # float64 holds every integer up to here


def exceeds_float64(part: Array) -> bool:
    """Tell whether integers are too large for float64 to keep them apart."""
    if part.dtype.kind not in "iu" or part.itemsize < 8 or not part.size:
        return False
    return bool(part.max() > EXACT_INTEGERS or part.min() < -EXACT_INTEGERS)


def copy_in_c_order(matrix: Array, out: Array) -> None:
    """Copy a matrix of the same dtype into contiguous rows."""
    if abs(matrix.strides[0]) >= abs(matrix.strides[1]) or matrix.itemsize > 8:
        out[...] = matrix
    else:
        offsets = matrix.strides[1] * np.arange(matrix.shape[1], dtype=np.intp)
        layout.transpose(matrix.ctypes.data + offsets, matrix.strides[0], out)


class Dense(Source):
    """An input with a value in every cell."""

    def read(self, rows: Rows) -> Array:
        """Return a C-ordered block, which may be a view of the input."""
        block = self._slice(rows.start, rows.stop)
        if not (block.flags.c_contiguous and block.flags.aligned):
            copy_in_c_order(block, block := np.empty(block.shape, block.dtype))
        if rows.kept is not None:
            block = block.take(rows.kept, axis=0)
        if self.order is not None:
            block = block.take(self.order, axis=1)
        return self.widen(block)

    def _slice(self, start: int, stop: int) -> Array:
        raise NotImplementedError


class Matrix(Dense):
    """A NumPy array."""

    def __init__(self, array: Array, bfloat16: bool = False) -> None:
        self.array = array
        self.shape = array.shape
        self.dtype = array.dtype
        self.bfloat16 = bfloat16

    def parts(self) -> list[Array]:
        return [self.array]

    def _slice(self, start: int, stop: int) -> Array:
        return self.array[start:stop]


class Columns(Dense):
    """One array per label, as frames and `predict_proba` hold them."""

    def __init__(self, columns: list[Array], n_rows: int) -> None:
        self.columns = columns
        self.shape = (n_rows, len(columns))
        kinds = {(column.dtype, column.strides[0]) for column in columns}
        self.dtype = np.result_type(bool, *(dtype for dtype, _ in kinds))
        if self.dtype.kind == "f" and any(map(exceeds_float64, columns)):
            self.dtype = np.dtype(np.longdouble)
        self._addresses = None
        if len(kinds) == 1 and columns[0].dtype == self.dtype and self.dtype.itemsize <= 8:
            self._addresses = np.array([column.ctypes.data for column in columns], np.intp)

    def parts(self) -> list[Array]:
        return self.columns

    def _slice(self, start: int, stop: int) -> Array:
        if self._addresses is None:
            return np.array([column[start:stop] for column in self.columns], self.dtype).T
        step = self.columns[0].strides[0]
        block = np.empty((stop - start, len(self.columns)), self.dtype)
        layout.transpose(self._addresses + start * step, step, block)
        return block


def tensor_to_numpy(tensor: Any) -> tuple[Array, bool]:
    """Return a tensor's values, without a copy where NumPy can, and whether they are bfloat16."""
    import torch

    tensor = tensor.detach()
    if tensor.dtype == torch.bfloat16:
        return tensor.resolve_neg().view(torch.int16).numpy(force=True).view(np.uint16), True
    if tensor.is_floating_point() and tensor.element_size() == 1:
        tensor = tensor.float()
    return tensor.numpy(force=True), False


class DeviceTensor(Dense):
    """A tensor on an accelerator, fetched a block at a time."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor
        self.shape = tuple(tensor.shape)
        sample, self.bfloat16 = tensor_to_numpy(tensor.new_empty(0))
        self.dtype = sample.dtype

    def parts(self) -> list[Array]:
        return [tensor_to_numpy(self.tensor)[0]]

    def _slice(self, start: int, stop: int) -> Array:
        return tensor_to_numpy(self.tensor[start:stop])[0]
