"""From sums to means: the one place that applies `undefined=`.

Sums may have a leading axis of bootstrap resamples, which every formula here passes through.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from mlfast._definitions.table import PER_LABEL, Metric
from mlfast._engine.statistics import COUNT, DEFINED, N_UNDEFINED, TOTAL, UNDEFINED, WEIGHT
from mlfast._kernels import Floats

T = TypeVar("T")


def ratio(numerator: Any, denominator: Any) -> Any:
    """Divide, with NaN for 0 / 0."""
    if isinstance(denominator, float):
        return numerator / denominator if denominator else numerator * np.nan
    with np.errstate(invalid="ignore", under="ignore"):
        return numerator / denominator


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's code that called the library."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "mlfast":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def refuse_undefined(metric: Metric, where: str) -> NoReturn:
    raise ValueError(
        f"{metric.key} is undefined for {where}, where {metric.definition.undefined_when}. "
        "Pass undefined='skip' to leave such cases out, or a number to stand in for them."
    )


class Totals:
    """The sums of a whole data set, with a record of what was found undefined."""

    def __init__(
        self,
        sums: dict[str, Floats],
        undefined: str | float,
        n_labels: int,
        label_names: Sequence[str] | None = None,
    ) -> None:
        self.sums = sums
        self.undefined = undefined
        self.n_labels = n_labels
        self.label_names = label_names
        self.n_undefined: dict[Metric, tuple[int, str]] = {}
        self.by_label: dict[Metric, tuple[Floats, Floats]] = {}  # values and support
        self._shared: dict[Callable[[Totals], Any], Any] = {}

    def shared(self, derive: Callable[[Totals], T]) -> T:
        """Return `derive(self)`, computed once for all the metrics that need it."""
        if derive not in self._shared:
            self._shared[derive] = derive(self)
        return cast(T, self._shared[derive])

    def weights(self, name: str) -> Floats:
        """Return by label the weight of the cells of a `LabelCounts`, which may never have come."""
        if name not in self.sums:
            return np.zeros(self.n_labels)
        return self.sums[name][..., WEIGHT, :]

    def rest(self, rows: str, *names: str) -> Floats:
        """Return by label the weight of the cells of these rows that none of `names` holds."""
        left = self.sums[rows][..., None] - sum(self.sums.get(name, 0.0) for name in names)
        return np.where(left[..., COUNT, :] > 0, np.maximum(left[..., WEIGHT, :], 1e-300), 0.0)

    def row_mean(self, metric: Metric, line: Floats) -> Any:
        """Return the mean of a line of per-row values, from its sums."""
        self.count_rows(metric, line)
        sums = line.tolist() if line.ndim == 1 else line.T
        if isinstance(self.undefined, str):
            return ratio(sums[TOTAL], sums[DEFINED])
        filled = sums[TOTAL] + self.undefined * sums[UNDEFINED]
        return ratio(filled, sums[DEFINED] + sums[UNDEFINED])

    def count_rows(self, metric: Metric, line: Floats) -> None:
        if line.ndim == 1 and line[N_UNDEFINED]:
            self.n_undefined[metric] = (int(line[N_UNDEFINED]), "row")

    def label_mean(self, metric: Metric, values: Floats, support: Floats) -> Any:
        """Average per-label values, in which NaN means undefined, as the metric says."""
        missing = np.isnan(values)
        if values.ndim == 1:
            self.by_label[metric] = (values, support)
        if values.ndim == 1 and missing.any():
            self.n_undefined[metric] = (int(missing.sum()), "label")
            if self.undefined == "raise":
                label = int(missing.argmax())
                name = f" ({self.label_names[label]!r})" if self.label_names else ""
                refuse_undefined(metric, f"label {label}{name}")
        if metric.average == PER_LABEL:
            return self.fill(values)
        if not isinstance(self.undefined, str):
            values, missing = self.fill(values), np.zeros_like(missing)
        weights = np.where(missing, 0.0, support if metric.average == "weighted" else 1.0)
        total = (np.where(missing, 0.0, values) * weights).sum(axis=-1)
        return self.single(metric, ratio(total, weights.sum(axis=-1)))

    def single(self, metric: Metric, value: Any) -> Any:
        """Apply the rule to a value of the data as a whole."""
        if self.undefined == "raise" and np.ndim(value) == 0 and value != value:
            refuse_undefined(metric, "the data as a whole")
        return self.fill(value)

    def fill(self, values: Any) -> Any:
        """Put the user's number, if there is one, in place of NaN."""
        if isinstance(self.undefined, str):
            return values
        return np.where(np.isnan(values), self.undefined, values)[()]
