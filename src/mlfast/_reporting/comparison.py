"""The result of comparing models, and its exports."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mlfast import _files
from mlfast._kernels import Array
from mlfast._reporting.gate import Check, Outcome, describe_change, without_value
from mlfast._reporting.report import (
    Report,
    direction,
    family_title,
    higher_is_better,
    in_groups,
    or_null,
)
from mlfast._reporting.style import PLAIN, Style
from mlfast._reporting.tables import Table, best, with_notes

FORMAT_VERSION = 1


class Difference(NamedTuple):
    """One model's value minus another's, its paired interval, and the corrected p-value."""

    value: float
    low: float
    high: float
    p_value: float


def fewest_resamples(n_pairs: int, ci: float) -> int:
    """Return how many resamples it takes for a corrected p-value to fall below 1 - `ci`."""
    return int(round(2 * n_pairs / (1 - ci), 6))


class _Pairs(dict[tuple[str, str], dict[str, Any]]):
    """Holds each pair once, and answers for it in either order."""

    def __contains__(self, pair: object) -> bool:
        holds = super().__contains__
        return holds(pair) or (isinstance(pair, tuple) and holds(pair[::-1]))

    def get(self, pair: tuple[str, str], default: Any = None) -> Any:
        return self[pair] if pair in self else default  # noqa: SIM401

    def __missing__(self, pair: tuple[str, str]) -> dict[str, Any]:
        if pair not in self:
            raise KeyError(pair)
        return self._reversed(self[pair[::-1]])

    def _reversed(self, by_key: dict[str, Any]) -> dict[str, Any]:
        return {
            key: Difference(0 - d.value, 0 - d.high, 0 - d.low, d.p_value)  # never -0.0
            for key, d in by_key.items()
        }


class _LabelPairs(_Pairs):
    def _reversed(self, by_key: dict[str, Any]) -> dict[str, Any]:
        other_end = {"low": "high", "high": "low"}
        table = {}
        for name, column in by_key.items():
            stem, _, end = name.rpartition("_")
            source = by_key[f"{stem}_{other_end[end]}"] if end in other_end else column
            table[name] = column if name == "label" else 0 - source
        return table


class Comparison:
    """What `compare` returns. It prints as two tables: the models' values, and their differences.

    Attributes
    ----------
    reports : dict of str to Report
        Each model's report, with its intervals.
    differences : dict of (str, str) to dict of str to Difference
        For each pair ``(a, b)`` and each key: ``value`` (a minus b), ``low``, ``high`` and
        ``p_value``. A pair can be looked up in either order.
    per_label : dict of (str, str) to dict of str to ndarray of shape (n_labels,)
        For each pair, in either order: ``"label"``, and for those of ``f1``, ``roc_auc`` and
        ``pr_auc`` that were computed by label, a minus b with ``_low`` and ``_high``. A label that
        the truth lacks has no interval.
    notes : list of str
        How to read the tables, and each report's notes.
    """

    __module__ = "mlfast"  # which pickles name

    def __init__(
        self,
        reports: Mapping[str, Report],
        differences: Mapping[tuple[str, str], dict[str, Difference]],
        notes: Sequence[str] = (),
        per_label: Mapping[tuple[str, str], dict[str, Array]] | None = None,
    ) -> None:
        self.reports = dict(reports)
        self.differences: dict[tuple[str, str], dict[str, Difference]] = _Pairs(differences)
        self.per_label: dict[tuple[str, str], dict[str, Array]] = _LabelPairs(per_label or {})
        self.notes = list(notes)

    def __getstate__(self) -> dict[str, Any]:
        plain = {
            pair: {key: tuple(difference) for key, difference in by_key.items()}
            for pair, by_key in self.differences.items()
        }
        return vars(self) | {"differences": plain, "per_label": dict(self.per_label)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        differences = {
            pair: {key: Difference(*fields) for key, fields in by_key.items()}
            for pair, by_key in state["differences"].items()
        }
        per_label = _LabelPairs(state.get("per_label", {}))
        vars(self).update(state, differences=_Pairs(differences), per_label=per_label)

    def _keys(self) -> list[str]:
        return in_groups(
            [
                key
                for key in next(iter(self.reports.values()))
                if all(key in report for report in self.reports.values())
            ]
        )

    def _values(self, style: Style = PLAIN) -> Table:
        rows = []
        for key in self._keys():
            values = [report[key] for report in self.reports.values()]
            pick = max if higher_is_better(key) else min
            top = pick((value for value in values if value == value), default=None)
            cells = (best(style.cell(v, key)) if v == top else style.cell(v, key) for v in values)
            rows.append((style.name(key), *cells, direction(key)))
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

    def _render(self, form: str, style: Style = PLAIN) -> str:
        header, rows, _ = self._table()
        pairs = [f"{a} minus {b}" for a, b, *_ in rows]
        cells = [
            (style.name(key), *(style.cell(value, key) for value in values), style.p_value(p))
            for _, _, key, *values, p in rows
        ]
        grouped = Table([*header[2:-1], "p" if style.readable_names else "p_value"], cells, pairs)
        return with_notes([self._values(style), grouped], self.notes, form)

    def __repr__(self) -> str:
        return self._render("text")

    def _repr_html_(self) -> str:
        return self.to_html()

    def check(self, metrics: str | Iterable[str]) -> Check:
        """Tell whether the first model is worse than the second, by the paired test.

        A metric fails if it is worse with a p-value below 1 - `ci`, or is NaN or was not compared.

        Examples
        --------
        >>> import mlfast
        >>> y_true, y_pred = [[1, 0], [0, 1]] * 20, [[1, 0], [1, 0]] * 20
        >>> result = mlfast.compare(y_true, {"new": y_pred, "old": y_true}, metrics=["f1_micro"])
        >>> result.check("f1_micro")
        FAILED: f1_micro fell by 0.5, from 1 to 0.5 ('new' against 'old', p = 0.002).
        """
        if not (keys := [metrics] if isinstance(metrics, str) else list(metrics)):
            raise ValueError("There is no metric to check. Name one.")
        (first, new), (second, old), *_ = self.reports.items()
        level, n_resamples = round(1 - new.settings["ci"], 12), new.settings.get("n_resamples")
        if n_resamples and n_resamples < fewest_resamples(
            len(self.differences), new.settings["ci"]
        ):
            raise ValueError(
                f"With n_resamples={n_resamples} no p-value can fall below {level:g}, so the check "
                "could never fail. Use more."
            )

        def outcome(key: str) -> Outcome:
            if lack := without_value(key, {repr(first): new, repr(second): old}):
                return lack
            change, _, _, p = self.differences[first, second][key]
            is_worse = change < 0 if higher_is_better(key) else change > 0
            test = f"({first!r} against {second!r}, p = {p:.2g})"
            message = f"{describe_change(key, new[key], old[key])} {test}."
            return Outcome(p >= level or (p < level and not is_worse), change, message)  # not NaN

        return Check({key: outcome(key) for key in keys})

    def to_markdown(
        self, *, digits: int | None = None, percent: bool = False, readable_names: bool = False
    ) -> str:
        """Return the tables and notes as Markdown, with each metric's best value in bold.

        The options are those of `Report.to_markdown`. P-values keep three decimals or more.
        """
        return self._render("markdown", Style(digits, percent, readable_names))

    def to_latex(
        self, *, digits: int | None = None, percent: bool = False, readable_names: bool = False
    ) -> str:
        """Return what `to_markdown` does as ``tabular`` environments; notes become comments."""
        return self._render("latex", Style(digits, percent, readable_names))

    def to_text(
        self, *, digits: int | None = None, percent: bool = False, readable_names: bool = False
    ) -> str:
        """Return what `print` shows, with the options of `to_markdown`."""
        return self._render("text", Style(digits, percent, readable_names))

    def to_html(
        self, *, digits: int | None = None, percent: bool = False, readable_names: bool = False
    ) -> str:
        """Return what `to_markdown` does as an HTML fragment."""
        return self._render("html", Style(digits, percent, readable_names))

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
            "per_label": [
                {"a": a, "b": b}
                | {name: list(map(or_null, c.tolist())) for name, c in table.items()}
                for (a, b), table in self.per_label.items()
                if table
            ],
            "notes": list(self.notes),
        }

    def to_json(self, path: _files.PathLike | None = None) -> str:
        """Return `to_dict` as strict JSON, and write it atomically to `path` if one is given."""
        return _files.dump_json(self.to_dict(), path)
