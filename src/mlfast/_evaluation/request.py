"""The checked options of an evaluation: which plan they call for, and the report of its sums."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mlfast._definitions.settings import Settings, check_ks
from mlfast._definitions.table import DEFINITIONS, Metric, parse, variants
from mlfast._engine import decide
from mlfast._engine.accumulate import Plan, cautions
from mlfast._engine.family import Family
from mlfast._engine.totals import Totals
from mlfast._files import spell_number
from mlfast._inputs.adapt import index_names
from mlfast._inputs.align import Alignment, some
from mlfast._inputs.containers import as_names
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import Array, Floats
from mlfast._metrics.auc import Areas
from mlfast._metrics.confusion import Sets
from mlfast._metrics.ranking import Ranking
from mlfast._metrics.retrieval import Retrieval
from mlfast._metrics.tail import Tail
from mlfast._reporting import notes
from mlfast._reporting.report import Report

FAMILIES: tuple[type[Family], ...] = (Ranking, Retrieval, Tail, Sets, Areas)
_COUNTS = ("support", "tp", "fp", "fn", "tn")


class Layout(NamedTuple):
    """What the inputs are like. All the parts of one data set agree on it."""

    n_labels: int
    label_names: tuple[str, ...] | None
    has_scores: bool
    has_pred: bool
    ranked_only: bool
    aliases: tuple[tuple[str, ...], ...] = ()  # other names, which were matched by position

    @classmethod
    def of(cls, dataset: Dataset) -> Layout:
        scores = dataset.scores
        return cls(
            dataset.n_labels,
            dataset.label_names,
            scores is not None,
            dataset.pred is not None,
            scores is not None and scores.ranked_only,
            tuple(names for names in dataset.alignment.namings() if names != dataset.label_names),
        )

    def joined(self, other: Layout, who: str) -> Layout:
        """Return the layout of both parts together, or refuse `other`, which `who` names."""
        if other == self:
            return self
        clashes = [
            (theirs, ours)
            for theirs, ours in product(other.aliases, self.aliases)
            if theirs != ours and not set(theirs).isdisjoint(ours)
        ]
        if other.label_names != self.label_names:
            clashes.insert(0, (other.label_names or (), self.label_names or ()))
        if other.n_labels != self.n_labels:
            fault = f"{other.n_labels} labels, not {self.n_labels}"
        elif clashes:
            now, before = (some(names) or "none" for names in clashes[0])
            fault = f"other label names, or another order of them ({now}; before: {before})"
        elif other._replace(aliases=self.aliases) != self:
            fault = "another choice of y_score, y_pred or TopK without scores"
        else:
            return self._replace(aliases=tuple(dict.fromkeys(self.aliases + other.aliases)))
        raise ValueError(f"{who} has {fault}. Every batch must be like the first.")

    def lacks(self, metric: Metric) -> str | None:
        """Name what these inputs would need for a metric, if anything."""
        family = metric.definition.family
        if family == "sets" and self.has_pred:
            return None
        if not self.has_scores:
            return "y_score"
        return "a TopK with scores" if self.ranked_only and family in ("sets", "auc") else None


class Request:
    """What `evaluate`, `Evaluator` and `compare` were asked for."""

    def __init__(
        self,
        settings: Settings,
        threshold: Any,
        metrics: Iterable[str] | None,
        k: Any,
        label_names: Iterable[Any] | None,
    ) -> None:
        self.settings = settings
        self.threshold = decide.check_threshold(threshold)
        self.threshold_names = index_names(threshold)
        self.ks = list(dict.fromkeys(check_ks(k)))
        self.label_names = None if label_names is None else as_names(label_names, "label_names")
        self.metrics: list[Metric] | None = None
        if metrics is not None:
            keys = (
                metrics
                if isinstance(metrics, Iterable) and not isinstance(metrics, str)
                else [metrics]
            )
            self.metrics = list(dict.fromkeys(map(parse, keys)))
            if not self.metrics:
                raise ValueError("metrics is empty. Name some keys, or pass None for all.")

    def with_threshold(self, threshold: Any) -> Request:
        request = copy.copy(self)
        request.threshold = decide.check_threshold(threshold)
        request.threshold_names = index_names(threshold)
        return request

    def pin(self, keys: Iterable[str], layout: Layout) -> None:
        """Hold to the keys of stored sums, should "all metrics" have come to mean more."""
        if (metrics := list(map(parse, keys))) != self.metrics_for(layout):
            self.metrics = metrics

    def dataset(
        self,
        y_true: Any,
        y_score: Any,
        y_pred: Any,
        sample_weight: Any,
        first_row: int = 0,
        alignment: Alignment | None = None,
    ) -> Dataset:
        if y_score is None and y_pred is None:
            raise ValueError("There is nothing to evaluate. Pass y_score, y_pred or both.")
        return Dataset(
            y_true,
            y_score,
            y_pred,
            sample_weight=sample_weight,
            ignore=self.settings.ignore,
            label_names=self.label_names,
            first_row=first_row,
            alignment=alignment,
        )

    def metrics_for(self, layout: Layout) -> list[Metric]:
        if self.metrics is None:
            has_gains = self.settings.inverse_propensity is not None
            return [
                metric
                for name, definition in DEFINITIONS.items()
                if definition.family != "indicators" and (has_gains or not name.startswith("ps_"))
                for metric in variants(name, self.ks)
                if not layout.lacks(metric)
            ]
        for metric in self.metrics:
            if lacking := layout.lacks(metric):
                raise ValueError(f"{metric.key} needs {lacking}. Pass it, or leave the metric out.")
        return self.metrics

    def plan(self, layout: Layout, areas: type[Areas] = Areas) -> Plan:
        """Return the plan; `areas` says how AUCs across rows are to be had."""
        metrics = self.metrics_for(layout)
        families = [
            (areas if family is Areas else family)(own, self.settings)
            for family in FAMILIES
            if (own := [metric for metric in metrics if metric.definition.family == family.name])
        ]
        return Plan(families, self.settings)

    def decider(self, plan: Plan, dataset: Dataset) -> decide.Decide | None:
        if _uses_threshold(plan, dataset.pred is not None):
            dataset.alignment.check_order(self.threshold_names, "threshold")
            return decide.bind(self.threshold, dataset)
        return None

    def spelled_threshold(self) -> Any:
        if isinstance(self.threshold, decide.Decider):
            return self.threshold._document()
        cuts = [spell_number(cut) for cut in self.threshold.ravel().tolist()]
        return cuts if self.threshold.ndim else cuts[0]

    def report(
        self, plan: Plan, layout: Layout, sums: dict[str, Floats], input_notes: Sequence[str]
    ) -> Report:
        totals = Totals(sums, self.settings.undefined, layout.n_labels, layout.label_names)
        values = plan.values(totals)
        threshold = self.spelled_threshold() if _uses_threshold(plan, layout.has_pred) else None
        return Report(
            {metric.key: float(values[metric]) for metric in self.metrics_for(layout)},
            per_label=per_label_table(plan, totals),
            notes=[
                *input_notes,
                *cautions(totals, values),
                *notes.on_undefined(totals),
                *notes.on_input(
                    totals, self.settings.ties, threshold == 0.5, not layout.ranked_only
                ),
            ],
            settings={
                **shared_settings(self.settings, totals),
                "ties": self.settings.ties,
                "threshold": threshold,
                "k": sorted({metric.k for metric in values if metric.k}),
                "inverse_propensity": self.settings.inverse_propensity is not None,
            },
        )


def _uses_threshold(plan: Plan, has_pred: bool) -> bool:
    return not has_pred and any(isinstance(family, Sets) for family in plan.families)


def _is_weighted(totals: Totals) -> bool:
    weight, count = totals.sums.get("rows", (0, 0))
    return bool(weight != count)


def shared_settings(settings: Settings, totals: Totals) -> dict[str, Any]:
    weight, count = totals.sums.get("rows", (0, 0))
    return {
        "n_samples": int(count),
        "n_labels": totals.n_labels,
        "total_weight": float(weight),
        "undefined": settings.undefined,
        "ignore": None if settings.ignore is None else spell_number(settings.ignore),
    }


def per_label_table(plan: Plan, totals: Totals) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for family in plan.families if totals.sums else ():
        columns = columns | {k: v for k, v in family.per_label(totals).items() if k not in columns}
    if not columns:
        return {}
    counts = {name: columns[name] for name in _COUNTS if name in columns}
    whole = not _is_weighted(totals) and not any((count % 1).any() for count in counts.values())
    names = totals.label_names
    return {
        "label": np.arange(totals.n_labels) if names is None else np.array(names, dtype=object),
        **{
            name: column.astype(np.int64 if whole and name in counts else np.float64)
            for name, column in columns.items()
        },
    }
