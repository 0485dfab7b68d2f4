"""Exact, fast evaluation for multi-label learning."""

from mlfast._inputs.containers import LabelSets, TopK

__all__ = ["LabelSets", "TopK"]
