"""A report or a comparison as one HTML page to explore."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mlfast import _files
from mlfast._definitions.docstrings import documented
from mlfast._diagnosis.row_ids import RowIds
from mlfast._evaluation.request import Request
from mlfast._hierarchy.closure import Propagation, check_propagation
from mlfast._reporting.comparison import Comparison
from mlfast._reporting.report import Report
from mlfast.plot._axes import check_result
from mlfast.plot._data import PlotData
from mlfast.plot._page.comparison import comparison_page
from mlfast.plot._page.document import describe_settings, document
from mlfast.plot._page.labels import check_sizes
from mlfast.plot._page.report import report_page


@documented
def write_html(
    path: _files.PathLike,
    report: Report | Comparison,
    y_true: Any = None,
    y_score: Any = None,
    *,
    y_pred: Any = None,
    title: str = "mlfast report",
    threshold: Any = 0.5,
    row_ids: Any = None,
    label_names: Iterable[Any] | None = None,
    hierarchy: Mapping[Any, Any] | None = None,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> None:
    """Write a report as one page that says which labels fail, why, and on which rows.

    The page loads nothing from elsewhere, and replaces `path` only once it is whole. Inputs that
    are seen to differ from those that made the report are refused.

    Parameters
    ----------
    path : str or path-like
        The file to write.
    report : Report or Comparison
        From `evaluate`, `describe` or an `Evaluator`; or from `compare`, whose page shows which
        model wins and needs no other argument.
    $y_true
    y_score : array-like, sparse matrix or TopK, shape (n_samples, n_labels), optional
        Without scores the page has no curves and no thresholds.
    y_pred : array-like, sparse matrix or LabelSets, shape (n_samples, n_labels), optional
        The hard predictions that made the report, for its confusions and mistakes.
    title : str, default "mlfast report"
        The page's heading.
    threshold : float, array-like of shape (n_labels,) or Rule, default 0.5
        Gives the labels' F1 if the report has none of its own.
    row_ids : array-like of shape (n_samples,) or False, optional
        What to call each row; by default the ids that the inputs carry. False keeps those out of
        the page, which then gives rows by their number from 0.
    label_names : sequence of str, optional
        A name for each column of `y_true`. By default, the report's.
    hierarchy : Hierarchy or mapping, optional
        The one that made the report, if any. The inputs are closed as they were then.
    $ignore
    $sample_weight
    $workers

    Examples
    --------
    >>> import mlfast
    >>> from mlfast import plot
    >>> y_true, y_score = [[1, 0, 0], [0, 1, 1]], [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]]
    >>> plot.write_html("report.html", mlfast.evaluate(y_true, y_score), y_true, y_score)
    """
    if isinstance(report, Comparison):
        shared = next(iter(report.reports.values())).settings | {"threshold": None}
        page = comparison_page(report)
        _files.write_text(path, document(str(title), describe_settings(shared), *page))
        return
    check_result(report, Report, "write_html", "evaluate")
    if y_true is None:
        raise TypeError("The page of a report needs the y_true that made it.")
    options: Any = {"ignore": ignore, "sample_weight": sample_weight, "workers": workers}
    options |= {"y_pred": y_pred, "propagation": _propagation(report, hierarchy)}
    options |= {
        key: report.settings[key] for key in ("logits", "convention") if key in report.settings
    }
    data = PlotData(y_true, y_score, label_names=label_names, **options)
    check_sizes(report, data)
    names = report.per_label.get("label", np.zeros(0))
    is_renamed = names.dtype == object and data.dataset.label_names not in (None, tuple(names))
    if is_renamed and hierarchy is None:
        data = PlotData(y_true, y_score, label_names=names, **options)  # they may order the columns
    spelled = Request(data.settings, threshold, None, 1, None).spelled_threshold()
    page = report_page(report, data, spelled, RowIds(row_ids, data.dataset))
    settings = {"n_samples": sum(data.blocks.sizes), "n_labels": data.n_labels} | report.settings
    _files.write_text(path, document(str(title), describe_settings(settings), *page))


def _propagation(report: Report, hierarchy: Mapping[Any, Any] | None) -> Propagation | None:
    if report.settings.get("hierarchy", False) != (hierarchy is not None):
        raise ValueError("Pass hierarchy= if, and only if, the report was made with one.")
    flags = {
        key: report.settings[key] for key in ("propagate", "drop_roots") if key in report.settings
    }
    return check_propagation(hierarchy, **flags)
