"""Readers for the files that truth, predictions and scores are kept in."""

from mlfast._inputs.containers import LabelMatrix
from mlfast.io._align import align
from mlfast.io._read import read_labels, read_scores

__all__ = ["LabelMatrix", "align", "read_labels", "read_scores"]
