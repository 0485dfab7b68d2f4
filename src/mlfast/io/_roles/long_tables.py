"""A table with a line for each row key and label, and perhaps its value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlfast._messages import counted
from mlfast.io._context import Context
from mlfast.io._errors import show
from mlfast.io._formats.columns import fault_at
from mlfast.io._formats.label_lists import from_rows
from mlfast.io._formats.numbers import as_value
from mlfast.io._matrix import FileMatrix, RowKey
from mlfast.io._options import File


@dataclass
class LongTable:
    """The columns as text. Each place in them is an entry."""

    key: RowKey
    labels: Sequence[str]
    values: Sequence[str] | None
    lines: Sequence[int] | None

    def matrix(
        self, extra_columns: Mapping[str | int, Sequence[str]], file: File, context: Context
    ) -> FileMatrix:
        """Gather the entries of each key into a row, whose extra cells are those of the first."""
        entries: dict[str, list[int]] = defaultdict(list)
        for entry, cell in enumerate(self.key.cells):
            entries[cell].append(entry)
        if "" in entries:
            raise fault_at("this line has no row key. Fill it in.", entries[""][0], self.lines)

        def firsts(cells: Sequence[Any]) -> list[Any]:
            return [cells[row[0]] for row in entries.values()]

        rows: Sequence[Any]
        if self.values is None:
            rows = [[self.labels[at] for at in row if self.labels[at]] for row in entries.values()]
            n_repeats = 0
        else:
            keeps_highest = context.keeps_highest and file.scores
            rows, n_repeats = self._mappings(list(entries.values()), self.values, keeps_highest)
        matrix = from_rows(rows, self.lines and firsts(self.lines), file, context)
        if n_repeats:
            matrix = matrix.with_note(
                f"kept the highest score where a label has several ({counted(n_repeats, 'line')})."
            )
        if file.blank_is_unknown and self.values is not None:
            matrix.partial_rows = np.ones(len(rows), bool)
        key = RowKey(self.key.title, self.key.name, list(entries), is_given=True)
        extra = {name: firsts(cells) for name, cells in extra_columns.items()}
        return matrix.changed(keys=(key,), extra_columns=extra, details=("long",)).keyed(key)

    def _mappings(
        self, entries: list[list[int]], texts: Sequence[str], keeps_highest: bool
    ) -> tuple[list[dict[str, float]], int]:
        """Return each row's values by label, and the number of entries that score a label anew."""
        numbers = {text: as_value(text.replace(",", ".")) for text in set(texts)}
        rows: list[dict[str, float]] = [{} for _ in entries]
        n_repeats = 0
        for row, places in zip(rows, entries, strict=True):
            for at in places:
                label, value = self.labels[at], numbers[texts[at]]
                if value is None:
                    raise fault_at(f"{show(texts[at])} is not a number.", at, self.lines)
                if not label and texts[at]:
                    raise fault_at("this line has a value and no label. Remove it.", at, self.lines)
                # A NaN is not equal to itself.
                if label and row.setdefault(label, value) is not value and row[label] != value:
                    if not keeps_highest:
                        cause = f"{show(label)} has another value above. Keep one."
                        raise fault_at(cause, at, self.lines)
                    row[label] = float(np.maximum(row[label], value))
                    n_repeats += 1
        return rows, n_repeats
