"""An evaluator's options as plain data, to store them and to compare them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mlfast._evaluation.request import Request
from mlfast._evaluation.state import pack, unpack
from mlfast._files import spell_number
from mlfast._hierarchy.graph import Hierarchy
from mlfast._reporting.groups import read_group, spell_group
from mlfast._thresholds.rule import rule_from_document


def pack_options(request: Request) -> dict[str, Any]:
    """Return the options under the names that `Evaluator` takes them by."""
    chosen = request.settings
    groups: Any = request.label_groups
    if isinstance(groups, Mapping):  # as pairs, since JSON may reorder an object
        groups = [[spell_group(name), list(labels)] for name, labels in groups.items()]
    weights: Any = chosen.label_weights
    if weights is not None:
        weights = dict(weights) if isinstance(weights, dict) else weights.tolist()
    return {
        "threshold": request.spelled_threshold(),
        "metrics": request.metrics and [metric.key for metric in request.metrics],
        "k": list(request.ks),
        "label_names": request.label_names and list(request.label_names),
        "inverse_propensity": pack(chosen.inverse_propensity),
        "ties": chosen.ties,
        "undefined": chosen.undefined,
        "ignore": None if chosen.ignore is None else spell_number(chosen.ignore),
        **chosen.changed_options(),
        **({"label_groups": groups} if groups else {}),
        **({} if weights is None else {"label_weights": weights}),
        **(chosen.propagation.document() if chosen.propagation else {}),
    }


def unpack_options(stored: Mapping[str, Any]) -> dict[str, Any]:
    options = dict(stored)
    if isinstance(stored["threshold"], Mapping):
        options["threshold"] = rule_from_document(stored["threshold"], "Its rule")
    else:
        options["threshold"] = np.array(stored["threshold"], dtype=object).astype(float)
    if isinstance(stored["ignore"], str):
        options["ignore"] = float(stored["ignore"])
    if stored["inverse_propensity"] is not None:
        options["inverse_propensity"] = unpack(stored["inverse_propensity"], "<f8")
    if isinstance(groups := stored.get("label_groups"), list):
        options["label_groups"] = {read_group(name): labels for name, labels in groups}
    if "hierarchy" in stored:
        options["hierarchy"] = Hierarchy(**stored["hierarchy"])
    return options


def pack_indexes(request: Request) -> dict[str, Any]:
    """Return the labels by which options were indexed, if any were. Batches are held to them."""
    names = request.threshold_names, request.settings.propensity_names
    return {"indexes": [list(own or ()) for own in names]} if any(names) else {}


def unpack_indexes(state: Mapping[str, Any], request: Request) -> None:
    of_threshold, of_gains = (tuple(names) or None for names in state.get("indexes", ((), ())))
    request.threshold_names = of_threshold
    request.settings = request.settings._replace(propensity_names=of_gains)
