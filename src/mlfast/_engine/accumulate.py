"""The one driver of blocks: statistics of each, reduced and added up in order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._engine.complement import Reweighted
from mlfast._engine.conventions import observe_by_convention
from mlfast._engine.diagnostics import DIAGNOSTICS, check_label_encoding, observe_input
from mlfast._engine.family import BlockView
from mlfast._engine.folds import N_FOLDS
from mlfast._engine.passes import Retain, Retained, retain_all, run_passes, with_label_groups
from mlfast._engine.plan import Plan
from mlfast._engine.statistics import BlockGroups, BlockStatistic, LabelCounts, RowCount
from mlfast._engine.sums import GroupArrays, GroupSums, Scatter, Sums
from mlfast._engine.totals import SCALES, Totals, refuse_undefined
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.room import Room
from mlfast._inputs.source import Rows
from mlfast._kernels import Floats, Ints


class Observation(NamedTuple):
    """A block's statistics, before they are summed."""

    rows: Rows
    weights: Floats | None
    statistics: dict[str, BlockStatistic]


class _Reduced(NamedTuple):
    first_row: int
    sums: dict[str, Floats | Scatter]
    group_sums: dict[str, GroupArrays | Scatter]
    fold_sums: dict[str, GroupArrays | Scatter]
    retained: dict[Retain, Any]
    observation: Observation | None


class Accumulation:
    """What a first pass leaves."""

    __slots__ = ("dense", "folds", "groups", "observations", "retained", "sums")

    def __init__(self) -> None:
        self.sums = Sums()
        self.groups: GroupSums | None = None
        self.folds: GroupSums | None = None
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
        if other.folds is not None:
            self.folds = self.folds or GroupSums()
            self.folds.merge(other.folds)
        for retain, items in other.retained.items():
            self.retained.setdefault(retain, []).extend(list(items))

    def _add(self, block: _Reduced) -> None:
        for name, part in block.sums.items():
            self.sums.add(name, part)
        for sums, parts in ((self.groups, block.group_sums), (self.folds, block.fold_sums)):
            for name, by_group in parts.items():
                assert sums is not None
                sums.add(name, by_group)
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
    if plan.folds:
        result.folds = GroupSums(range(N_FOLDS))
    positions = blocks.positions()
    rooms: dict[str, Room] = defaultdict(partial(Room, len(positions)))

    def work(index: int) -> _Reduced:
        block = blocks.read(index)
        block.rooms = rooms if len(positions) > 8 else None
        statistics, weights = _observe(plan, block), block.weights
        if plan.settings.undefined == "raise":
            _refuse_undefined_rows(plan, statistics, block.rows, blocks.first_row)
        folds = plan.folds and plan.folds.of(positions[index], block.n_rows)
        return _Reduced(
            blocks.first_row + block.rows.start,
            {name: statistic.reduce(weights) for name, statistic in statistics.items()},
            _by_group(statistics, weights, block.groups, len(blocks.group_values or ())),
            _by_group(statistics, weights, folds, N_FOLDS),
            {keep: keep(block) for keep in retains},
            Observation(block.rows, weights, statistics) if keep_observations else None,
        )

    _parallel.run(len(blocks.sizes), work, result._add, workers)
    return result


def _by_group(
    statistics: dict[str, BlockStatistic], weights: Floats | None, codes: Ints | None, n_groups: int
) -> dict[str, GroupArrays | Scatter]:
    if codes is None or not n_groups:
        return {}
    groups = BlockGroups(codes, n_groups)
    return {
        name: part
        for name, statistic in statistics.items()
        if (part := statistic.reduce_groups(weights, groups))
    }


def _observe(plan: Plan, block: Block) -> dict[str, BlockStatistic]:
    view = BlockView(block, plan.settings, plan.decide, takes=bool(plan.passes))
    statistics: dict[str, BlockStatistic] = {"rows": RowCount(block.n_rows)}
    if plan.folds or isinstance(plan.label_groups, str):
        statistics["support"] = LabelCounts(block.truth)
    for family in plan.families:
        statistics.update(observe_by_convention(family, view))
    if plan.folds and block.weights is not None:  # for `Totals.cases`
        statistics |= _squared(statistics, block.weights)
    statistics[DIAGNOSTICS] = observe_input(block)
    return statistics


def _squared(statistics: dict[str, BlockStatistic], weights: Floats) -> dict[str, BlockStatistic]:
    """Return the counts under squared weights, which a power of two keeps in float64's range."""
    exponent = min(SCALES, key=lambda scale: abs(scale - np.log2(weights.max())))
    with np.errstate(under="ignore"):
        squares = np.ldexp(weights, -exponent) ** 2
    return {
        f"{name} squared {exponent}": Reweighted(statistic, squares)
        for name, statistic in statistics.items()
        if isinstance(statistic, LabelCounts)
    }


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
