"""A study's tables: the means by data set and model, and the tests."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlfast._reporting.style import Style
from mlfast._reporting.tables import Figure, Table, best, number
from mlfast._studies.ranks import RankTest, rounded

if TYPE_CHECKING:
    from mlfast._studies.study import Study

DIGITS = 3


def means(study: Study, keys: Sequence[str], tests: Mapping[str, RankTest], style: Style) -> Table:
    rows: list[Sequence[Any]] = []
    titles: list[str] = []
    for key in keys:
        lines = list(_rows(study, key, style))
        if key in tests:
            ranks = tests[key].ranks.values()
            cells = (best(_two(rank)) if rank == min(ranks) else _two(rank) for rank in ranks)
            lines.append(["Mean rank", *cells])
        rows += lines
        titles += [f"{style.name(key)}, {study._better(key)} is better"] * len(lines)
    return Table(["Data set", *study.models], rows, titles)


def _rows(study: Study, key: str, style: Style) -> Iterator[list[Any]]:
    columns = study.data_sets, study.mean(key), study.std(key), study._losses(key)
    for data_set, row, deviations, losses in zip(*columns, strict=True):
        losses = rounded(losses, losses)
        cells = []
        for mean, std, loss in zip(row.tolist(), deviations.tolist(), losses, strict=True):
            parts = (number(style.cell(v, key, mean)) for v in (mean, std) if v == v)
            cell = Figure(" ± ".join(parts) or "missing")
            cells.append(best(cell) if loss == np.fmin.reduce(losses) else cell)
        yield [data_set, *cells]


def friedman(tests: Mapping[str, RankTest], style: Style) -> Table:
    header = ["Metric", "Friedman", "Iman-Davenport F", "p", "Critical difference"]
    rows = [
        [
            style.title(key),
            _two(test.statistic),
            _two(test.f_statistic),
            style.p_value(test.p_value),
            _two(test.critical_difference),
        ]
        for key, test in tests.items()
    ]
    return Table(header, rows)


def pairs(tests: Mapping[str, RankTest], style: Style) -> Table:
    rows = [
        [f"{a} against {b}", _two(test.ranks[a] - test.ranks[b]), style.p_value(p)]
        for test in tests.values()
        for (a, b), p in test.pairs.items()
    ]
    titles = [style.title(key) for key, test in tests.items() for _ in test.pairs]
    return Table(["Models", "Rank difference", "Wilcoxon-Holm p"], rows, titles)


def _two(value: float) -> Figure:
    return Figure(f"{value:z.2f}")
