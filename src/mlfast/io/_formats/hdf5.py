"""HDF5 through h5py: plain files, and those of MATLAB 7.3 and Octave."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from scipy import sparse

from mlfast._extras import require
from mlfast.io._errors import BadFile
from mlfast.io._formats.variables import check_cells, choose_variable
from mlfast.io._options import File

_is_numeric_class = re.compile(r"double|single|logical|u?int[0-9]+").fullmatch


def read_hdf5(stream: IO[bytes], request: File) -> Any:
    """Read one variable. In a plain file, that is a data set in any group, named by its path."""
    h5py = require("h5py", "h5py", "Reading HDF5 and MATLAB 7.3 files")
    has_matlab_header = stream.read(6) == b"MATLAB"

    def inside(group: Any, name: str) -> Any:
        """Return a member, unless it points outside this file."""
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            return None
        item = group[name]
        elsewhere = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
        return None if elsewhere else item

    def members(group: Any, seen: set[Any]) -> Iterator[Any]:
        if "pandas_type" in group.attrs:
            raise BadFile(
                "it is a pandas store, which keeps a frame in pieces. Save it with to_parquet."
            )
        seen.add(group)
        for name in group:
            item = inside(group, name)
            # MATLAB keeps the contents of cells and objects under #refs# and #subsystem#.
            if item is None or name.startswith("#") or item.attrs.get("MATLAB_empty"):
                continue
            if isinstance(item, h5py.Dataset) or "MATLAB_sparse" in item.attrs:
                yield item
            elif (
                isinstance(item, h5py.Group)
                and "MATLAB_class" not in item.attrs
                and item not in seen
            ):
                yield from members(item, seen)

    def is_column_major(dataset: Any) -> bool:
        """HDF5 sees the arrays of MATLAB and Octave transposed."""
        is_octave = "OCTAVE_NEW_FORMAT" in dataset.parent.attrs
        return has_matlab_header or is_octave or "MATLAB_class" in dataset.attrs

    def cells(dataset: Any) -> Any:
        if dataset is None:
            raise BadFile("its sparse matrix is incomplete. Save it again.")
        check_cells(dataset.shape)
        return dataset[()]

    def load(name: str) -> Any:
        item = file[name]
        if isinstance(item, h5py.Dataset):
            return cells(item).T if is_column_major(item) else cells(item)
        if "data" not in item:
            return sparse.csc_array(shapes[name], dtype=np.int8)
        data, rows, starts = (cells(inside(item, part)) for part in ("data", "ir", "jc"))
        parts = (data, rows.astype(np.int64), starts.astype(np.int64))
        return sparse.csc_array(parts, shape=shapes[name])

    with h5py.File(stream, "r") as file:
        shapes: dict[str, Any] = {}
        for item in members(file, set()):
            name = item.name.removeprefix("/")
            if "MATLAB_sparse" in item.attrs:
                shapes[name] = (int(item.attrs["MATLAB_sparse"]), len(inside(item, "jc")) - 1)
            elif item.dtype.kind in "biuf" and item.shape is not None:
                kind = item.attrs.get("MATLAB_class", "double")
                if _is_numeric_class(kind.decode() if isinstance(kind, bytes) else kind):
                    shapes[name] = item.shape[::-1] if is_column_major(item) else item.shape
        return choose_variable(shapes, load, request)
