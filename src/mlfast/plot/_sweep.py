"""Set metrics at many thresholds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from mlfast._engine.statistics import COUNT, WEIGHT
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block
from mlfast._kernels import Floats, Ints, lists
from mlfast._kernels.sums import add_at
from mlfast.plot._data import PlotData


def sweep(data: PlotData, keys: Sequence[str], thresholds: Floats) -> dict[str, Floats]:
    """Return each key's value at each of the ascending thresholds."""
    highest = data.totals(plan := data.set_plan(keys, thresholds[-1]))
    lower: Iterator[Totals]
    if data.blocks.dense or any(family.metric_index for family in plan.families):
        lower = (data.totals(data.set_plan(keys, threshold)) for threshold in thresholds[-2::-1])
    else:
        lower = _at_lower_thresholds(data, highest, thresholds)
    values = [plan.values(highest), *map(plan.values, lower)][::-1]
    return {metric.key: np.array([at[metric] for at in values], float) for metric in values[0]}


def _at_lower_thresholds(data: PlotData, highest: Totals, thresholds: Floats) -> Iterator[Totals]:
    """Yield the sums by label at each threshold below the highest, from one more pass.

    A pass over sparse scores is slow for its size, so its cells are grouped by the number of
    thresholds that they pass, and each group is added as the threshold drops below it.
    """
    cuts = data.as_cuts(thresholds)

    def group(block: Block) -> tuple[Ints, Ints, Floats | None]:
        stored = block.scores.stored
        assert stored is not None
        starts, order = lists.group(cuts.searchsorted(block.scores.values), len(thresholds) + 1)
        places = stored.columns + data.n_labels * stored.flag(block.truth.as_lists())
        weights = None if block.weights is None else stored.spread(block.weights)[order]
        return starts, places[order], weights

    parts = data.blocks.collect(group, data.workers)
    predicted = np.concatenate((highest.sums["fp"], highest.sums["tp"]), axis=1)
    for passed in range(len(thresholds) - 1, 0, -1):
        for starts, places, weights in parts:
            own = slice(*starts[passed : passed + 2])
            add_at(predicted[WEIGHT], places[own], None if weights is None else weights[own])
            add_at(predicted[COUNT], places[own], None)
        fp, tp = np.hsplit(predicted, 2)
        fn = data.truth_totals.sums["support"] - tp
        fn = np.where(fn[COUNT] > 0, np.maximum(fn, 1e-300), 0.0)  # the count tells 0 from rounding
        unchanged = {
            name: highest.sums[name] for name in ("rows", "unknown") if name in highest.sums
        }
        yield highest.with_sums(unchanged | {"tp": tp, "fp": fp, "fn": fn})
