"""The result of comparing models, and its exports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mlfast import _files
from mlfast._reporting.report import (
    Report,
    direction,
    family_title,
    higher_is_better,
    in_groups,
    or_null,
)
from mlfast._reporting.tables import Strong, Table, number, with_notes

FORMAT_VERSION = 1


class Difference(NamedTuple):
    """One model's value minus another's, its paired interval, and the corrected p-value."""

    value: float
    low: float
    high: float
    p_value: float


class _Pairs(dict[tuple[str, str], dict[str, Difference]]):
    """Holds each pair once, and answers for it in either order."""

    def __contains__(self, pair: object) -> bool:
        holds = super().__contains__
        return holds(pair) or (isinstance(pair, tuple) and holds(pair[::-1]))

    def get(self, pair: tuple[str, str], default: Any = None) -> Any:
        return self[pair] if pair in self else default  # noqa: SIM401

    def __missing__(self, pair: tuple[str, str]) -> dict[str, Difference]:
        if pair not in self:
            raise KeyError(pair)
        return {
            key: Difference(0 - d.value, 0 - d.high, 0 - d.low, d.p_value)  # never -0.0
            for key, d in self[pair[::-1]].items()
        }


class Comparison:
    """What `compare` returns. It prints as two tables: the models' values, and their differences.

    Attributes
    ----------
    reports : dict of str to Report
        Each model's report, with its intervals.
    differences : dict of (str, str) to dict of str to Difference
        For each pair ``(a, b)`` and each key: ``value`` (a minus b), ``low``, ``high`` and
        ``p_value``. A pair can be looked up in either order.
    notes : list of str
        How to read the tables, and each report's notes.
    """

    __module__ = "mlfast"  # which pickles name

    def __init__(
        self,
        reports: Mapping[str, Report],
        differences: Mapping[tuple[str, str], dict[str, Difference]],
        notes: Sequence[str] = (),
    ) -> None:
        self.reports = dict(reports)
        self.differences: dict[tuple[str, str], dict[str, Difference]] = _Pairs(differences)
        self.notes = list(notes)

    def __getstate__(self) -> dict[str, Any]:
        plain = {
            pair: {key: tuple(difference) for key, difference in by_key.items()}
            for pair, by_key in self.differences.items()
        }
        return vars(self) | {"differences": plain}

    def __setstate__(self, state: dict[str, Any]) -> None:
        differences = {
            pair: {key: Difference(*fields) for key, fields in by_key.items()}
            for pair, by_key in state["differences"].items()
        }
        vars(self).update(state, differences=_Pairs(differences))

    def _keys(self) -> list[str]:
        return in_groups(
            [
                key
                for key in next(iter(self.reports.values()))
                if all(key in report for report in self.reports.values())
            ]
        )

    def _values(self) -> Table:
        rows = []
        for key in self._keys():
            values = [report[key] for report in self.reports.values()]
            pick = max if higher_is_better(key) else min
            best = pick((value for value in values if value == value), default=None)
            cells = (Strong(number(value)) if value == best else value for value in values)
            rows.append((key, *cells, direction(key)))
        return Table(
            ("metric", *self.reports, "better"), rows, list(map(family_title, self._keys()))
        )

    def _table(self) -> Table:
        """Return the differences, flat."""
        rows = [
            (a, b, key, *by_key[key])
            for (a, b), by_key in self.differences.items()
            for key in self._keys()
        ]
        return Table(("a", "b", "metric", "difference", "low", "high", "p_value"), rows)

    def _render(self, form: str) -> str:
        header, rows, _ = self._table()
        pairs = [f"{a} minus {b}" for a, b, *_ in rows]
        grouped = Table(header[2:], [row[2:] for row in rows], pairs)
        return with_notes([self._values(), grouped], self.notes, form)

    def __repr__(self) -> str:
        return self._render("text")

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_markdown(self) -> str:
        """Return the tables and notes as Markdown, with each metric's best value in bold."""
        return self._render("markdown")

    def to_latex(self) -> str:
        """Return the tables as two ``tabular`` environments; notes become comments."""
        return self._render("latex")

    def to_html(self) -> str:
        """Return the tables and notes as an HTML fragment."""
        return self._render("html")

    def to_dict(self) -> dict[str, Any]:
        """Return the whole comparison as JSON data, with None for NaN."""
        return {
            "format_version": FORMAT_VERSION,
            "reports": {name: report.to_dict() for name, report in self.reports.items()},
            "differences": [
                {"a": a, "b": b, "metric": key}
                | {field: or_null(value) for field, value in difference._asdict().items()}
                for (a, b), by_key in self.differences.items()
                for key, difference in by_key.items()
            ],
            "notes": list(self.notes),
        }

    def to_json(self, path: _files.PathLike | None = None) -> str:
        """Return `to_dict` as strict JSON, and write it atomically to `path` if one is given."""
        return _files.dump_json(self.to_dict(), path)
