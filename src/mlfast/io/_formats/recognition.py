"""The table of formats, and telling which one a file is in."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Callable

from mlfast._messages import option
from mlfast.io._errors import BadFile
from mlfast.io._formats import arff, arrow, fasttext, json, matlab, numpy, sparse_text, xlsx
from mlfast.io._formats.columns import FileTable
from mlfast.io._formats.csv import DelimitedTable
from mlfast.io._matrix import FileMatrix
from mlfast.io._options import File
from mlfast.io._text.source import ZIP_SIGNATURE, OpenFile, is_workbook

# A table's columns still need roles. The other formats say themselves where the labels are.
TABLES: dict[str, Callable[[OpenFile, File], FileTable]] = {
    "parquet": arrow.read_parquet,
    "feather": arrow.read_feather,
    "csv": DelimitedTable,
    "tsv": DelimitedTable,
    "xlsx": xlsx.read,
    "json": json.read_document,
    "jsonl": json.read_lines,
}
MATRICES: dict[str, Callable[[OpenFile, File], FileMatrix]] = {
    "npy": numpy.read_npy,
    "npz": numpy.read_npz,
    "mat": matlab.read,
    "hdf5": matlab.read,
    "arff": arff.read,
    "libsvm": sparse_text.read_libsvm,
    "xmc": sparse_text.read_xmc,
    "fasttext": fasttext.read,
}

_SAMPLE_BYTES = 8 << 20  # so that a line past the limits is not copied again and again
_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "npz": ZIP_SIGNATURE,
    "parquet": rb"PAR1[\x00-\x08\x15]",
    "feather": rb"ARROW1\x00|\xff\xff\xff\xff",
    "mat": rb"MATLAB [57]\.\d MAT-file",
    "hdf5": rb"(.{512})?\x89HDF\r\n",
}
_SUFFIXES = {f".{name}": name for name in (*TABLES, *MATRICES)} | {
    ".pq": "parquet",
    ".arrow": "feather",
    ".ndjson": "jsonl",
    ".svm": "libsvm",
    ".svmlight": "libsvm",
}


def recognise(source: OpenFile, file: File) -> str:
    """Name a file's format: by its signature, else by its suffix, else by its first lines."""
    if re.match(ZIP_SIGNATURE, source.start) and is_workbook(zipfile.ZipFile(source.binary())):
        return "xlsx"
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
    if re.match(rb"AUTHOR\s.*\nMODEL\s+[0-9]", source.head):
        raise BadFile(
            "it is a CAFA submission. Remove its AUTHOR, MODEL, KEYWORDS, ACCURACY and END lines, "
            f"and set {option('format', 'long')}."
        )
    if re.match(rb"(?i)(?:\s*+%[^\n]*+\n)*+\s*+@(relation|attribute)\s", source.head):
        return "arff"
    if named == "jsonl" and re.match(rb"\s*+\[ *\n", source.head):
        return "json"
    if named in ("arff", "jsonl", "libsvm", "xmc", "fasttext"):
        return named
    is_table = named in ("csv", "tsv")
    is_object = re.match(rb'\s*+\{\s*"', source.head)
    if named == "json" or is_object or (not named and re.match(rb"\s*+\[", source.head)):
        return "json" if json.holds_one_value(source.head) else "jsonl"
    if file.column is None and file.format is None:
        head = source.head[:_SAMPLE_BYTES]
        if fasttext.resembles(head, is_table=is_table):
            return "fasttext"
        if not is_table and sparse_text.resembles(head):
            return "libsvm"
    return "tsv" if named == "tsv" else "csv"
