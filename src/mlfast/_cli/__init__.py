"""The `mlfast` command: arguments in, library calls, text out."""

from __future__ import annotations

import gc
from collections.abc import Sequence

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    # Imports and readers make many objects and few cycles, so frequent collections find nothing.
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000, *thresholds[1:])
    try:
        from mlfast._cli import run

        return run.main(argv)
    finally:
        gc.set_threshold(*thresholds)
