"""Decodes a block of truth or hard predictions into cells, refusing anything but labels."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

import numpy as np

from mlfast._inputs.cells import BitCells, Cells, ListCells, union, without
from mlfast._inputs.dense import Dense
from mlfast._inputs.source import Rows, Source
from mlfast._inputs.sparse import Sparse
from mlfast._kernels import Array, Flags, bits

_IGNORED, _INVALID = 2, 3


class DecodedLabels(NamedTuple):
    """A block's cells. The counts of 0 and -1 show whether all blocks use the same encoding."""

    relevant: Cells
    unknown: Cells | None
    zeros: int
    minus_ones: int


def refuse_mixed(name: str, where: str) -> NoReturn:
    advice = "Use 0/1 or -1/+1 throughout."
    if name != "y_pred":
        advice += " If -1 or 0 marks unknown cells, say so with ignore=-1 or ignore=0."
    raise ValueError(f"{name} holds both -1 and 0 ({where}). {advice}")


def decode_labels(
    source: Source, rows: Rows, ignore: float | None, unknown: Cells | None
) -> DecodedLabels:
    """Decode a block. Cells already known to be `unknown` are not examined."""
    if ignore is not None and (source.bfloat16 or source.dtype.kind not in "biu"):
        ignore = float(source.round(np.array(float(ignore))))
    if isinstance(source, Dense):
        return _read_dense(source, rows, ignore, unknown)
    assert isinstance(source, Sparse)
    return _read_sparse(source, rows, ignore, unknown)


def read_flags(source: Source, rows: Rows) -> Cells:
    """Return the cells that are not zero."""
    if isinstance(source, Dense):
        return BitCells.from_flags(source.read(rows).astype(bool, copy=False))
    assert isinstance(source, Sparse)
    cells, values = source.read(rows)
    return cells.select(values != 0).tidy()


@lru_cache(maxsize=64)
def _bit_pattern(dtype: np.dtype[Any], value: float | None) -> int | None:
    """Return the bits with which `dtype` holds `value`, or None if it cannot."""
    if value is None or dtype.itemsize > 8:
        return None
    if dtype.kind != "f":
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not low <= value <= high or value != int(value):
            return None
    return int(np.array(value, dtype).view(f"u{dtype.itemsize}"))


def _match(block: Array, a: float | None, b: float | None) -> tuple[Cells, Cells]:
    """Return the cells that hold exactly the bits of `a`, and those of `b`."""
    bits_a, bits_b = _bit_pattern(block.dtype, a), _bit_pattern(block.dtype, b)
    n_rows, n_labels = block.shape
    if bits_a is None and bits_b is None:
        return ListCells.empty(n_rows, n_labels), ListCells.empty(n_rows, n_labels)
    is_a, is_b, n_a, n_b = bits.match(
        block.view(np.uint8), block.itemsize, bits_a or 0, bits_b or 0
    )
    return (
        ListCells.empty(n_rows, n_labels) if bits_a is None else BitCells(is_a, n_labels, n_a),
        ListCells.empty(n_rows, n_labels) if bits_b is None else BitCells(is_b, n_labels, n_b),
    )


def _is_ignored(values: Array, ignore: float | None) -> Flags:
    if ignore is None:
        return np.zeros(values.shape, bool)
    ignored: Flags = values == ignore if ignore == ignore else values != values
    return ignored


def _read_dense(
    source: Dense, rows: Rows, ignore: float | None, unknown: Cells | None
) -> DecodedLabels:
    block = source.read(rows)
    signed = source.signed
    if unknown is None and ignore != -signed:
        ones, others = _match(block, 1, -signed)
        if ones.total + others.total == block.size:
            return DecodedLabels(ones, None, others.total * (not signed), others.total * signed)

    labels = _decode_by_bits(block, ignore, unknown)
    if labels is None:
        # Equal values may differ in their bits (-0.0, NaN), so compare them as numbers.
        codes = np.full(block.shape, _INVALID, np.int8)
        for value in (1, 0, -1):
            codes[block == value] = value
        codes[_is_ignored(block, ignore)] = _IGNORED
        labels = _decode_by_bits(codes, _IGNORED, unknown)
        if labels is None:
            row, column = _first(without(_match(codes, _INVALID, None)[0], unknown))
            _refuse_value(source, source.where(rows, row, column), block[row, column])
    if labels.zeros and labels.minus_ones:
        zero, minus = (
            source.where(rows, *_first(without(BitCells.from_flags(block == v), labels.unknown)))
            for v in (0, -1)
        )
        refuse_mixed(source.name, f"-1 at {minus} and 0 at {zero}")
    source.signed = labels.minus_ones > 0
    return labels


def _decode_by_bits(
    block: Array, ignore: float | None, unknown: Cells | None
) -> DecodedLabels | None:
    """Decode by bit patterns, or return None if some cell matches none."""
    ones, zeros = _match(block, 1, 0)
    minus_ones, ignored = _match(block, -1, ignore)
    if ignored.total:
        unknown = union(ignored, unknown)
    ones, zeros, minus_ones = (without(cells, unknown) for cells in (ones, zeros, minus_ones))
    if ones.total + zeros.total + minus_ones.total + (unknown.total if unknown else 0) < block.size:
        return None
    return DecodedLabels(ones, unknown, zeros.total, minus_ones.total)


def _read_sparse(
    source: Sparse, rows: Rows, ignore: float | None, unknown: Cells | None
) -> DecodedLabels:
    if ignore == 0:
        raise ValueError(
            f"ignore=0 would make every cell that {source.name} does not store unknown. "
            "Pass it dense, or mark unknown cells with another value."
        )
    cells, values = source.read(rows)
    is_one = values == 1
    minus_ones = ListCells.empty(rows.size, cells.n_labels)
    if not is_one.all():
        ignored = _is_ignored(values, ignore)
        if ignored.any():
            unknown = union(cells.select(ignored).tidy(), unknown)
        examined = ~ignored
        if unknown is not None:
            examined &= ~cells.flag(unknown.as_lists())
        invalid = examined & ~is_one & (values != 0) & (values != -1)
        if invalid.any():
            entry = int(invalid.argmax())
            where = source.where(rows, cells.row_of(entry), cells.columns[entry])
            _refuse_value(source, where, values[entry])
        minus_ones = cells.select(examined & (values == -1)).tidy()
        cells = cells.select(is_one)
    relevant = without(cells.tidy(), unknown)
    zeros = rows.size * cells.n_labels - relevant.total - minus_ones.total
    zeros -= unknown.total if unknown else 0
    if zeros and minus_ones.total:
        where = source.where(rows, *_first(minus_ones))
        refuse_mixed(source.name, f"-1 at {where}, and a cell that is not stored is 0")
    return DecodedLabels(relevant, unknown, zeros, minus_ones.total)


def _first(cells: Cells) -> tuple[int, int]:
    listed = cells.as_lists()
    return listed.row_of(0), int(listed.columns[0])


def _refuse_value(source: Source, where: str, value: Any) -> NoReturn:
    if source.name == "y_pred":
        advice = "If these are scores, pass them to evaluate as y_score, with a threshold."
    elif value != value or float(value).is_integer():
        literal = "float('nan')" if value != value else int(value)
        advice = f"If it marks an unknown cell, pass ignore={literal}."
    else:
        advice = "Truth comes first and scores second."
    raise ValueError(
        f"{source.name} holds {value!s} at {where}, but labels are 0/1 or -1/+1. {advice}"
    )
