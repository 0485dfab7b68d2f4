"""What `calibrate` was asked for, checked."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from mlfast._definitions.settings import check_undefined, is_number
from mlfast._inputs.containers import as_count

Method: TypeAlias = Literal[
    "per_label", "global", "cardinality", "linear", "top_k", "proportion", "max_gap"
]
Objective: TypeAlias = Literal["f1_macro", "f1_micro", "f1_samples", "hamming_loss"]
METHODS: tuple[str, ...] = get_args(Method)
METRICS: tuple[str, ...] = get_args(Objective)

MIN_SUPPORT = 2  # measured on held-out data by bench/min_support.py


class ThresholdOptions(NamedTuple):
    """The options of a fit. Build them with `check_goal`."""

    method: str
    metric: str
    beta: float
    undefined: str | float
    k: int | None
    min_support: int
    min_precision: float | None
    min_recall: float | None
    min_labels: int
    max_labels: int | None

    @property
    def floor(self) -> tuple[str, float] | None:
        """The rate that has a floor, and that floor."""
        if self.min_precision is not None:
            return "precision", self.min_precision
        return None if self.min_recall is None else ("recall", self.min_recall)


def check_goal(
    *,
    method: Any,
    metric: Any,
    beta: Any,
    undefined: Any,
    k: Any,
    min_support: Any,
    min_precision: Any,
    min_recall: Any,
    min_labels: Any,
    max_labels: Any,
) -> ThresholdOptions:
    if not (is_number(beta) and 0 < beta < math.inf):
        raise ValueError(
            f"beta must be a finite number above 0; got {beta!r}. To favour precision or recall "
            "alone, give the other a floor with min_recall= or min_precision=."
        )
    goal = ThresholdOptions(
        _choice(method, "method", METHODS),
        _choice(metric, "metric", METRICS),
        float(beta),
        check_undefined(undefined),
        None if k is None else as_count(k, "k"),
        _whole(min_support, "min_support"),
        _share(min_precision, "min_precision"),
        _share(min_recall, "min_recall"),
        _whole(min_labels, "min_labels"),
        None if max_labels is None else as_count(max_labels, "max_labels"),
    )
    _check_together(goal)
    return goal


def _choice(value: Any, name: str, choices: tuple[str, ...]) -> str:
    if isinstance(value, str) and value in choices:
        return str(value)
    advice = " For an F-beta score, add beta=." * (name == "metric")
    raise ValueError(
        f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r:.80}.{advice}"
    )


def _whole(value: Any, name: str) -> int:
    if is_number(value) and value < 0:
        raise ValueError(f"{name} must be at least 0, not {value}.")
    return 0 if is_number(value) and value == 0 else as_count(value, name)


def _share(value: Any, name: str) -> float | None:
    if value is not None and not (is_number(value) and 0 <= value <= 1):
        raise ValueError(f"{name} must be a number from 0 to 1; got {value!r:.80}.")
    return None if value is None else float(value)


def _check_together(goal: ThresholdOptions) -> None:
    method = goal.method
    if goal.k is not None and method != "top_k":
        raise ValueError(f"k applies to method='top_k', not {method!r}. Did you mean max_labels=?")
    if goal.min_precision is not None and goal.min_recall is not None:
        raise ValueError(
            "Give min_precision or min_recall, not both: one is held, and the other maximised."
        )
    if goal.floor and method not in ("per_label", "global"):
        raise ValueError(
            f"min_{goal.floor[0]} needs method 'per_label' or 'global', not {method!r}."
        )
    if method == "per_label" and goal.metric == "f1_samples" and not goal.floor:
        raise ValueError(
            "f1_samples ties the labels of a row together, so it has no best cut per label. "
            "Use method='global' or 'top_k', or another metric."
        )
    if goal.metric == "hamming_loss" and goal.beta != 1:
        raise ValueError("beta applies to the F scores, not to hamming_loss. Leave it out.")
    if goal.max_labels is not None and goal.min_labels > goal.max_labels:
        raise ValueError(
            f"min_labels is {goal.min_labels} and max_labels {goal.max_labels}, which no row can "
            "satisfy. Lower the one or raise the other."
        )
    if not isinstance(goal.undefined, str) and goal.undefined < 0:
        raise ValueError(
            f"undefined={goal.undefined:g} would reward false positives. Use 0 or more."
        )
