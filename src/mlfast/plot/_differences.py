"""The plot of a comparison."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from mlfast._definitions.docstrings import documented
from mlfast._inputs.align import some
from mlfast._reporting.comparison import Comparison
from mlfast._reporting.report import higher_is_better, in_groups
from mlfast.plot._axes import Axes, check_result, given_or_new, literal


@documented
def differences(
    comparison: Comparison,
    *,
    metrics: str | Iterable[str] | None = None,
    pairs: Iterable[tuple[str, str]] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the differences between models with their paired intervals, a row for each metric.

    A marker is filled where the corrected p-value is below 1 - `ci`. Intervals are not corrected,
    so among three or more models one may miss 0 and yet have a hollow marker.

    Parameters
    ----------
    comparison : Comparison
        From `compare`.
    metrics : str or sequence of str, optional
        The keys to show, from the top. By default all, except that ``coverage`` is left out beside
        others: it counts ranks, and would dwarf the rates.
    pairs : sequence of (str, str), optional
        The pairs ``(a, b)`` for which to show a minus b. By default, every pair once.
    $ax

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import mlfast, numpy as np
    >>> from mlfast import plot
    >>> rng = np.random.default_rng(0)
    >>> y_true = rng.random((500, 8)) < 0.3
    >>> new, old = (y_true + rng.normal(0, noise, y_true.shape) for noise in (0.5, 1))
    >>> result = mlfast.compare(y_true, {"new": new, "old": old}, metrics=["f1_macro", "one_error"])
    >>> [text.get_text() for text in plot.differences(result).get_yticklabels()]
    ['f1_macro', 'one_error (lower is better)']
    """
    check_result(comparison, Comparison, "differences", "compare")
    chosen = _pairs(comparison, pairs)
    keys = _keys(list(comparison.differences[chosen[0]]), metrics)
    ci = next(iter(comparison.reports.values())).settings["ci"]
    level = round(1 - ci, 12)

    ax = given_or_new(ax, height=1 + len(keys) * (0.1 + 0.1 * len(chosen)))
    ax.axvline(0, color="0.5", linewidth=1)
    for row in range(1, len(keys), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.5", alpha=0.1, linewidth=0)
    shown = []
    for place, (a, b) in enumerate(chosen):
        by_key = comparison.differences[a, b]
        value, low, high, p_value = np.array([by_key[key] for key in keys]).T
        rows = np.arange(len(keys)) + 0.8 * ((place + 0.5) / len(chosen) - 0.5)
        (markers,) = ax.plot(value, rows, "o", ms=5, label=f"{literal(a)} minus {literal(b)}")
        colour, unsure = markers.get_color(), ~(p_value < level)
        ax.plot(value[unsure], rows[unsure], "o", ms=5, color=colour, markerfacecolor="white")
        ax.hlines(rows, low, high, colors=colour, zorder=1.9)
        shown.append(markers)
    hints = {key: " (lower is better)" for key in keys if not higher_is_better(key)}
    ax.set_yticks(range(len(keys)), [literal(key) + hints.get(key, "") for key in keys])
    title = f"difference and {100 * ci:g}% interval; filled where p is below {level:g}"
    ax.set(xlabel=literal(title, len(title)), ylim=(len(keys) - 0.5, -0.5))
    # The names go in afterwards: Matplotlib before 3.10 drops any that starts with "_".
    legend = ax.legend(shown, ["?"] * len(shown), loc="best")
    for text, markers in zip(legend.get_texts(), shown, strict=True):
        text.set_text(markers.get_label())
    return ax


def _pairs(comparison: Comparison, pairs: Any) -> list[tuple[str, str]]:
    if pairs is None:
        return list(comparison.differences)
    chosen = [tuple(pair) if isinstance(pair, list) else pair for pair in pairs]
    known = [pair[::way] for pair in comparison.differences for way in (1, -1)]
    if not chosen or any(pair not in known for pair in chosen):
        raise ValueError(
            f"pairs must list pairs of different models, such as [{known[0]!r}]; "
            f"got {chosen!r:.80}."
        )
    return chosen


def _keys(known: list[str], metrics: str | Iterable[str] | None) -> list[str]:
    if metrics is None:
        return in_groups([key for key in known if key != "coverage"] or known)
    keys = list(dict.fromkeys([metrics] if isinstance(metrics, str) else metrics))
    if not keys or any(key not in known for key in keys):
        raise ValueError(
            f"metrics must list keys that were compared ({some(known)}); got {keys!r:.80}."
        )
    return keys
