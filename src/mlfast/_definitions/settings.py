"""The options that decide what a metric's value is, and their checks."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from mlfast._definitions.table import AVERAGES, PER_LABEL
from mlfast._inputs.adapt import as_vector, index_names
from mlfast._inputs.containers import as_count
from mlfast._inputs.dataset import check_ignore
from mlfast._kernels import Floats
from mlfast._kernels.ranks import TIES

Ties: TypeAlias = Literal["grouped", "worst", "best", "expected", "first"]
Undefined: TypeAlias = Literal["skip", "raise"] | float
MacroLabels: TypeAlias = Literal["defined", "relevant"]
Average: TypeAlias = Literal["micro", "macro", "weighted", "samples"] | None


class Settings(NamedTuple):
    """Checked options. Build them with `settings`."""

    ties: str
    undefined: str | float
    ignore: float | None
    inverse_propensity: Floats | None
    normalize: bool = True
    beta: float = 1.0
    of_means: bool = False
    propensity_names: tuple[str, ...] | None = None
    macro_labels: str = "defined"

    @property
    def tie_rule(self) -> int:
        """The rule's number in the kernels."""
        return TIES.index(self.ties)

    def later_options(self) -> dict[str, Any]:
        """Return the options that reports and states record only where they are not the default."""
        chosen = {name: getattr(self, name) for name in ("macro_labels",)}
        return {name: v for name, v in chosen.items() if v != self._field_defaults[name]}


def settings(
    ties: Any = "grouped",
    undefined: Any = "skip",
    ignore: Any = None,
    inverse_propensity: Any = None,
    normalize: bool = True,
    *,
    macro_labels: Any = "defined",
) -> Settings:
    if not isinstance(ties, str) or ties not in TIES:
        raise ValueError(f"ties must be one of {', '.join(map(repr, TIES))}; got {ties!r}.")
    if not isinstance(macro_labels, str) or macro_labels not in ("defined", "relevant"):
        raise ValueError(f"macro_labels must be 'defined' or 'relevant'; got {macro_labels!r}.")
    gains = _check_gains(inverse_propensity)
    checked = ties, check_undefined(undefined), check_ignore(ignore), gains, normalize
    names = index_names(inverse_propensity)
    return Settings(*checked, propensity_names=names, macro_labels=macro_labels)


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def check_undefined(undefined: Any) -> str | float:
    if isinstance(undefined, str) and undefined in ("skip", "raise"):
        return undefined
    if is_number(undefined) and math.isfinite(undefined):
        return float(undefined)
    raise ValueError(f"undefined must be 'skip', 'raise' or a finite number; got {undefined!r}.")


def check_average(average: Any, per_sample: bool = False) -> str:
    if average is not None and not (isinstance(average, str) and average in AVERAGES):
        choices = ", ".join(map(repr, AVERAGES))
        raise ValueError(f"average must be {choices} or None; got {average!r}.")
    if per_sample and average != "samples":
        raise ValueError("per_sample=True gives a value per row, so it needs average='samples'.")
    return average or PER_LABEL


def check_beta(beta: Any) -> float:
    if not is_number(beta) or not beta >= 0:
        raise ValueError(f"beta must be a number of at least 0; got {beta!r}.")
    return float(beta)


def check_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not hasattr(seed, "__index__") or np.ndim(seed) or seed < 0:
        raise ValueError(f"seed must be a whole number of at least 0; got {seed!r}.")
    return int(seed)


def is_single(k: Any) -> bool:
    return not isinstance(k, Iterable) or getattr(k, "ndim", 1) == 0


def check_ks(k: Any) -> list[int]:
    ks = [as_count(one, "k") for one in ([k] if is_single(k) else k)]
    if not ks or max(ks) >= 10**18:
        raise ValueError(f"k must be one or more whole numbers from 1 to below 10**18; got {k!r}.")
    return ks


def _check_gains(inverse_propensity: Any) -> Floats | None:
    if inverse_propensity is None:
        return None
    gains = as_vector(inverse_propensity, "inverse_propensity")
    if gains.ndim != 1:
        raise ValueError(f"inverse_propensity has shape {gains.shape}. Give one number per label.")
    if not (valid := np.isfinite(gains) & (gains >= 0)).all():
        label = int(valid.argmin())
        raise ValueError(
            f"inverse_propensity holds {gains[label]} for label {label}. "
            "Each must be finite and not negative."
        )
    return gains.copy()
