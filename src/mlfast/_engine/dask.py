"""The passes over chunks that Dask holds. Kernels run where the chunks are; only sums travel."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Final, Generic, NamedTuple, TypeVar

from mlfast._engine.accumulate import Accumulation, accumulate
from mlfast._engine.groups import GroupedBlocks, read_in_full
from mlfast._engine.passes import Retained, SecondPass, retain_all, with_label_groups
from mlfast._engine.plan import Plan
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Blocks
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
    def __init__(self, description: T, accumulation: Accumulation) -> None:
        self.description = description
        self.accumulation = accumulation
        self.retained: dict[Hashable, Retained] = {}  # for all rows, and for each group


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
            held = blocks.collect(read_in_full, self.workers)
            grouped = GroupedBlocks(held, len(values), blocks.n_labels)
            yield from ((value, grouped.of(number)) for number, value in enumerate(values))

    def accumulate(self, **chunk: Any) -> _FirstPass[T]:
        plan, blocks, description = self.open_chunk(**chunk)
        first = _FirstPass(description, accumulate(plan, blocks, self.workers))
        shared, first.accumulation.retained = first.accumulation.retained, {}
        for rows, own in self._sets_of_rows(blocks) if plan.passes else ():
            is_all = rows is ALL_ROWS
            first.retained[rows] = shared if is_all else retain_all(plan.passes, own, self.workers)
        return first

    def merge(self, *parts: _FirstPass[T]) -> _FirstPass[T]:
        whole = _FirstPass(parts[0].description, Accumulation())
        for part in parts:
            whole.accumulation.merge(part.accumulation, "in different chunks")
            for rows, retained in part.retained.items():
                for retain, items in retained.items():
                    whole.retained.setdefault(rows, {}).setdefault(retain, []).extend(items)
        return whole

    def summarize(self, whole: _FirstPass[T]) -> tuple[T, Accumulation]:
        return whole.description, whole.accumulation

    def prepare(self, whole: _FirstPass[T], planned: _Steps) -> _Steps:
        return _Steps(
            [
                (rows, one, one.prepare(whole.retained[rows][one.retain], totals, self.workers))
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
            sums |= {step: sums[step] + own if step in sums else own for step, own in part.items()}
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

    def accumulate(self) -> tuple[T, Accumulation]:
        """Return what the first pass found, less what it retained, which stays where it is."""
        from dask import delayed

        summary: tuple[T, Accumulation] = delayed(self.tasks.summarize)(self._first).compute()
        return summary

    def complete(self, plan: Plan, totals: Mapping[Hashable, Totals]) -> None:
        """Make the second passes for `ALL_ROWS` and each group, and add to their totals."""
        from dask import delayed

        steps = [
            (rows, one, own)
            for rows, own in totals.items()
            if own.sums
            for one in with_label_groups(plan.passes, own.label_groups)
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
