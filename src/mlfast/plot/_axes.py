"""What every plot needs: checked arguments, axes, and text that is drawn as it is spelled."""

from __future__ import annotations

from typing import Any, TypeAlias

from mlfast._extras import require
from mlfast._reporting.tables import escape_latex, printable

Axes: TypeAlias = Any  # Matplotlib is optional, so its types are not checked against

UNIT = (-0.02, 1.02)  # the limits of a rate, with room for a line along the edge
_LONGEST = 28


def matplotlib(module: str = "") -> Any:
    """Import Matplotlib, or one of its modules."""
    return require(f"matplotlib.{module}".rstrip("."), "matplotlib", "Drawing")


def given_or_new(ax: Axes | None, height: float | None = None) -> Axes:
    """Return `ax`, or the axes of a new figure of at least `height` inches."""
    if ax is None:
        width, usual = matplotlib().rcParams["figure.figsize"]
        size = (width, max(usual, height or 0))
        return matplotlib("pyplot").figure(figsize=size, layout="constrained").add_subplot()
    if not isinstance(ax, matplotlib("axes").Axes):
        raise TypeError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}.")
    return ax


def check_result(result: object, kind: type, function: str, source: str) -> None:
    """Refuse to draw anything but the `kind` of result that the function `source` returns."""
    if not isinstance(result, kind):
        found = type(result).__name__
        raise TypeError(f"{function} takes a {kind.__name__}, not {found}. Call {source}.")


def literal(name: object, longest: int = _LONGEST) -> str:
    """Return a name, shortened in the middle, that Matplotlib will not read as a formula."""
    text = printable(str(name))
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    options = matplotlib().rcParams
    if options["text.usetex"]:
        return escape_latex(text)
    return text.replace("$", r"\$") if options["text.parse_math"] else text
