"""The `mlfast` command: arguments in, library calls, text out."""

from mlfast._cli.run import main

__all__ = ["main"]
