"""The result of a diagnosis, and its exports."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mlfast import _files
from mlfast._extras import require
from mlfast._kernels import Array, Ints
from mlfast._messages import counted
from mlfast._reporting.groups import spell_group
from mlfast._reporting.style import PLAIN, Style
from mlfast._reporting.tables import Table, with_notes

FORMAT_VERSION = 1
TABLES = ("confusions", "mistakes", "rows")


class Diagnosis:
    """What `diagnose` returns: three tables, each a dict from column name to array.

    It prints the first ``top`` lines of each, where the mistakes are the most confident of all.

    Attributes
    ----------
    confusions : dict of str to ndarray
        ``count`` rows have the label ``relevant``, and the label ``predicted`` wrongly predicted.
        ``share`` is that count over the second label's false positives. ``lift`` is the share over
        what chance would give: the first label's share of the rows where the second is irrelevant.
        The pair with the largest count above chance comes first.
    mistakes : dict of str to ndarray
        ``row``, ``label``, ``score`` and ``relevant``: label by label, the highest false positives
        and then the lowest misses. A cell without a score has NaN, and is below all others.
    rows : dict of str to ndarray
        ``row``, ``errors`` and ``average_precision`` of the rows with the most wrong labels. Among
        equals the lowest average precision comes first. A row without errors is never listed.
    notes : list of str
        What was left out, and what looks like a mistake in the call.
    settings : dict
        The options that were in force, as JSON data.
    """

    __module__ = "mlfast"  # which pickles name

    def __init__(
        self,
        confusions: Mapping[str, Array],
        mistakes: Mapping[str, Array],
        rows: Mapping[str, Array],
        *,
        notes: Sequence[str],
        settings: Mapping[str, Any],
    ) -> None:
        self.confusions = dict(confusions)
        self.mistakes = dict(mistakes)
        self.rows = dict(rows)
        self.notes = list(notes)
        self.settings = dict(settings)

    def __repr__(self) -> str:
        return self._render("text")

    def _repr_html_(self) -> str:
        return self.to_html()

    def _columns(self, table: str) -> dict[str, Array]:
        if table not in TABLES:
            raise ValueError(f"table must be one of {', '.join(map(repr, TABLES))}; got {table!r}.")
        return dict(getattr(self, table))

    def _table(self, table: str, lines: Ints | slice = slice(None)) -> Table:
        columns = {name: column[lines].tolist() for name, column in self._columns(table).items()}
        if "row" in columns:  # an id is text, even where it looks like a number
            columns["row"] = list(map(str, columns["row"]))
        return Table(list(columns), list(zip(*columns.values(), strict=True)))

    def _summaries(self) -> Iterator[Table]:
        top, is_miss = self.settings["top"], self.mistakes["relevant"]
        scores = np.nan_to_num(self.mistakes["score"], nan=-np.inf)
        wrong, missed = np.flatnonzero(~is_miss), np.flatnonzero(is_miss)
        for heading, table, lines in (
            ("relevant", "confusions", np.arange(len(self.confusions["count"]))),
            ("false positive in row", "mistakes", wrong[np.argsort(-scores[wrong], kind="stable")]),
            ("miss in row", "mistakes", missed[np.argsort(scores[missed], kind="stable")]),
            ("worst row", "rows", np.arange(len(self.rows["row"]))),
        ):
            header, rows, _ = self._table(table, lines[:top])
            width = len(header) - (table == "mistakes")  # the heading says which are relevant
            if rows:
                yield Table([heading, *header[1:width]], [row[:width] for row in rows])

    def _render(self, form: str, table: str | None = None, style: Style = PLAIN) -> str:
        if table is not None:
            return with_notes([style.by_column(self._table(table))], self.notes, form)
        tables, notes = [style.by_column(own) for own in self._summaries()], list(self.notes)
        sizes = len(self.confusions["count"]), len(self.mistakes["row"]), len(self.rows["row"])
        if sum(sizes) > sum(len(summary.rows) for summary in tables):
            held = f"{counted(sizes[0], 'confusion')} and {counted(sizes[1], 'mistake')}"
            notes.append(f"These are the first lines. In full, the tables hold {held}.")
        return with_notes(tables, notes, form)

    def to_markdown(
        self, table: str | None = None, *, digits: int | None = None, percent: bool = False
    ) -> str:
        """Return the summary as Markdown, or "confusions", "mistakes" or "rows" in full.

        `digits` is the number of decimals, and `percent` shows average precision as a percentage.
        """
        return self._render("markdown", table, Style(digits, percent))

    def to_latex(
        self, table: str | None = None, *, digits: int | None = None, percent: bool = False
    ) -> str:
        """Return what `to_markdown` does as ``tabular`` environments; notes become comments."""
        return self._render("latex", table, Style(digits, percent))

    def to_html(self, table: str | None = None) -> str:
        """Return what `to_markdown` does as an HTML fragment."""
        return self._render("html", table)

    def to_frame(self, table: str = "confusions") -> Any:
        """Return "confusions", "mistakes" or "rows" as a pandas frame."""
        return require("pandas", "pandas", "Diagnosis.to_frame").DataFrame(self._columns(table))

    def to_dict(self) -> dict[str, Any]:
        """Return everything as JSON data, with None for NaN and text for infinite scores."""
        tables = {
            table: {
                name: [spell_group(cell) if cell == cell else None for cell in column.tolist()]
                for name, column in self._columns(table).items()
            }
            for table in TABLES
        }
        about = {"settings": dict(self.settings), "notes": list(self.notes)}
        return {"format_version": FORMAT_VERSION, **tables, **about}

    def to_json(self, path: _files.PathLike | None = None) -> str:
        """Return `to_dict` as strict JSON, and write it atomically to `path` if one is given."""
        return _files.dump_json(self.to_dict(), path)
