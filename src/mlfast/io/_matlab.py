"""MATLAB's .mat: versions 4 to 7 through SciPy, and 7.3 through h5py."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from inspect import signature
from typing import Any, BinaryIO

import numpy as np
from scipy import sparse
from scipy.io import loadmat, whosmat

from mlfast._extras import require
from mlfast.io._errors import BadFile, check_shape, decoding, option, warn
from mlfast.io._matrix import FileMatrix
from mlfast.io._request import Request
from mlfast.io._source import Source
from mlfast.io._variables import choose_variable

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_NUMERIC = ("double", "single", "logical", "sparse", "int", "uint")

# Codes of the version 5 format.
_MATRIX_TYPE = 14
_CELL_TYPES = frozenset([1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16])
_SPARSE_CLASS = 5
_NUMERIC_CLASSES = range(5, 16)
_COMPLEX_FLAG = 0x800
_LOGICAL_FLAG = 0x200


def read(source: Source, request: Request) -> FileMatrix:
    """Read one variable, with the shape that MATLAB shows."""
    is_hdf5 = HDF5_MAGIC in (source.start[:8], source.start[512:520])
    with decoding("MATLAB"):
        values = (_read_hdf5 if is_hdf5 else _read_classic)(source.binary(), request)
    n_rows, n_labels = values.shape
    if request.transpose is None and n_labels > n_rows and not request.weights:
        warn(
            f"{source.path} was read as {n_rows} instances of {n_labels} labels. If its rows "
            f"are labels, as is common in MATLAB, use {option('transpose')}."
        )
    return FileMatrix(values)


def _read_classic(stream: Any, request: Request) -> Any:
    _check_tags(stream)
    found = {name: (shape, kind) for name, shape, kind in whosmat(stream)}

    def load(name: str) -> Any:
        shape, kind = found[name]
        if len(shape) == 2:
            # A sparse matrix of booleans is listed as "logical".
            check_shape(*shape, dense=kind not in ("sparse", "logical"))
        # SciPy 1.18 warns unless it is told which sparse type to make; 1.14 cannot be told.
        told: Any = {"spmatrix": False} if "spmatrix" in signature(loadmat).parameters else {}
        return loadmat(stream, variable_names=[name], **told)[name]

    shapes = {name: shape for name, (shape, kind) in found.items() if kind.startswith(_NUMERIC)}
    return choose_variable(shapes, load, request)


def _check_tags(stream: BinaryIO) -> None:
    """Refuse damage that would crash SciPy's reader. Compressed variables have a checksum."""
    header = stream.read(128)
    if 0 in header[:4]:  # version 4 has no tags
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
        if kind != _MATRIX_TYPE:
            continue
        stream.seek(start + words.size)
        flags = words.unpack(stream.read(words.size))[0]
        if flags & 0xFF not in _NUMERIC_CLASSES and not flags & _LOGICAL_FLAG:
            continue
        # Flags, shape, name and cells; two more if sparse, and one more if complex.
        expected = 4 + 2 * (flags & 0xFF == _SPARSE_CLASS) + bool(flags & _COMPLEX_FLAG)
        kinds = [part[0] for part in elements(start, end)]
        if len(kinds) != expected or not _CELL_TYPES.issuperset(kinds):
            raise BadFile("one of its variables is damaged. Save it again.")


def _read_hdf5(stream: BinaryIO, request: Request) -> Any:
    h5py = require("h5py", "h5py", "Reading MATLAB 7.3 files")

    def inside(group: Any, name: str) -> Any:
        """Return a member, unless it points outside this file."""
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            return None
        item = group[name]
        elsewhere = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
        return None if elsewhere else item

    def cells(dataset: Any) -> Any:
        if dataset is None:
            raise BadFile("its sparse matrix is incomplete. Save it again.")
        check_shape(dataset.shape[0], dataset.size // max(dataset.shape[0], 1), dense=True)
        return dataset[()]

    def load(name: str) -> Any:
        item = file[name]
        if isinstance(item, h5py.Dataset):
            return cells(item).T  # HDF5 sees MATLAB's column-major arrays transposed
        if "data" not in item:
            return sparse.csc_array(shapes[name], dtype=np.int8)
        data, rows, starts = (cells(inside(item, part)) for part in ("data", "ir", "jc"))
        parts = (data, rows.astype(np.int64), starts.astype(np.int64))
        return sparse.csc_array(parts, shape=shapes[name])

    with h5py.File(stream, "r") as file:
        shapes: dict[str, Any] = {}
        for name in file:
            item = inside(file, name)
            if item is None or item.attrs.get("MATLAB_empty"):
                continue
            if "MATLAB_sparse" in item.attrs:
                shapes[name] = (int(item.attrs["MATLAB_sparse"]), len(inside(item, "jc")) - 1)
            elif isinstance(item, h5py.Dataset) and item.dtype.kind in "biuf":
                kind = item.attrs.get("MATLAB_class", "double")
                if (kind.decode() if isinstance(kind, bytes) else kind).startswith(_NUMERIC):
                    shapes[name] = item.shape[::-1]
        return choose_variable(shapes, load, request)
