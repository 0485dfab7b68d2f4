"""The one driver of blocks: statistics of each, reduced and added up in order."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mlfast._engine.diagnostics import DIAGNOSTICS, check_label_encoding, observe_input
from mlfast._engine.family import BlockView
from mlfast._engine.passes import Retain, Retained, retain_all, run_passes, with_label_groups
from mlfast._engine.plan import Plan
from mlfast._engine.statistics import BlockGroups, BlockStatistic, LabelCounts, RowCount
from mlfast._engine.sums import GroupArrays, GroupSums, Scatter, Sums
from mlfast._engine.totals import Totals, refuse_undefined
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.source import Rows
from mlfast._kernels import Floats


class Observation(NamedTuple):
    """A block's statistics, before they are summed."""

    rows: Rows
    weights: Floats | None
    statistics: dict[str, BlockStatistic]


class _Reduced(NamedTuple):
    first_row: int
    sums: dict[str, Floats | Scatter]
    group_sums: dict[str, GroupArrays | Scatter]
    retained: dict[Retain, Any]
    observation: Observation | None


class Accumulation:
    """What a first pass leaves."""

    __slots__ = ("dense", "groups", "observations", "retained", "sums")

    def __init__(self) -> None:
        self.sums = Sums()
        self.groups: GroupSums | None = None
        self.retained: Retained = {}
        self.observations: list[Observation] = []
        self.dense = False  # whether any block's scores were

    def merge(self, other: Accumulation, where: str) -> None:
        """Add the rows of another, which stays as it is. On an error, so does this one."""
        if self.sums.arrays and other.sums.arrays:
            counts = self.sums.arrays[DIAGNOSTICS] + other.sums.arrays[DIAGNOSTICS]
            check_label_encoding(counts, where)
        self.sums.merge(other.sums)
        self.dense |= other.dense
        if other.groups is not None:
            self.groups = self.groups or GroupSums()
            self.groups.merge(other.groups)
        for retain, items in other.retained.items():
            self.retained.setdefault(retain, []).extend(list(items))

    def _add(self, block: _Reduced) -> None:
        for name, part in block.sums.items():
            self.sums.add(name, part)
        for name, by_group in block.group_sums.items():
            assert self.groups is not None
            self.groups.add(name, by_group)
        for retain, item in block.retained.items():
            self.retained.setdefault(retain, []).append(item)
        if block.observation:
            self.observations.append(block.observation)
        if row := block.first_row:
            where = f"one of them before row {row}, the other from there"
            check_label_encoding(self.sums.arrays[DIAGNOSTICS], where)


def accumulate(
    plan: Plan,
    blocks: Blocks,
    workers: int | None,
    *,
    retain: Iterable[Retain] | None = None,
    keep_observations: bool = False,
) -> Accumulation:
    """Make the first pass, keeping what the plan's second passes need unless `retain` says what."""
    retains = list({one.retain for one in plan.passes} if retain is None else retain)
    result = Accumulation()
    result.dense = blocks.dense
    if blocks.group_values is not None:
        result.groups = GroupSums(blocks.group_values)

    def work(block: Block) -> _Reduced:
        statistics, weights = _observe(plan, block), block.weights
        if plan.settings.undefined == "raise":
            _refuse_undefined_rows(plan, statistics, block.rows, blocks.first_row)
        by_group = {}
        if block.groups is not None and blocks.group_values is not None:
            groups = BlockGroups(block.groups, len(blocks.group_values))
            for name, statistic in statistics.items():
                if part := statistic.reduce_groups(weights, groups):
                    by_group[name] = part
        return _Reduced(
            blocks.first_row + block.rows.start,
            {name: statistic.reduce(weights) for name, statistic in statistics.items()},
            by_group,
            {keep: keep(block) for keep in retains},
            Observation(block.rows, weights, statistics) if keep_observations else None,
        )

    blocks.each(work, result._add, workers)
    return result


def _observe(plan: Plan, block: Block) -> dict[str, BlockStatistic]:
    view = BlockView(block, plan.settings, plan.decide)
    statistics: dict[str, BlockStatistic] = {"rows": RowCount(block.n_rows)}
    if isinstance(plan.label_groups, str):  # they follow from the support
        statistics["support"] = LabelCounts(block.truth)
    for family in plan.families:
        statistics.update(family.observe(view))
    statistics[DIAGNOSTICS] = observe_input(block)
    return statistics


def _refuse_undefined_rows(
    plan: Plan, statistics: dict[str, BlockStatistic], rows: Rows, first_row: int
) -> None:
    for metric, values in plan.row_values(statistics).items():
        if (missing := np.isnan(values)).any():
            refuse_undefined(metric, f"row {first_row + rows.number(int(missing.argmax()))}")


def complete(
    plan: Plan,
    totals: Totals,
    blocks: Blocks,
    workers: int | None,
    retained: Retained | None = None,
) -> Totals:
    """Make the second passes, and add what they yield to the totals."""
    if totals.sums and (passes := with_label_groups(plan.passes, totals.label_groups)):
        retained = retained or retain_all(passes, blocks, workers)
        totals.sums |= run_passes(passes, retained, totals, blocks, workers)
    return totals


def compute_totals(
    plan: Plan, blocks: Blocks, workers: int | None, *, keep_observations: bool = False
) -> tuple[Totals, Accumulation]:
    """Make every pass over data that can be read again."""
    first = accumulate(plan, blocks, workers, keep_observations=keep_observations)
    totals = plan.totals(first.sums, first.dense)
    return complete(plan, totals, blocks, workers, first.retained), first
