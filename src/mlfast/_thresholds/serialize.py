"""A rule's parameters as a JSON document, and back."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

import numpy as np

from mlfast._files import check_version, reading, spell_number
from mlfast._hierarchy.closure import Closure, check_propagation
from mlfast._hierarchy.graph import Hierarchy
from mlfast._inputs.containers import as_count
from mlfast._kernels import Floats, Reals
from mlfast._thresholds.confidence.isotonic import IsotonicMaps
from mlfast._thresholds.confidence.sigmoid import SigmoidMaps
from mlfast._thresholds.cuts import LinearCut
from mlfast._thresholds.options import FIXED_CUTS, SINGLE_CUT, ThresholdOptions
from mlfast._thresholds.parameters import RuleParameters

# Version 2 adds "closure". Version 3 adds sigmoids as "confidence", and allows a null closure.
# A rule is written in the lowest version that holds it, so that older releases read what they can.
FORMAT_VERSION = 3
KIND = "threshold_rule"


def to_document(fitted: RuleParameters) -> dict[str, Any]:
    document: dict[str, Any] = {
        "format_version": 3 if fitted.has_sigmoids else 2 if fitted.closure else 1,
        "kind": KIND,
        "settings": fitted.options._asdict(),
        "n_labels": fitted.n_labels,
        "label_names": fitted.label_names and list(fitted.label_names),
        "score_names": fitted.score_names and list(fitted.score_names),
        "value": None if math.isnan(fitted.value) else fitted.value,
        "fallback": list(fitted.fallback),
        "unreachable": list(fitted.unreachable),
    }
    if fitted.cuts is not None:
        document["cuts"] = _encode(
            fitted.cuts[:1] if fitted.options.method in SINGLE_CUT else fitted.cuts
        )
    if fitted.k is not None:
        document["k"] = fitted.k
    if fitted.linear is not None:
        weights, intercept, means = fitted.linear
        document.update(weights=weights.tolist(), intercept=intercept, means=means.tolist())
    document["confidence"] = fitted.confidence and _encode_confidence(fitted.confidence)
    if closure := fitted.closure:
        names = closure.column_names and list(closure.column_names)
        columns = {"n_columns": closure.n_columns, "column_names": names}
        document["closure"] = closure.options.document() | columns
    elif fitted.has_sigmoids:
        document["closure"] = None
    return document


def _encode(numbers: Reals) -> list[float | str]:
    return list(map(spell_number, numbers.tolist()))


def _encode_confidence(maps: IsotonicMaps | SigmoidMaps) -> Any:
    if isinstance(maps, SigmoidMaps):
        return {name: own.tolist() for name, own in maps._asdict().items()}
    knots, probabilities = _encode(maps.knots.thresholds), maps.probabilities.tolist()
    return [
        {"scores": knots[start : stop - 1], "probabilities": probabilities[start : stop - 1]}
        for start, stop in pairwise(maps.knots.starts.tolist())
    ]


def from_document(document: Any, what: str) -> RuleParameters:
    check_version(document, what, FORMAT_VERSION)
    if document.get("kind") != KIND:
        raise ValueError(f"{what} is not a threshold rule. Make one with calibrate, and save it.")
    with reading(what):
        stored = (document["settings"][name] for name in ThresholdOptions._fields)
        options = ThresholdOptions(*stored).checked()
        n_labels = as_count(document["n_labels"], "n_labels")
        version, value, maps = (
            document[name] for name in ("format_version", "value", "confidence")
        )
        fitted = RuleParameters(
            options,
            n_labels,
            _names(document, "label_names", n_labels),
            _names(document, "score_names", n_labels),
            math.nan if value is None else float(_numbers([value], "value", 1)[0]),
            fallback=_labels(document, "fallback", n_labels),
            unreachable=_labels(document, "unreachable", n_labels),
            confidence=(_sigmoids if version == 3 else _isotonic)(maps, n_labels),
        )
        if version == 2 or (version == 3 and document["closure"] is not None):
            fitted = fitted._replace(closure=_closure(document["closure"], fitted))
        if fitted.unreachable and not options.constraint:
            raise ValueError("it lists unreachable labels and has no min_precision or min_recall")
        if options.method in FIXED_CUTS:
            cuts = _numbers(
                document["cuts"], "cuts", 1 if options.method in SINGLE_CUT else n_labels
            )
            return fitted._replace(cuts=np.broadcast_to(cuts, n_labels))
        if options.method == "top_k":
            return fitted._replace(k=as_count(document["k"], "k"))
        if options.method == "linear":
            return fitted._replace(linear=_linear(document, n_labels))
        return fitted


def _list(items: Any, name: str, count: int | None = None) -> list[Any]:
    if not isinstance(items, list):
        raise ValueError(f"{name} is not a list")
    if count is not None and len(items) != count:
        raise ValueError(f"{name} has {len(items)} items, not {count}")
    return items


def _numbers(items: Any, name: str, count: int | None = None) -> Floats:
    for item in _list(items, name, count):
        if item not in ("inf", "-inf") and (type(item) not in (int, float) or item != item):
            raise ValueError(f"{name} holds {item!r:.40}, which is not a number")
    return np.array(list(map(float, items)))


def _names(document: Any, name: str, n_labels: int) -> tuple[str, ...] | None:
    if document[name] is None:
        return None
    if not all(isinstance(item, str) for item in _list(document[name], name, n_labels)):
        raise ValueError(f"{name} holds more than text")
    return tuple(document[name])


def _labels(document: Any, name: str, n_labels: int) -> tuple[int, ...]:
    if not all(type(item) is int and 0 <= item < n_labels for item in _list(document[name], name)):
        raise ValueError(f"{name} holds more than column numbers")
    return tuple(document[name])


def _closure(stored: Any, fitted: RuleParameters) -> Closure:
    hierarchy = Hierarchy(**stored["hierarchy"])
    n_columns = as_count(stored["n_columns"], "n_columns")
    options = check_propagation(hierarchy, stored["propagate"], stored["drop_roots"])
    assert options is not None
    closure = options.fit(n_columns, _names(stored, "column_names", n_columns))
    if (closure.n_labels, closure.names) != (fitted.n_labels, fitted.label_names):
        raise ValueError("its hierarchy does not give its labels")
    return closure


def _linear(document: Any, n_labels: int) -> LinearCut:
    weights, means = (_numbers(document[name], name, n_labels) for name in ("weights", "means"))
    intercept = _numbers([document["intercept"]], "intercept")
    if not np.isfinite(np.concatenate((weights, intercept, means))).all():
        raise ValueError("its linear cut holds an infinity")
    return LinearCut(weights, float(intercept[0]), means)


def _sigmoids(stored: Any, n_labels: int) -> SigmoidMaps:
    maps = SigmoidMaps(*(_numbers(stored[name], name, n_labels) for name in SigmoidMaps._fields))
    if not np.isfinite(maps).all():
        raise ValueError("its sigmoids hold an infinity")
    return maps


def _isotonic(stored: Any, n_labels: int) -> IsotonicMaps | None:
    if stored is None:
        return None
    knots: list[Any] = []
    probabilities: list[Any] = []
    for own in _list(stored, "confidence", n_labels):
        knots += _list(own["scores"], "confidence")
        probabilities += _list(own["probabilities"], "confidence", len(own["scores"]))
    sizes = np.array([len(own["scores"]) for own in stored])
    x, y = _numbers(knots, "confidence"), _numbers(probabilities, "confidence")
    same_label = np.diff(np.repeat(np.arange(len(sizes)), sizes)) == 0
    if (same_label & ((x[1:] <= x[:-1]) | (y[1:] < y[:-1]))).any() or ((y < 0) | (y > 1)).any():
        raise ValueError("confidence is not a rising map to probabilities")
    return IsotonicMaps.of(sizes, x + 0.0, y)
