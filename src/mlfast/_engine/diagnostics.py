"""What the first pass counts about the input itself, for checks, warnings and notes."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlfast._definitions.table import Metric
from mlfast._engine.statistics import Diagnostics
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block
from mlfast._inputs.labels import refuse_mixed
from mlfast._kernels import Floats
from mlfast._messages import warn

DIAGNOSTICS = "seen"  # the sum's name in stored states
TRUE_ZEROS, TRUE_MINUS, PRED_ZEROS, PRED_MINUS, UNKNOWN, SCORED, NOT_BINARY, OUTSIDE = range(8)


def observe_input(block: Block) -> Diagnostics:
    """Count cells and blocks, after the families have read what they need."""
    scored = block.has_read_scores
    not_binary = scored and not block.scores.only_zero_and_one()
    unknown = block.unknown.total if block.unknown else 0
    return Diagnostics((*block.encoding, unknown, scored, not_binary, block.outside_unit))


def check_label_encoding(counts: Floats, where: str) -> None:
    """Refuse input that is 0/1 in one place and -1/+1 in another."""
    if counts[TRUE_MINUS] and counts[TRUE_ZEROS]:
        refuse_mixed("y_true", where)
    if counts[PRED_MINUS] and counts[PRED_ZEROS]:
        refuse_mixed("y_pred", where)


def cautions(totals: Totals, values: dict[Metric, Any], warns: bool = True) -> list[str]:
    """Return, and warn of, results that are probably not what the user meant."""
    messages = []
    counts = totals.sums.get(DIAGNOSTICS)
    if counts is not None and counts[UNKNOWN] and not (counts[TRUE_ZEROS] or counts[TRUE_MINUS]):
        messages.append(
            "Every cell of y_true that is not ignored is relevant. If it holds -1/+1 labels, "
            "leave out ignore=: -1 is then read as irrelevant."
        )
    lost = []
    for metric, value in values.items():
        is_nan = value != value if isinstance(value, float) else np.isnan(value).all()
        if is_nan and not _is_nan_by_convention(metric, totals):
            lost.append(metric)
    if lost:
        whens = (metric.definition.lacks_value_when(totals.undefined) for metric in lost)
        reasons = "; or ".join(dict.fromkeys(whens))
        cause = f"throughout, {reasons}" if totals.sums else "no row has any weight"
        keys = ", ".join(metric.key for metric in lost)
        messages.append(f"Nothing is left to average for {keys}, so the result is NaN: {cause}.")
    for message in messages if warns else ():
        warn(message)
    return messages


def _is_nan_by_convention(metric: Metric, totals: Totals) -> bool:
    undefined = totals.undefined_in(metric)
    return undefined != undefined and metric in totals.n_undefined
