"""Errors and warnings of scikit-learn's classes, with messages of our own."""

from __future__ import annotations

import importlib
from typing import Any, NoReturn, TypeVar

import numpy as np

from mlfast._definitions.table import Metric
from mlfast._engine.totals import Totals
from mlfast._messages import counted, warn

R = TypeVar("R")


class InvalidParameterError(ValueError, TypeError):
    """Stands in for scikit-learn's class of this name where that is not installed."""


class UndefinedMetricWarning(UserWarning):
    """Stands in for scikit-learn's class of this name where that is not installed."""


def _theirs(module: str, stand_in: type[R]) -> type[R]:
    """Prefer scikit-learn's own class, which users' filters and handlers name."""
    try:
        return getattr(importlib.import_module(module), stand_in.__name__, stand_in)
    except ImportError:
        return stand_in


def refuse(message: str) -> NoReturn:
    raise _theirs("sklearn.utils._param_validation", InvalidParameterError)(message) from None


def warn_undefined(message: str) -> None:
    warn(message, _theirs("sklearn.exceptions", UndefinedMetricWarning))


def found_undefined(metric: Metric, totals: Totals, value: Any) -> str | None:
    """Say where a metric was undefined, if anywhere, given its value with such cases skipped."""
    if metric in totals.n_undefined:
        where = counted(*totals.n_undefined[metric])
    elif np.isnan(value).any():
        where = "the data as a whole"
    else:
        return None
    return f"is undefined for {where}, where {metric.definition.undefined_when}"
