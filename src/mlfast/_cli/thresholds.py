"""What --threshold stands for."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

import mlfast
from mlfast._cli import parser as kinds
from mlfast._definitions.table import parse
from mlfast._messages import Message, option, warn
from mlfast.io._matrix import FileMatrix

_WIDE = 100_000  # labels


def is_file(text: str | None) -> bool:
    return text is not None and not kinds.is_numbers(text)


def read(text: str | None) -> Any:
    """Return a number, one number per label, or the rule in a file."""
    if text is None:
        return 0.5
    if not is_file(text):
        cuts = kinds.numbers(text)
        return cuts[0] if len(cuts) == 1 else cuts
    if not os.path.exists(text):
        raise ValueError(
            f"--threshold takes a number, one per label, or a rule's file. {text!r} is neither "
            "numbers nor a file."
        )
    return mlfast.load_rule(text)


def warn_if_constant(report: mlfast.Report, scores: FileMatrix, threshold: Any) -> None:
    """Warn if a report's label sets come from a threshold that every score passed, or none."""
    if not any(parse(key).definition.family == "sets" for key in report):
        return
    values = scores.values
    if not isinstance(values, np.ndarray) and scores.shape[1] > _WIDE:
        # A table of so many labels would take more memory than the scores, and some are unstored.
        is_plain = isinstance(threshold, float) and not report.settings.get("logits")
        check_passed(not is_plain or (values.data > threshold).any(), True, scores.path)
    elif "tp" in (table := report.per_label):
        passed, failed = table["tp"] + table["fp"], table["fn"] + table["tn"]
        check_passed(passed.any(), failed.any(), scores.path)


def check_passed(some_passed: Any, some_failed: Any, path: str) -> None:
    if some_passed != some_failed:
        which = "every score is" if some_passed else "no score is"
        warn(
            Message(
                f"{path}: {which} above the threshold, so all rows get the same labels. Set "
                f"{option('threshold')} on the scores' own scale, or fit one with "
                "'mlfast calibrate'."
            )
        )
