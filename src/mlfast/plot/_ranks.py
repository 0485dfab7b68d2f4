"""The plot of a study."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from mlfast._definitions.docstrings import documented
from mlfast._reporting.style import Style
from mlfast._studies.study import Study
from mlfast.plot._axes import Axes, check_result, given_or_new, literal

_BAR = 0.4  # the room for a bar, where a name has 1


@documented
def critical_difference(
    study: Study, key: str, *, alpha: float = 0.05, ax: Axes | None = None
) -> Axes:
    """Draw the models on an axis of mean rank, with bars that join those not shown to differ.

    A bar joins models within Nemenyi's critical difference (CD) of each other. If Friedman's test
    finds no difference at the level `alpha`, one bar joins them all.

    Parameters
    ----------
    study : Study
        From `summarize`, with two models and two data sets or more.
    key : str
        The metric to rank by.
    alpha : float
        The level of the tests.
    $ax

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import mlfast
    >>> from mlfast import plot
    >>> results = {name: {"new": {"f1_macro": 0.7}, "old": {"f1_macro": 0.6}} for name in "abcdef"}
    >>> ax = plot.critical_difference(mlfast.summarize(results), "f1_macro")
    >>> [text.get_text() for text in ax.texts]
    ['CD = 0.80', 'new (1.00)', 'old (2.00)']
    """
    check_result(study, Study, "critical_difference", "summarize")
    test = study.test(key, alpha)
    models = sorted(test.ranks, key=test.ranks.__getitem__)
    ranks, n = [test.ranks[model] for model in models], len(models)
    bars = list(_bars(ranks, test.critical_difference if test.p_value < alpha else n))
    top = 1 + _BAR * len(bars)  # of the names
    bottom = top + (n + 1) // 2

    is_new, ax = ax is None, given_or_new(ax)
    if is_new:
        ax.figure.set_figheight(1.2 + 0.25 * bottom)
    ink = ax.spines["top"].get_edgecolor()
    ax.plot([1, 1 + test.critical_difference], [-1.5, -1.5], "|-", color=ink, linewidth=1)
    options = {"xycoords": "data", "textcoords": "offset points", "annotation_clip": False}
    ax.annotate(f"CD = {test.critical_difference:.2f}", (1, -1.5), (0, 6), **options)
    for place, (model, rank) in enumerate(zip(models, ranks, strict=True)):
        is_left = place < n / 2
        edge, depth = (0.9, top + place) if is_left else (n + 0.1, top + n - 1 - place)
        ax.plot([rank, rank, edge], [0, depth, depth], color=ink, linewidth=0.8)
        shift, side = (-3, "right") if is_left else (3, "left")
        name = f"{literal(model)} ({rank:.2f})"
        ax.annotate(name, (edge, depth), (shift, 0), ha=side, va="center", **options)
    for place, (low, high) in enumerate(bars):
        reach, depth = 0.005 * n, 0.5 + _BAR * place
        ax.hlines(depth, low - reach, high + reach, linewidth=4, zorder=3)

    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.spines["top"].set(position=("data", 0), bounds=(1, n))
    ax.xaxis.tick_top()
    ax.grid(False)
    p_value = Style(digits=3).p_value(test.p_value).replace("<", "< ")
    title = (
        f"Mean rank by {Style(readable_names=True).title(key)} over {len(study.data_sets)} "
        f"data sets; Friedman p {'= ' * p_value[0].isdigit()}{p_value}"
    )
    right = max(n, 1 + test.critical_difference) + 0.1
    ax.set(xticks=range(1, n + 1, 1 + n // 20), yticks=[], xlim=(0.9, right))
    ax.set(ylim=(bottom - 0.5, -2.5), xlabel=literal(title, len(title)))
    return ax


def _bars(ranks: Sequence[float], width: float) -> Iterator[tuple[float, float]]:
    """Yield the ends of each longest run of two or more ascending ranks that lie within `width`."""
    reached = 0
    for first, rank in enumerate(ranks):
        last = bisect_right(ranks, rank + width) - 1
        if last > max(first, reached):
            reached = last
            yield rank, ranks[last]
