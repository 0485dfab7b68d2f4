"""The reliability diagram: how often cells are relevant, against the probability they got."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlfast._definitions.docstrings import documented
from mlfast._engine.totals import ratio
from mlfast._inputs.block import Block
from mlfast._inputs.subsets import LabelSubset
from mlfast._kernels import Floats
from mlfast._kernels.probabilities import BINS
from mlfast._messages import warn
from mlfast._metrics.cell_errors import ListedErrors, require_probabilities
from mlfast.plot._axes import UNIT, Axes, given_or_new
from mlfast.plot._curves import curve_names
from mlfast.plot._data import PlotData

_AREAS = 6, 200  # of the marker of a bin with next to none of the cells, and with all, in points


class Reliability(NamedTuple):
    """The bins of `mlfast.ece`, in arrays of shape (n_curves, 15). An empty bin's means are NaN."""

    weights: Floats  # of the known cells
    probabilities: Floats  # their mean
    frequencies: Floats  # the share of them that is relevant
    ece: Floats  # shape (n_curves,)


def reliability_bins(data: PlotData, columns: Sequence[int] | None = None) -> Reliability:
    """Return the bins of all cells pooled, or of each of some distinct columns."""
    data.require_scores("A reliability diagram")
    assert data.dataset.scores is not None
    data.dataset.scores.require_floats("A reliability diagram")
    subset = None if columns is None else LabelSubset(np.sort(columns), data.n_labels)
    n_curves, logits = 1 if subset is None else subset.width, data.settings.logits

    def work(block: Block) -> Floats:
        if not logits:
            require_probabilities(block, "A reliability diagram")
        own = block if subset is None else subset.block(block)
        return _sum_bins(own, logits, n_curves)

    sums = np.zeros((3, n_curves, BINS))
    data.blocks.each(work, sums.__iadd__, data.workers)
    if subset is not None:
        sums = sums[:, subset.renumber(np.asarray(columns))]
    weights, positives, residuals = sums
    if not data.blocks.dense:
        unstored = data.validation.curves(pooled=columns is None).unstored[1]
        weights[:, 0] += unstored if columns is None else unstored[list(columns)]
    filled = np.where(weights > 0, weights, np.nan)
    probabilities, frequencies = np.clip(
        np.array((positives - residuals, positives)) / filled, 0, 1
    )
    ece = ratio(np.abs(residuals).sum(axis=1), weights.sum(axis=1))
    return Reliability(weights, probabilities, frequencies, ece)


def _sum_bins(block: Block, logits: bool, n_curves: int) -> Floats:
    """Return by curve and bin the weight of the cells, of the positives, and of the residuals."""
    cells = ListedErrors.of(block, logits)
    places = cells.bins if n_curves == 1 else cells.bins + BINS * cells.labels
    weights = block.row_weights()[cells.rows]
    if block.scores.stored is None and block.unknown is not None:
        weights[np.isnan(block.scores.values)] = 0
    amounts = weights, weights * cells.relevant, weights * cells.residuals
    sums = np.array([np.bincount(places, own, n_curves * BINS) for own in amounts], float)
    return sums.reshape(3, n_curves, BINS)


@documented
def reliability(
    y_true: Any,
    y_score: Any,
    *,
    labels: Any = None,
    name: str | None = None,
    logits: bool = False,
    label_names: Iterable[Any] | None = None,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of relevant cells against their mean probability, in the bins of `mlfast.ece`.

    Calibrated probabilities lie on the diagonal. A marker's area grows with its bin's share of the
    cells, and an empty bin has none. The legend gives the ECE.

    Parameters
    ----------
    $y_true
    $probabilities
    $curves
    $logits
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
    >>> ax = plot.reliability([[1, 0], [0, 0]], [[0.75, 0.25], [0.75, 0.25]])
    >>> ax.lines[0].get_label(), ax.lines[0].get_xydata().tolist()
    ('0.250  all labels', [[0.25, 0.0], [0.75, 0.5]])
    """
    data = PlotData(
        y_true,
        y_score,
        label_names=label_names,
        logits=logits,
        ignore=ignore,
        sample_weight=sample_weight,
        workers=workers,
    )
    columns = None if labels is None else data.columns(labels)
    bins = reliability_bins(data, columns)
    names, ax = curve_names(data, labels, name).values(), given_or_new(ax)
    for curve, weights, probabilities, frequencies, ece in zip(names, *bins, strict=True):
        if not (filled := weights > 0).any():
            warn(f"There is no curve for {curve}: no cell is known and has any weight.")
            continue
        points = probabilities[filled], frequencies[filled]
        (line,) = ax.plot(*points, label=f"{ece:.3f}  {curve}")
        areas = np.interp(weights[filled] / weights.sum(), (0, 1), _AREAS)
        ax.scatter(*points, s=areas, color=line.get_color(), clip_on=False)
    ax.axline((0, 0), slope=1, color="0.6", linestyle=":", linewidth=1, zorder=1)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(title="ECE", loc="upper left", alignment="left")
    ax.set(xlabel="mean probability", ylabel="share that is relevant", xlim=UNIT, ylim=UNIT)
    return ax
