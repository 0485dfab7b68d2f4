"""A report on the truth alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Undefined, settings
from mlfast._definitions.table import INDICATORS, Metric
from mlfast._engine.accumulate import compute_totals
from mlfast._engine.diagnostics import cautions
from mlfast._engine.plan import Plan
from mlfast._engine.statistics import DEFINED, TOTAL
from mlfast._engine.totals import Totals
from mlfast._evaluation.results import add_per_label, shared_settings
from mlfast._inputs.dataset import Dataset
from mlfast._messages import counted
from mlfast._metrics.indicators import Indicators
from mlfast._reporting import notes
from mlfast._reporting.report import Report


@documented
def describe(
    y_true: Any,
    *,
    label_names: Iterable[Any] | None = None,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Report:
    """Return the size, diversity and imbalance of a data set's labels.

    A label's imbalance ratio (IR) is the largest label count over its own; unused labels have none.
    `cvir` is the ratios' standard deviation (with n - 1) over their mean. `scumble` is the mean
    over rows of 1 - the geometric over the arithmetic mean of the row's ratios, 0 for an empty row.

    Parameters
    ----------
    $y_true
    $label_names
    $undefined
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    Report
        With the keys ``n_samples``, ``n_labels``, ``cardinality``, ``density``, ``diversity``,
        ``diversity_density``, ``mean_ir``, ``max_ir``, ``cvir`` and ``scumble``, and the
        per-label columns ``support``, ``frequency`` and ``ir``.

    Examples
    --------
    >>> import mlfast
    >>> report = mlfast.describe([[1, 0], [1, 1], [1, 0]])
    >>> report["diversity"], report["max_ir"], report.per_label["support"]
    (2, 3.0, array([3, 1]))
    """
    workers = _parallel.check_workers(workers)
    chosen = settings(undefined=undefined, ignore=ignore)
    dataset = Dataset(
        y_true, sample_weight=sample_weight, ignore=chosen.ignore, label_names=label_names
    )
    family = Indicators(list(map(Metric, INDICATORS)), chosen)
    plan = Plan.of(family, dataset)._replace(compact=True)
    totals, _ = compute_totals(plan, plan.blocks(dataset), workers)
    values = plan.values(totals)
    figures = {metric.key: float(value) for metric, value in values.items()}
    counts = ("n_samples", "n_labels", "diversity")
    figures |= {key: int(figures[key]) for key in counts if figures[key].is_integer()}
    remarks = [*dataset.notes, *cautions(totals, values), *notes.on_undefined(totals)]
    remarks += notes.on_input(totals, default_threshold=False, scored=False)
    remarks += _on_sets(totals) if totals.sums else ()
    report = Report(figures, notes=remarks, settings=shared_settings(totals))
    add_per_label(report, plan, totals)
    return report


def _on_sets(totals: Totals) -> Iterator[str]:
    """Give the lesser figures that papers tabulate beside the keys."""
    repeats, scumble = totals.sums["repeats"], totals.sums["scumble"]
    if len(repeats):
        yield (
            f"Label sets seen once: {np.count_nonzero(repeats == 1)}. "
            f"Rows with the commonest set: {repeats.max():.15g}. "
            f"Rows with no label: {totals.sums['empty'][TOTAL]:.15g}."
        )
    if scumble[DEFINED] > 1 and (mean := scumble[TOTAL] / scumble[DEFINED]) > 1e-12:
        spread = max(totals.sums["scumble_squared"][TOTAL] - mean * scumble[TOTAL], 0)
        variation = np.sqrt(spread / (scumble[DEFINED] - 1)) / mean
        yield f"Over the rows, SCUMBLE has a coefficient of variation of {variation:.6f}."
    if unused := int(totals.labels.total(totals.weights("support") == 0)):
        yield f"Left out of the imbalance ratios as unused: {counted(unused, 'label')}."
