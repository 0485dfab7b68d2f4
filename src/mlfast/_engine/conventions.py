"""The part of a convention that changes the values of rows."""

from __future__ import annotations

from functools import cache

from mlfast._engine.family import BlockView, Family
from mlfast._engine.statistics import BlockStatistic, RowValues
from mlfast._kernels import Floats


def observe_by_convention(family: Family, view: BlockView) -> dict[str, BlockStatistic]:
    """Return a family's statistics, with each key's own ties, full rows and offset."""
    statistics, block, tool = family.observe(view), view.block, view.settings.tool
    if tool is None or not isinstance(by_row := statistics.get(family.name), RowValues):
        return statistics

    @cache
    def values_under(ties: str) -> Floats:
        other = BlockView(block, view.settings._replace(ties=ties), None)
        found = family.observe(other)[family.name]
        assert isinstance(found, RowValues)
        return found.values

    values = by_row.values.copy()
    for metric, index in family.metric_index.items():
        if rule := tool.rule_of(metric):
            if rule.ties:
                values[index] = values_under(rule.ties)[index]
            if rule.full_row is not None:
                relevant = block.truth.row_counts()
                values[index, (relevant == block.known()) & (relevant > 0)] = rule.full_row
            values[index] += rule.offset
    return statistics | {family.name: RowValues(values)}
