"""Plots of the labels: how common they are, which go together, and how each fares."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from mlfast._definitions.docstrings import documented
from mlfast._inputs.containers import as_count
from mlfast._kernels import Array
from mlfast._messages import counted
from mlfast._reporting.report import Report
from mlfast.plot._axes import UNIT, Axes, check_result, given_or_new, literal, matplotlib
from mlfast.plot._data import PlotData

_MOST_BARS = 30
_MOST_MARKERS = 2000  # beyond which a vector file holds them as one image
_MOST_PAIRED = 1000


@documented
def f1_against_support(report: Report, *, annotate: int = 3, ax: Axes | None = None) -> Axes:
    """Draw each label's F1 against its support, on a logarithmic axis.

    Labels without relevant rows have no place on it; the axis title counts them.

    Parameters
    ----------
    report : Report
        One with the per-label column ``f1``, which any set metric averaged over labels brings.
    annotate : int, default 3
        How many labels to name: those with the largest support x (1 - F1).
    $ax

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import mlfast
    >>> from mlfast import plot
    >>> report = mlfast.evaluate([[1, 0], [1, 1], [0, 0]], y_pred=[[1, 0], [1, 0], [0, 1]])
    >>> plot.f1_against_support(report).lines[0].get_xydata().tolist()
    [[2.0, 1.0], [1.0, 0.0]]
    """
    check_result(report, Report, "f1_against_support", "evaluate")
    if "f1" not in report.per_label:
        raise ValueError("This report has no F1 per label. Add f1_macro to its metrics.")
    count = 0 if annotate == 0 else as_count(annotate, "annotate")
    names, support, f1 = (report.per_label[column] for column in ("label", "support", "f1"))
    ax = given_or_new(ax)
    used = support > 0
    are_many = used.sum() > _MOST_MARKERS
    size, alpha = (2.5, 0.4) if are_many else (5, 0.8)
    ax.plot(support[used], f1[used], "o", ms=size, mew=0, alpha=alpha, rasterized=are_many)
    ax.set(xlabel=_without_unused("support", support), ylabel="F1", ylim=UNIT)
    if support.any():
        ax.set_xscale("log")
        _plain_numbers(ax.xaxis)

    lost = np.nan_to_num(support * (1 - f1))
    for label in np.argsort(-lost, kind="stable")[: min(count, np.count_nonzero(lost))]:
        point = (support[label], f1[label])
        place = {"xytext": (0, 4), "textcoords": "offset points", "ha": "center"}
        ax.annotate(literal(names[label]), point, fontsize="small", **place)
    return ax


def _without_unused(title: str, support: Array) -> str:
    unused = int((support == 0).sum())
    return f"{title} (without {counted(unused, 'unused label')})" if unused else title


def _plain_numbers(axis: Any) -> None:
    """Write 20 and 1,000 on a logarithmic axis, where Matplotlib writes powers of ten."""
    ticker = matplotlib("ticker")
    low, high = axis.get_view_interval()
    by_decade = ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,))
    axis.set_major_locator(by_decade if high > 10 * low else ticker.MaxNLocator(5, integer=True))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


@documented
def label_frequencies(
    y_true: Any,
    *,
    top: int | None = None,
    label_names: Iterable[Any] | None = None,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the support of each label, commonest first.

    Up to 30 labels get a named bar each. More become one line of support against rank on
    logarithmic axes, whose title counts the unused labels.

    Parameters
    ----------
    $y_true
    top : int, optional
        Draw bars for this many of the commonest labels, however many labels there are.
    $label_names
    $ignore
    $sample_weight
    $workers
    $ax

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from mlfast import plot
    >>> ax = plot.label_frequencies([[0, 1], [1, 1], [0, 1]], label_names=["cat", "dog"])
    >>> [text.get_text() for text in ax.get_yticklabels()], ax.containers[0].datavalues
    (['dog', 'cat'], array([3., 1.]))
    """
    top = None if top is None else as_count(top, "top")
    data = PlotData(
        y_true, label_names=label_names, ignore=ignore, sample_weight=sample_weight, workers=workers
    )
    if top is None and data.n_labels > _MOST_BARS and data.support.any():
        return _draw_ranks(data, ax)
    return _draw_bars(data, top or _MOST_BARS, ax)


def _draw_bars(data: PlotData, top: int, ax: Axes | None) -> Axes:
    shown = data.by_support[:top].tolist()
    ax = given_or_new(ax, height=1 + 0.18 * len(shown))
    ax.barh(range(len(shown)), data.support[shown])
    ax.set_yticks(range(len(shown)), [literal(data.names[label]) for label in shown])
    ax.set(xlabel="support", xlim=(0, None), ylim=(len(shown) - 0.4, -0.6))
    ax.yaxis.grid(False)
    return ax


def _draw_ranks(data: PlotData, ax: Axes | None) -> Axes:
    support = data.support[data.by_support]
    used = support[support > 0]
    ax = given_or_new(ax)
    ax.loglog(np.arange(1, len(used) + 1), used, marker="." if len(used) < 100 else "")
    ax.set(xlabel=_without_unused("rank", support), ylabel="support")
    _plain_numbers(ax.xaxis)
    _plain_numbers(ax.yaxis)
    return ax


@documented
def cooccurrence(
    y_true: Any,
    *,
    labels: Any = None,
    top: int = 20,
    normalize: bool = True,
    label_names: Iterable[Any] | None = None,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often labels are relevant together, as a heat map with a colour bar.

    A cell is the share of the rows with the label on the left that also have the label below,
    among those in which that is known. The diagonal is grey, and so is a share of no rows.

    Parameters
    ----------
    $y_true
    labels : sequence of str or int, optional
        The labels to show, by name or column: at most 1,000.
    top : int, default 20
        Without `labels`, show this many of the commonest.
    normalize : bool, default True
        If false, show the number of rows with both labels, or their weight.
    $label_names
    $ignore
    $sample_weight
    $workers
    $ax

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from mlfast import plot
    >>> plot.cooccurrence([[1, 0], [1, 1], [0, 0]]).images[0].get_array().tolist()
    [[None, 0.5], [1.0, None]]
    """
    top = as_count(top, "top")
    data = PlotData(
        y_true, label_names=label_names, ignore=ignore, sample_weight=sample_weight, workers=workers
    )
    commonest = data.by_support[:top].tolist()  # a pass that also checks the truth as a whole
    columns = commonest if labels is None else data.columns(labels)
    if len(columns) > _MOST_PAIRED:
        raise ValueError(
            f"{len(columns):,} labels are too many to draw in pairs. "
            f"Choose at most {_MOST_PAIRED:,} with top= or labels=."
        )
    matrix = data.cooccurrences(columns, normalize)
    np.fill_diagonal(matrix, np.nan)  # it would take up the colours and say nothing
    ax = given_or_new(ax)
    highest = np.nan_to_num(matrix).max() or 1
    colours = matplotlib().colormaps["Blues"].with_extremes(bad="0.82")
    image = ax.imshow(matrix, cmap=colours, vmin=0, vmax=highest, interpolation="none")
    title = "share of the left label's rows" if normalize else "rows with both"
    ax.figure.colorbar(image, ax=ax, label=title)
    places = range(0, len(columns), -(-len(columns) // 40))
    ticks = [literal(data.names[columns[place]], 20) for place in places]
    ax.set_xticks(places, ticks, rotation=90, fontsize="small")
    ax.set_yticks(places, ticks, fontsize="small")
    ax.grid(False)
    return ax
