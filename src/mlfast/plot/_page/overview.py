"""The charts of all labels together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mlfast._definitions.table import lookup
from mlfast._kernels import Floats
from mlfast._reporting.report import Report
from mlfast._reporting.tables import escape_html
from mlfast.plot._curves import SWEPT, curve_points, even_thresholds
from mlfast.plot._data import PlotData
from mlfast.plot._page.document import figure, json_numbers, wide
from mlfast.plot._page.labels import LabelAnalysis
from mlfast.plot._reliability import reliability_bins
from mlfast.plot._sweep import sweep

_MOST_PAIRED = 10
_OF_PROBABILITIES = ("log_loss", "brier", "ece", "miscalibration")


def _chart(
    title: str, axes: tuple[str, str], x: Floats, lines: Mapping[str, Floats], **options: Any
) -> dict[str, Any]:
    series = [{"label": name, "values": json_numbers(y, 4)} for name, y in lines.items()]
    return {"title": title, "axes": axes, "x": json_numbers(x), "series": series, **options}


def score_charts(data: PlotData, threshold: Any) -> Iterator[dict[str, Any]]:
    """Yield the data of each chart that the scores allow."""
    if not data.has_scores:
        return
    curves = data.validation.curves(pooled=True)
    roc_auc, pr_auc, _ = curves.areas()[:, 0]
    if not np.isnan(pr_auc):
        x, y = curve_points("pr_auc", curves, 0, data)
        title = f"Precision and recall, area {pr_auc:.3f}"
        yield _chart(title, ("recall", "precision"), x, {"precision": y}, steps=True)
    if not np.isnan(roc_auc):
        x, y = curve_points("roc_auc", curves, 0, data)
        yield _chart(
            f"ROC, area {roc_auc:.3f}", ("false positive rate", "recall"), x, {"recall": y}
        )
    thresholds = even_thresholds(data)
    yield _chart(
        "One threshold for all labels",
        ("threshold", ""),
        thresholds,
        sweep(data, SWEPT, thresholds),
        range=json_numbers(thresholds[[0, -1]]),
        rule=threshold if type(threshold) is float else None,
    )


def reliability_charts(data: PlotData, report: Report) -> Iterator[dict[str, Any]]:
    """Yield the reliability diagram, if the report takes the scores for probabilities."""
    metrics = filter(None, map(lookup, report))
    if data.has_scores and any(metric.name in _OF_PROBABILITIES for metric in metrics):
        bins = reliability_bins(data)
        filled = bins.weights[0] > 0
        x, y = bins.probabilities[0, filled], bins.frequencies[0, filled]
        title, axes = f"Reliability, ECE {bins.ece[0]:.3f}", ("mean probability", "share relevant")
        yield _chart(title, axes, x, {"observed": y, "calibrated": x}, markers=True)


def cooccurrence_table(data: PlotData, analysis: LabelAnalysis) -> str:
    """Return the commonest labels' co-occurrence as a shaded table."""
    labels = data.by_support[: min(np.count_nonzero(data.support), _MOST_PAIRED)].tolist()
    if len(labels) < 2:
        return ""
    shares = data.cooccurrences(labels, normalize=True)
    np.fill_diagonal(shares, np.nan)
    header = "".join(f"<th>{number}</th>" for number in range(1, len(labels) + 1))
    rows = "".join(
        f"<tr><td>{number}. <bdi>{escape_html(analysis.name(label))}</bdi></td>"
        + "".join(
            f'<td style="--share:{v:.2f}">{100 * v:.0f}</td>' if v == v else "<td></td>"
            for v in line
        )
        + "</tr>"
        for number, (label, line) in enumerate(zip(labels, shares.tolist(), strict=True), 1)
    )
    table = f'<table id="cooccurrence"><thead><tr><th></th>{header}</tr></thead>{rows}</table>'
    return figure("Co-occurrence: % of a label's rows that have another", wide(table))
