"""The passes over chunks that Dask holds. Kernels run where the chunks are; only sums travel."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Final, Generic, NamedTuple, TypeVar

import numpy as np

from mlfast._engine.accumulate import Accumulation, accumulate
from mlfast._engine.groups import GroupedBlocks
from mlfast._engine.passes import SecondPass, share_work
from mlfast._engine.plan import Plan
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block, Blocks
from mlfast._kernels import Floats

T = TypeVar("T")

ALL_ROWS: Final = None  # stands beside the groups' values, none of which is None
_FAN_IN = 4


class OpenChunk(NamedTuple, Generic[T]):
    """A chunk, ready to be read."""

    plan: Plan
    blocks: Blocks
    description: T  # of the data set as a whole


class _FirstPass(Generic[T]):
    def __init__(self, description: T, by_rows: dict[Hashable, Accumulation]) -> None:
        self.description = description
        self.by_rows = by_rows  # for all rows and, if sums by group will not do, for each group


class _Steps:
    """Every second pass of every set of rows, and where each has got to."""

    def __init__(self, steps: list[tuple[Hashable, SecondPass, Any]]) -> None:
        self.steps = steps


class Tasks(Generic[T]):
    """The tasks of one evaluation. None changes its arguments, since Dask may run it again."""

    def __init__(self, open_chunk: Callable[..., OpenChunk[T]], workers: int) -> None:
        self.open_chunk = open_chunk
        self.workers = workers

    def _sets_of_rows(self, blocks: Blocks) -> Iterator[tuple[Hashable, Blocks]]:
        yield ALL_ROWS, blocks
        if values := blocks.group_values:
            held = blocks.collect(Block.read_in_full, self.workers)
            grouped = GroupedBlocks(held, len(values), blocks.n_labels)
            for number, value in enumerate(values):
                yield value, grouped.of(number)._replace(first_row=blocks.first_row)

    def accumulate(self, **chunk: Any) -> _FirstPass[T]:
        plan, blocks, description = self.open_chunk(**chunk)
        needs_rows = plan.passes or plan.folds
        sets = self._sets_of_rows(blocks) if needs_rows else [(ALL_ROWS, blocks)]
        by_rows = {rows: accumulate(plan, own, self.workers) for rows, own in sets}
        return _FirstPass(description, by_rows)

    def merge(self, *parts: _FirstPass[T]) -> _FirstPass[T]:
        whole: dict[Hashable, Accumulation] = defaultdict(Accumulation)
        for part in parts:
            for rows, own in part.by_rows.items():
                whole[rows].merge(own, "in different chunks")
        return _FirstPass(parts[0].description, dict(whole))

    def summarize(self, whole: _FirstPass[T]) -> tuple[T, dict[Hashable, Accumulation]]:
        by_rows = {rows: copy.copy(own) for rows, own in whole.by_rows.items()}
        for own in by_rows.values():
            own.retained = {}
        return whole.description, by_rows

    def prepare(self, whole: _FirstPass[T], planned: _Steps) -> _Steps:
        return _Steps(
            [
                (
                    rows,
                    one,
                    one.prepare(whole.by_rows[rows].retained[one.retain], totals, self.workers),
                )
                for rows, one, totals in planned.steps
            ]
        )

    def map(self, prepared: _Steps, **chunk: Any) -> dict[int, Floats]:
        blocks = dict(self._sets_of_rows(self.open_chunk(**chunk).blocks))
        return {
            step: one.map(own, blocks[rows], self.workers)
            for step, (rows, one, own) in enumerate(prepared.steps)
            if rows in blocks
        }

    def add(self, *parts: dict[int, Floats]) -> dict[int, Floats]:
        sums: dict[int, Floats] = {}
        for part in parts:
            for step, own in part.items():  # as floats, since counts may come in 32 bits
                sums[step] = np.add(sums[step], own, dtype=float) if step in sums else own
        return sums

    def finish(self, planned: _Steps, prepared: _Steps, mapped: dict[int, Floats]) -> list[Any]:
        return [
            one.finish(prepared.steps[step][2], mapped[step], totals)
            for step, (_, one, totals) in enumerate(planned.steps)
        ]


class ChunkedPasses(Generic[T]):
    """Each pass is a graph of its own, so that no chunk is held from one to the next."""

    def __init__(self, tasks: Tasks[T], chunks: Sequence[Mapping[str, Any]]) -> None:
        self.tasks = tasks
        self.chunks = chunks
        self._first = self._map_reduce(tasks.accumulate, tasks.merge).persist()

    def accumulate(self) -> tuple[T, dict[Hashable, Accumulation]]:
        """Return what the first pass found, less what it retained, which stays where it is."""
        from dask import delayed

        summary: tuple[T, dict[Hashable, Accumulation]] = delayed(self.tasks.summarize)(
            self._first
        ).compute()
        return summary

    def complete(
        self, totals: Mapping[Hashable, Totals], passes: Callable[[Totals], Sequence[SecondPass]]
    ) -> None:
        """Make further passes for `ALL_ROWS` and each group, and add to their totals."""
        from dask import delayed

        steps = [
            (rows, one, own)
            for rows, own in totals.items()
            if own.sums
            for one in share_work(passes(own))
        ]
        if steps:
            planned = delayed(_Steps(steps), traverse=False)
            prepared = delayed(self.tasks.prepare)(self._first, planned).persist()
            mapped = self._map_reduce(self.tasks.map, self.tasks.add, prepared)
            entries = delayed(self.tasks.finish)(planned, prepared, mapped).compute()
            for (_, _, own), found in zip(steps, entries, strict=True):
                own.sums |= found

    def _map_reduce(self, work: Callable[..., Any], add: Callable[..., Any], *shared: Any) -> Any:
        from dask import delayed

        tasks = [delayed(work)(*shared, **chunk) for chunk in self.chunks]
        while len(tasks) > 1:
            tasks = [delayed(add)(*tasks[i : i + _FAN_IN]) for i in range(0, len(tasks), _FAN_IN)]
        return tasks[0]
