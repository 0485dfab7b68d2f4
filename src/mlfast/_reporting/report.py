"""The result of an evaluation, and its exports."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mlfast import _files
from mlfast._definitions.table import FAMILY_TITLES, lookup
from mlfast._extras import require
from mlfast._kernels import Array
from mlfast._reporting.tables import Table, with_notes

FORMAT_VERSION = 1


def family_title(key: str) -> str:
    metric = lookup(key)
    return FAMILY_TITLES[metric.definition.family] if metric else "Other"


def higher_is_better(key: str) -> bool | None:
    metric = lookup(key)
    return metric.definition.higher_is_better if metric else None


def direction(key: str) -> str:
    return {True: "higher", False: "lower", None: ""}[higher_is_better(key)]


def in_groups(keys: Sequence[str]) -> list[str]:
    """Put each family's keys together, otherwise keeping their order."""
    titles = list(dict.fromkeys(map(family_title, keys)))
    return sorted(keys, key=lambda key: titles.index(family_title(key)))


def or_null(value: Any) -> Any:
    return value if value == value else None


class Report(Mapping[str, float]):
    """A read-only mapping from metric key to number, with what is needed to trust it.

    `evaluate`, `describe` and `Evaluator.compute` return one. It prints as a table.

    Attributes
    ----------
    per_label : dict of str to ndarray of shape (n_labels,)
        The columns of the per-label table, starting with ``"label"``. They are those that the
        chosen metrics' work yields; there are none for per-row metrics alone.
    notes : list of str
        What was skipped or tied, and what looks like a mistake.
    intervals : dict of str to (float, float)
        Bootstrap confidence intervals, when `ci` was given.
    bounds : dict of str to (float, float)
        Ranges guaranteed to hold the exact value, for values that are approximate.
    settings : dict
        The options that were in force, as JSON data.

    Examples
    --------
    >>> import mlfast
    >>> report = mlfast.evaluate([[1, 0], [0, 1]], [[0.9, 0.2], [0.6, 0.4]], metrics=["one_error"])
    >>> report["one_error"]
    0.5
    >>> mlfast.Report.from_json(report.to_json()) == report
    True
    """

    def __init__(
        self,
        metrics: Mapping[str, float],
        *,
        per_label: Mapping[str, Array] | None = None,
        notes: Sequence[str] = (),
        intervals: Mapping[str, tuple[float, float]] | None = None,
        bounds: Mapping[str, tuple[float, float]] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self._metrics = dict(metrics)
        self.per_label = dict(per_label or {})
        self.notes = list(notes)
        self.intervals = dict(intervals or {})
        self.bounds = dict(bounds or {})
        self.settings = dict(settings or {})

    def __getitem__(self, key: str) -> float:
        return self._metrics[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._metrics)

    def __len__(self) -> int:
        return len(self._metrics)

    def __eq__(self, other: object) -> bool:
        """Compare the metrics as any mapping does, except that undefined equals undefined."""
        if not isinstance(other, Mapping):
            return NotImplemented
        ours, theirs = ({key: or_null(side[key]) for key in side} for side in (self, other))
        return ours == theirs

    def __repr__(self) -> str:
        return self._render("text")

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _table(self, per_label: bool = False) -> Table:
        if per_label:
            if not self.per_label:
                raise ValueError(
                    "This report has no per-label table. Ask for a metric that is averaged over "
                    "labels, such as f1_macro or roc_auc_macro."
                )
            columns = (column.tolist() for column in self.per_label.values())
            return Table(list(self.per_label), list(zip(*columns, strict=True)))
        keys = in_groups(list(self))
        table: dict[str, list[Any]] = {"metric": keys, "value": [self[key] for key in keys]}
        for headings, ranges in (("low", "high"), self.intervals), (("min", "max"), self.bounds):
            for end, heading in enumerate(headings if ranges else ()):
                table[heading] = [ranges[key][end] if key in ranges else "" for key in keys]
        if any(better := [direction(key) for key in keys]):
            table["better"] = better
        rows = list(zip(*table.values(), strict=True))
        return Table(list(table), rows, [family_title(key) for key in keys])

    def _render(self, form: str, per_label: bool = False) -> str:
        return with_notes([self._table(per_label)], self.notes, form)

    def to_markdown(self, *, per_label: bool = False) -> str:
        """Return the table of metrics, or of labels, and the notes as Markdown."""
        return self._render("markdown", per_label)

    def to_latex(self, *, per_label: bool = False) -> str:
        """Return the table of metrics, or of labels, as a ``tabular``; notes become comments."""
        return self._render("latex", per_label)

    def to_html(self, *, per_label: bool = False) -> str:
        """Return the table of metrics, or of labels, and the notes as an HTML fragment."""
        return self._render("html", per_label)

    def to_frame(self, *, per_label: bool = False) -> Any:
        """Return the table of metrics, or of labels, as a pandas frame indexed by their names."""
        pandas = require("pandas", "pandas", "Report.to_frame")
        header, rows, _ = self._table(per_label)
        cells = [(name, *(np.nan if cell == "" else cell for cell in rest)) for name, *rest in rows]
        return pandas.DataFrame(cells, columns=header).set_index(header[0])

    def to_dict(self) -> dict[str, Any]:
        """Return the whole report as JSON data, with None for NaN. ``dict(report)`` is flat."""
        return {
            "format_version": FORMAT_VERSION,
            "metrics": {key: or_null(value) for key, value in self.items()},
            "intervals": {key: list(map(or_null, ends)) for key, ends in self.intervals.items()},
            "bounds": {key: list(map(or_null, ends)) for key, ends in self.bounds.items()},
            "settings": dict(self.settings),
            "per_label": {
                name: list(map(or_null, column.tolist())) for name, column in self.per_label.items()
            },
            "notes": list(self.notes),
        }

    def to_json(self, path: _files.PathLike | None = None) -> str:
        """Return `to_dict` as strict JSON, and write it atomically to `path` if one is given."""
        return _files.dump_json(self.to_dict(), path)

    @classmethod
    def from_json(cls, source: str | bytes | os.PathLike[str]) -> Report:
        """Read a report from JSON text, or from the file at a path."""
        what = "The report"
        if isinstance(source, os.PathLike) or (
            isinstance(source, str) and (source.endswith(".json") or os.path.isfile(source))
        ):
            what = os.fspath(source)
            with open(source, "rb") as stream:
                source = stream.read()
        document = _files.load_json(source, what, FORMAT_VERSION)
        with _files.reading(what):
            per_label = {name: _column(cells) for name, cells in document["per_label"].items()}
            if len({len(column) for column in per_label.values()}) > 1:
                raise ValueError("its per-label columns differ in length")
            if not isinstance(document["notes"], list):
                raise TypeError("its notes are not a list")
            return cls(
                {key: _number(value) for key, value in document["metrics"].items()},
                per_label=per_label,
                notes=[str(note) for note in document["notes"]],
                intervals=_ranges(document["intervals"]),
                bounds=_ranges(document["bounds"]),
                settings=dict(document["settings"]),
            )


def _number(value: Any) -> Any:
    if value is not None and type(value) not in (int, float):
        raise TypeError(f"{value!r:.40} is not a number")
    return float("nan") if value is None else value


def _ranges(ranges: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    return {key: (_number(low), _number(high)) for key, (low, high) in ranges.items()}


def _column(cells: list[Any]) -> Array:
    if all(isinstance(cell, str) for cell in cells):
        return np.array(cells, dtype=object)
    return np.array([_number(cell) for cell in cells])
