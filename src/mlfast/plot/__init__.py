"""Plots of an evaluation. Those on axes need Matplotlib, which the extra ``plot`` installs.

Each function draws onto the axes given as `ax`, or onto a new figure, and returns the axes.
`write_html` writes a page to explore, and needs nothing more.
"""

from mlfast.plot._confusions import confusions
from mlfast.plot._curves import pr_curve, roc_curve, threshold_curve
from mlfast.plot._differences import differences
from mlfast.plot._labels import cooccurrence, f1_against_support, label_frequencies
from mlfast.plot._page import write_html
from mlfast.plot._ranks import critical_difference
from mlfast.plot._reliability import reliability

__all__ = [
    "confusions",
    "cooccurrence",
    "critical_difference",
    "differences",
    "f1_against_support",
    "label_frequencies",
    "pr_curve",
    "reliability",
    "roc_curve",
    "threshold_curve",
    "write_html",
]
