"""The table of formats, and telling which one a file is in."""

from __future__ import annotations

import re
from collections.abc import Callable

from mlfast.io import _arff, _arrow, _csv, _jsonl, _matlab, _numpy, _sparse_text
from mlfast.io._errors import BadFile
from mlfast.io._matrix import FileMatrix
from mlfast.io._request import Request
from mlfast.io._source import Source

READERS: dict[str, Callable[[Source, Request], FileMatrix]] = {
    "npy": _numpy.read_npy,
    "npz": _numpy.read_npz,
    "parquet": _arrow.read_parquet,
    "feather": _arrow.read_feather,
    "mat": _matlab.read,
    "csv": _csv.read,
    "tsv": _csv.read,
    "jsonl": _jsonl.read,
    "arff": _arff.read,
    "libsvm": _sparse_text.read_libsvm,
    "xmc": _sparse_text.read_xmc,
}
TABLES = frozenset(["parquet", "feather", "csv", "tsv", "jsonl"])

_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "npz": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1[\x00-\x08\x15]",
    "feather": rb"ARROW1\x00|\xff\xff\xff\xff",
    "mat": rb"MATLAB [57]\.\d MAT-file|(.{512})?\x89HDF\r\n",
}
_SUFFIXES = {f".{name}": name for name in READERS} | {
    ".pq": "parquet",
    ".arrow": "feather",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".svm": "libsvm",
    ".svmlight": "libsvm",
}


def recognise(source: Source) -> str:
    """Name a file's format: by its signature, else by its suffix, else by its first lines."""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, source.start, re.DOTALL):
            return name
    if not source.start:
        raise BadFile("it is empty.")
    if re.match(rb"\x80[\x02-\x05]", source.start):
        raise BadFile("it is a pickle, and loading one can run code. Save the matrix as .npy.")
    if source.start.startswith(b"version https://git-lfs"):
        raise BadFile("it is a Git LFS pointer, not the data. Fetch that with 'git lfs pull'.")
    named = _SUFFIXES.get(source.suffix)
    # The repository's tools also call their sparse text ".mat", and only version 4 is unsigned.
    if named in _SIGNATURES and (named != "mat" or b"\0" in source.start):
        return named
    if re.match(rb"(?i)(?:\s*+%[^\n]*+\n)*+\s*+@(relation|attribute)\s", source.head):
        return "arff"
    if named in ("arff", "jsonl", "libsvm", "xmc"):
        return named
    if re.match(rb'\s*+\{\s*"', source.head) or (not named and re.match(rb"\s*+\[", source.head)):
        return "jsonl"
    if named not in ("csv", "tsv") and _sparse_text.resembles(source.head):
        return "libsvm"
    return "csv"
