"""What --threshold stands for."""

from __future__ import annotations

import os
from typing import Any

import mlfast
from mlfast._cli import parser as kinds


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
