"""The totals of resamples of the rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlfast._engine.accumulate import Accumulation
from mlfast._engine.passes import SecondPass
from mlfast._engine.resampling import Draws, Population
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Blocks


def resampler(
    first: Accumulation,
    passes: Sequence[SecondPass],
    full: Totals,
    blocks: Blocks,
    seed: int,
    workers: int | None,
) -> Callable[[range], Totals]:
    """Return what gives the totals of at most `LANES` resamples, from the kept observations."""
    n_rows, first_rows = sum(blocks.sizes), blocks._replace(first_row=0).positions()
    if n_rows >= 2**31:
        raise ValueError("The bootstrap is limited to 2**31 rows. Use ci_method='jackknife'.")
    weights = [one.weights for one in first.observations if one.weights is not None]
    population = Population(
        n_rows, first_rows, np.concatenate(weights) if weights else None, full.labels
    )
    parts: dict[str, list[tuple[int, Any]]] = {}
    for first_row, observation in zip(first_rows, first.observations, strict=True):
        for name, statistic in observation.statistics.items():
            parts.setdefault(name, []).append((first_row, statistic))
    statistics = {name: own[0][1].resampler(own, population) for name, own in parts.items()}
    entries = [
        one.resampler(one.prepare(first.retained[one.retain], full, workers), blocks, population)
        for one in passes
    ]

    def resampled(resamples: range) -> Totals:
        draws = Draws.of(n_rows, seed, resamples)
        totals = full.with_sums({name: sums(draws) for name, sums in statistics.items() if sums})
        for of_pass in entries:
            totals.sums |= of_pass(draws, totals)
        return totals

    return resampled
