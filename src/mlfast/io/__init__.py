"""Readers for the files that truth, predictions and scores are kept in.

A read has three stages, through which `_load` takes all the files of a call together:

1. `_text` turns bytes into text.
2. `_formats` turns text, or a binary format, into columns.
3. `_roles` gives the columns their roles, with what the other files show as evidence.

`_matching` then fits the rows and labels of the resulting matrices to each other.
"""

from mlfast._inputs.containers import LabelMatrix
from mlfast.io._align import align
from mlfast.io._hierarchy import read_hierarchy
from mlfast.io._options import File
from mlfast.io._read import read_labels, read_scores
from mlfast.io._read_files import read_files

__all__ = [
    "File",
    "LabelMatrix",
    "align",
    "read_files",
    "read_hierarchy",
    "read_labels",
    "read_scores",
]
