"""Reads a report back from its JSON."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mlfast import _files
from mlfast._kernels import Array
from mlfast._reporting.groups import GROUP_KINDS, read_group

if TYPE_CHECKING:
    from mlfast._reporting.report import Report

FORMAT_VERSION = 1


def read_report(cls: type[Report], source: str | bytes | os.PathLike[str]) -> Report:
    what = "The report"
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_path(source)):
        what = os.fspath(source)
        with open(source, "rb") as stream:
            source = stream.read()
    document = _files.load_json(source, what, FORMAT_VERSION)
    with _files.reading(what):
        return _from_dict(cls, document)


def _from_dict(cls: type[Report], document: Mapping[str, Any]) -> Report:
    per_label = {name: _column(cells) for name, cells in document["per_label"].items()}
    if len({len(column) for column in per_label.values()}) > 1:
        raise ValueError("its per-label columns differ in length")
    if not isinstance(document["notes"], list):
        raise TypeError("its notes are not a list")
    report = cls(
        {key: _number(value) for key, value in document["metrics"].items()},
        per_label=per_label,
        notes=[str(note) for note in document["notes"]],
        intervals=_ranges(document["intervals"]),
        bounds=_ranges(document["bounds"]),
        settings=dict(document["settings"]),
    )
    report.labels_averaged = dict(document.get("labels_averaged", ()))
    report.groups, report.label_groups = (
        {read_group(own["name"]): _from_dict(cls, own) for own in document.get(kind, ())}
        for kind in GROUP_KINDS
    )
    return report


def _is_path(text: str) -> bool:
    """Tell a file's name from JSON text, even if that is damaged."""
    return os.path.isfile(text) or text.endswith(".json") or text.lstrip()[:1] not in ("{", "[", "")


def _number(value: Any) -> Any:
    if value in ("inf", "-inf"):
        return float(value)
    if value is not None and type(value) not in (int, float):
        raise TypeError(f"{value!r:.40} is not a number")
    return float("nan") if value is None else value


def _ranges(ranges: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    return {key: (_number(low), _number(high)) for key, (low, high) in ranges.items()}


def _column(cells: list[Any]) -> Array:
    if all(isinstance(cell, str) for cell in cells):
        return np.array(cells, dtype=object)
    return np.array([_number(cell) for cell in cells])
