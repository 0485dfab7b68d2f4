"""From totals to reports."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlfast._engine.diagnostics import cautions
from mlfast._engine.labels import LabelAxis
from mlfast._engine.plan import Plan
from mlfast._engine.totals import Totals
from mlfast._evaluation.layout import InputLayout
from mlfast._evaluation.request import Request, uses_threshold
from mlfast._files import spell_number
from mlfast._kernels import Array
from mlfast._reporting import notes
from mlfast._reporting.report import Report

EAGER_GROUPS = 1000  # with more, each group's report is made when it is asked for

_COUNTS = ("support", "tp", "fp", "fn", "tn")


class Reporter(NamedTuple):
    """Makes the reports of one evaluation."""

    request: Request
    layout: InputLayout
    plan: Plan

    def report(self, totals: Totals, input_notes: Sequence[str] = (), warns: bool = True) -> Report:
        """Return the report of some rows, with those of their label groups."""
        report = self._report(totals, over_labels=False, warns=warns)
        add_per_label(report, self.plan, totals)
        at_default = report.settings["threshold"] == 0.5
        on_input = notes.on_input(totals, at_default, not self.layout.ranked_only)
        own_notes = [
            n for family in self.plan.families if totals.sums for n in family.notes(totals)
        ]
        report.notes = [*input_notes, *report.notes, *own_notes, *on_input]
        for name, labels in totals.label_groups.items():
            own = self._report(totals.of_label_group(name), over_labels=True, warns=False)
            own.settings["n_labels"] = len(labels)
            report.label_groups[name] = own
        return report

    def _report(self, totals: Totals, over_labels: bool, warns: bool) -> Report:
        metrics, chosen = self.request.metrics_for(self.layout), self.plan.settings
        metrics = [metric for metric in metrics if metric.over_labels or not over_labels]
        values = self.plan.values(totals, metrics if over_labels else None)
        is_cut = uses_threshold(self.plan, self.layout.has_pred)
        report = Report(
            {metric.key: float(values[metric]) for metric in metrics},
            notes=[
                *cautions(totals, values, warns),
                *notes.on_convention(totals, metrics),
                *notes.on_undefined(totals),
                *notes.on_predicted_only(totals),
            ],
            settings={
                **shared_settings(totals),
                "ties": chosen.ties,
                "threshold": self.request.spelled_threshold() if is_cut else None,
                "k": sorted({metric.k for metric in values if metric.k}),
                "inverse_propensity": chosen.inverse_propensity is not None,
                **chosen.reported_options(),
            },
        )
        report.labels_averaged = {
            metric.key: int(found.weights.sum())
            for metric, found in totals.by_label.items()
            if metric.average != "weighted"
        }
        return report


class ReportsOnDemand(Mapping[Hashable, Report]):
    """The reports of so many groups that each is made when it is looked up."""

    def __init__(self, numbers: dict[Hashable, int], report_of: Callable[[int], Report]) -> None:
        self._numbers = numbers
        self._report_of = report_of

    def __getitem__(self, value: Hashable) -> Report:
        try:
            return self._report_of(self._numbers[value])
        except ValueError as error:  # such as undefined="raise" gives
            raise ValueError(f"In group {value!r}: {error}") from error

    def __contains__(self, value: object) -> bool:
        return value in self._numbers

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __repr__(self) -> str:
        return f"<the reports of {len(self):,} groups>"


def by_group(
    numbers: Mapping[Hashable, int], report_of: Callable[[int], Report]
) -> Mapping[Hashable, Report]:
    """Return each group's report, given its number, in the order of the values if they have one."""
    order: list[Any] = list(numbers)
    with suppress(TypeError):
        order = sorted(order)
    reports = ReportsOnDemand({value: numbers[value] for value in order}, report_of)
    return reports if len(reports) > EAGER_GROUPS else dict(reports)


def shared_settings(totals: Totals) -> dict[str, Any]:
    (weight, count), ignore = totals.sums.get("rows", (0, 0)), totals.settings.ignore
    return {
        "n_samples": int(count),
        "n_labels": totals.n_labels,
        "total_weight": float(weight),
        "undefined": totals.undefined,
        "ignore": None if ignore is None else spell_number(ignore),
    }


def add_per_label(report: Report, plan: Plan, totals: Totals) -> None:
    """Give a report its per-label table, which for millions of labels waits until it is used."""
    report._make_per_label = partial(_table, _columns(plan, totals), totals.labels)


def per_label_table(plan: Plan, totals: Totals) -> dict[str, Array]:
    return _table(_columns(plan, totals), totals.labels)


def _columns(plan: Plan, totals: Totals) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for family in plan.families if totals.sums else ():
        columns |= {k: v for k, v in family.per_label(totals).items() if k not in columns}
    counts = [name for name in _COUNTS if name in columns]
    weight, count = totals.sums.get("rows", (0, 0))
    whole = weight == count and not any((columns[name] % 1).any() for name in counts)
    return {
        name: column.astype(np.int64 if whole and name in counts else np.float64)
        for name, column in columns.items()
    }


def _table(columns: dict[str, Array], labels: LabelAxis) -> dict[str, Array]:
    if not columns:
        return {}
    names = np.arange(labels.n_labels) if labels.names is None else np.array(labels.names, object)
    return {"label": names, **{name: labels.expand(column) for name, column in columns.items()}}
