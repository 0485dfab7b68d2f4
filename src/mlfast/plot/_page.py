"""A report, its pictures and its labels as one HTML file that needs no other."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterator
from importlib import resources
from itertools import groupby
from typing import Any

import numpy as np

from mlfast import _files
from mlfast._definitions.docstrings import documented
from mlfast._evaluation.request import Request
from mlfast._kernels import Array
from mlfast._reporting.notes import counted
from mlfast._reporting.report import Report
from mlfast._reporting.tables import Table, escape_html, printable
from mlfast.plot._axes import matplotlib
from mlfast.plot._data import Data
from mlfast.plot._gallery import Picture, pictures
from mlfast.plot._labels import check_report
from mlfast.plot._verdicts import Labels, check_sizes, examine

# The columns that are shown, in order, with their headings and what they mean.
_COLUMNS = {
    "support": ("support", "Relevant rows, or their weight"),
    "rows": ("rows", "Relevant rows, whatever their weight"),
    "frequency": ("frequency", "Support as a share of all rows"),
    "ir": ("imbalance ratio", "The largest support over this label's"),
    "tp": ("TP", "True positives"),
    "fp": ("FP", "False positives"),
    "fn": ("FN", "False negatives"),
    "precision": ("precision", "TP / (TP + FP)"),
    "recall": ("recall", "TP / (TP + FN)"),
    "f1": ("F1", "2 TP / (2 TP + FP + FN)"),
    "best_f1": ("best F1", "The highest F1 that any threshold gives on these rows"),
    "best_from": ("best from", "The lowest score that is predicted at the best F1"),
    "roc_auc": ("ROC AUC", "Area under the ROC curve"),
    "pr_auc": ("PR AUC", "Area under the precision-recall steps"),
}
_RATES = ("precision", "recall", "f1", "best_f1", "roc_auc", "pr_auc")
_ROWS_WITHOUT_SCRIPT = 100
_NOTHING_FROM_ELSEWHERE = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@documented
def write_html(
    path: _files.PathLike,
    report: Report,
    y_true: Any,
    y_score: Any = None,
    *,
    title: str = "mlfast report",
    threshold: Any = 0.5,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> None:
    """Write a report as one page, with its notes, pictures and a sortable table of labels.

    The table says of each weak label whether it is too rare to judge, badly ranked or badly
    thresholded. The page loads nothing from elsewhere, and replaces `path` only once it is whole.
    Inputs that are seen to differ from those that made the report are refused.

    Parameters
    ----------
    path : str or path-like
        The file to write.
    report : Report
        From `evaluate`, `describe` or an `Evaluator`.
    $y_true
    y_score : array-like, sparse matrix or TopK, shape (n_samples, n_labels), optional
        Without scores the page has no curves, and cannot say why a label is weak.
    title : str, default "mlfast report"
        The page's heading.
    threshold : float, array-like of shape (n_labels,) or Rule, default 0.5
        Gives the labels' F1 if the report has none of its own.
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
    check_report(report, "write_html")
    matplotlib()  # say that it is missing before the work, not after
    options: Any = {"ignore": ignore, "sample_weight": sample_weight, "workers": workers}
    data = Data(y_true, y_score, **options)
    check_sizes(report, data)
    names = report.per_label.get("label", np.zeros(0))
    if names.dtype == object and data.dataset.label_names not in (None, tuple(names)):
        data = Data(y_true, y_score, label_names=names, **options)  # they may order the columns
    spelled = Request(data.settings, threshold, None, 1, None).spelled_threshold()
    if "f1" in report.per_label:
        spelled = report.settings.get("threshold")

    sections = [*_metrics(report), *_notes(report)]
    if data.blocks.sizes:
        labels = examine(report, data, threshold)
        sections += _pictures(pictures(data, labels, spelled if type(spelled) is float else None))
        sections += _labels(labels, spelled)
    _files.write_text(path, _document(str(title), _summary(report, data), "\n".join(sections)))


def _document(title: str, summary: str, body: str) -> str:
    style, script = (
        resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.css", "page.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{_NOTHING_FROM_ELSEWHERE}; script-src 'sha256-{digest}'"
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape_html(title)}</title>
<style>{style}</style>
</head>
<body>
<header><h1>{escape_html(title)}</h1><p>{escape_html(summary)}</p></header>
{body}
<script>{script}</script>
</body>
</html>
"""


def _summary(report: Report, data: Data) -> str:
    n_rows = sum(data.blocks.sizes)
    parts = [counted(n_rows, "row"), counted(data.n_labels, "label")]
    if (weight := report.settings.get("total_weight", n_rows)) != n_rows:
        parts.append(f"total weight {weight:,.6g}")
    if (threshold := report.settings.get("threshold")) is not None:
        parts.append(_threshold(threshold))
    for name in ("ties", "undefined", "ignore", "ci", "n_resamples"):
        if (value := report.settings.get(name)) is not None:
            parts.append(f"{name}={value}")
    return " · ".join(parts)


def _threshold(spelled: Any) -> str:
    if isinstance(spelled, list | dict):
        return "a threshold per label" if isinstance(spelled, list) else "a fitted rule"
    return f"threshold {spelled}"


def _metrics(report: Report) -> Iterator[str]:
    header, rows, groups = report._table()
    yield '<section id="metrics">'
    for title, members in groupby(zip(groups or (), rows, strict=True), lambda pair: pair[0]):
        yield Table([title, *header[1:]], [row for _, row in members]).html()
    yield "</section>"


def _notes(report: Report) -> Iterator[str]:
    if report.notes:
        items = "".join(f"<li>{escape_html(note)}</li>" for note in report.notes)
        yield f'<ul id="notes">{items}</ul>'


def _pictures(drawn: list[Picture]) -> Iterator[str]:
    yield '<section id="pictures">'
    for caption, svg in drawn:
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        yield f'<figure><figcaption>{caption}</figcaption><img alt="{caption}" src="{source}">'
        yield "</figure>"
    yield "</section>"


def _labels(labels: Labels, threshold: Any) -> Iterator[str]:
    yield '<section id="labels"><h2>Labels</h2>'
    yield f"<p>{escape_html(_explanation(labels, threshold))}</p>"
    yield '<div id="verdicts">'
    for place, (name, rule, colour) in enumerate(labels.verdicts):
        count = np.count_nonzero(labels.judged == place)
        yield (
            f'<button aria-pressed="false" style="--colour:{colour}">'
            f"<b>{count:,}</b> {name}</button><span>{rule}</span>"
        )
    yield """</div>
<div id="controls" hidden>
<input id="search" type="search" placeholder="Find a label" aria-label="Find a label">
<span id="range" role="status"></span>
<button id="previous">Previous</button><button id="next">Next</button>
</div>
<div class="wide"><table id="table"><thead><tr></tr></thead><tbody></tbody></table></div>"""
    shown = {name: labels.columns[name] for name in _COLUMNS if name in labels.columns}
    yield f"<noscript><p>Without scripts, only the {_ROWS_WITHOUT_SCRIPT} commonest are shown.</p>"
    yield f'<div class="wide">{_commonest(labels, shown).html()}</div></noscript>'
    yield f'<script id="data" type="application/json">{_as_json(labels, shown)}</script></section>'


def _explanation(labels: Labels, threshold: Any) -> str:
    text = "The first verdict that fits applies; click one to filter."
    if "f1" in labels.columns:
        source = "the given predictions" if threshold is None else _threshold(threshold)
        text += f" F1 comes from {source}."
    if "best_f1" in labels.columns:
        text += " The best F1 is chosen on these same rows, so expect less on new ones."
    return text


def _commonest(labels: Labels, shown: dict[str, Array]) -> Table:
    first = np.argsort(-shown["support"], kind="stable")[:_ROWS_WITHOUT_SCRIPT]
    verdicts = [labels.verdicts[place].name for place in labels.judged[first]]
    numbers = (_cells(column[first]) for column in shown.values())
    rows = zip(map(str, labels.columns["label"][first]), verdicts, *numbers, strict=True)
    return Table(
        ["label", "verdict", *(_COLUMNS[name][0] for name in shown)],
        [["" if cell is None else cell for cell in row] for row in rows],
    )


def _as_json(labels: Labels, shown: dict[str, Array]) -> str:
    document = {
        "names": [printable(str(name)) for name in labels.columns["label"].tolist()],
        "verdicts": [{"name": name, "colour": colour} for name, _, colour in labels.verdicts],
        "judged": labels.judged.tolist(),
        "columns": [
            {
                "heading": _COLUMNS[name][0],
                "meaning": _COLUMNS[name][1],
                "rate": name in _RATES,
                "values": _cells(column),
            }
            for name, column in shown.items()
        ],
    }
    text = json.dumps(document, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return text.replace("<", r"\u003c")  # so that no name can end the script element


def _cells(column: Array) -> list[Any]:
    """Return short JSON values: whole numbers in full, others to 6 digits, and None for NaN."""
    distinct, places = np.unique(column.astype(np.float64), return_inverse=True)
    spelled = np.array([_cell(value) for value in distinct.tolist()], dtype=object)
    return list(spelled[places])


def _cell(value: float) -> Any:
    if value.is_integer() and abs(value) < 2**53:
        return int(value)
    if np.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"  # as JavaScript reads them
    return float(f"{value:.6g}") if value == value else None
