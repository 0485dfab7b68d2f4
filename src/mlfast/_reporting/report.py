"""The result of an evaluation, and its exports."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypedDict, Unpack

import numpy as np

from mlfast import _files
from mlfast._definitions.table import FAMILY_TITLES, lookup
from mlfast._extras import require
from mlfast._kernels import Array
from mlfast._reporting import screen
from mlfast._reporting.flat import flatten
from mlfast._reporting.groups import GROUP_KINDS, group_table, on_summaries, spell_group
from mlfast._reporting.saved import FORMAT_VERSION, read_report
from mlfast._reporting.style import PLAIN, Style
from mlfast._reporting.tables import Table, with_notes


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
    """Spell a cell for strict JSON: NaN as None, and infinities as "inf" and "-inf"."""
    if value != value:
        return None
    return _files.spell_number(value) if isinstance(value, float) else value


class ExportOptions(TypedDict, total=False):
    """The keywords of `Report.to_markdown` and its like."""

    per_label: bool
    groups: bool
    label_groups: bool
    digits: int | None
    percent: bool
    readable_names: bool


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
        Confidence intervals, when `ci` was given.
    bounds : dict of str to (float, float)
        Ranges guaranteed to hold the exact value, for values that are approximate.
    groups : mapping of value to Report
        With ``groups=``, the report of each group's rows alone.
    label_groups : dict of str to Report
        With ``label_groups=``, the averages over each group's labels.
    labels_averaged : dict of str to int
        How many labels each macro mean covers.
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

    __module__ = "mlfast"  # which pickles name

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
        self._make_per_label: Callable[[], dict[str, Array]] = dict(per_label or {}).copy
        self.notes = list(notes)
        self.intervals = dict(intervals or {})
        self.bounds = dict(bounds or {})
        self.settings = dict(settings or {})
        self.groups: Mapping[Hashable, Report] = {}
        self.label_groups: dict[str, Report] = {}
        self.labels_averaged: dict[str, int] = {}

    @cached_property
    def per_label(self) -> dict[str, Array]:
        """The columns of the per-label table."""
        return self._make_per_label()

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"per_label": self.per_label, "groups": dict(self.groups)}
        del state["_make_per_label"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Report({})) | state)  # older pickles lack the later attributes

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

    def _ranges(self) -> dict[str, dict[str, float]]:
        """Return the ends of any intervals and bounds, by their heading and then by key."""
        kinds = (("low", "high"), self.intervals), (("min", "max"), self.bounds)
        return {
            heading: {key: ends[side] for key, ends in ranges.items()}
            for headings, ranges in kinds
            for side, heading in enumerate(headings if ranges else ())
        }

    def _table(self, per_label: bool = False) -> Table:
        if per_label:
            if not self.per_label:
                raise ValueError(
                    "This report has no per-label table. Ask for a metric that is averaged over "
                    "labels, such as f1_macro or roc_auc_macro."
                )
            columns = (column.tolist() for column in self.per_label.values())
            return Table(list(self.per_label), list(zip(*columns, strict=True)))
        return self._list(in_groups(list(self)))

    def _list(self, keys: Sequence[str]) -> Table:
        table: dict[str, Sequence[Any]] = {"metric": keys, "value": [self[key] for key in keys]}
        for heading, ends in self._ranges().items():
            table[heading] = [ends.get(key, "") for key in keys]
        if any(better := [direction(key) for key in keys]):
            table["better"] = better
        rows = list(zip(*table.values(), strict=True))
        return Table(list(table), rows, [family_title(key) for key in keys])

    def _tables(self, form: str = "html", style: Style = PLAIN) -> list[Table]:
        """Return the metrics, and a summary of each kind of group that there is."""
        if form == "text" and len(self) > screen.LONGEST_LIST:
            single, grids = screen.grids(self, in_groups(list(self)), style)
            tables = [style.by_row(self._list(single)._replace(groups=None))] * bool(single) + grids
        else:
            tables = [style.by_row(self._table())]
        kinds = [kind for kind in GROUP_KINDS if getattr(self, kind)]
        return tables + [style.by_column(group_table(self, kind, in_full=False)) for kind in kinds]

    def _chosen_table(self, per_label: bool, groups: bool, label_groups: bool) -> Table | None:
        choices = {"per_label": per_label, "groups": groups, "label_groups": label_groups}
        chosen = [name for name, wanted in choices.items() if wanted]
        if len(chosen) > 1:
            raise ValueError(f"{' and '.join(chosen)} are different tables. Ask for one at a time.")
        if chosen and chosen[0] in GROUP_KINDS:
            return group_table(self, chosen[0], in_full=True)
        return self._table(per_label=True) if chosen else None

    def _render(
        self, form: str, style: Style = PLAIN, with_labels: bool = False, only: Table | None = None
    ) -> str:
        """Render `only` one table, or else the usual ones and perhaps that of the labels."""
        style = style.usually(screen.DIGITS) if form == "text" else style
        if only:
            return with_notes([style.by_column(only)], self.notes, form)
        tables = self._tables(form, style)
        if with_labels:
            tables.append(style.by_column(self._table(per_label=True)))
        return with_notes(tables, [*self.notes, *on_summaries(self)], form)

    def _export(
        self,
        form: str,
        *,
        per_label: bool = False,
        groups: bool = False,
        label_groups: bool = False,
        digits: int | None = None,
        percent: bool = False,
        readable_names: bool = False,
    ) -> str:
        style = Style(digits, percent, readable_names)
        return self._render(form, style, only=self._chosen_table(per_label, groups, label_groups))

    def to_markdown(self, **options: Unpack[ExportOptions]) -> str:
        """Return the tables and the notes as Markdown.

        Parameters
        ----------
        per_label, groups, label_groups : bool, default False
            Give one table instead, in full: a row per label, group or label group.
        digits : int, optional
            The decimals to show. By default 6, and 4 for percentages.
        percent : bool, default False
            Show shares as percentages, and mark their names with "(%)".
        readable_names : bool, default False
            Write "Macro F1" for ``f1_macro``.
        """
        return self._export("markdown", **options)

    def to_latex(self, **options: Unpack[ExportOptions]) -> str:
        """Return what `to_markdown` does as ``tabular`` environments; notes become comments."""
        return self._export("latex", **options)

    def to_text(self, **options: Unpack[ExportOptions]) -> str:
        """Return what `print` shows, which has 4 decimals, with the options of `to_markdown`."""
        return self._export("text", **options)

    def to_html(self, **options: Unpack[ExportOptions]) -> str:
        """Return what `to_markdown` does as an HTML fragment."""
        return self._export("html", **options)

    def to_frame(
        self, *, per_label: bool = False, groups: bool = False, label_groups: bool = False
    ) -> Any:
        """Return the table of metrics, or the one chosen, as a pandas frame indexed by name."""
        pandas = require("pandas", "pandas", "Report.to_frame")
        header, rows, _ = self._chosen_table(per_label, groups, label_groups) or self._table()
        cells = [(name, *(np.nan if cell == "" else cell for cell in rest)) for name, *rest in rows]
        frame = pandas.DataFrame(cells, columns=header).set_index(header[0])
        if groups:  # the values themselves, not their text
            frame.index = pandas.Index(list(self.groups), name=header[0], tupleize_cols=False)
        return frame

    def flat(self, prefix: str = "") -> dict[str, float]:
        """Return every value under a key that MLflow, TensorBoard and Weights & Biases accept.

        ``precision@1`` becomes ``precision_at_1``. An interval adds ``_low`` and ``_high``, and
        bounds add ``_min`` and ``_max``. A group's keys start with ``groups/NAME/`` or
        ``label_groups/NAME/``. A name with other characters than ASCII letters, digits and
        underscores gets underscores for them, and a digest that keeps it apart from others.

        Examples
        --------
        >>> import mlfast
        >>> y_true, y_score = [[1, 0], [0, 1]], [[0.9, 0.2], [0.6, 0.4]]
        >>> report = mlfast.evaluate(y_true, y_score, metrics=["precision@1"], groups=["de", "en"])
        >>> report.flat("val/")
        {'val/precision_at_1': 0.5,
         'val/groups/de/precision_at_1': 1.0,
         'val/groups/en/precision_at_1': 0.0}
        """
        return flatten(self, prefix)

    def to_dict(self) -> dict[str, Any]:
        """Return the whole report as JSON data, with None for NaN."""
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
        } | {
            kind: [
                {"name": spell_group(name), "labels_averaged": dict(own.labels_averaged)}
                | own.to_dict()
                for name, own in reports.items()
            ]
            for kind in GROUP_KINDS
            if (reports := getattr(self, kind))
        }

    def to_json(self, path: _files.PathLike | None = None) -> str:
        """Return `to_dict` as strict JSON, and write it atomically to `path` if one is given."""
        return _files.dump_json(self.to_dict(), path)

    @classmethod
    def from_json(cls, source: str | bytes | os.PathLike[str]) -> Report:
        """Read a report from JSON text, or from the file at a path."""
        return read_report(cls, source)
