"""What all inputs have in common once their container is known."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mlfast._kernels import Array, Floats, Ints, layout


class Rows(NamedTuple):
    """The rows from `start` to `stop`; only those at the offsets in `kept`, if that is given."""

    start: int
    stop: int
    kept: Ints | None = None

    @property
    def size(self) -> int:
        return self.stop - self.start if self.kept is None else len(self.kept)

    @property
    def numbers(self) -> slice | Ints:
        """An index of these rows in the whole input."""
        return slice(self.start, self.stop) if self.kept is None else self.start + self.kept

    def number(self, row: int) -> int:
        return self.start + (row if self.kept is None else int(self.kept[row]))


class Source:
    """One argument of the user's, not yet checked, to be read a block at a time."""

    name = ""  # of the argument, for messages
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    bfloat16 = False  # held as uint16, since NumPy has no such type
    label_names: tuple[str, ...] | None = None
    row_ids: Any = None
    weights: Any = None  # of the rows, if the input brings its own
    first_row = 0  # of a chunk, within the array that the user knows
    unknown: Source | None = None  # true where a cell is unknown
    order: Ints | None = None  # column j of a block is column order[j] of the input
    signed = False  # whether the last block of labels was -1/+1: the guess for the next

    def parts(self) -> list[Array]:
        """Return arrays that hold all the values."""
        raise NotImplementedError

    def reorder(self, order: Ints) -> None:
        """Make column j of a block what was its column `order[j]`."""
        self.order = order if self.order is None else self.order[order]
        if self.label_names:
            self.label_names = tuple(map(self.label_names.__getitem__, order.tolist()))
        if self.unknown is not None:
            self.unknown.reorder(order)

    def where(self, rows: Rows, row: int, column: int) -> str:
        """Name a cell of a block as the user would look for it."""
        label = f" ({self.label_names[column]!r})" if self.label_names else ""
        row = rows.number(row)
        column = int(column if self.order is None else self.order[column])
        place = self.first_row + row if self.row_ids is None else repr(str(self.row_ids[row]))
        return f"row {place}, column {column}{label}"

    def widen(self, values: Array) -> Array:
        """Turn floats of under 32 bits into float32, which holds them exactly."""
        if self.bfloat16:
            return np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        if values.itemsize >= 4 or values.dtype.kind in "biu":
            return values
        if values.dtype == np.float16:
            return layout.widen_half(values.view(np.uint16).ravel()).reshape(values.shape)
        return values.astype(np.float32)

    def round(self, numbers: Floats) -> Floats:
        """Round a user's numbers as this input's float type would hold them."""
        if self.dtype.kind in "biu" and not self.bfloat16:
            return numbers
        with np.errstate(over="ignore"):
            if self.bfloat16:  # 8 significant bits, and float32's range
                step = np.maximum(np.frexp(numbers)[1] - 8, -133)
                rounded = np.ldexp(np.rint(np.ldexp(numbers, -step)), step).astype(np.float32)
            else:
                rounded = numbers.astype(self.dtype)
        return np.asarray(rounded, dtype=np.float64)
