"""What --threshold stands for."""

from __future__ import annotations

import os
from typing import Any

import mlfast
from mlfast._cli import parser as kinds
from mlfast._engine.totals import warn
from mlfast._messages import Message, option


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


def check_report(report: mlfast.Report, path: str) -> None:
    """Warn if the counts of a report show that every cell passed the threshold, or none."""
    table = report.per_label
    if "tp" in table:
        check_passed((table["tp"] + table["fp"]).any(), (table["fn"] + table["tn"]).any(), path)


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
