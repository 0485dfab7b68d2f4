"""Metrics that sums of one pass cannot give, such as an exact AUC."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self, TypeAlias

import numpy as np

from mlfast import _parallel
from mlfast._engine.resampling import Draws, Population
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block, Blocks
from mlfast._kernels import Floats, Ints

Retain: TypeAlias = Callable[[Block], Any]
Retained: TypeAlias = dict[Retain, list[Any]]  # what each function returned for each block
PassResampler: TypeAlias = Callable[[Draws, Totals], dict[str, Any]]


class Sketch(Protocol):
    """A summary of constant size that stands in for a second pass, where the data is not kept."""

    def add(self, block: Block) -> None: ...

    def merge(self, other: Self) -> None: ...

    def estimate(self, totals: Totals) -> Sequence[dict[str, Floats]]:
        """Return what `finish` would three times: an estimate, the least and the most."""

    def get_state(self) -> dict[str, Any]:
        """Return arrays and plain values."""

    def set_state(self, state: dict[str, Any]) -> None:
        """Take what `get_state` returned, or raise a ValueError."""


class SecondPass:
    """The first pass keeps a little of each block. That is prepared, and mapped over the blocks.

    Threads, Dask, `Evaluator` and groups all run these steps. None may change its arguments, since
    Dask may run it again. Passes that have the same `retain` share what it returns.
    """

    @staticmethod
    def retain(block: Block) -> Any:
        raise NotImplementedError

    def prepare(self, retained: Sequence[Any], totals: Totals, workers: int | None) -> Any:
        raise NotImplementedError

    def map(self, prepared: Any, blocks: Blocks, workers: int | None) -> Floats:
        """Return sums that add up over any split of the rows."""
        return np.zeros(0)

    def finish(self, prepared: Any, mapped: Floats, totals: Totals) -> dict[str, Any]:
        """Return further entries of `Totals.sums`."""
        raise NotImplementedError

    def for_label_group(self, suffix: str, labels: Ints) -> SecondPass | None:
        """Return the pass over some labels, whose entries end in `suffix`, if this pools labels."""
        return None

    def resampler(self, prepared: Any, blocks: Blocks, population: Population) -> PassResampler:
        """Return what gives the entries of `finish` with a leading axis of resamples."""
        raise NotImplementedError

    def sketch(self, n_labels: int) -> Sketch:
        raise NotImplementedError


def with_label_groups(passes: Sequence[SecondPass], groups: dict[str, Ints]) -> list[SecondPass]:
    """Add the passes that the label groups need of their own."""
    return [
        *passes,
        *(
            own
            for number, labels in enumerate(groups.values())
            for whole in passes
            if (own := whole.for_label_group(f"/{number}", labels))
        ),
    ]


def retain_all(passes: Sequence[SecondPass], blocks: Blocks, workers: int | None) -> Retained:
    """Return what a first pass would have kept."""
    return {retain: blocks.collect(retain, workers) for retain in {one.retain for one in passes}}


def run_passes(
    passes: Sequence[SecondPass],
    retained: Retained,
    totals: Totals,
    blocks: Blocks,
    workers: int | None,
) -> dict[str, Any]:
    """Return the entries that the passes add to the totals."""
    # Preparing is mostly serial, so several passes prepare side by side.
    prepared: list[Any] = []
    inner = workers if len(passes) == 1 else 1
    _parallel.run(
        len(passes),
        lambda i: passes[i].prepare(retained[passes[i].retain], totals, inner),
        prepared.append,
        workers if len(blocks.sizes) > 1 else 1,
    )

    def finish(one: SecondPass, own: Any) -> dict[str, Any]:
        return one.finish(own, one.map(own, blocks, workers), totals)

    entries: dict[str, Any] = {}
    for one in reversed(passes):
        entries |= finish(one, prepared.pop())  # which frees each as soon as it is done
    return entries
