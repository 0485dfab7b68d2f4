"""The metrics: one file per family."""

from __future__ import annotations

import importlib
from functools import cache

from mlfast._definitions.table import FAMILIES, Metric
from mlfast._engine.family import Family


def family_of(metric: Metric) -> type[Family]:
    """Return the class that computes a metric."""
    return _load(metric.definition.family)


@cache
def _load(name: str) -> type[Family]:
    entry = FAMILIES[name]
    family: type[Family] = getattr(
        importlib.import_module(f"{__name__}.{entry.module}"), entry.class_name
    )
    return family
