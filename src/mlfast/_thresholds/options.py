"""The options of `calibrate`, and their checks."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from mlfast._definitions.settings import check_undefined, is_number
from mlfast._inputs.containers import as_count
from mlfast._kernels import Floats
from mlfast._metrics.confusion import f_beta

Method: TypeAlias = Literal[
    "per_label", "global", "cardinality", "linear", "top_k", "proportion", "max_gap"
]
Objective: TypeAlias = Literal["f1_macro", "f1_micro", "f1_samples", "hamming_loss"]
Confidence: TypeAlias = Literal["isotonic", "sigmoid"]
CONFIDENCES: tuple[str, ...] = get_args(Confidence)
METHODS: tuple[str, ...] = get_args(Method)
METRICS: tuple[str, ...] = get_args(Objective)
SINGLE_CUT = ("global", "cardinality")
FIXED_CUTS = ("per_label", "proportion", *SINGLE_CUT)  # whose cuts do not depend on the row

MIN_SUPPORT = 2  # measured on held-out data by bench/min_support.py


class Constraint(NamedTuple):
    """A lower bound on precision or recall, under which the other is maximised."""

    rate: str
    minimum: float
    maximized: str


class ThresholdOptions(NamedTuple):
    """The options of a fit, by the names under which they are stored."""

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
    def constraint(self) -> Constraint | None:
        if self.min_precision is not None:
            return Constraint("precision", self.min_precision, "recall")
        if self.min_recall is not None:
            return Constraint("recall", self.min_recall, "precision")
        return None

    def objective(self, tp: Floats, fp: Floats, fn: Floats) -> Floats:
        """Return numbers that rise as the metric of these counts gets better."""
        return tp - fp if self.metric == "hamming_loss" else f_beta(tp, fp, fn, self.beta)

    def checked(self) -> ThresholdOptions:
        """Return the options in plain Python types, or refuse them."""
        if not (is_number(self.beta) and 0 < self.beta < math.inf):
            raise ValueError(
                f"beta must be a finite number above 0; got {self.beta!r}. To favour precision or "
                "recall alone, constrain the other with min_recall= or min_precision=."
            )
        options = ThresholdOptions(
            _choice(self.method, "method", METHODS),
            _choice(self.metric, "metric", METRICS),
            float(self.beta),
            check_undefined(self.undefined),
            None if self.k is None else as_count(self.k, "k"),
            _whole(self.min_support, "min_support"),
            _fraction(self.min_precision, "min_precision"),
            _fraction(self.min_recall, "min_recall"),
            _whole(self.min_labels, "min_labels"),
            None if self.max_labels is None else as_count(self.max_labels, "max_labels"),
        )
        _check_combination(options)
        return options


def check_confidence(confidence: Any) -> str | None:
    """Return the name of the method that is asked for, if any."""
    if isinstance(confidence, bool | np.bool_):
        return "isotonic" if confidence else None
    if isinstance(confidence, str):
        return _choice(confidence, "confidence", CONFIDENCES)
    raise TypeError(
        f"confidence must be True or False, 'isotonic' or 'sigmoid', not {confidence!r:.80}."
    )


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


def _fraction(value: Any, name: str) -> float | None:
    if value is not None and not (is_number(value) and 0 <= value <= 1):
        raise ValueError(f"{name} must be a number from 0 to 1; got {value!r:.80}.")
    return None if value is None else float(value)


def _check_combination(options: ThresholdOptions) -> None:
    method = options.method
    if options.k is not None and method != "top_k":
        raise ValueError(f"k applies to method='top_k', not {method!r}. Did you mean max_labels=?")
    if options.min_precision is not None and options.min_recall is not None:
        raise ValueError(
            "Give min_precision or min_recall, not both: one is held, and the other maximised."
        )
    if options.constraint and method not in ("per_label", "global"):
        raise ValueError(
            f"min_{options.constraint.rate} needs method 'per_label' or 'global', not {method!r}."
        )
    if method == "per_label" and options.metric == "f1_samples" and not options.constraint:
        raise ValueError(
            "f1_samples depends on all labels of a row, so it has no best cut per label. "
            "Use method='global' or 'top_k', or another metric."
        )
    if options.metric == "hamming_loss" and options.beta != 1:
        raise ValueError("beta applies to the F scores, not to hamming_loss. Leave it out.")
    if options.max_labels is not None and options.min_labels > options.max_labels:
        raise ValueError(
            f"min_labels is {options.min_labels} and max_labels {options.max_labels}, which no "
            "row can satisfy. Lower the one or raise the other."
        )
    if not isinstance(options.undefined, str) and options.undefined < 0:
        raise ValueError(
            f"undefined={options.undefined:g} would reward false positives. Use 0 or more."
        )
