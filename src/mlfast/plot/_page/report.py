"""The page of one report."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from mlfast._diagnosis.confusions import Confusions
from mlfast._diagnosis.errors import Errors
from mlfast._diagnosis.row_ids import RowIds
from mlfast._kernels import Ints
from mlfast._messages import counted
from mlfast._reporting.groups import on_summaries
from mlfast._reporting.report import Report, direction
from mlfast._reporting.tables import Table, escape_html
from mlfast.plot._data import PlotData
from mlfast.plot._page.details import MOST_DETAILED, LabelDetails
from mlfast.plot._page.document import (
    MOST_LISTED,
    SUPPORT,
    LabelColumn,
    Section,
    as_json,
    brief,
    brief_table,
    describe_threshold,
    figure,
    headline_keys,
    label_table,
    notes_list,
    paragraph,
    wide,
)
from mlfast.plot._page.labels import MOST_PAIRS, TOP, LabelAnalysis, analyse
from mlfast.plot._page.overview import cooccurrence_table, reliability_charts, score_charts

_COLUMNS = {
    "support": SUPPORT,
    "rows": LabelColumn("rows", "Relevant rows, whatever their weight."),
    "frequency": LabelColumn("frequency", "Support as a share of all rows."),
    "ir": LabelColumn("imbalance ratio", "The largest support over this label's."),
    "errors": LabelColumn("errors", "FP + FN: what the label costs."),
    "tp": LabelColumn("TP", "True positives: relevant and predicted."),
    "fp": LabelColumn("FP", "False positives: predicted, but not relevant."),
    "fn": LabelColumn("FN", "False negatives, or misses: relevant, but not predicted."),
    "precision": LabelColumn("precision", "TP / (TP + FP).", "rate"),
    "recall": LabelColumn("recall", "TP / (TP + FN).", "rate"),
    "f1": LabelColumn("F1", "2 TP / (2 TP + FP + FN).", "rate"),
    "best_f1": LabelColumn(
        "best F1", "The highest F1 of any threshold on these rows. Expect less on new ones.", "rate"
    ),
    "best_threshold": LabelColumn(
        "best threshold", "Gives the best F1 when passed as the threshold, as it is.", "threshold"
    ),
    "roc_auc": LabelColumn("ROC AUC", "Area under the ROC curve: 0.5 is chance.", "rate"),
    "pr_auc": LabelColumn("PR AUC", "Area under the precision-recall steps.", "rate"),
    "ece": LabelColumn("ECE", "Expected calibration error, in 15 bins.", "rate"),
}
_MOST_COSTLY = 5
_ROOM = 8_200_000  # bytes for names and details, which leaves 5,000 labels under 10 MB in all


def report_page(
    report: Report, data: PlotData, threshold: Any, ids: RowIds
) -> tuple[list[Section], dict[str, Any]]:
    """Return the sections of the page, and the data for its scripts."""
    tiles, groups, metrics = _tiles(report), _groups(report), _metrics(report)
    if not data.blocks.sizes:
        summary = Section("summary", "Summary", tiles + notes_list(report.notes))
        return [summary, groups, metrics], {}
    analysis = analyse(report, data, threshold)
    listed = analysis.by_cost()[:MOST_LISTED]
    names = [analysis.name(label) for label in listed.tolist()]
    details, errors = LabelDetails(analysis, data, listed), ""
    if data.has_scores:
        analysis.columns["best_threshold"] = details.add_stops()
    if found := analysis.errors:
        pairs = found.pairs.confusions(found.counts, MOST_PAIRS)
        pairs = pairs.take(pairs.share > pairs.chance).in_order()
        details.add_confusions(pairs)
        details.add_mistakes(found, ids, _ROOM - len(as_json(names[:MOST_DETAILED]).encode()))
        errors = _errors(analysis, found, pairs, ids, data.dataset.scores is not None)

    table_html, table = _table(analysis, names, listed)
    notes = notes_list([*report.notes, *analysis.notes])
    about = " ".join(_about_labels(analysis, details))
    charts = f'<div id="charts" class="grid">{cooccurrence_table(data, analysis)}</div>'
    sections = [
        Section("summary", "Summary", tiles + _costliest(analysis, listed) + notes),
        Section("labels", "Labels", f'{paragraph(about)}{table_html}<div id="label" hidden></div>'),
        Section("errors", "Errors", errors),
        groups,
        Section("overview", "All labels together", charts),
        metrics,
    ]
    return sections, {
        "names": names,
        "tables": [table],
        "details": details.records if "f1" in analysis.columns else None,
        "rowIds": details.row_ids,
        "rowHeading": _row_heading(ids),
        "charts": [*score_charts(data, analysis.threshold), *reliability_charts(data, report)],
    }


def _row_heading(ids: RowIds) -> str:
    return "row" if ids.given else "row, from 0"


def _tiles(report: Report) -> str:
    def tile(key: str) -> str:
        remarks = [" to ".join(map(brief, (report.bounds | report.intervals).get(key) or ()))]
        remarks += ["lower is better"] * (direction(key) == "lower")
        remark = ", ".join(filter(None, remarks))
        return f"<div>{escape_html(key)}<b>{brief(report[key])}</b>{remark}</div>"

    return f'<div id="tiles">{"".join(map(tile, headline_keys(list(report))))}</div>'


def _costliest(analysis: LabelAnalysis, listed: Ints) -> str:
    columns = analysis.columns
    if "errors" not in columns or not (total := columns["errors"].sum()):
        return ""
    items = []
    for place, label in enumerate(listed[:_MOST_COSTLY].tolist()):
        verdict, cost = analysis.verdicts[analysis.judged[label]], columns["errors"][label].item()
        link = f'<a href="#label-{place}"><bdi>{escape_html(analysis.name(label))}</bdi></a>'
        if not cost:
            break
        share = f"{cost / total:.0%}" if 10 * cost >= total else f"{cost / total:.1%}"
        items.append(
            f"<li>{link}<span>{brief(cost)} ({share})</span>"
            f'<span class="verdict" style="--colour:{verdict.colour}">{verdict.name}</span>'
            f"<span>{escape_html(analysis.reason(label))}</span></li>"
        )
    return f'<h3>The labels with the most errors</h3><ol id="costliest">{"".join(items)}</ol>'


def _table(analysis: LabelAnalysis, names: list[str], listed: Ints) -> tuple[str, dict[str, Any]]:
    values = {}
    for key, column in analysis.columns.items():
        is_detail = key.endswith(("_low", "_high", "threshold"))
        values[key] = column[listed[:MOST_DETAILED] if is_detail else listed]
    if (values["rows"] == values["support"]).all():
        del values["rows"]
    return label_table(names, analysis.verdicts, analysis.judged[listed], _COLUMNS, values)


def _about_labels(analysis: LabelAnalysis, details: LabelDetails) -> Iterator[str]:
    has_f1, n_labels = "f1" in analysis.columns, details.data.n_labels
    if has_f1:
        threshold = analysis.threshold
        source = "the given predictions" if threshold is None else describe_threshold(threshold)
        yield f"F1 comes from {source}. Choose a label to see where it fails."
    if details.data.settings.logits:
        yield "Scores are logits, and thresholds are probabilities."
    if n_labels > MOST_LISTED:
        most = "errors" if has_f1 else "support"
        yield f"Only the {MOST_LISTED:,} labels with the most {most} are listed."
    if has_f1 and n_labels > MOST_DETAILED:
        yield (
            f"Beyond the {MOST_DETAILED:,} with the most errors, a label's curves, best threshold, "
            "intervals, confusions and mistakes are left out."
        )
    if details.top < TOP:
        yield f"To save room, a label shows {counted(details.top, 'mistake')} of each kind."


def _errors(
    analysis: LabelAnalysis, errors: Errors, pairs: Confusions, ids: RowIds, has_scores: bool
) -> str:
    figures, pairs = [], pairs.take(np.arange(min(TOP, len(pairs.weight))))
    if len(pairs.weight):
        names = (map(analysis.name, side.tolist()) for side in (pairs.relevant, pairs.predicted))
        counts = (int(count) if count % 1 == 0 else count for count in pairs.weight.tolist())
        shares = (f"{share:.0%}" for share in pairs.share)
        lines = zip(*names, counts, shares, (f"{lift:,.1f}" for lift in pairs.lift()), strict=True)
        table = brief_table(["relevant", "wrongly predicted", "rows", "share", "lift"], lines)
        meaning = (
            "Share: of the second label's false positives. Lift: that share over what chance gives."
        )
        figures.append(figure("Confusions, by rows above chance", table + paragraph(meaning)))
    rows, n_errors, precision = errors.worst_rows
    if len(rows):
        columns = {
            _row_heading(ids): map(str, ids.of(rows).tolist()),
            "wrong labels": n_errors.astype(int).tolist(),
            **({"average precision": precision.tolist()} if has_scores else {}),
        }
        table = brief_table(list(columns), zip(*columns.values(), strict=True))
        figures.append(figure("Worst rows", table))
    return f'<div class="grid two">{"".join(figures)}</div>' if figures else ""


def _groups(report: Report) -> Section:
    tables = "".join(brief_table(table.header, table.rows) for table in report._tables()[1:])
    return Section("groups", "Groups", tables + paragraph(" ".join(on_summaries(report))))


def _metrics(report: Report) -> Section:
    table = report._table()
    titled = zip(table.groups or (), table.rows, strict=True)
    tables = (
        wide(Table([title, *table.header[1:]], [row for _, row in members]).html())
        for title, members in groupby(titled, lambda pair: pair[0])
    )
    return Section("metrics", "Metrics", f'<div class="columns">{"".join(tables)}</div>')
