"""The options that decide what a metric's value is, and their checks."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from mlfast._definitions.conventions import CONVENTIONS, Convention, KeyRule
from mlfast._definitions.table import AVERAGES, PER_LABEL, Metric
from mlfast._inputs.adapt import as_vector, index_names
from mlfast._inputs.align import some
from mlfast._inputs.containers import as_count
from mlfast._inputs.dataset import check_ignore
from mlfast._kernels import Floats
from mlfast._kernels.ranks import TIES
from mlfast._messages import Message, option

if TYPE_CHECKING:
    from mlfast._hierarchy.closure import Closure, Propagation

Ties: TypeAlias = Literal["grouped", "worst", "best", "expected", "first", "last"]
Undefined: TypeAlias = Literal["skip", "raise"] | float
MacroLabels: TypeAlias = Literal["defined", "relevant"]
Average: TypeAlias = Literal["micro", "macro", "weighted", "samples"] | None


class _Default(str):
    """A default that can be told from the same word typed by the user."""


DEFAULT_TIES: Any = _Default("grouped")
DEFAULT_UNDEFINED: Any = _Default("skip")


class Settings(NamedTuple):
    """Checked options. Build them with `settings`."""

    ties: str
    undefined: str | float
    ignore: float | None
    inverse_propensity: Floats | None = None
    normalize: bool = True
    beta: float = 1.0
    of_means: bool = False
    propensity_names: tuple[str, ...] | None = None
    macro_labels: str = "defined"
    convention: str | None = None
    logits: bool = False
    propagation: Propagation | None = None
    label_weights: Floats | dict[str, float] | None = None  # an array after `for_labels`
    threshold_step: float | None = None

    @property
    def tie_rule(self) -> int:
        """The rule's number in the kernels."""
        return TIES.index(self.ties)

    @property
    def tool(self) -> Convention | None:
        return CONVENTIONS[self.convention] if self.convention else None

    def rule_of(self, metric: Metric) -> KeyRule:
        """Return the convention's rule for a key, or else the one that the options make."""
        return ((tool := self.tool) and tool.rule_of(metric)) or KeyRule(self.undefined)

    def changed_options(self) -> dict[str, Any]:
        """Return the options that reports and states record only where they are not the default."""
        names = ("convention", "logits", "macro_labels", "threshold_step")
        chosen = {name: getattr(self, name) for name in names}
        return {name: v for name, v in chosen.items() if v != self._field_defaults[name]}

    def reported_options(self) -> dict[str, Any]:
        """Return `changed_options`, and a summary of those that are too large to spell out."""
        recorded = self.changed_options()
        if isinstance(weights := self.label_weights, np.ndarray):
            recorded |= {"label_weights": True, "total_label_weight": float(weights.sum())}
        if closing := self.propagation:
            checksum = closing.hierarchy._checksum
            recorded |= {"hierarchy": True, "hierarchy_checksum": checksum, **closing.flags}
        return recorded

    def for_labels(
        self, n_labels: int, names: Sequence[str] | None, closure: Closure | None
    ) -> Settings:
        """Return the options with one number for each of the labels that are evaluated."""
        gains, weights = self.inverse_propensity, self.label_weights
        if closure and gains is not None:
            gains = closure.select(gains, "inverse_propensity")
        if isinstance(weights, dict):
            weights = _by_name(weights, names or list(map(str, range(n_labels))))
        elif closure and weights is not None:
            weights = closure.select(weights, "label_weights")
        elif weights is not None and len(weights) != n_labels:
            raise ValueError(
                f"label_weights has {len(weights)} numbers for {n_labels} labels. Give one each."
            )
        return self._replace(inverse_propensity=gains, label_weights=weights)


def settings(
    ties: Any = "grouped",
    undefined: Any = "skip",
    ignore: Any = None,
    inverse_propensity: Any = None,
    **more: Any,
) -> Settings:
    """Check the options that are given. `more` holds further fields of `Settings`."""
    if more.get("convention") is not None:
        ties = _check_convention(more["convention"], ties=ties, undefined=undefined).ties
    if not isinstance(ties, str) or ties not in TIES:
        raise ValueError(f"ties must be one of {', '.join(map(repr, TIES))}; got {ties!r}.")
    for name, value in more.items():
        if name in _CHECKS:
            more[name] = _CHECKS[name](value)
    if more.get("logits") and more.get("threshold_step"):
        raise ValueError("threshold_step needs probabilities. Leave it out, or apply the sigmoid.")
    if inverse_propensity is not None:
        more["inverse_propensity"] = _check_per_label(inverse_propensity, "inverse_propensity")
        more["propensity_names"] = index_names(inverse_propensity)
    return Settings(str(ties), check_undefined(undefined), check_ignore(ignore), **more)


def _check_macro_labels(choice: Any) -> str:
    if not isinstance(choice, str) or choice not in ("defined", "relevant"):
        raise ValueError(f"macro_labels must be 'defined' or 'relevant'; got {choice!r}.")
    return choice


def _check_convention(name: Any, **overruled: Any) -> Convention:
    if not isinstance(name, str) or name not in CONVENTIONS:
        raise ValueError(
            f"convention must be one of {', '.join(map(repr, CONVENTIONS))}; got {name!r}."
        )
    for other, value in overruled.items():
        if not isinstance(value, _Default):
            raise ValueError(
                Message(
                    f"{option('convention', name)} has its own rule for each metric, and would "
                    f"overrule {option(other)}. Leave one of them out."
                )
            )
    return CONVENTIONS[name]


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def check_logits(logits: Any) -> bool:
    if not isinstance(logits, bool | np.bool_):
        raise TypeError(f"logits must be True or False; got {logits!r:.80}.")
    return bool(logits)


def check_undefined(undefined: Any) -> str | float:
    if isinstance(undefined, str) and undefined in ("skip", "raise"):
        return str(undefined)
    if is_number(undefined) and math.isfinite(undefined):
        return float(undefined)
    raise ValueError(f"undefined must be 'skip', 'raise' or a finite number; got {undefined!r}.")


def check_average(average: Any, per_sample: bool = False, choices: Sequence[str] = AVERAGES) -> str:
    if average is not None and not (isinstance(average, str) and average in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"average must be {listed} or None; got {average!r}.")
    if per_sample and average != "samples":
        raise ValueError("per_sample=True gives a value per row, so it needs average='samples'.")
    return average or PER_LABEL


def _check_beta(beta: Any) -> float:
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


def _check_per_label(
    given: Any, option: str, names: Sequence[str] | None = None, most: float = math.inf
) -> Floats:
    values = as_vector(given, option)
    if values.ndim != 1:
        raise ValueError(f"{option} has shape {values.shape}. Give one number per label.")
    if not (valid := (values >= 0) & (values < most)).all():
        label = int(valid.argmin())
        raise ValueError(
            f"{option} holds {values[label]} for label {names[label] if names else label!r}. "
            f"Each must be {'finite' if most == math.inf else f'below {most:g}'} and not negative."
        )
    return values.copy()


def _check_label_weights(given: Any) -> Floats | dict[str, float] | None:
    if given is None:
        return None
    names = index_names(given)
    if isinstance(given, Mapping):
        names, given = tuple(map(str, given)), list(given.values())
    weights = _check_per_label(given, "label_weights", names, most=1e20)  # no sum then overflows
    return weights if names is None else dict(zip(names, weights.tolist(), strict=True))


def _by_name(weights: Mapping[str, float], names: Sequence[str]) -> Floats:
    if missing := [name for name in names if name not in weights]:
        raise ValueError(
            f"label_weights lacks {some(missing)}. Give each label a weight, 0 to leave it out."
        )
    return np.array([weights[name] for name in names])


def _check_step(step: Any) -> float | None:
    if step is not None and not (is_number(step) and 1e-12 <= step <= 1e12):
        raise ValueError(f"threshold_step must be from 1e-12 to 1e12, such as 0.01; got {step!r}.")
    # As text, so that a float32's 0.01 is 0.01.
    return None if step is None else float(str(step) if isinstance(step, np.floating) else step)


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "beta": _check_beta,
    "label_weights": _check_label_weights,
    "logits": check_logits,
    "macro_labels": _check_macro_labels,
    "threshold_step": _check_step,
}
