"""A long report as text that fits one screen: averages and depths become columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from mlfast._definitions.table import AVERAGES, lookup
from mlfast._reporting.style import Style
from mlfast._reporting.tables import Figure, Table, number

if TYPE_CHECKING:
    from mlfast._reporting.report import Report

DIGITS = 4
LONGEST_LIST = 12  # keys; a report of no more keeps a line for each

_COLUMNS, _COLUMNS_OF_RANGES = 6, 4  # as many as fit in 80 characters


def grids(report: Report, keys: Sequence[str], style: Style) -> tuple[list[str], list[Table]]:
    """Return the keys that have no average or depth, and the tables of all others."""
    single: list[str] = []
    depths: dict[str, dict[int, str]] = {}
    averages: dict[str, dict[int, str]] = {}
    for key in keys:
        metric = lookup(key)
        if metric and metric.k:
            depths.setdefault(key.partition("@")[0], {})[metric.k] = key
        elif metric and metric.average in AVERAGES:
            averages.setdefault(key.rpartition("_")[0], {})[AVERAGES.index(metric.average)] = key
        else:
            single.append(key)
    width = _COLUMNS_OF_RANGES if report.intervals or report.bounds else _COLUMNS
    tables = []
    for rows, heading in ((depths, "@{}".format), (averages, AVERAGES.__getitem__)):
        columns = sorted({column for row in rows.values() for column in row})
        for start in range(0, len(columns), width):
            shown = columns[start : start + width]
            lines = [
                line
                for name, row in rows.items()
                for line in _lines(report, name, [row.get(column) for column in shown], style)
            ]
            tables.append(Table(["", *(Figure(heading(column)) for column in shown)], lines))
    return single, tables


def _lines(
    report: Report, name: str, keys: Sequence[str | None], style: Style
) -> Iterator[list[Any]]:
    """Yield a row of values, and under it their intervals and bounds."""
    metric = next((lookup(key) for key in keys if key), None)
    if metric is None:
        return
    if style.readable_names:
        name = metric._replace(average=None).title.partition("@")[0]
    name += style.unit(metric.key) + " (lower is better)" * (not metric.definition.higher_is_better)
    yield [name, *(style.cell(report[key], key) if key else "" for key in keys)]
    for title, ranges in (("  interval", report.intervals), ("  bounds", report.bounds)):
        cells = [
            "..".join(number(style.cell(end, key)) for end in ranges[key]) if key in ranges else ""
            for key in keys
        ]
        if any(cells):
            yield [title, *cells]
