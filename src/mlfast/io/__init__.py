"""Readers for the files that truth, predictions and scores are kept in."""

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
