"""How a table shows metrics: with how many decimals, as percentages, and under which names."""

from __future__ import annotations

from typing import Any

from mlfast._definitions.table import DEFINITIONS, Metric, lookup
from mlfast._reporting.tables import Figure, Table

_MOST_DIGITS = 15
_TABLE_DIGITS = 6  # what `tables.number` gives


def _metric(name: str) -> Metric | None:
    """Look up a key, or the name of a per-label column, which lacks the average."""
    return lookup(name) or (Metric(name) if name in DEFINITIONS else None)


class Style:
    """The options of an export. The default leaves every cell as it is."""

    usual_digits = _TABLE_DIGITS  # where `digits` is None; percentages get two fewer

    def __init__(
        self, digits: int | None = None, percent: bool = False, readable_names: bool = False
    ) -> None:
        whole = hasattr(digits, "__index__") and not isinstance(digits, bool)
        if digits is not None and not (whole and 0 <= digits <= _MOST_DIGITS):
            raise ValueError(
                f"digits must be a whole number from 0 to {_MOST_DIGITS}; got {digits!r}."
            )
        self.digits = digits
        self.percent = percent
        self.readable_names = readable_names

    def usually(self, digits: int) -> Style:
        style = Style(self.digits, self.percent, self.readable_names)
        style.usual_digits = digits
        return style

    @property
    def _leaves_digits(self) -> bool:
        return self.digits is None and self.usual_digits == _TABLE_DIGITS

    def unit(self, key: str) -> str:
        """Return what follows the name of a metric that is shown as a percentage."""
        metric = _metric(key) if self.percent else None
        return " (%)" if metric and metric.definition.share else ""

    def title(self, key: str) -> str:
        metric = _metric(key) if self.readable_names else None
        return metric.title if metric else key

    def name(self, key: str) -> str:
        return self.title(key) + self.unit(key)

    def cell(self, value: Any, key: str, beside: float | None = None) -> Any:
        """Format a value of a metric, in the notation of any value that it stands `beside`.

        Text, counts and NaN are left as they are.
        """
        if isinstance(value, str) or value != value:
            return value
        if self.unit(key):
            digits = self.usual_digits - 2 if self.digits is None else self.digits
            return Figure(f"{100 * value:z.{digits}f}")
        if isinstance(value, int) or self._leaves_digits:
            return value
        size = abs(value if beside is None else beside)
        if self.digits is None and size and not 10**-self.usual_digits <= size < 1e12:
            return Figure(f"{value:.1e}")  # the loss over very many labels would look like 0
        return Figure(f"{value:z.{self.usual_digits if self.digits is None else self.digits}f}")

    def p_value(self, value: float) -> Any:
        """Format a p-value with three decimals or more, and never as 0."""
        if value != value or self._leaves_digits:
            return value
        digits = max(3, self.usual_digits if self.digits is None else self.digits)
        least = 10.0**-digits
        return Figure(f"{'<' * (value < least)}{max(value, least):.{digits}f}")

    def by_row(self, table: Table) -> Table:
        """Restyle a table in which each row starts with its metric's key."""
        rows = [
            (self.name(key), *(self.cell(value, key) for value in values))
            for key, *values in table.rows
        ]
        return table._replace(rows=rows)

    def by_column(self, table: Table) -> Table:
        """Restyle a table whose headings name metrics, or the ends of their intervals."""
        if self._leaves_digits and not (self.percent or self.readable_names):
            return table
        keys, header = [], []
        for heading in table.header:
            key, _, end = heading.rpartition("_")
            if end not in ("low", "high", "min", "max"):
                key, end = heading, ""
            keys.append(key)
            if end and self.readable_names:
                header.append(f"{self.title(key)}, {end}")
            else:
                header.append(heading if end else self.name(key))
        rows = [list(map(self.cell, row, keys)) for row in table.rows]
        return table._replace(header=header, rows=rows)


PLAIN = Style()
