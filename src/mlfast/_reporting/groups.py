"""The reports of groups as one table, and their names as JSON data."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from mlfast._reporting.tables import Table

if TYPE_CHECKING:
    from mlfast._reporting.report import Report

GROUP_KINDS = ("groups", "label_groups")  # the attributes of a report that hold others

# A summary has to fit a screen, so of many keys it shows these.
_HEADLINE = ("average_precision", "f1_micro", "f1_macro", "roc_auc_macro", "pr_auc_macro")
_SUMMARY_KEYS = 8
_SUMMARY_ROWS = 200


def summary_keys(keys: list[str]) -> list[str]:
    if len(keys) <= _SUMMARY_KEYS:
        return keys
    return [key for key in _HEADLINE if key in keys] or keys[:_SUMMARY_KEYS]


def group_table(report: Report, kind: str, in_full: bool) -> Table:
    """Return a row per group: its size, the labels that its macro means cover, and its values."""
    if not (reports := getattr(report, kind)):
        raise ValueError(f"This report has no {kind.replace('_', ' ')}. Evaluate with {kind}=.")
    size, setting = ("rows", "n_samples") if kind == "groups" else ("labels", "n_labels")
    columns: dict[str, Any] = {}
    rows = []
    for name, own in islice(reports.items(), None if in_full else _SUMMARY_ROWS):
        keys = list(own) if in_full else summary_keys(list(own))
        row = {kind[:-1]: str(name), size: own.settings[setting]}
        if covered := {own.labels_averaged[key] for key in keys if key in own.labels_averaged}:
            fewest, most = min(covered), max(covered)
            row["macro_labels"] = most if fewest == most else f"{fewest}-{most}"
        ranges = own._ranges() if in_full or len(keys) <= _SUMMARY_KEYS // 2 else {}
        for key in keys:
            row[key] = own[key]
            row |= {f"{key}_{end}": values[key] for end, values in ranges.items() if key in values}
        if len(row) > len(columns):  # a group without any weight has fewer
            columns = row
        rows.append(row)
    return Table(list(columns), [[row.get(column, "") for column in columns] for row in rows])


def on_summaries(report: Report) -> Iterator[str]:
    """Say what the summaries of a report's groups leave out."""
    for kind in GROUP_KINDS:
        if reports := getattr(report, kind):
            keys = list(next(iter(reports.values())))
            n_keys, n_rows = len(summary_keys(keys)), min(len(reports), _SUMMARY_ROWS)
            cuts = [f"{n_keys} of {len(keys)} metrics"] * (n_keys < len(keys))
            cuts += [f"the first {n_rows} of {len(reports):,}"] * (n_rows < len(reports))
            if cuts:
                yield (
                    f"The table of {kind.replace('_', ' ')} shows {' and '.join(cuts)}. "
                    "JSON holds them all."
                )


def spell_group(value: Any, exactly: bool = False) -> Any:
    """Return a group's value as JSON data. What JSON lacks becomes text, or is refused."""
    if isinstance(value, tuple):
        return [spell_group(part, exactly) for part in value]
    if type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value
    if exactly:
        raise TypeError(
            f"A state is plain data, and the group {value!r:.80} is not. "
            "Give groups as text or numbers, or pickle the evaluator."
        )
    return str(value)


def read_group(spelled: Any) -> Any:
    return tuple(map(read_group, spelled)) if isinstance(spelled, list) else spelled
