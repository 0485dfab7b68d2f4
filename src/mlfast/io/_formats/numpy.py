"""NumPy's .npy and .npz, and SciPy's sparse .npz."""

from __future__ import annotations

import io
import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from mlfast.io._errors import BadFile, check_shape, decoding, show
from mlfast.io._formats.records import as_texts
from mlfast.io._formats.variables import as_variable, check_cells, choose_variable
from mlfast.io._matrix import FileMatrix, RowKey, as_matrix
from mlfast.io._options import File
from mlfast.io._text.source import OpenFile


def read_npy(source: OpenFile, file: File) -> FileMatrix:
    """Read one array, memory-mapped unless it is compressed."""
    with decoding(".npy"):
        if b"}" in source.start:  # the whole header, so nothing is decompressed in vain
            _check_header(io.BytesIO(source.start), math.inf)
        stream = source.binary()
        size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        _check_header(stream, size)
        stream.seek(0)
        if source.is_plain:
            array = np.load(source.path, mmap_mode="r", allow_pickle=False)
        else:
            array = np.load(stream, allow_pickle=False)
    return FileMatrix(as_variable(array, file))


def read_npz(source: OpenFile, file: File) -> FileMatrix:
    """Read a sparse matrix, or one array of an archive."""
    stream = source.binary()
    with decoding(".npz"), zipfile.ZipFile(stream) as archive:
        members = {
            member.filename.removesuffix(".npy"): member
            for member in archive.infolist()
            if member.filename.endswith(".npy")
        }
        if not members:
            raise BadFile(
                "this is a ZIP archive without NumPy arrays. Unpack it; or, if it is a "
                "spreadsheet or a PyTorch file, save it as CSV or .npy."
            )

        def load(name: str) -> Any:
            with archive.open(members[name]) as member:
                _check_header(member, members[name].file_size)
                member.seek(0)
                return npy.read_array(member, allow_pickle=False)

        shapes, dtypes = {}, {}
        for name, entry in members.items():
            with archive.open(entry) as member:
                shapes[name], dtypes[name] = _header(member)
        if {"format", "shape", "data"} <= members.keys():
            check_shape(*load("shape").tolist(), dense=False)
            for entry in members.values():
                with archive.open(entry) as member:
                    _check_header(member, entry.file_size)
            stream.seek(0)
            return FileMatrix(as_matrix(sparse.load_npz(stream)))
        matrix = FileMatrix(choose_variable(shapes, load, file))
        per_row = [name for name in shapes if shapes[name] == matrix.shape[:1]]
        names = [name for name in per_row if dtypes[name].kind in "iuSU"]
        if file.id_column is not None or matrix.shape[0] == matrix.shape[1]:  # or the labels' names
            names = [name for name in names if name == file.id_column]
        is_given = file.id_column is not None
        keys = tuple(
            RowKey(show(name), name, as_texts(load(name).tolist()), is_given) for name in names
        )
        # Unless it was asked for, one becomes the key only if another file has its values.
        return matrix.changed(keys=keys).keyed(keys[0] if keys and is_given else None)


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    old = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
    return shape, dtype


def _check_header(stream: IO[bytes], size: float) -> None:
    shape, dtype = _header(stream)
    if dtype.hasobject:
        raise BadFile(
            "it holds pickled Python objects, which are never loaded since that can run code. "
            "Save a matrix of numbers."
        )
    check_cells(shape)
    if math.prod(shape) * dtype.itemsize > size - stream.tell():
        raise BadFile(
            f"it declares an array of shape {shape}, which is more than it holds. Check that it "
            "was copied in full."
        )
