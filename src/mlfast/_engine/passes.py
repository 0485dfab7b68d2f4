"""Metrics that sums of one pass cannot give, such as an exact AUC."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, Self, TypeAlias

import numpy as np

from mlfast import _parallel
from mlfast._engine.resampling import Draws, Population
from mlfast._engine.totals import Totals, label_group_suffixes
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.subsets import take_rows
from mlfast._kernels import Array, Floats, Ints

Retain: TypeAlias = Callable[[Block], Any]
Retained: TypeAlias = dict[Retain, list[Any]]  # what each function returned for each block
PassResampler: TypeAlias = Callable[[Draws, Totals], dict[str, Any]]

LEFT_OUT = "left out "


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

    name: str  # of its entry, if it has a `follow_up`
    resamples_poorly = False  # if so, intervals always come from the jackknife
    sketch_is_exact = False  # if so, its values need no bounds
    work: Hashable = None  # passes that give this one value share `prepare` and `map` too

    @staticmethod
    def retain(block: Block) -> Any:
        raise NotImplementedError

    def arrange(self, retained: list[Any], workers: int | None) -> list[Any]:
        """Return what was retained in a form that all passes which share it prepare faster.

        This step is optional, and Dask leaves it out.
        """
        return retained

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
        return lambda draws, totals: rerun(self, blocks, draws.counts[:, : draws.n], totals)

    def follow_up(self) -> SecondPass | None:
        """Return a pass that spares the jackknife a run of this one for each fold.

        It yields the entry with a leading axis of folds left out, as `LEFT_OUT + name`.
        """
        return None

    def sketch(self, n_labels: int) -> Sketch:
        raise NotImplementedError

    @property
    def has_sketch(self) -> bool:
        return type(self).sketch is not SecondPass.sketch


class _SharedWork(SecondPass):
    """Passes that differ only in how they finish."""

    def __init__(self, passes: Sequence[SecondPass]) -> None:
        self.passes = passes
        self.retain = passes[0].retain  # type: ignore[method-assign]

    def prepare(self, retained: Sequence[Any], totals: Totals, workers: int | None) -> Any:
        return self.passes[0].prepare(retained, totals, workers)

    def map(self, prepared: Any, blocks: Blocks, workers: int | None) -> Floats:
        return self.passes[0].map(prepared, blocks, workers)

    def finish(self, prepared: Any, mapped: Floats, totals: Totals) -> dict[str, Any]:
        found = (one.finish(prepared, mapped, totals) for one in self.passes)
        return {name: entry for entries in found for name, entry in entries.items()}


def share_work(passes: Sequence[SecondPass]) -> list[SecondPass]:
    """Return passes that yield the same entries, and do each `work` once."""
    alike: dict[Hashable, list[SecondPass]] = {}
    for one in passes:
        alike.setdefault(one if one.work is None else one.work, []).append(one)
    return [_SharedWork(own) if own[1:] else own[0] for own in alike.values()]


def with_label_groups(passes: Sequence[SecondPass], groups: dict[str, Ints]) -> list[SecondPass]:
    """Add the passes that the label groups need of their own."""
    return [
        *passes,
        *(
            own
            for name, suffix in label_group_suffixes(groups).items()
            for whole in passes
            if (own := whole.for_label_group(suffix, groups[name]))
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
    """Return the entries that the passes add to the totals. What was retained stays arranged."""
    passes, blocks = share_work(passes), blocks._replace(whole=True)
    for one in passes:
        retained[one.retain] = one.arrange(retained[one.retain], workers)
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


def rerun(one: SecondPass, blocks: Blocks, repeats: Array, totals: Totals) -> dict[str, Any]:
    """Return a pass's entries for replicates in which each row occurs so often.

    `repeats` has shape (n_rows, n_replicates), and the `totals` have that leading axis already.
    """
    held = blocks.collect(Block.read_in_full, 1)
    found = []
    for number, column in enumerate(repeats.T):
        times = column if column.any() else ~column  # a fold that holds every row is kept
        parts = []
        for block, own in zip(held, np.split(times, np.cumsum(blocks.sizes)[:-1]), strict=True):
            if len(rows := np.flatnonzero(own)):
                parts.append(part := take_rows(block, rows))
                part.weights = part.row_weights() * own[rows]
        replicate = Blocks.of(parts, blocks.n_labels)
        sums = totals.with_sums({name: entry[number] for name, entry in totals.sums.items()})
        found.append(run_passes([one], retain_all([one], replicate, 1), sums, replicate, 1))
    return {name: np.stack([entries[name] for entries in found]) for name in found[0]}
