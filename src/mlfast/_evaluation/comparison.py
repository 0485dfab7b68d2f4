"""The module that release 0.1.0 named in its pickles of comparisons."""

from mlfast._reporting.comparison import Comparison, Difference, _Pairs

__all__ = ["Comparison", "Difference", "_Pairs"]
