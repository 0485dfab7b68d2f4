"""The stops of a label's threshold control: short decimals, each with its exact counts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._curves import exact
from mlfast._inputs.block import Block
from mlfast._kernels import Array, Flags, Floats, Ints
from mlfast._kernels.diagnosis import bin_scores
from mlfast.plot._curves import even_thresholds
from mlfast.plot._data import PlotData

_MOST_STOPS = 400  # for one label
_ALL_STOPS = 100_000


class ThresholdStops(NamedTuple):
    """One label's ascending thresholds, NaN where none works, and the counts above each."""

    thresholds: Floats
    tp: Floats
    fp: Floats
    best: int | None  # the stop with the highest F1
    current: int | None  # the stop of the threshold in use


def threshold_stops(data: PlotData, labels: Ints, current: Floats | None) -> list[ThresholdStops]:
    """Return the stops of some labels. `current` holds the threshold in use for each of them."""
    best = data.best_points.thresholds[labels].astype(np.float64)
    in_use = np.full(len(labels), np.nan) if current is None else data.as_cuts(current)
    irrelevant, relevant, lowest, highest = _bins(data, labels, _edges(data, labels, best, in_use))

    # A stop predicts a bin that holds a score, and all later bins. The last predicts nothing.
    tp, fp = (weights[:, ::-1].cumsum(axis=1)[:, -2::-1] for weights in (relevant, irrelevant))
    lower, upper = np.maximum.accumulate(highest, axis=1)[:, :-1], lowest[:, 1:]
    is_stop = (relevant + irrelevant)[:, 1:] > 0
    is_stop[:, -1], upper[:, -1] = True, np.nan
    thresholds = np.full(lower.shape, np.nan)
    thresholds[is_stop] = _shortest_between(data, lower[is_stop], upper[is_stop])
    is_best, is_current = upper == best[:, None], _separates(in_use[:, None], lower, upper)
    if current is not None:
        thresholds = np.where(is_current, current[:, None], thresholds)
    return [
        ThresholdStops(
            thresholds[line, own],
            tp[line, own],
            fp[line, own],
            *(
                int(flags.argmax()) if flags.any() else None
                for flags in (is_best[line, own], is_current[line, own])
            ),
        )
        for line, own in enumerate(is_stop)
    ]


def _edges(data: PlotData, labels: Ints, best: Floats, in_use: Floats) -> Floats:
    """Return ascending scores for each label, padded with NaN, at which predicting may start.

    They are the corners of its curves, or as many as fit at even steps of recall; the best
    threshold and the one in use; and even steps over the range of all labels' scores.
    """
    room = min(_MOST_STOPS, _ALL_STOPS // len(labels))
    points, corners = data.validation.points(pooled=False), np.full((len(labels), room), np.nan)
    with np.errstate(over="ignore", under="ignore"):
        for line, label in enumerate(labels.tolist()):
            own = points.thresholds[points.starts[label] : points.starts[label + 1] - 1]
            if 2 * len(own) <= room:
                own = np.append(own, np.nextafter(own, np.inf, dtype=np.float64))
            elif len(own) > room:
                own = own[np.linspace(0, len(own) - 1, room).astype(int)]
            corners[line, : len(own)] = own
        grid = data.as_cuts(even_thresholds(data)[:: 1 if room == _MOST_STOPS else 10])
        cuts = np.column_stack((np.tile([-np.inf, *grid], (len(labels), 1)), in_use))
        edges = np.column_stack((corners, best, np.nextafter(cuts, np.inf)))
    edges[edges == -np.inf] = np.nan  # no threshold is below that score
    return np.column_stack((np.sort(edges, axis=1), np.full(len(labels), np.nan)))


def _bins(data: PlotData, labels: Ints, edges: Floats) -> Array:
    """Return each bin's irrelevant and relevant weight, and its lowest and highest score."""
    lines = np.full(data.n_labels, -1)
    lines[labels] = range(len(labels))
    bins = np.tile([0, 0, np.inf, -np.inf], (len(labels), edges.shape[1] + 1, 1))

    def cells(block: Block) -> tuple[Array, Ints, Array, Floats | None]:
        relevant = exact.flag_relevant(block).view(np.uint8)
        return block.scores.values, lines[exact.labels_of(block)], relevant, exact.weights_of(block)

    data.blocks.each(cells, lambda found: bin_scores(*found, edges, bins), data.workers)
    return np.moveaxis(bins, -1, 0)


def _separates(cuts: Floats, lower: Floats, upper: Floats) -> Flags:
    """Tell where `upper` is above the cut and `lower` is not. An `upper` of NaN is no score."""
    return (lower <= cuts) & ~(upper <= cuts)


def _shortest_between(data: PlotData, lower: Floats, upper: Floats) -> Floats:
    """Return the thresholds of fewest digits that separate two scores, when passed as they are.

    Where there is room they equal neither score, so they do not depend on the scores' float type.
    """
    low, high = data.as_thresholds(lower), data.as_thresholds(upper)
    with np.errstate(all="ignore"):
        start = np.where(np.isfinite(low), low, high - np.where(high, abs(high), 1))
        stop = np.where(np.isfinite(high), high, low + np.where(low, abs(low), 1))
        middle = data.in_range(np.nan_to_num(start / 2 + stop / 2, posinf=0, neginf=0))
    found = np.full(len(lower), np.nan)
    for digits in range(1, 18):
        left = np.flatnonzero(np.isnan(found))
        tried = np.array([float(f"{value:.{digits}g}") for value in middle[left].tolist()])
        cuts = data.as_cuts(tried)
        works = _separates(cuts, lower[left], upper[left]) & (cuts > lower[left])
        found[left[works]] = tried[works]
    for score in low, high:  # the second serves where a score equal to the threshold is predicted
        works = np.isnan(found) & _separates(data.as_cuts(score), lower, upper)
        found[works] = score[works]
    return found
