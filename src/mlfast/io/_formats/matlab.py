"""MATLAB's .mat: versions 4 to 7 through SciPy. Version 7.3 is HDF5."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterator
from inspect import signature
from typing import Any

from scipy.io import loadmat, whosmat

from mlfast._messages import option
from mlfast.io._errors import BadFile, decoding
from mlfast.io._formats.hdf5 import read_hdf5
from mlfast.io._formats.variables import check_cells, choose_variable
from mlfast.io._matrix import FileMatrix
from mlfast.io._options import File
from mlfast.io._text.source import OpenFile

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"

# Codes of the version 5 format.
_COMPRESSED_TYPE = 15
_CELL_TYPES = frozenset([1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16])
_SPARSE_CLASS = 5
_NUMERIC_CLASSES = range(5, 16)
_COMPLEX_FLAG = 0x800

_HEAD_BYTES = 4096  # enough for a variable's flags, shape and name


def read(source: OpenFile, file: File) -> FileMatrix:
    """Read one variable, with the shape that its writer shows."""
    is_hdf5 = HDF5_MAGIC in (source.start[:8], source.start[512:520])
    with decoding("HDF5" if is_hdf5 else "MATLAB"):
        values = (read_hdf5 if is_hdf5 else _read_classic)(source.binary(), file)
    matrix = FileMatrix(values)
    n_rows, n_labels = matrix.shape
    if file.transpose is None and n_labels > n_rows:
        return matrix.with_warnings(
            f"it was read as {n_rows} instances of {n_labels} labels. If its rows are labels, as "
            f"is common in MATLAB, use {option('transpose')}."
        )
    return matrix


def _read_classic(stream: Any, file: File) -> Any:
    found = {name: (shape, is_sparse) for name, shape, is_sparse in _numeric_variables(stream)}

    def load(name: str) -> Any:
        shape, is_sparse = found[name]
        if not is_sparse:
            check_cells(shape)
        # SciPy 1.18 warns unless it is told which sparse type to make; 1.14 cannot be told.
        told: Any = {"spmatrix": False} if "spmatrix" in signature(loadmat).parameters else {}
        return loadmat(stream, variable_names=[name], **told)[name]

    return choose_variable({name: shape for name, (shape, _) in found.items()}, load, file)


def _numeric_variables(stream: Any) -> Iterator[tuple[str, tuple[int, ...], bool]]:
    """Yield the name and shape of each, and whether it is sparse.

    SciPy is shown one variable at a time, since it cannot list a file that holds an object such
    as a string or a table. Damage that would crash it is refused; compression has a checksum.
    """
    header = stream.read(128)
    if 0 in header[:4]:  # version 4 has no tags, and no objects
        listed = whosmat(stream)
        yield from (
            (name, shape, kind == "sparse") for name, shape, kind in listed if kind != "char"
        )
        return
    words = struct.Struct("<2I" if header.endswith(b"IM") else ">2I")

    def elements(start: int, end: int) -> Iterator[tuple[int, int, int]]:
        while start + words.size <= end:
            stream.seek(start)
            kind, size = words.unpack(stream.read(words.size))
            start += words.size
            if kind >> 16:  # a small element lies within its tag
                kind, size = kind & 0xFFFF, 0
            yield kind, start, start + size
            start += size + (-size % 8 if kind in _CELL_TYPES else 0)

    for kind, start, end in elements(len(header), stream.seek(0, io.SEEK_END)):
        stream.seek(start if kind == _COMPRESSED_TYPE else start - words.size)
        head = stream.read(_HEAD_BYTES)
        if kind == _COMPRESSED_TYPE:
            head = zlib.decompressobj().decompress(head, _HEAD_BYTES)
        flags = words.unpack_from(head, 2 * words.size)[0]
        if flags & 0xFF not in _NUMERIC_CLASSES:
            continue
        is_sparse = flags & 0xFF == _SPARSE_CLASS
        if kind != _COMPRESSED_TYPE:
            # Flags, shape, name and cells; two more if sparse, and one more if complex.
            expected = 4 + 2 * is_sparse + bool(flags & _COMPLEX_FLAG)
            kinds = [part[0] for part in elements(start, end)]
            if len(kinds) != expected or not _CELL_TYPES.issuperset(kinds):
                raise BadFile("one of its variables is damaged. Save it again.")
            head = head[: words.size + end - start]
        alone: Any = io.BytesIO(header + head)
        name, shape, _ = whosmat(alone)[0]
        if name != "__function_workspace__":  # the bytes that hold the objects
            yield name, shape, is_sparse
