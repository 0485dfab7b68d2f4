"""The checked options of an evaluation, and the plan that they call for."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

from mlfast._definitions.settings import Settings, check_ks
from mlfast._definitions.table import DEFAULT, FAMILIES, Metric, parse, variants
from mlfast._engine import decide
from mlfast._engine.labels import LabelAxis
from mlfast._engine.plan import Plan
from mlfast._evaluation.layout import InputLayout
from mlfast._files import spell_number
from mlfast._hierarchy.closure import Closure
from mlfast._hierarchy.dataset import ClosedDataset, open_dataset
from mlfast._inputs.adapt import index_names
from mlfast._inputs.containers import as_names
from mlfast._inputs.dataset import Dataset
from mlfast._inputs.groups import check_label_groups, label_columns
from mlfast._kernels import Ints
from mlfast._metrics import family_of


class Request:
    """What `evaluate`, `Evaluator` and `compare` were asked for."""

    def __init__(
        self,
        settings: Settings,
        threshold: Any,
        metrics: Iterable[str] | None,
        k: Any,
        label_names: Iterable[Any] | None,
        label_groups: Any = None,
    ) -> None:
        self.settings = settings
        self.threshold = decide.check_threshold(threshold, settings.logits)
        self.threshold_names = index_names(threshold)
        self.ks = list(dict.fromkeys(check_ks(k)))
        self.label_names = None if label_names is None else as_names(label_names, "label_names")
        self.label_groups = check_label_groups(label_groups)
        self.metrics: list[Metric] | None = None
        if metrics is not None:
            several = isinstance(metrics, Iterable) and not isinstance(metrics, str)
            self.metrics = list(dict.fromkeys(map(parse, metrics if several else [metrics])))
            if not self.metrics:
                raise ValueError("metrics is empty. Name some keys, or pass None for all.")
            if self.label_groups and not any(metric.over_labels for metric in self.metrics):
                raise ValueError(
                    "label_groups needs a metric that is averaged over labels, such as f1_macro."
                )
        if not any(metric.definition.family == "optima" for metric in self.metrics or ()):
            for option in ("label_weights", "threshold_step"):
                if getattr(settings, option) is not None:
                    raise ValueError(f"{option} is for fmax and smin. Name one in metrics=.")

    def with_threshold(self, threshold: Any) -> Request:
        request = copy.copy(self)
        request.threshold = decide.check_threshold(threshold, self.settings.logits)
        request.threshold_names = index_names(threshold)
        return request

    def pin(self, keys: Iterable[str], layout: InputLayout) -> None:
        """Hold to the keys of stored sums, should "all metrics" have come to mean more."""
        if (metrics := list(map(parse, keys))) != self.metrics_for(layout):
            self.metrics = metrics

    def dataset(self, y_true: Any, y_score: Any, y_pred: Any, **by_row: Any) -> Dataset:
        """`by_row` holds the arguments of `Dataset` that describe the rows."""
        if y_score is None and y_pred is None:
            raise ValueError("There is nothing to evaluate. Pass y_score, y_pred or both.")
        options = {"ignore": self.settings.ignore, "label_names": self.label_names, **by_row}
        return open_dataset(self.settings.propagation, y_true, y_score, y_pred, **options)

    def metrics_for(self, layout: InputLayout) -> list[Metric]:
        if self.metrics is None:
            return [
                metric
                for name, row in DEFAULT.items()
                if not row.requires or getattr(self.settings, row.requires) is not None
                for metric in variants(name, self.ks)
                if not layout.lacks(family_of(metric))
            ]
        for metric in self.metrics:
            if lacking := layout.lacks(family_of(metric)):
                raise ValueError(f"{metric.key} needs {lacking}. Pass it, or leave the metric out.")
        return self.metrics

    def plan(self, layout: InputLayout) -> Plan:
        """Return the plan, which `bind` has yet to fit to a data set."""
        metrics = self.metrics_for(layout)
        propagation = self.settings.propagation
        closure = propagation.fit(layout.n_labels, layout.label_names) if propagation else None
        n_labels, names = layout.n_labels, layout.label_names or self._names_of_rule(layout)
        labels = (
            LabelAxis(closure.n_labels, closure.names) if closure else LabelAxis(n_labels, names)
        )
        chosen = self.settings.for_labels(labels.n_labels, labels.names, closure)
        families = [
            family_of(own[0])(own, chosen)
            for name in FAMILIES
            if (own := [metric for metric in metrics if metric.definition.family == name])
        ]
        groups: Any = self.label_groups
        if groups is not None and not isinstance(groups, str):
            groups = _columns(groups, labels, closure)
        compact = not chosen.convention or not any(
            chosen.rule_of(metric).to_last_label for metric in metrics
        )
        return Plan(families, chosen, labels, label_groups=groups, compact=compact)

    def _names_of_rule(self, layout: InputLayout) -> tuple[str, ...] | None:
        rule = self.threshold
        names = rule.label_names if isinstance(rule, decide.Decider) else None
        return names if len(names or ()) == layout.n_labels and not layout.has_pred else None

    def bind(self, plan: Plan, dataset: Dataset) -> Plan:
        """Return the plan with what predicts from this data set's scores, if it needs that."""
        if not uses_threshold(plan, dataset.pred is not None):
            return plan
        dataset.check_order(self.threshold_names, "threshold")
        cuts = self.threshold
        if isinstance(dataset, ClosedDataset) and isinstance(cuts, np.ndarray) and cuts.ndim:
            cuts = dataset.closure.select(cuts, "threshold")
        inclusive = (tool := self.settings.tool) is not None and tool.inclusive
        return plan._replace(decide=decide.bind(cuts, dataset, self.settings.logits, inclusive))

    def spelled_threshold(self) -> Any:
        if isinstance(self.threshold, decide.Decider):
            return self.threshold._document()
        cuts = [spell_number(cut) for cut in self.threshold.ravel().tolist()]
        return cuts if self.threshold.ndim else cuts[0]


def uses_threshold(plan: Plan, has_pred: bool) -> bool:
    return not has_pred and any(family.needs == "predictions" for family in plan.families)


def _columns(label_groups: Any, labels: LabelAxis, closure: Closure | None) -> dict[str, Ints]:
    if closure:
        labels = LabelAxis(len(closure.keys), closure.extended_names)
    by_name = {name: column for column, name in enumerate(labels.names or ())}
    columns = {}
    for name, members in label_groups.items():
        try:
            meant = [_name_or_column(member, by_name, labels.n_labels) for member in members]
            own = label_columns(meant, by_name, labels.n_labels)
        except ValueError as error:
            raise ValueError(f"In {name!r} of label_groups: {error}") from None
        columns[name] = np.setdiff1d(closure.columns_of(own), [-1]) if closure else np.unique(own)
        if not len(columns[name]):
            raise ValueError(f"In {name!r} of label_groups, the hierarchy leaves no label.")
    return columns


def _name_or_column(label: str | int, by_name: dict[str, int], n_labels: int) -> str | int:
    """Names are held as text, so a number may be a name too."""
    if isinstance(label, str) or (column := by_name.get(str(label), label)) == label:
        return label
    if 0 <= label < n_labels:
        raise ValueError(
            f"{label} may be column {label}, or the label named '{label}' in column {column}. "
            "Give the labels' names, as text."
        )
    return column
